#include "table/text/layout/sample.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "table/columns/strings/symbols.h"
#include "table/text/text_limits.h"

#include <math.h>
#include <stdlib.h>

enum { LONG_RECORD = 4 << 20 };

bool gk_await_more_text(gk_source *source, const char *ending, size_t partial) {
    if (partial >= GK_MOST_ROW_BYTES) {
        return false;
    }
    size_t available = gk_source_available(source);
    // Each call is followed by a new scan of the record, which must not cost quadratic time.
    size_t more = partial > LONG_RECORD ? gk_least(partial, GK_MOST_ROW_BYTES - partial) : 1;
    gk_source_want(source, available + more);
    if (gk_source_available(source) > available) {
        return true;
    }
    if (partial == 0 || source->fault.message) {
        return false;
    }
    char last = gk_source_bytes(source)[available - 1];
    if (last == ending[strlen(ending) - 1]) {
        return false;
    }
    gk_buffer_add_text(&source->window, ending + (last == ending[0]));
    source->produced += gk_source_available(source) - available;
    return true;
}

size_t gk_await_record(gk_source *source, gk_dialect dialect, const char *ending, size_t offset,
                       size_t *lines) {
    do {
        const char *text = gk_source_bytes(source);
        const char *end =
            gk_record_end(dialect, text + offset, text + gk_source_available(source), lines);
        if (end) {
            return (size_t)(end - text);
        }
    } while (gk_await_more_text(source, ending, gk_source_available(source) - offset));
    return 0;
}

bool gk_sample_extend(gk_sample *sample, gk_dialect dialect, size_t records) {
    size_t added = 0;
    while (added < records && (added == 0 || sample->length - sample->start < GK_SAMPLE_BYTES)) {
        size_t lines = 0;
        size_t end =
            gk_await_record(sample->source, dialect, sample->ending, sample->length, &lines);
        if (end == 0) {
            break;
        }
        added += !gk_blank_line_end(dialect, gk_source_bytes(sample->source) + sample->length);
        sample->length = end;
    }
    return added > 0;
}

static void end_row(gk_sample *sample, size_t cells) {
    sample->first_cells =
        gk_grow(sample->first_cells, &sample->row_capacity, sample->rows + 1, sizeof(size_t));
    sample->first_cells[sample->rows] = cells;
}

void gk_sample_split(gk_sample *sample, gk_dialect dialect) {
    const char *at = gk_source_bytes(sample->source) + sample->start;
    const char *end = gk_source_bytes(sample->source) + sample->length;
    size_t cells = 0;
    size_t lines = 0;
    sample->rows = 0;
    end_row(sample, cells);
    for (const char *next; (next = gk_record_end(dialect, at, end, &lines)); at = next) {
        if (gk_blank_line_end(dialect, at)) {
            continue;
        }
        size_t most_cells = cells + GK_MOST_COLUMNS + 1;
        do {
            sample->cells =
                gk_grow(sample->cells, &sample->cell_capacity, cells + 1, sizeof(gk_cell));
            at = gk_next_cell(dialect, at, next, &sample->cells[cells]);
        } while (!sample->cells[cells++].last && cells < most_cells);
        sample->rows++;
        end_row(sample, cells);
    }
}

static void count_cell(gk_census *census, const gk_cell *cell) {
    gk_cell_value value = gk_cell_value_of(cell);
    census->numbers += value.kind == GK_CELL_NUMBER;
    census->fractions += value.kind == GK_CELL_NUMBER && value.value != floor(value.value);
    census->with_units += value.kind == GK_CELL_NUMBER && value.unit;
    census->booleans += value.is_boolean;
    census->words += value.kind == GK_CELL_TEXT;
    census->empty += gk_cell_trimmed(*cell).length == 0;
    census->cells++;
}

gk_census gk_sample_row_census(const gk_sample *sample, size_t row) {
    gk_census census = {0};
    for (size_t column = 0; column < gk_sample_width(sample, row); column++) {
        count_cell(&census, gk_sample_cell(sample, row, column));
    }
    return census;
}

gk_census gk_sample_column_census(const gk_sample *sample, size_t column, size_t first_row) {
    gk_census census = {0};
    for (size_t row = first_row; row < sample->rows; row++) {
        if (column < gk_sample_width(sample, row)) {
            count_cell(&census, gk_sample_cell(sample, row, column));
        }
    }
    return census;
}

size_t gk_sample_rows_of_width(const gk_sample *sample, size_t width) {
    size_t rows = 0;
    for (size_t row = 0; row < sample->rows; row++) {
        rows += gk_sample_width(sample, row) == width;
    }
    return rows;
}

// Without quotes, the first column might be a feature under a header that lacks its last name. So
// it must hold what R would write: words, the numbers from 1, or where no cell can have been split
// at a decimal comma, other whole numbers.
static bool is_bare_row_name(const gk_sample *sample, size_t row) {
    enum { FEWEST_COUNTED = 3 };
    const gk_cell *cell = gk_sample_cell(sample, row, 0);
    char delimiter = cell->raw[cell->raw_length];
    gk_cell_value name = gk_cell_value_of(cell);
    bool is_whole = name.kind == GK_CELL_NUMBER && !name.mark && !name.unit && !name.is_boolean;
    return name.kind == GK_CELL_TEXT ||
           (is_whole &&
            (delimiter == '\t' || delimiter == ';' ||
             (name.value == (double)row && (delimiter != ',' || sample->rows > FEWEST_COUNTED))));
}

static bool has_bare_row_names(const gk_sample *sample) {
    gk_census header = gk_sample_row_census(sample, 0);
    bool are_names = header.cells > 1 && header.words == header.cells &&
                     gk_sample_row_census(sample, 1).numbers > 0;
    gk_symbols seen = {0};
    for (size_t row = 1; are_names && row < sample->rows; row++) {
        const gk_cell *cell = gk_sample_cell(sample, row, 0);
        are_names = is_bare_row_name(sample, row) &&
                    gk_symbols_add(&seen, cell->text, cell->length) == row - 1;
    }
    gk_symbols_release(&seen);
    return are_names;
}

bool gk_sample_has_row_names(const gk_sample *sample) {
    if (sample->rows < 2 ||
        gk_sample_rows_of_width(sample, gk_sample_width(sample, 0) + 1) < sample->rows - 1) {
        return false;
    }
    for (size_t row = 0; row < sample->rows; row++) {
        if (!gk_sample_cell(sample, row, 0)->quoted) {
            return has_bare_row_names(sample);
        }
    }
    return true;
}

bool gk_sample_has_trailing_name(const gk_sample *sample) {
    return sample->rows > 1 && gk_sample_width(sample, 0) > 1 && gk_sample_ends_empty(sample, 0) &&
           gk_sample_rows_of_width(sample, gk_sample_width(sample, 0) - 1) == sample->rows - 1;
}

bool gk_sample_is_regular(const gk_sample *sample) {
    return gk_sample_rows_of_width(sample, gk_sample_width(sample, 0)) == sample->rows ||
           gk_sample_has_row_names(sample) || gk_sample_has_trailing_delimiters(sample) ||
           gk_sample_has_trailing_name(sample);
}

bool gk_sample_has_trailing_delimiters(const gk_sample *sample) {
    for (size_t row = 1; row < sample->rows; row++) {
        if (gk_sample_width(sample, row) != gk_sample_width(sample, 0) + 1 ||
            !gk_sample_ends_empty(sample, row)) {
            return false;
        }
    }
    return sample->rows > 1;
}

// Higher where the split gives more rows as wide as the first and, after that, more numbers in the
// last row. Zero unless it splits the first row, and most rows alike.
static double split_score(const gk_sample *sample) {
    size_t width = sample->rows > 0 ? gk_sample_width(sample, 0) : 1;
    size_t alike =
        gk_sample_is_regular(sample) ? sample->rows : gk_sample_rows_of_width(sample, width);
    if (width == 1 || 2 * alike <= sample->rows) {
        return 0;
    }
    double numbers = (double)gk_sample_row_census(sample, sample->rows - 1).numbers;
    return (double)alike + numbers / (numbers + 1);
}

// The fallback where no delimiter splits the rows alike: the table has one column, or is ragged.
// For the latter, the delimiter that most rows hold gives the most useful error.
static char splits_most_rows(gk_sample *sample, gk_dialect given, char decimal) {
    char best = decimal == ',' ? ';' : ',';
    size_t fewest_unsplit = SIZE_MAX;
    for (const char *candidate = GK_DELIMITERS " "; *candidate; candidate++) {
        gk_sample_split(sample, gk_with_delimiter(given, *candidate));
        size_t unsplit = gk_sample_rows_of_width(sample, 1);
        bool likely = *candidate == ' ' ? unsplit == 0 && fewest_unsplit == SIZE_MAX
                                        : unsplit < sample->rows && unsplit < fewest_unsplit;
        if (likely && *candidate != decimal) {
            best = *candidate;
            fewest_unsplit = unsplit;
        }
    }
    return best;
}

static bool has_quoted_cell(const gk_sample *sample) {
    for (size_t at = 0; at < sample->first_cells[sample->rows]; at++) {
        if (sample->cells[at].quoted) {
            return true;
        }
    }
    return false;
}

char gk_sample_guess_delimiter(gk_sample *sample, gk_dialect given, char decimal) {
    char best = 0;
    double best_score = 0;
    for (const char *candidate = GK_DELIMITERS " "; *candidate; candidate++) {
        // Spaces are so common in text that they delimit only where nothing else does.
        if (*candidate == ' ' && best) {
            continue;
        }
        gk_sample_split(sample, gk_with_delimiter(given, *candidate));
        // Commas can be both, where the numbers are quoted.
        double score = *candidate != decimal || has_quoted_cell(sample) ? split_score(sample) : 0;
        if (score > best_score) {
            best = *candidate;
            best_score = score;
        }
    }
    if (!best) {
        best = splits_most_rows(sample, given, decimal);
    }
    gk_sample_split(sample, gk_with_delimiter(given, best));
    return best;
}

void gk_sample_release(gk_sample *sample) {
    free(sample->cells);
    free(sample->first_cells);
}
