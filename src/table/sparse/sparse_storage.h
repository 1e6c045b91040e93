// The entries of a table whose rows are held without their zeros.
#ifndef GK_TABLE_SPARSE_SPARSE_STORAGE_H
#define GK_TABLE_SPARSE_SPARSE_STORAGE_H

#include "rows/sparse/sparse_rows.h"
#include "rows/spread.h"

// It starts as zeros.
typedef struct {
    gk_sparse_rows rows; // `starts` is NULL until room is reserved. A missing value is a NaN.
    gk_region starts;
    gk_region columns;
    gk_region values;
} gk_sparse_storage;

// Makes room for that many rows and entries in all. The arrays may move.
void gk_sparse_reserve(gk_sparse_storage *storage, size_t rows, size_t entries);
void gk_sparse_release(gk_sparse_storage *storage);

// Keeps the `count` rows with the rising numbers in `kept`, or all of them if that is NULL, and of
// their entries those that have a column.
void gk_sparse_compact(gk_sparse_rows *rows, const size_t *kept, size_t count);

// Each column's mean over the values that are not missing, zeros included; NaN if there are none.
double *gk_sparse_means(const gk_sparse_rows *rows, const gk_spread *spread);

#endif
