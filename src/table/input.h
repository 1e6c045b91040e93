// One of a table's files: how it is laid out, and how far it has been read.
#ifndef GK_TABLE_INPUT_H
#define GK_TABLE_INPUT_H

#include "io/encoding.h"
#include "io/source.h"
#include "table/array/array.h"
#include "table/columns/names.h"
#include "table/text/cells.h"

// What is known of delimited text once its first rows have been seen. It never changes afterwards,
// except that reading a whole table may settle `decimal`.
typedef struct {
    gk_dialect dialect;
    char ending[3];
    char decimal;            // 0 if the first rows do not tell
    bool decimal_comes_late; // the first data row does not tell
    gk_encoding encoding;
    bool has_mark;
    bool last_is_empty;
    bool last_is_surplus; // the header lacks that column, so it must stay empty
    gk_buffer header;     // as typed, with its line ending, after any title; either may be absent
    size_t title_length;
    size_t first_row_line; // or that of a blank line before it
    bool *wordy;           // for each column: its first rows hold text and no number
} gk_text_layout;

// The search of the first rows for the decimal mark, which in a stream goes on as they arrive.
typedef struct {
    char mark;       // or 0
    bool is_certain; // so the other mark can only separate thousands
    bool in_doubt;   // a number has been seen that needs certainty
    size_t rows;
    size_t bytes;
    size_t offset; // of the next row, among the source's available bytes
} gk_mark_survey;

typedef struct {
    size_t base; // the index of the column after the label
    bool warned_of_width;
} gk_libsvm_layout;

typedef struct {
    const char *name;
    gk_names names;
    size_t *columns; // the plan's column for each of this file's
    bool is_text;    // delimited
    bool is_libsvm;
    gk_text_layout text;
    gk_libsvm_layout libsvm;
    gk_array array;

    bool is_piece;     // of the file, which other ranks read the rest of
    size_t first_line; // of the piece

    gk_source *source; // NULL once it is finished
    size_t line;       // the number of the next line
    size_t rows_read;
    size_t row_bytes; // of a typical row
    char decimal;     // the mark that numbers must have, or 0 until one has been seen
    gk_mark_survey survey;
    uint32_t *units; // of each column of delimited text, so far
    bool warned_of_empty_row;
} gk_input;

#endif
