// Counts the values that a schema can only make up: missing ones, which get the mean, and unseen
// categories, which encode as zeros. A few do no harm. But when a column has been renamed, recoded
// or lost upstream they are all that it holds, and the results would look as good as ever.
#ifndef GK_TABLE_COLUMNS_DRIFT_H
#define GK_TABLE_COLUMNS_DRIFT_H

#include "table/storage.h"

#include <stdatomic.h>

typedef struct {
    atomic_size_t missing;
    atomic_size_t unseen;
} gk_column_drift;

// Over all the batches of a table. It starts as zeros, and any thread may read its counts.
typedef struct {
    gk_column_drift *_Atomic columns; // one for each of the schema's; NULL until one counts
    size_t rows;                      // that were not left out
} gk_drift;

// Before rows are left out, and before categories are encoded.
void gk_count_missing(gk_drift *drift, const gk_table_storage *storage);

// The counts of a column, which the first call makes room for. Only the reading thread may make it.
gk_column_drift *gk_drift_columns(gk_drift *drift, size_t column_count);

// Records how much of each column was missing from the table that the schema is being fitted to.
void gk_fit_missing_shares(const gk_drift *drift, const gk_table_storage *storage,
                           gk_schema *schema);

// After the last batch. Fails if some column's share of made-up values is more than
// options->max_drift above that in the schema's own table.
void gk_check_drift(const gk_drift *drift, const gk_read_options *options, const char *file);

void gk_drift_release(gk_drift *drift);

#endif
