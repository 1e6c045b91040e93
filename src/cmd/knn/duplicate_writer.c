// The queries that are no duplicates, or all of them with what each is a duplicate of.
#include "cmd/knn/writer.h"

#include "common/memory.h"

#include <stdlib.h>

typedef struct {
    gk_answer_writer base;
    gk_writer_setting setting;
    gk_row_writer *rows;
    size_t *count;
    uint32_t *originals; // these are for one table: input rows of the reference
    double *distances;
    gk_region large[2];
} duplicate_writer;

static void take(gk_answer_writer *base, const gk_table *queries, const gk_answers *answers) {
    duplicate_writer *writer = (duplicate_writer *)base;
    if (answers->first == 0) {
        size_t count = queries->rows.count;
        writer->originals = gk_region_resize(&writer->large[0], writer->originals, 0,
                                             count * sizeof *writer->originals);
        writer->distances = gk_region_resize(&writer->large[1], writer->distances, 0,
                                             count * sizeof *writer->distances);
    }
    for (size_t at = 0, query = answers->first; at < answers->count; at++, query++) {
        gk_neighbour_list list = answers->lists[at];
        writer->originals[query] = GK_NO_UINT32;
        writer->distances[query] = NAN;
        if (list.count > 0) {
            writer->originals[query] =
                (uint32_t)gk_table_look_up_row(writer->setting.reference, list.items->row);
            writer->distances[query] = list.items->distance;
            ++*writer->count;
        }
    }
}

static void write_kept(gk_answer_writer *base, const gk_table *queries) {
    duplicate_writer *writer = (duplicate_writer *)base;
    gk_row_writer_write(writer->rows, writer->setting.output, queries,
                        &(gk_result){GK_RESULT_UINT32, writer->originals, 1});
}

static void write_all(gk_answer_writer *base, const gk_table *queries) {
    duplicate_writer *writer = (duplicate_writer *)base;
    const gk_texts *ids = writer->setting.reference->ids;
    const char **names = gk_alloc_big(ids ? queries->rows.count : 0, sizeof *names);
    for (size_t query = 0; ids && query < queries->rows.count; query++) {
        uint32_t original = writer->originals[query];
        names[query] = original == GK_NO_UINT32 ? "" : gk_texts_look_up(ids, original);
    }
    const gk_result columns[] = {ids ? (gk_result){GK_RESULT_TEXT, names, 1}
                                     : (gk_result){GK_RESULT_UINT32, writer->originals, 1},
                                 {GK_RESULT_NUMBER, writer->distances, 1}};
    gk_row_writer_write(writer->rows, writer->setting.output, queries, columns);
    gk_free_big(names);
}

static void close_writer(gk_answer_writer *base) {
    duplicate_writer *writer = (duplicate_writer *)base;
    gk_row_writer_close(writer->rows);
    gk_region_free(&writer->large[0], writer->originals);
    gk_region_free(&writer->large[1], writer->distances);
    free(writer);
}

gk_answer_writer *gk_duplicate_writer_open(const gk_writer_setting *setting, gk_row_writer *rows,
                                           bool writes_all, size_t *count) {
    duplicate_writer *writer = gk_alloc(1, sizeof *writer);
    *writer = (duplicate_writer){.base = {take, writes_all ? write_all : write_kept, close_writer},
                                 .setting = *setting,
                                 .rows = rows};
    writer->count = count;
    return &writer->base;
}
