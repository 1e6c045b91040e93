// The definition of the steps in kernels/minibatch.h. The CPU back ends are the same code with
// faster loops for the products.
#ifndef GK_KERNELS_REF_MINIBATCH_H
#define GK_KERNELS_REF_MINIBATCH_H

#include "kernels/ref/minibatch_clusters.h"

GK_BEGIN_C

typedef struct {
    // Both are NULL if `sweep` needs no layout of its own. The second lays out a range of
    // places, which begins at a multiple of GK_PACKED_CENTROIDS.
    size_t (*packed_bytes)(const gk_minibatch_clusters *clusters);
    void (*pack)(const gk_minibatch_clusters *clusters, size_t begin, size_t end, void *packed);

    // Gives each point the nearest centroid of each class, the earlier in the order on a tie, or
    // GK_NOBODY.
    void (*sweep)(const gk_minibatch_clusters *clusters, const void *packed, const void *points,
                  size_t count, uint32_t *candidates);

    int32_t (*product)(const int8_t *a, const int8_t *b, size_t pitch);
} gk_minibatch_loops;

enum { GK_PACKED_CENTROIDS = 64 };

extern const gk_minibatch_kernel gk_minibatch_ref_kernel;

// That kernel's `open`, with other loops.
void *gk_minibatch_open_on_host(const gk_minibatch_problem *problem,
                                const gk_minibatch_loops *loops);

// Its other operations.
void gk_minibatch_close_on_host(void *state);
void gk_minibatch_relocate_on_host(void *state, const gk_relocation *relocations, size_t count);
void gk_minibatch_step_on_host(void *state, const gk_minibatch_step *step);
void gk_minibatch_summarise_on_host(void *state, gk_cluster_summary *summaries);
void gk_minibatch_get_means_on_host(void *state, float *means);

#define GK_MINIBATCH_ON_HOST(open_function)                                                        \
    {                                                                                              \
        .open = (open_function), .close = gk_minibatch_close_on_host,                              \
        .relocate = gk_minibatch_relocate_on_host, .step = gk_minibatch_step_on_host,              \
        .summarise = gk_minibatch_summarise_on_host, .get_means = gk_minibatch_get_means_on_host   \
    }

// Rounds the coreset's rows. Every rank gets all the points; release them with gk_free_big.
void *gk_make_points(const gk_rows *rows, const gk_coreset *coreset, const gk_point_format *format);

GK_END_C

#endif
