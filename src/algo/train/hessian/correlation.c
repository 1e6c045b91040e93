#include "algo/train/hessian/correlation.h"

#include "algo/train/hessian/cholesky.h"
#include "common/memory.h"
#include "kernels/cpu/logreg/logreg_block.h"
#include "runtime/region.h"

enum { BLOCK_ROWS = 128 };

bool gk_columns_are_uncorrelated(const gk_train_problem *problem, size_t sample_rows) {
    const double least_share = 0.1;
    const double largest_variance = 0.25; // p (1 - p)
    size_t side = problem->pitch;
    gk_logreg_block block = gk_logreg_block_open(&problem->data, gk_isa_best(), BLOCK_ROWS);
    double *products = gk_alloc_big(side, side * sizeof *products);
    gk_shuffle order = gk_shuffle_of(gk_scramble(sample_rows), gk_row_total(problem));
    double weight = 0;
    size_t count = 0;
    size_t *rows = gk_own_rows_among(&problem->data.rows, order, sample_rows, &count);
    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        double weights[BLOCK_ROWS];
        block.count = gk_least(count - first, BLOCK_ROWS);
        for (size_t at = 0; at < block.count; at++) {
            block.rows[at] = rows[first + at];
            weights[at] = gk_logreg_weight(&problem->data, block.rows[at]);
            weight += weights[at];
        }
        gk_logreg_block_add_moments(&block, problem->units, weights, products);
    }
    gk_free_big(rows);
    gk_add_triangles_across(problem->data.rows.spread, products, side);
    gk_reduce_across(problem->data.rows.spread, &weight, 1, GK_ADD_NUMBERS);
    for (size_t column = 0; column < side; column++) {
        double deviation = problem->deviations[column] * problem->units[column];
        double penalty =
            gk_penalty_in_units(problem, column) / (largest_variance * problem->total_weight);
        double margin = penalty - least_share * (deviation * deviation + penalty);
        products[column * (side + 1)] += problem->units[column] > 0 ? weight * margin : 1;
    }
    bool is_uncorrelated = gk_is_positive_definite(problem->data.rows.spread, products, side);
    gk_free_big(products);
    gk_logreg_block_close(&block);
    return is_uncorrelated;
}
