#include "kernels/kmeans_problem.h"

#include "rows/spread.h"

#include <stdlib.h>

static gk_column_stats weight_range(const gk_kmeans_problem *problem) {
    if (!problem->weights) {
        return (gk_column_stats){.min = 1, .max = 1, .lowest_bit = 0};
    }
    gk_rows weights = {.values = problem->weights,
                       .type = GK_FLOAT64,
                       .count = problem->rows.count,
                       .width = 1,
                       .spread = problem->rows.spread};
    gk_column_stats *found = gk_column_ranges_of(&weights);
    gk_column_stats range = *found;
    free(found);
    return range;
}

// The furthest that a row can be from a centroid along one column.
static double longest_offset(const gk_kmeans_problem *problem, const gk_column_stats *column) {
    // Rounded products can put a weighted mean just outside the range of its values.
    double rounding = problem->weights ? gk_column_magnitude(column) * 0x1p-50 : 0;
    return problem->spherical ? 2 : column->max - column->min + rounding;
}

bool gk_kmeans_lay_out(gk_kmeans_problem *problem, const gk_column_stats *columns,
                       size_t *culprit) {
    size_t count = gk_total_rows(&problem->rows);
    gk_column_stats weights = weight_range(problem);
    size_t widest = 0;
    size_t largest = 0;
    double diagonal = 0;
    for (size_t column = 0; column < problem->rows.width; column++) {
        double extent = longest_offset(problem, &columns[column]);
        diagonal += extent * extent;
        if (extent > longest_offset(problem, &columns[widest])) {
            widest = column;
        }
        if (gk_column_magnitude(&columns[column]) > gk_column_magnitude(&columns[largest])) {
            largest = column;
        }
    }
    if (!(diagonal * fmax(weights.max, 1) * (double)count < 0x1p1022)) {
        *culprit = widest;
        return false;
    }

    gk_bit_range of_weights = gk_bit_range_of(&weights, 1);
    gk_bit_range of_terms = gk_bit_range_of(columns, problem->rows.width);
    if (problem->weights) {
        of_terms = gk_bit_range_product(of_terms, of_weights);
    }
    if (of_terms.high > GK_SUM_HIGHEST_EXPONENT || of_weights.high > GK_SUM_HIGHEST_EXPONENT) {
        *culprit = largest;
        return false;
    }
    problem->value_layout = gk_sum_layout_for(of_terms.low, of_terms.high, count);
    problem->weight_layout = gk_sum_layout_for(of_weights.low, of_weights.high, count);
    return true;
}
