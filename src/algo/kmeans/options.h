// What the user asks of a k-means job.
#ifndef GK_ALGO_KMEANS_OPTIONS_H
#define GK_ALGO_KMEANS_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    GK_INIT_AUTO,
    GK_INIT_PLUS_PLUS,
    GK_INIT_RANDOM,
    GK_INIT_FIRST,
    GK_INIT_GIVEN
} gk_kmeans_init;

// For `restarts` and `swaps`: the default for a job of this size (kmeans_effort.h).
#define GK_BY_JOB_SIZE SIZE_MAX

typedef struct {
    size_t k;
    gk_kmeans_init init;
    const double *given; // for GK_INIT_GIVEN: k centroids in the feature space
    size_t restarts;
    size_t swaps;
    size_t max_iterations;
    double tol;
    bool tol_given;
    double loss_tol;
    uint64_t seed;
    bool verbose;
} gk_kmeans_options;

#endif
