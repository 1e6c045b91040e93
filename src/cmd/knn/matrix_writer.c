// A matrix of the neighbours' row numbers, padded with -1, or in a format that has only floats, of
// their distances, padded with infinity.
#include "cmd/knn/writer.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "table/write/array_writer.h"

#include <stdlib.h>

enum { VALUES_AT_ONCE = 512 };

typedef struct {
    gk_answer_writer base;
    const gk_table *reference;
    gk_array_writer *array;
    bool has_distances;
    size_t k;
    size_t rows;
} matrix_writer;

static void add_row(matrix_writer *writer, gk_neighbour_list list) {
    int64_t rows[VALUES_AT_ONCE];
    double distances[VALUES_AT_ONCE];
    for (size_t first = 0; first < writer->k; first += VALUES_AT_ONCE) {
        size_t count = gk_least(VALUES_AT_ONCE, writer->k - first);
        for (size_t at = 0, rank = first; at < count; at++, rank++) {
            bool is_found = rank < list.count;
            rows[at] = is_found
                           ? (int64_t)gk_table_look_up_row(writer->reference, list.items[rank].row)
                           : -1;
            distances[at] = is_found ? list.items[rank].distance : INFINITY;
        }
        gk_array_writer_add(writer->array, writer->has_distances ? (void *)distances : rows, count);
    }
    writer->rows++;
}

static void add_skipped(matrix_writer *writer, const gk_table *queries, size_t input_end) {
    while (writer->rows < queries->first_input_row + input_end) {
        add_row(writer, (gk_neighbour_list){0});
    }
}

static void take(gk_answer_writer *base, const gk_table *queries, const gk_answers *answers) {
    matrix_writer *writer = (matrix_writer *)base;
    for (size_t at = 0; at < answers->count; at++) {
        add_skipped(writer, queries, gk_table_input_row(queries, answers->first + at));
        add_row(writer, answers->lists[at]);
    }
}

static void end_table(gk_answer_writer *base, const gk_table *queries) {
    matrix_writer *writer = (matrix_writer *)base;
    add_skipped(writer, queries, queries->input_count);
    gk_array_writer_flush(writer->array);
}

static void close_writer(gk_answer_writer *base) {
    gk_array_writer_close(((matrix_writer *)base)->array);
    free(base);
}

gk_answer_writer *gk_matrix_writer_open(const gk_writer_setting *setting, gk_format format,
                                        size_t k) {
    bool has_distances = !gk_can_write_array(format, GK_ARRAY_OF_INTEGERS);
    if (!has_distances && format != GK_FORMAT_NPY &&
        setting->reference->input_count - 1 > INT32_MAX) {
        gk_fail(GK_EXIT_USAGE, "%s cannot number %zu rows; write .npy instead",
                setting->options->path, setting->reference->input_count);
    }
    matrix_writer *writer = gk_alloc(1, sizeof *writer);
    *writer = (matrix_writer){
        .base = {take, end_table, close_writer},
        .reference = setting->reference,
        .array = gk_array_writer_open(
            setting->output, format, has_distances ? GK_ARRAY_OF_NUMBERS : GK_ARRAY_OF_INTEGERS, k),
        .has_distances = has_distances,
        .k = k};
    return &writer->base;
}
