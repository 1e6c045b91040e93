// The sets of centroids that Lloyd's algorithm has passed through. On a small table most swaps soon
// join the path of an earlier one, and can only end where it did.
#ifndef GK_ALGO_KMEANS_VISITED_H
#define GK_ALGO_KMEANS_VISITED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A direct-mapped cache of hashes, so it can forget a set and, very rarely, confuse two. The first
// wastes a run and the second loses one swap; both happen alike on every device.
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
