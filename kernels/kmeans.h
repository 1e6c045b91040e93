// The passes that k-means is made of. Every back end gives the same bits for each of them.
#ifndef GK_KERNELS_KMEANS_H
#define GK_KERNELS_KMEANS_H

#include "kernels/gpu.h"
#include "kernels/minibatch.h"
#include "kernels/suitability.h"
#include "rows/column_stats.h"
#include "rows/exact_sum.h"
#include "rows/rows.h"

#include <stdbool.h>
#include <stdint.h>

GK_BEGIN_C

typedef uint32_t gk_cluster;
#define GK_NO_CLUSTER UINT32_MAX

enum {
    GK_SEED_BLOCK = 64,      // rows whose potentials are summed together, in rising order
    GK_NARROW_WIDTH = 16,    // the most columns that a screen in registers takes
    GK_SEED_MAX_TRIALS = 32, // candidates in one call of seed_try
};

// The arrays outlive the back end's state. The caller has checked that no squared distance, and no
// weight times one, can overflow.
typedef struct {
    gk_rows rows;
    const double *weights; // NULL means 1 for every row
    size_t k;
    bool spherical;
    gk_sum_layout value_layout;  // holds any sum of weight * value, each product rounded once
    gk_sum_layout weight_layout; // holds any sum of weights
    size_t seed_trials;          // the most that seed_try will be given; 0 if it is never called
    gk_gpu *gpu;                 // for the CUDA back ends

    // The statistics of all the rows, or NULL. With them a card may screen in int8.
    const gk_column_stats *columns;
    bool forces_int8; // for tests, which are too small to gain from it
} gk_kmeans_problem;

// A cluster's record is the limbs of its columns' sums, limb by limb, and then those of its weight.
GK_INLINE size_t gk_kmeans_weight_offset(const gk_kmeans_problem *problem) {
    return (size_t)problem->value_layout.limbs * problem->rows.width;
}

GK_INLINE size_t gk_kmeans_record_size(const gk_kmeans_problem *problem) {
    return gk_kmeans_weight_offset(problem) + (size_t)problem->weight_layout.limbs;
}

// A back end's state holds k centroids, a label and a squared distance for each row, and each
// cluster's exact sums. Distances are gk_distance(GK_SQUARED, row, centroid).
typedef struct {
    // NULL if the back end is preferred for every problem.
    gk_suitability (*suits)(const gk_kmeans_problem *problem);

    // Allocates and uploads. NULL when the device lacks the memory.
    void *(*open)(const gk_kmeans_problem *problem);
    void (*close)(void *state);

    // Makes the screen's copy of the rows. The caller does so once, before the first `assign`.
    void (*prepare)(void *state);

    // k * width values. Setting them leaves labels and sums as they are.
    void (*set_centroids)(void *state, const double *centroids);
    void (*get_centroids)(void *state, double *centroids);

    // Labels each row with its nearest centroid, the lower on a tie. Returns how many rows the
    // screen left to float64.
    size_t (*assign)(void *state);

    // Overrides one row's label.
    void (*relabel)(void *state, size_t row, gk_cluster cluster);

    // Brings the sums in line with the labels, and gives each cluster's weight (the `high` part).
    // Returns how many labels differ from those of the previous call; all do on the first.
    size_t (*accumulate)(void *state, double *cluster_weights);

    // Adds those sums to `records`, which has gk_kmeans_record_size limbs for each cluster.
    void (*add_sums)(void *state, int64_t *records);

    // Moves each centroid to gk_wide_divide(sum, weight) and gives its squared shift. A spherical
    // centroid is then divided by sqrt(-gk_distance(GK_NEGATED_DOT, mean, mean)). A centroid with
    // no weight, or spherical with that norm zero, stays where it is.
    void (*update)(void *state, double *squared_shifts);

    // Computes each row's squared distance to the centroid of its label. Returns the total of
    // weight * distance.
    gk_total (*measure)(void *state);

    // Copies out the labels, and the distances of the last `measure`. Either may be NULL.
    void (*fetch)(void *state, gk_cluster *labels, double *squared_distances);

    // Greedy k-means++. A row's potential in trial t is weight * its squared distance to row
    // candidates[t], or its kept potential if that is less and `first` is false. Fills
    // block_sums[t * blocks + b], where blocks = ceil(rows / GK_SEED_BLOCK).
    void (*seed_try)(void *state, const size_t *candidates, size_t trials, bool first,
                     double *block_sums);

    // Keeps one trial's potentials and returns them, valid until the next seed_keep.
    const double *(*seed_keep)(void *state, size_t trial);

    // The steps of `--init auto` on the same hardware.
    const gk_minibatch_kernel *minibatch;

    // NULL on the host. The loan ends with the next `prepare`, which must come before an `assign`.
    gk_card_loan (*lend)(void *state);
} gk_kmeans_kernel;

GK_END_C

#endif
