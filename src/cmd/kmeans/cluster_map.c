#include "cmd/kmeans/cluster_map.h"

#include "algo/metrics/internal/principal_plane.h"
#include "common/memory.h"
#include "common/shuffle.h"
#include "common/sizes.h"
#include "rows/row_access.h"
#include "rows/spread.h"

#include <stdlib.h>

enum {
    LEAST_ROWS = 100,
    MOST_ROWS = 5000,
    MOST_VALUES = 4 * 1000 * 1000,
    MOST_CENTROIDS = 2048,
    SAMPLING_PURPOSE = 0x6d6170,
};

// In the input's units, unless rows have been made of length 1.
static double feature_of(const gk_rows *rows, const double *vector, size_t column) {
    return rows->shift && !rows->norms ? vector[column] * rows->scale[column] + rows->shift[column]
                                       : vector[column];
}

static gk_point place_of(const gk_rows *rows, const gk_principal_plane *plane, const double *vector,
                         size_t cluster) {
    if (rows->width > 2) {
        return (gk_point){gk_principal_coordinate(plane, 0, vector),
                          gk_principal_coordinate(plane, 1, vector)};
    }
    return (gk_point){feature_of(rows, vector, 0),
                      rows->width == 2 ? feature_of(rows, vector, 1) : (double)cluster};
}

static gk_caption title_of(const gk_kmeans_input *input, const gk_principal_plane *plane,
                           size_t axis) {
    const gk_rows *rows = &input->space.rows;
    if (axis >= rows->width) {
        return gk_caption_of("Cluster");
    }
    if (rows->width <= 2) {
        return gk_caption_of("%s%s", input->names[axis], rows->norms ? " (rows of length 1)" : "");
    }
    double weight = plane->axes[axis][plane->leaders[axis]];
    bool is_led = weight * weight > 0.5 && plane->shares[axis] > 0.0005;
    return gk_caption_of("Component %zu: %.1f%% of the variance%s%s", axis + 1,
                         100 * plane->shares[axis], is_led ? ", mostly " : "",
                         is_led ? input->names[plane->leaders[axis]] : "");
}

static void list_loadings(const double *axis, size_t width, gk_loading *largest) {
    for (size_t feature = 0; feature < width; feature++) {
        gk_loading moving = {feature, axis[feature]};
        size_t filled = gk_least(feature, GK_MOST_LOADINGS);
        bool is_placed = false;
        for (size_t at = 0; at < filled; at++) {
            is_placed |= fabs(moving.weight) > fabs(largest[at].weight);
            if (is_placed) {
                gk_loading displaced = largest[at];
                largest[at] = moving;
                moving = displaced;
            }
        }
        if (filled < GK_MOST_LOADINGS) {
            largest[filled] = moving;
        }
    }
}

static int larger_first(const void *left, const void *right, void *context) {
    const size_t *sizes = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    return sizes[a] != sizes[b] ? (sizes[a] < sizes[b]) - (sizes[a] > sizes[b]) : (a > b) - (a < b);
}

// A centroid of length 1 is longer than the mean of its rows, which in many dimensions would put it
// outside them, or over another cluster.
static void move_centroids_to_their_rows(gk_cluster_map *map, size_t k) {
    double *counts = gk_alloc_zeroed(k, sizeof *counts);
    for (size_t at = 0; at < map->row_count; at++) {
        gk_point *mean = &map->centroid_places[map->row_clusters[at]];
        double share = 1 / ++counts[map->row_clusters[at]];
        mean->x += share * (map->row_places[at].x - mean->x);
        mean->y += share * (map->row_places[at].y - mean->y);
    }
    free(counts);
}

gk_cluster_map gk_cluster_map_of(const gk_kmeans_input *input, const gk_kmeans_result *result,
                                 uint64_t seed) {
    const gk_rows *rows = &input->space.rows;
    size_t total = gk_total_rows(rows);
    size_t count = gk_least(total, gk_clamp(MOST_VALUES / rows->width, LEAST_ROWS, MOST_ROWS));
    gk_cluster_map map = {count, gk_alloc(count, sizeof(gk_cluster)),
                          gk_alloc(count, sizeof(gk_point)),
                          .centroid_count = gk_least(result->k, MOST_CENTROIDS)};
    gk_shuffle order = gk_shuffle_of(gk_random_stream(seed, SAMPLING_PURPOSE, 0).key, total);
    size_t *chosen = gk_alloc(count, sizeof *chosen);
    for (size_t at = 0; at < count; at++) {
        chosen[at] = gk_shuffled(&order, at);
    }
    gk_row_subset sample = gk_row_subset_collect(rows, chosen, 0, count);
    gk_collect(rows, result->labels, sizeof(gk_cluster), chosen, count, map.row_clusters);
    free(chosen);
    gk_principal_plane plane = {0};
    if (rows->width > 2) {
        plane = gk_principal_plane_fit(&sample.rows);
        map.loading_count = gk_least(rows->width, GK_MOST_LOADINGS);
        list_loadings(plane.axes[0], rows->width, map.loadings[0]);
        list_loadings(plane.axes[1], rows->width, map.loadings[1]);
    }
    double *vector = gk_alloc(rows->width, sizeof *vector);
    for (size_t at = 0; at < count; at++) {
        gk_rows_load(&sample.rows, at, 1, vector);
        map.row_places[at] = place_of(rows, &plane, vector, map.row_clusters[at]);
    }
    gk_row_subset_free(&sample);
    map.centroid_places = gk_alloc(result->k, sizeof(gk_point));
    map.by_size = gk_alloc(result->k, sizeof(size_t));
    for (size_t cluster = 0; cluster < result->k; cluster++) {
        map.by_size[cluster] = cluster;
        map.centroid_places[cluster] =
            place_of(rows, &plane, result->centroids + cluster * rows->width, cluster);
    }
    if (rows->norms && rows->width > 2) {
        move_centroids_to_their_rows(&map, result->k);
    }
    qsort_r(map.by_size, result->k, sizeof(size_t), larger_first, result->sizes);
    map.titles[0] = title_of(input, &plane, 0);
    map.titles[1] = title_of(input, &plane, 1);
    free(vector);
    gk_principal_plane_free(&plane);
    return map;
}

void gk_cluster_map_free(gk_cluster_map *map) {
    free(map->row_clusters);
    free(map->row_places);
    free(map->centroid_places);
    free(map->by_size);
}
