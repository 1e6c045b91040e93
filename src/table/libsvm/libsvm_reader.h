// Reads LIBSVM text as a dense table: the label, and then a column for each index.
#ifndef GK_TABLE_LIBSVM_LIBSVM_READER_H
#define GK_TABLE_LIBSVM_LIBSVM_READER_H

#include "table/storage.h"

// What a table's files have shown so far. Zero it to start.
typedef struct {
    size_t rows;
    size_t index_end; // one more than the highest index
    bool has_zero;
} gk_libsvm_extent;

void gk_begin_libsvm(gk_input *input, size_t skip);

// Reads a file to its end, since any line may widen the table. Its text stays in its source.
void gk_survey_libsvm(gk_input *input, gk_libsvm_extent *extent);

// The indices that a table read against this schema has columns for.
gk_libsvm_extent gk_libsvm_extent_of(const gk_schema *schema);

// Gives the first file its names and its base.
void gk_name_libsvm_columns(gk_input *input, gk_libsvm_extent extent);

void gk_read_all_libsvm(gk_table_storage *storage, gk_input *input);

// False after the file's last row.
bool gk_read_libsvm_batch(gk_table_storage *storage, gk_input *input, size_t max_rows);

#endif
