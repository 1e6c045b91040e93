#include "algo/kmeans/start/seeding.h"

#include "algo/kmeans/start/row_set.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "io/progress.h"
#include "rows/spread.h"

#include <stdlib.h>

static bool has_weight(const gk_kmeans_problem *problem, size_t row) {
    return !problem->weights || problem->weights[row] > 0;
}

// The rows numbered from `first` up to `end` are offered in order, until the set has k.
static void offer_rows(const gk_kmeans_problem *problem, size_t first, size_t end,
                       gk_row_set *set) {
    const gk_rows *rows = &problem->rows;
    size_t own_first = gk_first_row(rows);
    size_t own_end = gk_least(end, own_first + rows->count);
    for (size_t rank = 0; rank < (rows->spread ? gk_rank_count() : 1) && set->count < problem->k;
         rank++) {
        bool has_turn = !rows->spread || rank == gk_rank();
        for (size_t number = gk_most(first, own_first);
             has_turn && number < own_end && set->count < problem->k; number++) {
            if (has_weight(problem, number - own_first)) {
                gk_row_set_add(set, number - own_first);
            }
        }
        if (rows->spread) {
            gk_row_set_copy_from(set, rank);
        }
    }
}

// Offers every row once, beginning at `start` and wrapping around.
static void add_distinct_rows(const gk_kmeans_problem *problem, size_t start, gk_row_set *set) {
    offer_rows(problem, start, gk_total_rows(&problem->rows), set);
    offer_rows(problem, 0, start, set);
}

double *gk_first_distinct_rows(const gk_kmeans_problem *problem, size_t *found) {
    gk_row_set set = gk_row_set_open(&problem->rows, problem->k);
    add_distinct_rows(problem, 0, &set);
    *found = set.count;
    return gk_row_set_finish(&set);
}

// Rows that differ in a few neighbouring columns differ, and at a large k those take far less time
// and memory to compare than whole rows do.
bool gk_surely_has_distinct_rows(const gk_kmeans_problem *problem) {
    enum { COLUMNS = 4, ROWS_PER_CLUSTER = 4 };
    const gk_rows *rows = &problem->rows;
    size_t columns = gk_least(COLUMNS, rows->width);
    size_t first = (rows->width - columns) / 2;
    size_t slots = 2 * problem->k + 1;
    uint64_t *hashes = gk_alloc_zeroed(slots, sizeof *hashes); // open-addressed; 0 is a free slot
    size_t found = 0;
    size_t end = gk_least(rows->count, ROWS_PER_CLUSTER * problem->k);
    for (size_t row = 0; row < end && found < problem->k; row++) {
        gk_will_touch(gk_rows_stored(rows, row));
        uint64_t hash = 1;
        for (size_t column = first; column < first + columns; column++) {
            hash = gk_scramble(hash ^ (uint64_t)gk_bits_of(gk_rows_value(rows, row, column) + 0.0));
        }
        size_t slot = hash % slots;
        while (hashes[slot] != 0 && hashes[slot] != hash) {
            slot = (slot + 1) % slots;
        }
        if (has_weight(problem, row) && hashes[slot] != hash) {
            hashes[slot] = hash;
            found++;
        }
    }
    free(hashes);
    return gk_any_across(rows->spread, found == problem->k);
}

void gk_seed_first(const gk_kmeans_problem *problem, double *centroids) {
    const gk_rows *rows = &problem->rows;
    size_t bytes = problem->k * rows->width * sizeof *centroids;
    size_t cluster = 0;
    memset(centroids, 0, bytes);
    gk_take_turn(rows->spread, &cluster, sizeof cluster);
    for (size_t row = 0; row < rows->count && cluster < problem->k; row++) {
        if (has_weight(problem, row)) {
            gk_rows_load(rows, row, 1, centroids + cluster++ * rows->width);
        }
    }
    gk_pass_turn(rows->spread, &cluster, sizeof cluster);
    gk_reduce_across(rows->spread, centroids, bytes, GK_MERGE_BYTES);
}

void gk_seed_random(const gk_kmeans_problem *problem, gk_random stream, double *centroids) {
    size_t count = gk_total_rows(&problem->rows);
    gk_row_set set = gk_row_set_open(&problem->rows, problem->k);
    for (size_t draw = 0; draw < 16 * problem->k && set.count < problem->k; draw++) {
        size_t number = gk_random_below(&stream, count);
        double weight = 1;
        if (problem->weights) {
            gk_collect(&problem->rows, problem->weights, sizeof weight, &number, 1, &weight);
        }
        if (weight > 0) {
            gk_row_set_collect(&set, number);
        }
    }
    // If distinct rows with weight are rare, drawing could take very long, so a scan finds the
    // rest.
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

// Inverse transform sampling: returns the index at which the running sum of the masses passes
// *target, and subtracts the masses before it from *target. Rounding can put the target beyond the
// total, in which case the last positive mass is chosen.
static size_t locate(const double *masses, size_t count, double *target) {
    size_t found = 0;
    for (size_t at = 0; at < count; at++) {
        if (masses[at] > 0) {
            found = at;
            if (*target < masses[at]) {
                break;
            }
            *target -= masses[at];
        }
    }
    return found;
}

size_t gk_draw_index(const double *masses, size_t count, gk_random *stream) {
    double total = masses ? sum_of(masses, count) : 0;
    if (!masses || total == 0) {
        return gk_random_below(stream, count);
    }
    double target = gk_random_unit(stream) * total;
    return locate(masses, count, &target);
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

        // The trials' sums are interleaved, so that the processor can overlap their additions.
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

// As many rows as can be measured against every centroid in PRODUCTS multiplications, from FEWEST
// to MOST, but at least ROWS_PER_CLUSTER for each cluster.
size_t gk_sample_size(size_t rows, size_t width, size_t k) {
    enum { ROWS_PER_CLUSTER = 32, FEWEST = 1 << 14, MOST = 1 << 18, PRODUCTS = 1 << 26 };
    size_t size = PRODUCTS / k / width;
    size = size < FEWEST ? FEWEST : size > MOST ? MOST : size;
    size = size < ROWS_PER_CLUSTER * k ? ROWS_PER_CLUSTER * k : size;
    return rows > 2 * size ? size : rows;
}

typedef struct {
    double passed; // the weight of the rows so far, added in their order
    size_t last;   // the number of the last of them that has any
    size_t placed; // strata whose row has been chosen
} weighing;

// Chooses for each stratum the row at which the running weight passes its target. A target that
// rounding has put beyond the total gets the last row that has any weight.
static void place_by_weight(const gk_kmeans_problem *problem, const double *targets, size_t count,
                            size_t *chosen) {
    const gk_rows *rows = &problem->rows;
    weighing state = {0};
    gk_take_turn(rows->spread, &state, sizeof state);
    for (size_t row = 0; row < rows->count; row++) {
        state.passed += problem->weights[row];
        state.last = has_weight(problem, row) ? gk_first_row(rows) + row : state.last;
        for (; state.placed < count && targets[state.placed] < state.passed; state.placed++) {
            chosen[state.placed] = gk_first_row(rows) + row;
        }
    }
    gk_pass_turn(rows->spread, &state, sizeof state);
    gk_reduce_across(rows->spread, chosen, count, GK_ADD_INTEGERS);
    for (size_t stratum = state.placed; stratum < count; stratum++) {
        chosen[stratum] = state.last;
    }
}

static double total_weight(const gk_kmeans_problem *problem) {
    if (!problem->weights) {
        return (double)gk_total_rows(&problem->rows);
    }
    double total = 0;
    gk_take_turn(problem->rows.spread, &total, sizeof total);
    for (size_t row = 0; row < problem->rows.count; row++) {
        total += problem->weights[row];
    }
    gk_pass_turn(problem->rows.spread, &total, sizeof total);
    return total;
}

gk_row_subset gk_sample_rows(const gk_kmeans_problem *problem, size_t count, gk_random stream) {
    double total = total_weight(problem);
    double *targets = gk_alloc(count, sizeof *targets);
    size_t *chosen = gk_alloc_zeroed(count, sizeof *chosen);
    for (size_t stratum = 0; stratum < count; stratum++) {
        targets[stratum] = ((double)stratum + gk_random_unit(&stream)) / (double)count * total;
        if (!problem->weights) {
            chosen[stratum] = gk_least((size_t)targets[stratum], gk_total_rows(&problem->rows) - 1);
        }
    }
    if (problem->weights) {
        place_by_weight(problem, targets, count, chosen);
    }
    gk_row_subset sample = gk_row_subset_collect(&problem->rows, chosen, 0, count);
    free(chosen);
    free(targets);
    return sample;
}
