// Statistics of each column of sparse rows.
#ifndef GK_ROWS_SPARSE_SPARSE_STATS_H
#define GK_ROWS_SPARSE_SPARSE_STATS_H

#include "rows/column_stats.h"
#include "rows/sparse/sparse_rows.h"

// As gk_column_stats_of, zeros included, but without `lowest_bit`. The sums are rounded, so the
// number of ranks, though not of threads, can change their last digits. `spread` may be NULL.
gk_column_stats *gk_sparse_column_stats(const gk_sparse_rows *rows, const gk_spread *spread);

#endif
