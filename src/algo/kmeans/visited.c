#include "algo/kmeans/visited.h"

#include "common/memory.h"
#include "common/random.h"
#include "rows/exact_sum.h"

#include <stdlib.h>

enum { SLOTS = 1 << 14 };

gk_visited gk_visited_open(size_t k, size_t width) {
    return (gk_visited){k, width, gk_alloc(k, width * sizeof(double)),
                        gk_alloc_zeroed(SLOTS, sizeof(uint64_t))};
}

void gk_visited_close(gk_visited *visited) {
    free(visited->centroids);
    free(visited->digests);
    *visited = (gk_visited){0};
}

bool gk_visit(gk_visited *visited) {
    uint64_t digest = 0;
    const double *value = visited->centroids;
    for (size_t cluster = 0; cluster < visited->k; cluster++) {
        uint64_t own = 1;
        for (size_t column = 0; column < visited->width; column++) {
            own = gk_scramble(own ^ (uint64_t)gk_bits_of(*value++));
        }
        digest += own;
    }
    uint64_t *slot = &visited->digests[digest % SLOTS];
    bool seen = *slot == digest;
    *slot = digest;
    return seen;
}
