#include "kernels/ref/kmeans.h"

#include "common/memory.h"
#include "kernels/ref/distance.h"
#include "kernels/ref/minibatch.h"
#include "rows/simd.h"

#include <stdlib.h>

typedef struct {
    gk_kmeans_problem problem;
    double *centroids;
    gk_cluster *labels;
    gk_cluster *summed_labels;
    double *distances;
    int64_t *value_sums;  // [cluster][limb][column]
    int64_t *weight_sums; // [cluster][limb]
    double *trial_potentials;
    double *kept_potentials;
    double *row;
    double *other_row;
} ref_state;

// Also compiled for the FMA instruction, without which every fma() is a call into the math library.
GK_ALSO_FOR("fma")
static double squared_distance(const double *a, const double *b, size_t width) {
    return gk_distance(GK_SQUARED, a, b, width);
}

static double weight_of(const ref_state *self, size_t row) {
    return self->problem.weights ? self->problem.weights[row] : 1;
}

static const double *load_row(const ref_state *self, size_t row, double *values) {
    for (size_t column = 0; column < self->problem.rows.width; column++) {
        values[column] = gk_rows_value(&self->problem.rows, row, column);
    }
    return values;
}

static void *ref_open(const gk_kmeans_problem *problem) {
    size_t count = problem->rows.count;
    size_t width = problem->rows.width;
    ref_state *self = gk_alloc(1, sizeof *self);
    *self = (ref_state){
        .problem = *problem,
        .centroids = gk_alloc(problem->k * width, sizeof(double)),
        .labels = gk_alloc(count, sizeof(gk_cluster)),
        .summed_labels = gk_alloc(count, sizeof(gk_cluster)),
        .distances = gk_alloc(count, sizeof(double)),
        .value_sums = gk_alloc(problem->k * gk_kmeans_weight_offset(problem), sizeof(int64_t)),
        .weight_sums = gk_alloc(problem->k * (size_t)problem->weight_layout.limbs, sizeof(int64_t)),
        .trial_potentials = gk_alloc(problem->seed_trials * count, sizeof(double)),
        .kept_potentials = gk_alloc(problem->seed_trials ? count : 0, sizeof(double)),
        .row = gk_alloc(width, sizeof(double)),
        .other_row = gk_alloc(width, sizeof(double)),
    };
    for (size_t row = 0; row < count; row++) {
        self->summed_labels[row] = GK_NO_CLUSTER;
    }
    return self;
}

static void ref_close(void *state) {
    ref_state *self = state;
    free(self->centroids);
    free(self->labels);
    free(self->summed_labels);
    free(self->distances);
    free(self->value_sums);
    free(self->weight_sums);
    free(self->trial_potentials);
    free(self->kept_potentials);
    free(self->row);
    free(self->other_row);
    free(self);
}

static void ref_prepare(void *state) {
    (void)state;
}

static void ref_set_centroids(void *state, const double *centroids) {
    ref_state *self = state;
    memcpy(self->centroids, centroids, self->problem.k * self->problem.rows.width * sizeof(double));
}

static void ref_get_centroids(void *state, double *centroids) {
    ref_state *self = state;
    memcpy(centroids, self->centroids, self->problem.k * self->problem.rows.width * sizeof(double));
}

gk_cluster gk_ref_nearest(const double *values, const double *centroids, size_t k, size_t width,
                          double *squared) {
    gk_cluster nearest = 0;
    *squared = INFINITY;
    for (size_t cluster = 0; cluster < k; cluster++) {
        double distance = squared_distance(values, centroids + cluster * width, width);
        if (distance < *squared) {
            *squared = distance;
            nearest = (gk_cluster)cluster;
        }
    }
    return nearest;
}

static size_t ref_assign(void *state) {
    ref_state *self = state;
    const gk_rows *rows = &self->problem.rows;
    for (size_t row = 0; row < rows->count; row++) {
        double distance;
        self->labels[row] = gk_ref_nearest(load_row(self, row, self->row), self->centroids,
                                           self->problem.k, rows->width, &distance);
    }
    return rows->count;
}

static void ref_relabel(void *state, size_t row, gk_cluster cluster) {
    ref_state *self = state;
    self->labels[row] = cluster;
}

static size_t ref_accumulate(void *state, double *cluster_weights) {
    ref_state *self = state;
    const gk_kmeans_problem *problem = &self->problem;
    size_t width = problem->rows.width;
    size_t weight_limbs = (size_t)problem->weight_layout.limbs;
    memset(self->value_sums, 0, problem->k * gk_kmeans_weight_offset(problem) * sizeof(int64_t));
    memset(self->weight_sums, 0, problem->k * weight_limbs * sizeof(int64_t));

    size_t moved = 0;
    for (size_t row = 0; row < problem->rows.count; row++) {
        gk_cluster cluster = self->labels[row];
        moved += cluster != self->summed_labels[row];
        self->summed_labels[row] = cluster;

        double weight = weight_of(self, row);
        gk_sum_add(problem->weight_layout, self->weight_sums + cluster * weight_limbs, 1, weight,
                   1);
        int64_t *sums = self->value_sums + cluster * gk_kmeans_weight_offset(problem);
        for (size_t column = 0; column < width; column++) {
            gk_sum_add(problem->value_layout, sums + column, width,
                       weight * gk_rows_value(&problem->rows, row, column), 1);
        }
    }
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        const int64_t *limbs = self->weight_sums + cluster * weight_limbs;
        cluster_weights[cluster] = gk_sum_value(problem->weight_layout, limbs, 1).high;
    }
    return moved;
}

static void ref_add_sums(void *state, int64_t *records) {
    const ref_state *self = state;
    size_t values = gk_kmeans_weight_offset(&self->problem);
    size_t weights = (size_t)self->problem.weight_layout.limbs;
    for (size_t cluster = 0; cluster < self->problem.k; cluster++, records += values + weights) {
        gk_add_limbs(records, self->value_sums + cluster * values, values);
        gk_add_limbs(records + values, self->weight_sums + cluster * weights, weights);
    }
}

double gk_ref_move_centroid(const gk_kmeans_problem *problem, const int64_t *value_sums,
                            size_t stride, const int64_t *weight_sum, double *centroid,
                            double *scratch) {
    size_t width = problem->rows.width;
    gk_wide weight = gk_sum_value(problem->weight_layout, weight_sum, 1);
    if (weight.high == 0) {
        return 0;
    }
    double *mean = scratch;
    for (size_t column = 0; column < width; column++) {
        gk_wide sum = gk_sum_value(problem->value_layout, value_sums + column, stride);
        mean[column] = gk_wide_divide(sum, weight);
    }
    if (problem->spherical) {
        double norm = sqrt(-gk_distance(GK_NEGATED_DOT, mean, mean, width));
        if (norm == 0) {
            return 0;
        }
        for (size_t column = 0; column < width; column++) {
            mean[column] /= norm;
        }
    }
    double shift = squared_distance(mean, centroid, width);
    memcpy(centroid, mean, width * sizeof *centroid);
    return shift;
}

static void ref_update(void *state, double *squared_shifts) {
    ref_state *self = state;
    const gk_kmeans_problem *problem = &self->problem;
    size_t width = problem->rows.width;
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        squared_shifts[cluster] = gk_ref_move_centroid(
            problem, self->value_sums + cluster * gk_kmeans_weight_offset(problem), width,
            self->weight_sums + cluster * (size_t)problem->weight_layout.limbs,
            self->centroids + cluster * width, self->row);
    }
}

static gk_total ref_measure(void *state) {
    ref_state *self = state;
    const gk_rows *rows = &self->problem.rows;
    gk_total total = {{0}};
    for (size_t row = 0; row < rows->count; row++) {
        const double *centroid = self->centroids + self->labels[row] * rows->width;
        self->distances[row] =
            squared_distance(load_row(self, row, self->row), centroid, rows->width);
        gk_total_add(total.limbs, 1, weight_of(self, row) * self->distances[row]);
        if (row % (1U << 20) == 0) {
            gk_total_carry(total.limbs, 1);
        }
    }
    return total;
}

static void ref_fetch(void *state, gk_cluster *labels, double *squared_distances) {
    ref_state *self = state;
    if (labels) {
        memcpy(labels, self->labels, self->problem.rows.count * sizeof *labels);
    }
    if (squared_distances) {
        memcpy(squared_distances, self->distances, self->problem.rows.count * sizeof(double));
    }
}

static void ref_seed_try(void *state, const size_t *candidates, size_t trials, bool first,
                         double *block_sums) {
    ref_state *self = state;
    const gk_rows *rows = &self->problem.rows;
    size_t blocks = (rows->count + GK_SEED_BLOCK - 1) / GK_SEED_BLOCK;
    memset(block_sums, 0, trials * blocks * sizeof *block_sums);
    for (size_t trial = 0; trial < trials; trial++) {
        const double *candidate = load_row(self, candidates[trial], self->other_row);
        for (size_t row = 0; row < rows->count; row++) {
            const double *values = load_row(self, row, self->row);
            double potential =
                weight_of(self, row) * squared_distance(values, candidate, rows->width);
            if (!first && self->kept_potentials[row] < potential) {
                potential = self->kept_potentials[row];
            }
            self->trial_potentials[trial * rows->count + row] = potential;
            block_sums[trial * blocks + row / GK_SEED_BLOCK] += potential;
        }
    }
}

static const double *ref_seed_keep(void *state, size_t trial) {
    ref_state *self = state;
    size_t count = self->problem.rows.count;
    memcpy(self->kept_potentials, self->trial_potentials + trial * count, count * sizeof(double));
    return self->kept_potentials;
}

const gk_kmeans_kernel gk_kmeans_ref_kernel = {
    .open = ref_open,
    .close = ref_close,
    .prepare = ref_prepare,
    .set_centroids = ref_set_centroids,
    .get_centroids = ref_get_centroids,
    .assign = ref_assign,
    .relabel = ref_relabel,
    .accumulate = ref_accumulate,
    .add_sums = ref_add_sums,
    .update = ref_update,
    .measure = ref_measure,
    .fetch = ref_fetch,
    .seed_try = ref_seed_try,
    .seed_keep = ref_seed_keep,
    .minibatch = &gk_minibatch_ref_kernel,
};
