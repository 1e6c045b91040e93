// One of a table's files: its columns, and how far it has been read.
#ifndef GK_TABLE_INPUT_H
#define GK_TABLE_INPUT_H

#include "io/source.h"
#include "rows/rows.h"
#include "table/columns/names.h"

typedef struct gk_format_entry gk_format_entry;
typedef struct gk_format_ops gk_format_ops;

typedef struct {
    const char *name;
    const gk_format_entry *format; // NULL until the file has been opened
    const gk_format_ops *ops;      // the format's
    void *state;                   // belongs to the format, whose `close` frees it

    gk_names names;
    size_t *columns;        // the plan's column for each of this file's
    gk_value_type type;     // one that holds all of its features exactly; float64 until `open`
    bool has_wide_integers; // `type` is float64 only because an integer might not fit float32
    bool has_integer_ids;   // by their type, and not only by their look

    bool is_piece;     // other ranks read the rest of the file
    size_t first_line; // the number of the piece's first line

    gk_source *source; // NULL once it is finished, unless it stays open
    bool stays_open;   // since output copies from it, and it cannot be opened again
    size_t line;       // the number of the next line or, in a binary file, of the next row
    bool has_lines;    // so messages say "x.csv:7", not "x.npy: row 7"
    size_t rows_read;
    size_t row_count; // as the file gives it, for this rank's piece; 0 where it is not known
    size_t row_bytes; // the length of a typical row
} gk_input;

#endif
