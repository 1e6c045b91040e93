// Writes a table's rows back with result cells appended, formatting on all cores.
#ifndef GK_TABLE_WRITE_ROW_WRITER_H
#define GK_TABLE_WRITE_ROW_WRITER_H

#include "io/output.h"
#include "table/table.h"
#include "table/write/result.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct gk_row_writer gk_row_writer;

// The flags of the same names. Output is also brief where the reader keeps no text.
typedef struct {
    bool brief;
    const char *prefix;
    bool escape_formulas;
    const char *path;  // --output, or NULL
    bool may_be_array; // the first result is a cluster's number, which an array can hold alone
} gk_write_options;

// The format that the name of the output asks rows to be written in, or GK_FORMAT_DETECT. It fails
// if they cannot be.
gk_format gk_row_output_format(const char *path);

// Call it before reading the rows, so that a name that clashes with an input column fails early.
// It copies the names.
gk_row_writer *gk_row_writer_open(const gk_reader *reader, const gk_write_options *options,
                                  const char *const *result_names, size_t result_count);

// A writer that adds no results and leaves some rows out. Give it one GK_RESULT_UINT32 column with
// a stride of 1: a row that has a value there is left out.
gk_row_writer *gk_row_filter_open(const gk_reader *reader, const gk_write_options *options);

// Writes every input row of a table or batch, after the header if this is the first. If the table
// is spread, each rank brings its own results, and rank 0 writes all the rows.
void gk_row_writer_write(gk_row_writer *writer, gk_output *output, const gk_table *table,
                         const gk_result *results);

// For the other ranks, while rank 0 writes a directory with the results for all of its rows.
void gk_row_writer_follow(gk_row_writer *writer, gk_output *output, const gk_table *share);

// Ends the output's rows, so call it before closing that. Accepts NULL.
void gk_row_writer_close(gk_row_writer *writer);

#endif
