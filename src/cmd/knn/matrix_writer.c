// Neighbours' row numbers as .npy or .ivecs, padded with -1.
#include "cmd/knn/writer.h"

#include "common/error.h"
#include "common/memory.h"
#include "io/buffer.h"
#include "table/write/matrix_writer.h"

#include <endian.h>
#include <stdlib.h>

enum { WRITE_BYTES = 1 << 18 };

typedef struct {
    gk_answer_writer base;
    gk_writer_setting setting;
    bool is_npy;
    bool holds_all; // a .npy header gives the number of rows, and a FIFO cannot be rewound
    size_t k;
    size_t rows;
    gk_buffer bytes;
} matrix_writer;

static void write_bytes(matrix_writer *writer) {
    gk_output_write(writer->setting.output, writer->bytes.bytes, writer->bytes.length);
    writer->bytes.length = 0;
}

static void add_value(matrix_writer *writer, int64_t value) {
    if (writer->is_npy) {
        gk_buffer_add(&writer->bytes, &value, sizeof value);
    } else {
        uint32_t narrow = htole32((uint32_t)value);
        gk_buffer_add(&writer->bytes, &narrow, sizeof narrow);
    }
    if (writer->bytes.length >= WRITE_BYTES && !writer->holds_all) {
        write_bytes(writer);
    }
}

static void add_row(matrix_writer *writer, gk_neighbour_list list) {
    if (!writer->is_npy) {
        add_value(writer, (int64_t)writer->k);
    }
    for (size_t rank = 0; rank < list.count; rank++) {
        add_value(writer,
                  (int64_t)gk_table_look_up_row(writer->setting.reference, list.items[rank].row));
    }
    for (size_t rank = list.count; rank < writer->k; rank++) {
        add_value(writer, -1);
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
    if (!writer->holds_all) {
        write_bytes(writer);
    }
}

static void close_writer(gk_answer_writer *base) {
    matrix_writer *writer = (matrix_writer *)base;
    if (writer->is_npy) {
        if (!writer->holds_all) {
            gk_output_rewind(writer->setting.output);
        }
        gk_write_npy_header(writer->setting.output, GK_NPY_INT64, writer->rows, writer->k);
        write_bytes(writer);
    }
    gk_buffer_release(&writer->bytes);
    free(writer);
}

gk_answer_writer *gk_matrix_writer_open(const gk_writer_setting *setting, gk_format format,
                                        size_t k) {
    bool is_npy = format == GK_FORMAT_NPY;
    if (!is_npy && setting->reference->input_count - 1 > INT32_MAX) {
        gk_fail(GK_EXIT_USAGE, ".ivecs cannot number %zu rows; write .npy instead",
                setting->reference->input_count);
    }
    matrix_writer *writer = gk_alloc(1, sizeof *writer);
    *writer = (matrix_writer){.base = {take, end_table, close_writer},
                              .setting = *setting,
                              .is_npy = is_npy,
                              .holds_all = is_npy && !gk_output_can_rewind(setting->output),
                              .k = k};
    if (is_npy && !writer->holds_all) {
        gk_write_npy_header(setting->output, GK_NPY_INT64, 0, k);
    }
    return &writer->base;
}
