// Copies of some of a problem's rows, with their labels and weights.
#ifndef GK_ALGO_TRAIN_ROW_COPIES_H
#define GK_ALGO_TRAIN_ROW_COPIES_H

#include "kernels/logreg.h"
#include "rows/row_access.h"
#include "runtime/region.h"

typedef struct {
    gk_row_subset subset; // only their shape if they are sparse
    gk_sparse_rows sparse;
    uint32_t *labels;
    double *weights; // NULL if the problem has none
    gk_spread *spread;
} gk_row_copies;

// Copies the `count` rows that `chosen` lists by their numbers on this rank.
gk_row_copies gk_row_copies_gather(const gk_logreg_problem *problem, const size_t *chosen,
                                   size_t count);

// The same with the rows' shape in place of their values.
gk_row_copies gk_row_copies_of_labels(const gk_logreg_problem *problem, const size_t *chosen,
                                      size_t count);

// Redistributes spread rows among the ranks, by a hash of each row's number. Every rank must call
// it.
gk_row_copies gk_row_copies_deal(const gk_logreg_problem *problem);

void gk_row_copies_free(gk_row_copies *copies);

// Returns `problem` with its rows, labels and weights replaced by the copies, which must stay where
// they are.
gk_logreg_problem gk_problem_on(const gk_logreg_problem *problem, const gk_row_copies *copies);

// Takes the first `count` rows of the whole table in `order`, and returns the local numbers of
// those that this rank holds. Sets *own to how many there are. Release them with gk_free_big.
size_t *gk_own_rows_among(const gk_rows *rows, gk_shuffle order, size_t count, size_t *own);

#endif
