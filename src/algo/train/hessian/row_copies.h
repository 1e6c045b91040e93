// Copies of some of a problem's rows, with their labels and weights.
#ifndef GK_ALGO_TRAIN_HESSIAN_ROW_COPIES_H
#define GK_ALGO_TRAIN_HESSIAN_ROW_COPIES_H

#include "kernels/logreg.h"
#include "rows/row_access.h"
#include "runtime/region.h"

typedef struct {
    gk_row_subset subset;
    uint32_t *labels;
    double *weights; // NULL if the problem has none
    gk_spread *spread;
} gk_row_copies;

// Chosen among this rank's rows.
gk_row_copies gk_row_copies_gather(const gk_logreg_problem *problem, const size_t *chosen,
                                   size_t count);

// Deals rows that are spread out anew, at random. Every rank must call it.
gk_row_copies gk_row_copies_deal(const gk_logreg_problem *problem);

void gk_row_copies_free(gk_row_copies *copies);

// The problem with these for its rows.
gk_logreg_problem gk_problem_on(const gk_logreg_problem *problem, const gk_row_copies *copies);

// This rank's rows among the first `count` of the whole table in that order. Sets *own to their
// number; release them with gk_free_big.
size_t *gk_own_rows_among(const gk_rows *rows, gk_shuffle order, size_t count, size_t *own);

#endif
