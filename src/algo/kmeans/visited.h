// The sets of centroids that Lloyd's algorithm has passed through. On a small table most swaps soon
// join the path of an earlier one, and can only end where it did.
#ifndef GK_ALGO_KMEANS_VISITED_H
#define GK_ALGO_KMEANS_VISITED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// It keeps digests, and a new one may displace an old. A mistake either way costs one swap, and is
// the same on every device.
typedef struct {
    size_t k;
    size_t width;
    double *centroids; // for the caller to fill before each visit
    uint64_t *digests;
} gk_visited;

gk_visited gk_visited_open(size_t k, size_t width);
void gk_visited_close(gk_visited *visited);

// Notes `centroids`, and returns whether they have been here before, in any order.
bool gk_visit(gk_visited *visited);

#endif
