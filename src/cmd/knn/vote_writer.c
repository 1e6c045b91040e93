// Query rows with their predictions appended.
#include "cmd/knn/writer.h"

#include "common/memory.h"

#include <stdlib.h>

typedef struct {
    gk_answer_writer base;
    gk_output *output;
    gk_row_writer *rows;
    gk_electorate electorate;
    const char **predictions; // these are for one table
    double *confidences;
    gk_region large[2];
} vote_writer;

static void take(gk_answer_writer *base, const gk_table *queries, const gk_answers *answers) {
    vote_writer *writer = (vote_writer *)base;
    if (answers->first == 0) {
        size_t count = queries->rows.count;
        writer->predictions = gk_region_resize(&writer->large[0], writer->predictions, 0,
                                               count * sizeof *writer->predictions);
        writer->confidences = gk_region_resize(&writer->large[1], writer->confidences, 0,
                                               count * sizeof *writer->confidences);
    }
    gk_vote(&writer->electorate, answers, writer->predictions, writer->confidences);
}

static void end_table(gk_answer_writer *base, const gk_table *queries) {
    vote_writer *writer = (vote_writer *)base;
    const gk_result columns[] = {{GK_RESULT_TEXT, writer->predictions, 1},
                                 {GK_RESULT_NUMBER, writer->confidences, 1}};
    gk_row_writer_write(writer->rows, writer->output, queries, columns);
}

static void close_writer(gk_answer_writer *base) {
    vote_writer *writer = (vote_writer *)base;
    gk_row_writer_close(writer->rows);
    gk_electorate_free(&writer->electorate);
    gk_region_free(&writer->large[0], writer->predictions);
    gk_region_free(&writer->large[1], writer->confidences);
    free(writer);
}

gk_answer_writer *gk_vote_writer_open(const gk_writer_setting *setting, gk_row_writer *rows,
                                      gk_vote_weights weights) {
    vote_writer *writer = gk_alloc(1, sizeof *writer);
    *writer = (vote_writer){.base = {take, end_table, close_writer},
                            .output = setting->output,
                            .rows = rows,
                            .electorate = gk_electorate_of(setting->reference, weights)};
    return &writer->base;
}
