#include "algo/kmeans/centroid_order.h"

#include "common/memory.h"
#include "rows/row_access.h"

#include <stdlib.h>

typedef struct {
    const double *values;
    double first; // of them, which usually decides without a miss in the cache
    size_t width;
} centroid;

static int compare_centroids(const void *left, const void *right) {
    const centroid *a = left;
    const centroid *b = right;
    if (a->first != b->first) {
        return a->first < b->first ? -1 : 1;
    }
    for (size_t column = 1; column < a->width; column++) {
        if (a->values[column] != b->values[column]) {
            return a->values[column] < b->values[column] ? -1 : 1;
        }
    }
    return (a->values > b->values) - (a->values < b->values);
}

void gk_set_sorted_centroids(gk_kmeans_engine *engine, const double *centroids) {
    size_t k = engine->problem.k;
    size_t width = engine->problem.rows.width;
    centroid *order = gk_alloc(k, sizeof *order);
    size_t *numbers = gk_alloc(k, sizeof *numbers);
    for (size_t cluster = 0; cluster < k; cluster++) {
        order[cluster] = (centroid){centroids + cluster * width, centroids[cluster * width], width};
    }
    qsort(order, k, sizeof *order, compare_centroids);
    for (size_t cluster = 0; cluster < k; cluster++) {
        numbers[cluster] = (size_t)(order[cluster].values - centroids) / width;
    }
    gk_rows unsorted = {.values = centroids, .type = GK_FLOAT64, .count = k, .width = width};
    gk_row_subset sorted = gk_row_subset_gather(&unsorted, numbers, k);
    engine->kernel->set_centroids(engine->state, sorted.rows.values);
    gk_row_subset_free(&sorted);
    free(numbers);
    free(order);
}
