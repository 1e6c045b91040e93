#include "algo/train/correlation.h"

#include "algo/train/cholesky.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/cpu/logreg_block.h"
#include "kernels/cpu/product.h"

enum { BLOCK_ROWS = 128, BAND = 24, WORK_WORTH_A_THREAD = 1 << 24 };

typedef struct {
    gk_logreg_block block;
    double *products; // the upper triangle, in the problem's units
} moments;

// Returns the weight of the block's rows, each of which is scaled by the root of its own.
static double load_block(const gk_train_problem *problem, gk_logreg_block *block) {
    gk_logreg_block_load(block);
    double total = 0;
    for (size_t at = 0; at < block->count; at++) {
        double weight = gk_logreg_weight(&problem->data, block->rows[at]);
        double root = sqrt(weight);
        double *values = block->values + at * block->pitch;
        for (size_t column = 0; column < block->pitch; column++) {
            values[column] *= problem->units[column] * root;
        }
        total += weight;
    }
    return total;
}

static void add_bands(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const moments *sums = context;
    size_t side = sums->block.pitch;
    for (size_t line = begin; line < end; line += BAND) {
        const double *values = sums->block.values + line;
        gk_add_product(sums->block.isa,
                       &(gk_product){gk_least(BAND, end - line), side - line, sums->block.count,
                                     values, 1, side, values, side,
                                     sums->products + line * side + line, side});
    }
}

bool gk_columns_are_uncorrelated(const gk_train_problem *problem, size_t sample_rows) {
    const double least_share = 0.1;
    const double most_doubt = 0.25; // p (1 - p)
    size_t side = problem->pitch;
    moments sums = {gk_logreg_block_open(&problem->data, gk_isa_best(), BLOCK_ROWS),
                    gk_alloc_big(side, side * sizeof(double))};
    gk_shuffle order = gk_shuffle_of(gk_scramble(sample_rows), problem->data.rows.count);
    size_t grain = side * side * BLOCK_ROWS < WORK_WORTH_A_THREAD ? side : BAND;
    double weight = 0;
    for (size_t first = 0; first < sample_rows; first += BLOCK_ROWS) {
        sums.block.count = gk_least(sample_rows - first, BLOCK_ROWS);
        for (size_t at = 0; at < sums.block.count; at++) {
            sums.block.rows[at] = gk_shuffled(&order, first + at);
        }
        weight += load_block(problem, &sums.block);
        gk_parallel_ranges(side, grain, add_bands, &sums);
    }
    for (size_t column = 0; column < side; column++) {
        double spread = problem->spreads[column] * problem->units[column];
        double penalty =
            gk_penalty_in_units(problem, column) / (most_doubt * problem->total_weight);
        double margin = penalty - least_share * (spread * spread + penalty);
        sums.products[column * (side + 1)] += problem->units[column] > 0 ? weight * margin : 1;
    }
    bool is_uncorrelated = gk_is_positive_definite(sums.products, side);
    gk_free_big(sums.products);
    gk_logreg_block_close(&sums.block);
    return is_uncorrelated;
}
