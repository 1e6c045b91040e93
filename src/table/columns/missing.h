// The --missing policies. While a table is being read, a missing value is a NaN.
#ifndef GK_TABLE_COLUMNS_MISSING_H
#define GK_TABLE_COLUMNS_MISSING_H

#include "table/storage.h"

// Removes the rows that miss a value or a weight, and sets `input_rows` and `count` to match.
void gk_skip_incomplete_rows(gk_table_storage *storage);

// Sets the schema's means to those of the values that are present.
void gk_fit_means(const gk_table_storage *storage, gk_schema *schema);

void gk_impute(gk_table_storage *storage, const double *means);

#endif
