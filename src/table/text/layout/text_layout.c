#include "table/text/layout/text_layout.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "table/columns/auto_categories.h"
#include "table/libsvm/libsvm_detection.h"
#include "table/libsvm/libsvm_line.h"
#include "table/text/cells/list_cells.h"
#include "table/text/cells/notation.h"
#include "table/text/layout/text_columns.h"
#include "table/text/layout/title.h"
#include "table/text/text_complaints.h"
#include "table/text/text_limits.h"

#include <strings.h>

enum { LONGEST_QUOTED_NAME = 4096 };

gk_dialect gk_given_dialect(const gk_read_options *options) {
    char quote = (char)(options->quote == GK_QUOTE_NONE ? 0
                        : options->quote                ? options->quote
                                                        : '"');
    return (gk_dialect){options->delimiter, .quote = quote,
                        .escape = (char)(options->escape == quote ? 0 : options->escape)};
}

void gk_detect_line_ending(gk_source *source, gk_dialect *dialect, char ending[3]) {
    size_t at = 0;
    // A spreadsheet may put another kind of line break inside a quoted name.
    size_t quoted_until = 0;
    for (char previous = ','; at < GK_MOST_ROW_BYTES && gk_source_want(source, at + 1); at++) {
        char byte = gk_source_bytes(source)[at];
        if (byte == dialect->quote && at < quoted_until) {
            quoted_until = 0;
        } else if (byte && byte == dialect->quote &&
                   (previous == byte || strchr(GK_DELIMITERS, previous))) {
            quoted_until = at + LONGEST_QUOTED_NAME;
        } else if ((byte == '\n' || byte == '\r') && at >= quoted_until) {
            break;
        }
        previous = byte;
    }
    size_t returns = 0;
    while (at < GK_MOST_ROW_BYTES && gk_source_want(source, at + 1) &&
           gk_source_bytes(source)[at] == '\r') {
        returns++;
        at++;
    }
    bool feed =
        returns == 0 || (gk_source_want(source, at + 1) && gk_source_bytes(source)[at] == '\n');
    dialect->line_end = feed ? '\n' : '\r';
    stpcpy(stpcpy(ending, returns > 0 ? "\r" : ""), feed ? "\n" : "");
}

void gk_check_text_end(const gk_input *input) {
    if (gk_source_available(input->source) > 0 &&
        gk_source_want(input->source, GK_MOST_ROW_BYTES)) {
        gk_refuse_long_row(input->name, input->line, ", or a quote is never closed; see --quote");
    }
    gk_fault_raise(&input->source->fault);
    if (gk_source_available(input->source) > 0) {
        gk_fail(GK_EXIT_DATA, "%s:%zu: a quote is never closed; the file may be cut off%s",
                input->name, input->line,
                gk_quote_hint(gk_source_bytes(input->source), gk_source_available(input->source)));
    }
}

void gk_note_empty_row(gk_input *input, const gk_read_options *options, size_t line,
                       bool may_be_header) {
    bool may_be_data = options->missing != GK_MISSING_ERROR || options->no_features;
    if ((may_be_data || may_be_header) && !gk_text_of(input)->warned_of_empty_row) {
        gk_warn("%s:%zu: passing over rows whose cells are all empty; write NA in one to keep it",
                input->name, line);
        gk_text_of(input)->warned_of_empty_row = true;
    }
}

// The length of the next line, with its ending, or 0 if there is none.
static size_t await_line(gk_input *input) {
    gk_source *source = input->source;
    do {
        const char *text = gk_source_bytes(source);
        size_t length = gk_least(gk_source_available(source), GK_MOST_ROW_BYTES);
        const char *end = memchr(text, gk_layout_of(input)->dialect.line_end, length);
        if (end) {
            return (size_t)(end + 1 - text);
        }
    } while (gk_await_more_text(source, gk_layout_of(input)->ending, gk_source_available(source)));
    return 0;
}

// Passes over --skip lines, blank ones, and the "sep=;" by which Excel is told the delimiter.
static void skip_preamble(gk_input *input, const gk_read_options *options) {
    size_t skip = options->skip;
    gk_dialect *dialect = &gk_layout_of(input)->dialect;
    for (size_t length; (length = await_line(input)) > 0; input->line++) {
        const char *line = gk_source_bytes(input->source);
        bool names_delimiter = gk_ending_start(*dialect, line, line + length) == line + 5 &&
                               memcmp(line, "sep=", 4) == 0 && line[4] &&
                               strchr(GK_DELIMITERS, line[4]);
        if (names_delimiter && !dialect->delimiter) {
            dialect->delimiter = line[4];
        }
        if (input->line > skip && !names_delimiter && !gk_blank_line_end(*dialect, line)) {
            return;
        }
        if (input->line > skip && !names_delimiter &&
            gk_has_delimiter(*dialect, line, line + length)) {
            gk_note_empty_row(input, options, input->line, options->header == GK_HEADER_PRESENT);
        }
        if (options->keep_skipped_lines) {
            gk_buffer_add(&gk_layout_of(input)->skipped, line, length);
        }
        gk_source_consume(input->source, length);
    }
}

// Weka's format begins with @relation, below any comments.
static void refuse_arff(gk_input *input) {
    static const char keyword[] = "@relation";
    const gk_text_layout *layout = gk_layout_of(input);
    gk_dialect lines = {'\n', layout->dialect.line_end, 0, 0};
    size_t count = 0;
    for (size_t start = 0, end = 0; start < GK_SAMPLE_BYTES; start = end) {
        end = gk_await_record(input->source, lines, layout->ending, start, &count);
        const char *line = gk_source_bytes(input->source) + start;
        if (end > start + strlen(keyword) && strncasecmp(line, keyword, strlen(keyword)) == 0 &&
            strchr(" \t", line[strlen(keyword)])) {
            gk_fail(GK_EXIT_DATA, "%s is an ARFF file; export it as CSV", input->name);
        }
        if (end == 0 || (*line != '%' && !strchr("\r\n", *line))) {
            return;
        }
    }
}

static void refuse_other_formats(gk_input *input, bool may_be_libsvm) {
    size_t length = await_line(input);
    const char *line = gk_source_bytes(input->source);
    if (memchr(line, '\0', length)) {
        gk_fail(GK_EXIT_DATA,
                "%s is neither text nor a known binary format; raw floats need --format f32 or "
                "f64, and --width, and UTF-16 without a byte-order mark needs --encoding",
                input->name);
    }
    if (may_be_libsvm && gk_is_libsvm_line(line, line + length)) {
        gk_refuse_libsvm(input->name);
    }
    refuse_arff(input);
}

static void take_title(gk_input *input, gk_header_hints hints, bool streaming) {
    gk_text_layout *layout = gk_layout_of(input);
    size_t length = gk_title_length(input, hints, streaming);
    if (length == 0) {
        return;
    }
    const char *text = gk_source_bytes(input->source);
    size_t lines = 0;
    for (size_t at = 0; at < length; at++) {
        lines += text[at] == layout->dialect.line_end;
    }
    gk_warn("%s:%zu: taking %zu line%s above the table as a title or comments; say --skip %zu",
            input->name, input->line, lines, lines == 1 ? "" : "s", input->line + lines - 1);
    input->line += lines;
    layout->title_length = length;
    gk_buffer_add(&layout->header, text, length);
    gk_source_consume(input->source, length);
}

static gk_sample take_sample(gk_input *input, gk_header_hints hints, bool streaming) {
    gk_sample sample = {.source = input->source, .ending = gk_layout_of(input)->ending};
    gk_dialect given = gk_layout_of(input)->dialect;
    gk_dialect *dialect = &gk_layout_of(input)->dialect;
    while (gk_sample_extend(&sample, given, streaming ? 1 : GK_SAMPLE_RECORDS)) {
        if (!given.delimiter) {
            dialect->delimiter = gk_sample_guess_delimiter(&sample, given, hints.options->decimal);
        }
        gk_sample_split(&sample, *dialect);
        if (streaming ? gk_header_is_decidable(&sample, hints) : sample.rows > 1) {
            break;
        }
    }
    if (sample.length > 0) {
        gk_sample_split(&sample, *dialect); // a read that found nothing may have moved the window
    }
    if (sample.rows == 0) {
        gk_check_text_end(input);
        gk_fail(GK_EXIT_DATA, "%s is empty%s", input->name,
                hints.options->skip > 0 ? " after --skip" : "");
    }
    if (gk_sample_width(&sample, 0) > GK_MOST_COLUMNS) {
        gk_fail(GK_EXIT_DATA, "%s:%zu: the row is above the limit of %d columns; see --delimiter",
                input->name, input->line, GK_MOST_COLUMNS);
    }
    return sample;
}

static void take_header(gk_input *input, const gk_sample *sample) {
    gk_text_layout *layout = gk_layout_of(input);
    gk_census census = gk_sample_row_census(sample, 0);
    if (2 * census.empty > census.cells) {
        gk_warn("%s:%zu: the header is mostly blank; if it is a title, see --skip", input->name,
                input->line);
    }
    layout->last_is_surplus = gk_sample_has_trailing_delimiters(sample);
    if (gk_sample_has_row_names(sample) &&
        (!layout->last_is_surplus || gk_sample_cell(sample, 1, 0)->quoted)) {
        if (layout->last_is_surplus) {
            gk_fail(GK_EXIT_DATA,
                    "%s:%zu: the header is one cell short, and the rows may either begin with row "
                    "names or end with a delimiter; add the cell, or say --skip %zu --no-header",
                    input->name, input->line, input->line);
        }
        gk_names_add(&input->names, "", 0);
        gk_buffer_add(&layout->header, (char[]){layout->dialect.quote, layout->dialect.quote},
                      layout->dialect.quote ? 2 : 0);
        gk_buffer_add_byte(&layout->header, layout->dialect.delimiter);
    }
    gk_buffer name = {0};
    size_t width = gk_sample_width(sample, 0) - gk_sample_has_trailing_name(sample);
    for (size_t column = 0; column < width; column++) {
        name.length = 0;
        gk_add_cell_text(&name, gk_sample_cell(sample, 0, column));
        gk_names_add(&input->names, name.bytes, name.length);
    }
    gk_buffer_release(&name);
    const char *text = gk_source_bytes(input->source);
    const char *end = gk_record_end(layout->dialect, text, text + sample->length, &input->line);
    const char *ending = gk_ending_start(layout->dialect, text, end);
    const char *stop =
        width < gk_sample_width(sample, 0) ? gk_sample_cell(sample, 0, width)->raw - 1 : ending;
    gk_buffer_add(&layout->header, text, (size_t)(stop - text));
    if (layout->last_is_surplus) {
        gk_names_add(&input->names, "", 0);
        gk_buffer_add_byte(&layout->header, layout->dialect.delimiter);
    }
    gk_buffer_add(&layout->header, ending, (size_t)(end - ending));
    gk_source_consume(input->source, (size_t)(end - text));
}

// Left alone, this would be reported as a column that the flags name and the file lacks.
static void refuse_title(const gk_input *input, const gk_sample *sample) {
    size_t width = gk_sample_width(sample, sample->rows / 2);
    size_t first_width = gk_sample_width(sample, 0);
    if (first_width < width && 2 * gk_sample_rows_of_width(sample, width) > sample->rows &&
        !gk_sample_is_regular(sample)) {
        gk_fail(GK_EXIT_DATA,
                "%s:%zu: the first row has %zu cell%s, but later rows have %zu; see --skip for "
                "lines above the table, and --delimiter%s",
                input->name, input->line, first_width, first_width == 1 ? "" : "s", width,
                first_width == 1 && width == 2
                    ? " or --decimal"
                    : gk_ragged_hint(gk_layout_of(input)->dialect, gk_source_bytes(input->source),
                                     sample->length));
    }
}

gk_sample gk_begin_text_layout(gk_input *input, gk_header_hints hints, bool may_be_libsvm,
                               bool streaming) {
    gk_text_layout *layout = gk_layout_of(input);
    input->line = 1;
    input->source = gk_decoded(input->source, hints.options->encoding, &layout->encoding);
    layout->dialect = gk_given_dialect(hints.options);
    gk_detect_line_ending(input->source, &layout->dialect, layout->ending);
    skip_preamble(input, hints.options);
    refuse_other_formats(input, may_be_libsvm && !layout->dialect.delimiter);

    take_title(input, hints, streaming);
    gk_sample sample = take_sample(input, hints, streaming);
    input->row_bytes = sample.length / sample.rows;
    refuse_title(input, &sample);
    bool is_data = hints.options->header == GK_HEADER_DETECT && gk_starts_with_lists(&sample);
    input->names.from_header = !is_data && gk_has_header(&sample, hints);
    size_t lines_above = gk_lines_above_later_header(&sample, layout->dialect);
    input->names.later_header_line = lines_above > 0 ? input->line + lines_above : 0;
    if (input->names.from_header) {
        take_header(input, &sample);
    } else if (streaming && layout->dialect.delimiter == ' ') {
        input->names.may_be_of_title = gk_sample_row_census(&sample, 0).words > 0;
    }
    while (!input->names.from_header && input->names.count < gk_sample_width(&sample, 0)) {
        gk_names_add(&input->names, "", 0);
    }
    size_t last = input->names.count - 1;
    gk_census census = gk_sample_column_census(&sample, last, 0);
    layout->last_is_empty =
        layout->last_is_surplus ||
        (last > 0 && census.empty == sample.rows && (input->names.from_header || sample.rows > 1));
    input->names.last_is_empty = layout->last_is_empty && input->names.from_header;
    return sample;
}

void gk_finish_text_layout(gk_reader *reader, gk_input *input, gk_sample *sample) {
    gk_text_layout *layout = gk_layout_of(input);
    layout->first_row_line = input->line;
    if (gk_guesses_categories(&reader->options) && input == reader->inputs) {
        gk_take_text_columns_as_categories(&reader->plan, input);
    }
    gk_find_units(reader, input, sample);
    layout->wordy = gk_alloc_zeroed(input->names.count, sizeof(bool));
    for (size_t column = 0; column < input->names.count && !reader->options.schema; column++) {
        gk_census census = gk_sample_column_census(sample, column, input->names.from_header);
        layout->wordy[column] = census.words > census.numbers;
    }
    gk_sample_release(sample);
    gk_find_decimal(reader, input);
}
