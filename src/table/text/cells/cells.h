// The grammar of delimited text: records, cells, and what a cell holds.
//
// A quote is special only at the start of a cell, so that 5" is ordinary text. Where a space is
// the delimiter, any run of spaces and tabs is one.
#ifndef GK_TABLE_TEXT_CELLS_CELLS_H
#define GK_TABLE_TEXT_CELLS_CELLS_H

#include "io/buffer.h"
#include "table/text/cells/cell_value.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The delimiters that are detected, in order of precedence.
#define GK_DELIMITERS "\t;|,"

typedef struct {
    char delimiter; // 0 while it may be any of GK_DELIMITERS
    char line_end;  // '\n', which may follow any '\r'; or '\r'
    char quote;     // 0 if no character quotes
    char escape;    // inside quotes, it makes a quote or itself an ordinary character; or 0
} gk_dialect;

static inline gk_dialect gk_with_delimiter(gk_dialect dialect, char delimiter) {
    dialect.delimiter = delimiter;
    return dialect;
}

// Just past the line end of the record at `text`, or NULL if that is not before `end` or the record
// is above the limit. Adds the lines of a whole record to *lines.
const char *gk_record_end(gk_dialect dialect, const char *text, const char *end, size_t *lines);

// Where the line ending that stops at `record_end` begins.
static inline const char *gk_ending_start(gk_dialect dialect, const char *record,
                                          const char *record_end) {
    const char *ending = record_end - 1;
    while (dialect.line_end == '\n' && ending > record && ending[-1] == '\r') {
        ending--;
    }
    return ending;
}

static inline bool gk_is_delimiter(gk_dialect dialect, char byte) {
    if (dialect.delimiter == 0) {
        return byte != 0 && strchr(GK_DELIMITERS, byte);
    }
    return byte == dialect.delimiter || (dialect.delimiter == ' ' && byte == '\t');
}

// Whether a blank line is a row of empty cells.
bool gk_has_delimiter(gk_dialect dialect, const char *text, const char *end);

// Just past the line at `text` if it holds only spaces and delimiters, else NULL. A line end must
// follow somewhere.
static inline const char *gk_blank_line_end(gk_dialect dialect, const char *text) {
    for (; *text != dialect.line_end; text++) {
        if (*text != ' ' && *text != '\r' && *text != '\t' && !gk_is_delimiter(dialect, *text)) {
            return NULL;
        }
    }
    return text + 1;
}

typedef struct {
    const char *raw; // as it was typed
    size_t raw_length;
    const char *text; // without the outer quotes; inner ones are still doubled or escaped
    size_t length;
    char quoted; // the quote around it, or 0
    char escape;
    bool last;
    bool runaway; // its opening quote seems to have swallowed the lines that follow
} gk_cell;

// Reads the cell at `text`, where the byte before `end` is a line end. Returns where the next cell
// or record starts.
const char *gk_next_cell(gk_dialect dialect, const char *text, const char *end, gk_cell *cell);

size_t gk_count_cells(gk_dialect dialect, const char *record, const char *end);

// Whether a record of several lines would also be whole rows of `width` cells, one on each line, if
// its quotes were ordinary characters.
bool gk_lines_are_rows(gk_dialect dialect, const char *record, const char *end, size_t width);

gk_cell gk_padded_cell_trimmed(gk_cell cell);

// Every label comes this way, and few begin or end with anything but a visible ASCII character.
static inline gk_cell gk_cell_trimmed(gk_cell cell) {
    bool is_bare = cell.length > 0 && (signed char)cell.text[0] > ' ' &&
                   (signed char)cell.text[cell.length - 1] > ' ';
    return is_bare ? cell : gk_padded_cell_trimmed(cell);
}

// Adds what the cell says, without its quoting.
void gk_add_cell_text(gk_buffer *buffer, const gk_cell *cell);

gk_cell_value gk_cell_value_of(const gk_cell *cell);

#endif
