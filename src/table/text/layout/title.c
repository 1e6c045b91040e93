#include "table/text/layout/title.h"

// Each line in turn is tried as the table's first, with a few of the rows below it.
enum { ROWS_BELOW = 8, MOST_TITLE_LINES = 20, MOST_LINES = 1000, MOST_BYTES = 1 << 20 };

typedef struct {
    gk_header_hints hints;
    gk_dialect given;
    gk_dialect dialect; // the likeliest for `sample`
    bool streaming;
    bool comments_only; // only comments may be skipped, as any other line could be data
    gk_sample sample;   // from the line that is being tried
} search;

static bool is_comment(const gk_sample *sample, size_t row) {
    const gk_cell *cell = gk_sample_cell(sample, row, 0);
    return cell->length > 0 && cell->text[0] == '#';
}

// A spreadsheet pads a title to the width of the table.
static bool is_padded(const gk_sample *sample, size_t row) {
    gk_census census = gk_sample_row_census(sample, row);
    return 2 * census.empty >= census.cells && gk_sample_ends_empty(sample, row);
}

static bool is_only_numbers(const gk_sample *sample, size_t row) {
    gk_census census = gk_sample_row_census(sample, row);
    return census.numbers > 0 && census.words == 0;
}

static bool extend(search *s, size_t records) {
    bool added = gk_sample_extend(&s->sample, s->given, records);
    s->dialect = s->given;
    if (!s->given.delimiter) {
        s->dialect.delimiter =
            gk_sample_guess_delimiter(&s->sample, s->given, s->hints.options->decimal);
    }
    gk_sample_split(&s->sample, s->dialect);
    return added && s->sample.rows > 0;
}

// Whether this line of a stream may be a data row. Its writer may then be waiting for the result,
// so reading further ahead could deadlock.
static bool may_await_answer(const search *s) {
    if (is_comment(&s->sample, 0)) {
        return s->dialect.delimiter != ' ' && gk_sample_row_census(&s->sample, 0).numbers > 0 &&
               gk_is_data_at_sight(&s->sample, s->hints);
    }
    return s->comments_only || gk_is_data_at_sight(&s->sample, s->hints);
}

static bool is_header(const search *s) {
    const gk_sample *sample = &s->sample;
    if (s->hints.options->header == GK_HEADER_ABSENT || sample->rows < 2 || is_padded(sample, 0)) {
        return false;
    }
    // NumPy writes its header as a comment, straight above the numbers.
    return (!is_comment(sample, 0) || gk_sample_row_census(sample, 1).numbers > 0) &&
           gk_is_plainly_header(sample, s->hints);
}

// Whether the line being tried starts the table, and all above it are titles or comments. A line
// that is no comment, or is as wide as the table, could be a row, so it is skipped only above a
// header.
static bool table_starts_here(const search *s) {
    const gk_sample *sample = &s->sample;
    bool header = is_header(s);
    bool has_numbers = gk_sample_row_census(sample, 0).numbers > 0;
    if (!gk_sample_is_regular(sample) ||
        (!header && (is_comment(sample, 0) || (is_padded(sample, 0) && !has_numbers)))) {
        return false;
    }
    size_t width = gk_sample_width(sample, 0);
    gk_sample above = {.source = sample->source, .length = sample->start};
    gk_sample_split(&above, s->dialect);
    bool clear = above.rows > 0;
    for (size_t row = 0; clear && row < above.rows; row++) {
        bool as_wide = gk_sample_width(&above, row) == width;
        if (is_comment(&above, row)) {
            clear = !as_wide || (header && !has_numbers);
        } else {
            clear = header && width > 1 && !is_only_numbers(&above, row) &&
                    (!as_wide || (is_padded(&above, row) && !has_numbers));
        }
    }
    gk_sample_release(&above);
    return clear;
}

static bool belongs_to_table(const search *s) {
    const gk_sample *sample = &s->sample;
    if (is_comment(sample, 0)) {
        return false;
    }
    // Lines of prose often have as many words as each other.
    bool delimited = s->dialect.delimiter != ' ' && gk_sample_width(sample, 0) > 1;
    return s->comments_only || is_only_numbers(sample, 0) ||
           (gk_sample_is_regular(sample) && !is_padded(sample, 0) &&
            (delimited || gk_holds_a_known_name(sample, s->hints)));
}

static size_t first_row_offset(const search *s) {
    const char *text = gk_source_bytes(s->sample.source);
    const char *row = text + s->sample.start;
    for (const char *next; (next = gk_blank_line_end(s->dialect, row));) {
        row = next;
    }
    return (size_t)(row - text);
}

size_t gk_title_length(const gk_input *input, gk_header_hints hints, bool streaming) {
    const gk_schema *schema = hints.options->schema;
    search s = {
        .hints = hints,
        .given = gk_layout_of(input)->dialect,
        .streaming = streaming && schema,
        .comments_only = hints.options->header == GK_HEADER_ABSENT ||
                         (streaming && schema && gk_numeric_features(schema) == 0),
        .sample = {.source = input->source, .ending = gk_layout_of(input)->ending},
    };
    size_t length = 0;
    size_t titles = 0;
    for (size_t line = 0; line <= MOST_LINES && s.sample.start <= MOST_BYTES; line++) {
        if (!extend(&s, 1)) {
            break;
        }
        size_t next = s.sample.length;
        bool last = s.streaming ? may_await_answer(&s) : is_only_numbers(&s.sample, 0);
        if (!last) {
            extend(&s, streaming ? 1 : ROWS_BELOW);
        }
        if (s.sample.rows == 0) { // another delimiter may leave a quote open
            break;
        }
        if (line > 0 && table_starts_here(&s)) {
            length = first_row_offset(&s);
            break;
        }
        titles += !is_comment(&s.sample, 0);
        if (last || belongs_to_table(&s) || titles > MOST_TITLE_LINES) {
            break;
        }
        s.sample.start = s.sample.length = next;
    }
    gk_sample_release(&s.sample);
    return length;
}

static size_t lines_above(const gk_sample *sample, size_t row, char line_end) {
    size_t lines = 0;
    const char *end = gk_sample_cell(sample, row, 0)->text;
    for (const char *at = gk_source_bytes(sample->source); at < end; at++) {
        lines += *at == line_end;
    }
    return lines;
}

size_t gk_lines_above_later_header(const gk_sample *sample, gk_dialect dialect) {
    if (gk_sample_row_census(sample, 0).words == 0) {
        return 0;
    }
    size_t width = gk_sample_width(sample, sample->rows - 1);
    for (size_t row = 1; width > 1 && row < sample->rows && row <= MOST_TITLE_LINES + 1; row++) {
        if (gk_sample_width(sample, row) == width &&
            gk_sample_row_census(sample, row).numbers > 0) {
            gk_census above = gk_sample_row_census(sample, row - 1);
            bool follows_names = row > 1 && above.cells == width && above.words == width;
            return follows_names ? lines_above(sample, row - 1, dialect.line_end) : 0;
        }
    }
    return 0;
}
