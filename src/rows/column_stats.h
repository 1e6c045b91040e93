// Statistics of each column of a gk_rows view, over all the ranks, and the same to the bit for any
// number of them and of threads.
#ifndef GK_ROWS_COLUMN_STATS_H
#define GK_ROWS_COLUMN_STATS_H

#include "rows/exact_sum.h"
#include "rows/rows.h"

GK_BEGIN_C

typedef struct {
    double min;
    double max;
    double mean;
    double deviation; // the population's. Its square, the variance, may be beyond float64.
    int lowest_bit;   // every value is a multiple of 2^lowest_bit
} gk_column_stats;

// Every value has a magnitude of at most 2^high and is a multiple of 2^low.
typedef struct {
    int low;
    int high;
} gk_bit_range;

// One entry per column, for at least one row. The caller frees them.
gk_column_stats *gk_column_stats_of(const gk_rows *rows);

// The same without the passes that give the mean and the deviation, which are left at zero.
gk_column_stats *gk_column_ranges_of(const gk_rows *rows);

double gk_column_magnitude(const gk_column_stats *column);
double gk_mean_variance(const gk_column_stats *columns, size_t width);

gk_bit_range gk_bit_range_of(const gk_column_stats *columns, size_t width);

// The range of a product, rounded once, of a value from each.
gk_bit_range gk_bit_range_product(gk_bit_range a, gk_bit_range b);

GK_END_C

#endif
