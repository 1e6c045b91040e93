// The definition of a score, in a plain loop.
#ifndef GK_KERNELS_REF_SCORES_H
#define GK_KERNELS_REF_SCORES_H

#include "kernels/scores.h"

double gk_ref_score(const gk_score_problem *problem, const gk_rows *stored, size_t row,
                    size_t score);

extern const gk_score_kernel gk_score_ref_kernel;

#endif
