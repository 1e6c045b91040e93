// The steps of greedy k-means++. A candidate lowers the potentials of few rows, so a trial records
// only those, and sums only their blocks again.
#ifndef GK_KERNELS_CPU_KMEANS_SEED_TRIALS_H
#define GK_KERNELS_CPU_KMEANS_SEED_TRIALS_H

#include "kernels/cpu/simd/ops.h"
#include "kernels/kmeans.h"

typedef struct gk_seed_trials_state gk_seed_trials_state;

// The problem outlives the state. `screen` gives way to that of `ops` if it lets too much through.
gk_seed_trials_state *gk_seed_trials_open(const gk_kmeans_problem *problem, const gk_cpu_ops *ops,
                                          const gk_screen_ops *screen);
void gk_seed_trials_close(gk_seed_trials_state *self); // accepts NULL

// These are seed_try and seed_keep of gk_kmeans_kernel.
void gk_seed_trials_try(gk_seed_trials_state *self, const size_t *candidates, size_t trials,
                        bool first, double *block_sums);
const double *gk_seed_trials_keep(gk_seed_trials_state *self, size_t trial);

#endif
