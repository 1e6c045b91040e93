// The forms that gk-knn's output takes.
#ifndef GK_CMD_KNN_WRITER_H
#define GK_CMD_KNN_WRITER_H

#include "algo/knn/self/groups.h"
#include "algo/knn/vote.h"
#include "table/write/row_writer.h"

// The queries come as a series of tables. Each gives `take` the answers for all its rows, in order
// and in any number of calls, and then comes to `end_table`.
typedef struct gk_answer_writer gk_answer_writer;
struct gk_answer_writer {
    void (*take)(gk_answer_writer *writer, const gk_table *queries, const gk_answers *answers);
    void (*end_table)(gk_answer_writer *writer, const gk_table *queries);
    void (*close)(gk_answer_writer *writer); // call it before closing the output
};

typedef struct {
    gk_output *output;
    const gk_write_options *options;
    const gk_table *reference;
} gk_writer_setting;

// query,rank,neighbor,distance
gk_answer_writer *gk_list_writer_open(const gk_writer_setting *setting);

// The neighbours' row numbers or distances, k for each query.
gk_answer_writer *gk_matrix_writer_open(const gk_writer_setting *setting, gk_format format,
                                        size_t k);

// Each query with its prediction and confidence. These three take over the row writer.
gk_answer_writer *gk_vote_writer_open(const gk_writer_setting *setting, gk_row_writer *rows,
                                      gk_vote_weights weights);

// Each row of the reference with its group.
gk_answer_writer *gk_group_writer_open(const gk_writer_setting *setting, gk_row_writer *rows,
                                       gk_groups *groups);

// The queries that have no neighbour, through a gk_row_filter_open; or all of them, each with its
// first neighbour and the distance. It adds those that have one to *count.
gk_answer_writer *gk_duplicate_writer_open(const gk_writer_setting *setting, gk_row_writer *rows,
                                           bool writes_all, size_t *count);

// The first input row after that of the row before. Those from there up to the row's own, or up to
// the table's end, were skipped.
static inline size_t gk_input_row_after_previous(const gk_table *table, size_t row) {
    return row ? gk_table_input_row(table, row - 1) + 1 : 0;
}

#endif
