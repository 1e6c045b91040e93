// The first records of delimited text, from which its layout is worked out. Which records they are
// depends on the bytes alone, never on how they arrive.
#ifndef GK_TABLE_TEXT_LAYOUT_SAMPLE_H
#define GK_TABLE_TEXT_LAYOUT_SAMPLE_H

#include "io/source.h"
#include "table/text/cells/cells.h"

enum { GK_SAMPLE_RECORDS = 1000, GK_SAMPLE_BYTES = 128 << 10 };

// A new sample has `source` and `ending` set and the rest zeroed. Sampling only looks ahead: it
// consumes none of the source's bytes.
typedef struct {
    gk_source *source;
    const char *ending;
    size_t start;  // among the source's available bytes
    size_t length; // from the first available byte to its end

    // From the last gk_sample_split. The cells point into the source's window.
    gk_cell *cells;
    size_t cell_capacity;
    size_t *first_cells; // the index in `cells` of each row's first, and then their count
    size_t row_capacity;
    size_t rows;
} gk_sample;

// Waits for the record at `offset` among the available bytes and returns the offset of its end, or
// 0 if the source ends first or the record is above the limit.
size_t gk_await_record(gk_source *source, gk_dialect dialect, const char *ending, size_t offset,
                       size_t *lines);

// Waits for more of a record of which `partial` bytes are here. At the end of the source it
// supplies a missing line ending. False if nothing more will come, or the record is above the
// limit.
bool gk_await_more_text(gk_source *source, const char *ending, size_t partial);

// Adds up to `records` that are not blank, and returns whether it added any.
bool gk_sample_extend(gk_sample *sample, gk_dialect dialect, size_t records);

// A row that is far above the limit of columns is cut short, to just above it.
void gk_sample_split(gk_sample *sample, gk_dialect dialect);

// Splits the sample by the likeliest delimiter, and returns that.
char gk_sample_guess_delimiter(gk_sample *sample, gk_dialect given, char decimal);

void gk_sample_release(gk_sample *sample);

static inline size_t gk_sample_width(const gk_sample *sample, size_t row) {
    return sample->first_cells[row + 1] - sample->first_cells[row];
}

static inline const gk_cell *gk_sample_cell(const gk_sample *sample, size_t row, size_t column) {
    return &sample->cells[sample->first_cells[row] + column];
}

size_t gk_sample_rows_of_width(const gk_sample *sample, size_t width);

static inline bool gk_sample_ends_empty(const gk_sample *sample, size_t row) {
    const gk_cell *last = gk_sample_cell(sample, row, gk_sample_width(sample, row) - 1);
    return !last->quoted && gk_cell_trimmed(*last).length == 0;
}

// Two ways for every later row to have one cell more than the first: R's write.table gives its
// row names no heading at all, and some programs end only the data rows with a delimiter.
bool gk_sample_has_row_names(const gk_sample *sample);
bool gk_sample_has_trailing_delimiters(const gk_sample *sample);

// The reverse: only the first row ends in a delimiter.
bool gk_sample_has_trailing_name(const gk_sample *sample);

// Whether all rows are as wide as the first, or differ from it in one of those three ways.
bool gk_sample_is_regular(const gk_sample *sample);

typedef struct {
    size_t numbers;
    size_t fractions;  // numbers that are not integers
    size_t with_units; // numbers that are percentages or money
    size_t booleans;   // numbers that are written true or false
    size_t words;
    size_t empty;
    size_t cells;
} gk_census;

gk_census gk_sample_row_census(const gk_sample *sample, size_t row);
gk_census gk_sample_column_census(const gk_sample *sample, size_t column, size_t first_row);

#endif
