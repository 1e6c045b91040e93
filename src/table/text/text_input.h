// The state of a file of delimited text.
#ifndef GK_TABLE_TEXT_TEXT_INPUT_H
#define GK_TABLE_TEXT_TEXT_INPUT_H

#include "io/encoding.h"
#include "table/input.h"
#include "table/text/cells/cells.h"
#include "table/text/layout/sample.h"

// What is known of delimited text once its first rows have been seen. It never changes afterwards,
// except that reading a whole table may settle `decimal`.
typedef struct {
    gk_dialect dialect;
    char ending[3];
    char decimal;    // 0 if the first rows do not tell
    char first_mark; // the same for the first data row alone, which a stream also knows
    gk_encoding encoding;
    bool last_is_empty;
    bool last_is_surplus; // the header lacks that column, so it must stay empty
    gk_buffer header;     // as typed, with its line ending, after any title; either may be absent
    size_t title_length;
    gk_buffer skipped;     // all that was above those, under `keep_skipped_lines`
    size_t first_row_line; // or that of a blank line before it
    bool *wordy;           // for each column: its first rows hold more text than numbers
} gk_text_layout;

// The search of the first rows for the decimal mark, which in a stream goes on as they arrive.
typedef struct {
    char mark;       // or 0
    char inherited;  // from the first file or the schema, for want of any other evidence; or 0
    bool is_certain; // the mark is beyond doubt, so the other separates thousands
    bool in_doubt;   // a number such as 1,234 has been seen, which needs a certain mark
    size_t rows;
    size_t bytes;
    size_t offset; // of the next row, among the source's available bytes
} gk_mark_survey;

typedef struct {
    gk_text_layout layout;
    gk_sample sample; // the first rows, while the file is being opened
    char decimal;     // the mark that numbers must have, or 0 until one has been seen
    gk_mark_survey survey;
    uint32_t *units; // of each column, so far
    bool warned_of_empty_row;

    // A pipe's first row is answered at once, and is judged again when a whole sample has passed.
    bool owes_header_check;
    gk_buffer first_records;

    size_t *order;       // the first file's cell for each of this one's
    gk_field *fields;    // for each of its cells; NULL unless one is a list
    gk_names with_lists; // the table's columns in that case, in the first file
} gk_text_input;

static inline gk_text_input *gk_text_of(const gk_input *input) {
    return input->state;
}

static inline gk_text_layout *gk_layout_of(const gk_input *input) {
    return &gk_text_of(input)->layout;
}

#endif
