#include "algo/seeding.h"

#include "algo/row_set.h"
#include "common/memory.h"
#include "common/progress.h"

#include <stdlib.h>

static bool has_weight(const gk_kmeans_problem *problem, size_t row) {
    return !problem->weights || problem->weights[row] > 0;
}

// Goes once round the rows, from `start`, until the set has k.
static void add_distinct_rows(const gk_kmeans_problem *problem, size_t start, gk_row_set *set) {
    size_t count = problem->rows.count;
    for (size_t step = 0; step < count && set->count < problem->k; step++) {
        size_t row = step < count - start ? start + step : step - (count - start);
        if (has_weight(problem, row)) {
            gk_row_set_add(set, row);
        }
    }
}

double *gk_first_distinct_rows(const gk_kmeans_problem *problem, size_t *found) {
    gk_row_set set = gk_row_set_open(&problem->rows, problem->k);
    add_distinct_rows(problem, 0, &set);
    *found = set.count;
    return gk_row_set_finish(&set);
}

void gk_seed_first(const gk_kmeans_problem *problem, double *centroids) {
    for (size_t row = 0, cluster = 0; cluster < problem->k; row++) {
        if (has_weight(problem, row)) {
            gk_rows_load(&problem->rows, row, 1, centroids + cluster++ * problem->rows.width);
        }
    }
}

void gk_seed_random(const gk_kmeans_problem *problem, gk_random stream, double *centroids) {
    size_t count = problem->rows.count;
    gk_row_set set = gk_row_set_open(&problem->rows, problem->k);
    for (size_t draw = 0; draw < 16 * problem->k && set.count < problem->k; draw++) {
        size_t row = gk_random_below(&stream, count);
        if (has_weight(problem, row)) {
            gk_row_set_add(&set, row);
        }
    }
    // Where usable rows are rare, draws alone could take for ever.
    add_distinct_rows(problem, gk_random_below(&stream, count), &set);
    double *values = gk_row_set_finish(&set);
    memcpy(centroids, values, problem->k * problem->rows.width * sizeof *values);
    free(values);
}

static double sum_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t at = 0; at < count; at++) {
        sum += values[at];
    }
    return sum;
}

// The index at which the running sum of the shares passes *target, which is left relative to that
// share. Rounding can put the target beyond the total; the last positive share then gets it.
static size_t locate(const double *shares, size_t count, double *target) {
    size_t found = 0;
    for (size_t at = 0; at < count; at++) {
        if (shares[at] > 0) {
            found = at;
            if (*target < shares[at]) {
                break;
            }
            *target -= shares[at];
        }
    }
    return found;
}

size_t gk_draw_index(const double *shares, size_t count, gk_random *stream) {
    double total = shares ? sum_of(shares, count) : 0;
    if (!shares || total == 0) {
        return gk_random_below(stream, count);
    }
    double target = gk_random_unit(stream) * total;
    return locate(shares, count, &target);
}

size_t gk_seed_trials(size_t k) {
    return 2 + (size_t)log((double)k);
}

// The rows' potentials under the centroids chosen so far; NULL before the first.
typedef struct {
    const double *of_rows;
    const double *of_blocks;
    double total;
} potentials;

static size_t draw_candidate(const gk_kmeans_problem *problem, potentials kept, gk_random *stream) {
    size_t count = problem->rows.count;
    if (!kept.of_rows || !kept.of_blocks || kept.total == 0) {
        return gk_draw_index(problem->weights, count, stream);
    }
    double target = gk_random_unit(stream) * kept.total;
    size_t blocks = (count + GK_SEED_BLOCK - 1) / GK_SEED_BLOCK;
    size_t first = locate(kept.of_blocks, blocks, &target) * GK_SEED_BLOCK;
    size_t length = count - first < GK_SEED_BLOCK ? count - first : GK_SEED_BLOCK;
    return first + locate(kept.of_rows + first, length, &target);
}

void gk_seed_plus_plus(gk_kmeans_engine *engine, gk_random stream, double *centroids) {
    const gk_kmeans_problem *problem = &engine->problem;
    size_t blocks = (problem->rows.count + GK_SEED_BLOCK - 1) / GK_SEED_BLOCK;
    double *block_sums = gk_alloc(problem->seed_trials * blocks, sizeof *block_sums);
    potentials kept = {0};
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        gk_progress(GK_PHASE_SEEDING, cluster, problem->k);
        size_t trials = cluster == 0 ? 1 : problem->seed_trials;
        size_t candidates[GK_SEED_MAX_TRIALS] = {0};
        for (size_t trial = 0; trial < trials; trial++) {
            candidates[trial] = draw_candidate(problem, kept, &stream);
        }
        engine->kernel->seed_try(engine->state, candidates, trials, cluster == 0, block_sums);

        // Side by side, so that no sum waits for its own last addition.
        double totals[GK_SEED_MAX_TRIALS] = {0};
        for (size_t block = 0; block < blocks; block++) {
            for (size_t trial = 0; trial < trials; trial++) {
                totals[trial] += block_sums[trial * blocks + block];
            }
        }
        size_t best = 0;
        for (size_t trial = 1; trial < trials; trial++) {
            best = totals[trial] < totals[best] ? trial : best;
        }
        kept.total = totals[best];
        kept.of_blocks = block_sums + best * blocks;
        kept.of_rows = engine->kernel->seed_keep(engine->state, best);
        gk_rows_load(&problem->rows, candidates[best], 1,
                     centroids + cluster * problem->rows.width);
    }
    free(block_sums);
}

size_t gk_sample_size(size_t rows, size_t width, size_t k) {
    enum { ROWS_PER_CLUSTER = 32, FEWEST = 1 << 14, MOST_IF_CHEAP = 1 << 18, CHEAP = 1 << 26 };
    size_t size = CHEAP / k / width;
    size = size < FEWEST ? FEWEST : size > MOST_IF_CHEAP ? MOST_IF_CHEAP : size;
    size = size < ROWS_PER_CLUSTER * k ? ROWS_PER_CLUSTER * k : size;
    return rows > 2 * size ? size : rows;
}

gk_row_subset gk_sample_rows(const gk_kmeans_problem *problem, size_t count, gk_random stream) {
    const double *weights = problem->weights;
    size_t last = problem->rows.count - 1;
    while (!has_weight(problem, last)) {
        last--;
    }
    double total = weights ? sum_of(weights, last + 1) : (double)(last + 1);
    size_t *chosen = gk_alloc(count, sizeof *chosen);
    size_t row = 0;
    double passed = 0;
    for (size_t share = 0; share < count; share++) {
        double target = ((double)share + gk_random_unit(&stream)) / (double)count * total;
        if (!weights) {
            row = (size_t)target < last ? (size_t)target : last;
        }
        while (weights && row < last && passed + weights[row] <= target) {
            passed += weights[row++];
        }
        chosen[share] = row;
    }
    gk_row_subset sample = gk_row_subset_gather(&problem->rows, chosen, count);
    free(chosen);
    return sample;
}
