// Differences of counts are taken exactly, in integers, so that no size of table loses digits.
#include "algo/metrics/cluster_metrics.h"

#include "common/memory.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

// Both ARI and NMI are 1 then, even where their formulas give 0 / 0.
static bool partitions_are_equal(const gk_contingency *table) {
    return table->cell_count == gk_margin_used(table->class_rows, table->class_count) &&
           table->cell_count == gk_margin_used(table->answer_rows, table->answer_count);
}

double gk_purity(const gk_contingency *table) {
    uint64_t *largest = gk_alloc_zeroed(table->answer_count, sizeof *largest);
    uint64_t pure = 0;
    for (size_t i = 0; i < table->cell_count; i++) {
        gk_pair_count cell = table->cells[i];
        if (cell.count > largest[cell.second]) {
            pure += cell.count - largest[cell.second];
            largest[cell.second] = cell.count;
        }
    }
    free(largest);
    return (double)pure / (double)table->rows;
}

double gk_adjusted_rand_index(const gk_contingency *table) {
    if (table->rows == 0) {
        return NAN;
    }
    if (partitions_are_equal(table)) {
        return 1;
    }
    gk_wide_count cells = 0;
    for (size_t i = 0; i < table->cell_count; i++) {
        cells += (gk_wide_count)table->cells[i].count * table->cells[i].count;
    }
    gk_wide_count classes = gk_margin_squares(table->class_rows, table->class_count);
    gk_wide_count clusters = gk_margin_squares(table->answer_rows, table->answer_count);
    gk_wide_count all = (gk_wide_count)table->rows * table->rows;

    // Ordered pairs of different rows, by which of the two partitions keep them together.
    long double both = (long double)(cells - table->rows);
    long double class_only = (long double)(classes - cells);
    long double cluster_only = (long double)(clusters - cells);
    long double neither = (long double)(all - classes - clusters + cells);
    return (double)(2 * (both * neither - class_only * cluster_only) /
                    ((both + class_only) * (class_only + neither) +
                     (both + cluster_only) * (cluster_only + neither)));
}

static long double log_ratio(gk_wide_count above, gk_wide_count below) {
    // Near 1 the logarithm lies in the digits that a rounded quotient would lose.
    if (above > below / 2) {
        return log1pl((long double)(above - below) / (long double)below);
    }
    return logl((long double)above / (long double)below);
}

// In nats, times the number of rows.
static long double entropy(const uint64_t *margin, size_t count, uint64_t rows) {
    long double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (margin[i] > 0) {
            sum += (long double)margin[i] * log_ratio(rows, margin[i]);
        }
    }
    return sum;
}

double gk_normalized_mutual_information(const gk_contingency *table) {
    if (table->rows == 0) {
        return NAN;
    }
    if (partitions_are_equal(table)) {
        return 1;
    }
    long double information = 0;
    for (size_t i = 0; i < table->cell_count; i++) {
        gk_pair_count cell = table->cells[i];
        gk_wide_count if_independent =
            (gk_wide_count)table->class_rows[cell.first] * table->answer_rows[cell.second];
        information += (long double)cell.count *
                       log_ratio((gk_wide_count)cell.count * table->rows, if_independent);
    }
    long double entropies = entropy(table->class_rows, table->class_count, table->rows) +
                            entropy(table->answer_rows, table->answer_count, table->rows);
    return information > 0 ? (double)(2 * information / entropies) : 0;
}
