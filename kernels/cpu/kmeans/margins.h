// The margins (kernels/bounds.h) that prove that rows keep their nearest target while the targets
// move.
#ifndef GK_KERNELS_CPU_KMEANS_MARGINS_H
#define GK_KERNELS_CPU_KMEANS_MARGINS_H

#include "kernels/cpu/simd/ops.h"

// Zeroed, it keeps no margins.
typedef struct {
    float *of_rows;
    size_t k;
    double *targets; // where they were
    float *losses;   // of the rows of each target, in the last move
    float unseen;    // see gk_unseen_distance
} gk_margins;

gk_margins gk_margins_open(const gk_frame *frame, size_t rows, size_t k);
void gk_margins_close(gk_margins *margins);

// Notes the targets' new places. Every row must then go through gk_margins_list_unsure once.
void gk_margins_move(gk_margins *margins, const gk_cpu_ops *ops, const gk_frame *frame,
                     const double *targets);

// Charges the rows from `begin` to `end` for the move, lists those that have no margin left, and
// returns their number. The list needs room for all.
size_t gk_margins_list_unsure(const gk_margins *margins, const uint32_t *nearest, size_t begin,
                              size_t end, size_t *unsure);

// From bounds on half the squared distances: above that to the row's target, and below all others.
static inline void gk_margins_set(const gk_margins *margins, size_t row, float own, float others) {
    margins->of_rows[row] = gk_margin_between(own, others, margins->unseen);
}

static inline void gk_margins_forget(const gk_margins *margins, size_t row) {
    if (margins->of_rows) {
        margins->of_rows[row] = 0;
    }
}

#endif
