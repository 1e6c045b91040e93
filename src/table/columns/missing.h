// The --missing policies. While a table is being read, a missing value is a NaN.
#ifndef GK_TABLE_COLUMNS_MISSING_H
#define GK_TABLE_COLUMNS_MISSING_H

#include "table/storage.h"

// Makes NaN of the numbers that --na-values lists, such as -999, or fails if none may be missing.
// Doing it afterwards serves every format, and keeps the comparison out of their inner loops.
void gk_blank_na_numbers(gk_table_storage *storage);

// Sets `has_missing` if a row lacks a label that the options need.
void gk_note_missing_labels(gk_table_storage *storage);

// Removes the rows of totals and, under --missing skip, those that miss a value, a weight or such a
// label. Sets `input_rows` and `count` to match.
void gk_leave_rows_out(gk_table_storage *storage);

// Sets the schema's means to those of the values that are present, rounded to the values' type.
void gk_fit_means(const gk_table_storage *storage, gk_schema *schema);

// Widens the values to float64 if their type cannot hold the schema's means exactly, so that a row
// gets the same value whatever the type of its file.
void gk_impute(gk_table_storage *storage, const gk_schema *schema);

#endif
