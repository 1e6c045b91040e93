// Turns the indices of a sparse file, which may run to billions, into the numbers of its features.
// Only the indices that occur become features, so that nothing takes memory for the others.
#ifndef GK_TABLE_SPARSE_INDICES_H
#define GK_TABLE_SPARSE_INDICES_H

#include "table/options.h"
#include "table/sparse/sparse_storage.h"

// It starts as zeros, and lasts from one batch of a table to the next.
typedef struct {
    // The format sets these.
    bool are_used;       // the storage's sparse columns hold indices, until they are renumbered
    bool base_is_known;  // or else it is 0 if an index 0 occurs, and 1 if none does
    size_t base;         // the index of the first column
    size_t column_count; // 0 if the highest index decides

    uint32_t *of_features; // in rising order
    size_t feature_count;
    uint32_t *directory; // the first feature whose index, shifted right, is at least each number
    unsigned shift;
} gk_indices;

// Whether a table that is read against the schema can be renumbered by its indices.
bool gk_schema_suits_indices(const gk_schema *schema);

// Whether a table may be read so. Categories, and numbers that stand for missing values, rule it
// out.
bool gk_options_suit_indices(const gk_read_options *options);

// Whether a flag names a column of such a table, so that every column needs a name and a role.
bool gk_options_name_columns(const gk_read_options *options);

// Ends the process if the table is too wide for that.
void gk_limit_named_columns(const char *file, size_t width);

// Gives the schema, which has no features yet, those whose indices occur on any rank.
void gk_fit_indices(gk_indices *indices, const gk_sparse_rows *rows, const gk_spread *spread,
                    gk_schema *schema);

// Replaces indices with the schema's features. Those that it lacks become GK_NO_COLUMN, and then
// this returns false.
bool gk_renumber_indices(gk_indices *indices, gk_sparse_rows *rows, const gk_schema *schema);

void gk_indices_release(gk_indices *indices);

#endif
