// The points that `--init auto` works on: which rows they are, and how those are rounded.
#ifndef GK_ALGO_KMEANS_START_CORESET_H
#define GK_ALGO_KMEANS_START_CORESET_H

#include "kernels/kmeans.h"
#include "rows/column_stats.h"

// A place in the thick of the rows and their usual distance from it, whatever the outliers.
typedef struct {
    double *medians; // the caller frees them
    double deviation;
} gk_bulk;

gk_bulk gk_bulk_of(const gk_rows *rows);

// About how many points a job has.
size_t gk_coreset_size(size_t rows, size_t k);

// Every row that has weight or, if those are many for each cluster, a lightweight coreset (Bachem,
// Lucic and Krause, 2018): half is drawn by weight and half by weight times squared distance from
// the bulk, so a far row is certain to be in it. Each point weighs its row's weight over its
// probability.
gk_coreset gk_draw_coreset(const gk_kmeans_problem *problem, uint64_t key);
void gk_coreset_free(gk_coreset *coreset);

// One step for all columns, which just covers the widest range. `centre` is room for a row.
gk_point_format gk_int8_format(const gk_column_stats *columns, size_t width, double *centre);

gk_point_format gk_float32_format(const gk_column_stats *columns, size_t width,
                                  const gk_bulk *bulk);

#endif
