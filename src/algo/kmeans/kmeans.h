// A whole k-means job: starts, Lloyd's algorithm, refinement and the final assignment.
#ifndef GK_ALGO_KMEANS_KMEANS_H
#define GK_ALGO_KMEANS_KMEANS_H

#include "algo/kmeans/options.h"
#include "common/clock.h"
#include "device/device.h"
#include "kernels/kmeans.h"
#include "model/feature_space.h"

typedef struct {
    gk_feature_space space;
    const double *weights; // may be NULL
    char *const *names;    // of the features, for messages
} gk_kmeans_input;

typedef struct {
    size_t k; // less than was asked for if there are too few distinct rows
    double *centroids;
    gk_cluster *labels; // of this rank's rows, like the distances
    double *distances;  // in the metric, so not squared
    size_t *sizes;
    double inertia;
    size_t iterations; // of the run that gave the centroids
    bool converged;
    size_t restarts;
    size_t swaps;

    const char *kernel;
    gk_gpu *gpu; // NULL on the CPU
    size_t streamed_rows;
    double rechecked; // the mean share of rows that the screen left to float64
    gk_stage_times seconds;
    struct gk_kmeans_job *job; // NULL once closed
} gk_kmeans_result;

// How many different rows could be centroids, counting no further than `limit`.
size_t gk_kmeans_distinct_rows(const gk_kmeans_input *input, size_t limit);

// Ends the process on input that cannot be clustered. The arguments must outlive the result.
gk_kmeans_result gk_kmeans(const gk_kmeans_input *input, const gk_kmeans_options *options,
                           gk_device *device);

// Whether the metric is cosine and the row is all zeros, so that it has no direction.
static inline bool gk_is_zero_vector(const gk_kmeans_input *input, size_t row) {
    return input->space.norms.is_zero && input->space.norms.is_zero[row];
}

// Turns a row's nearest centroid and squared distance into the answer in the metric.
static inline void gk_finish_row(const gk_kmeans_input *input, size_t row, gk_cluster *label,
                                 double *distance) {
    if (gk_is_zero_vector(input, row)) {
        *label = 0;
        *distance = 1;
    } else {
        *distance = input->space.rows.norms ? *distance / 2 : sqrt(*distance);
    }
}

// Closes the back end, and keeps the answer.
void gk_kmeans_result_close(gk_kmeans_result *result);

// Also closes the back end. A process that is about to exit need not call it.
void gk_kmeans_result_free(gk_kmeans_result *result);

#endif
