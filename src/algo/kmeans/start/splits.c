#include "algo/kmeans/start/splits.h"

#include "common/memory.h"
#include "rows/row_access.h"

#include <stdlib.h>

// Weighted reservoir sampling (Chao, 1982), for all clusters in one pass: each member replaces its
// cluster's choice with a probability of its cost over the cluster's cost so far.
static void draw_members(const gk_kmeans_problem *problem, const gk_assignment *assignment,
                         gk_random *stream, gk_split *splits) {
    double *costs = gk_alloc_zeroed(problem->k, sizeof *costs);
    for (size_t row = 0; row < problem->rows.count; row++) {
        gk_cluster cluster = assignment->labels[row];
        costs[cluster] += assignment->row_costs[row];
        if (gk_random_unit(stream) * costs[cluster] < assignment->row_costs[row]) {
            splits[cluster].row = row;
        }
    }
    free(costs);
}

// The members that lie on the drawn one's side of each centroid.
typedef struct {
    double *weights;
    double *offsets; // their weighted sum, measured from the centroid
} halves;

static halves sum_halves(const gk_kmeans_problem *problem, const gk_assignment *assignment,
                         const gk_split *splits) {
    size_t width = problem->rows.width;
    halves near = {gk_alloc_zeroed(problem->k, sizeof(double)),
                   gk_alloc_zeroed(problem->k, width * sizeof(double))};
    double *drawn = gk_alloc(problem->k, width * sizeof *drawn);
    double *scratch = gk_alloc(width, sizeof *scratch);
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        gk_rows_load(&problem->rows, splits[cluster].row, 1, drawn + cluster * width);
    }
    for (size_t row = 0; row < problem->rows.count; row++) {
        size_t first = assignment->labels[row] * width;
        const double *centroid = assignment->centroids + first;
        const double *values = gk_rows_view(&problem->rows, row, 1, scratch);
        double side = 0;
        for (size_t column = 0; column < width; column++) {
            side +=
                (values[column] - centroid[column]) * (drawn[first + column] - centroid[column]);
        }
        if (side > 0) {
            double weight = problem->weights ? problem->weights[row] : 1;
            near.weights[assignment->labels[row]] += weight;
            for (size_t column = 0; column < width; column++) {
                near.offsets[first + column] += weight * (values[column] - centroid[column]);
            }
        }
    }
    free(scratch);
    free(drawn);
    return near;
}

void gk_estimate_splits(const gk_kmeans_problem *problem, const gk_assignment *assignment,
                        gk_random *stream, gk_split *splits) {
    size_t width = problem->rows.width;
    memset(splits, 0, problem->k * sizeof *splits);
    draw_members(problem, assignment, stream, splits);
    halves near = sum_halves(problem, assignment, splits);
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        double near_weight = near.weights[cluster];
        double far_weight = assignment->cluster_weights[cluster] - near_weight;
        // The far half's offsets cancel the near half's, as the centroid is their mean.
        for (size_t column = 0; near_weight > 0 && far_weight > 0 && column < width; column++) {
            double offset = near.offsets[cluster * width + column];
            splits[cluster].gain += offset * (offset / near_weight + offset / far_weight);
        }
    }
    free(near.offsets);
    free(near.weights);
}
