#include "table/vec/vec_reader.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/encoding.h"
#include "runtime/ranks.h"
#include "table/columns/choice/make_plan.h"
#include "table/columns/fields.h"
#include "table/text/cells/short_decimal.h"
#include "table/text/layout/sample.h"
#include "table/text/layout/text_layout.h"
#include "table/text/record_reader.h"
#include "table/text/text_limits.h"
#include "table/text/text_pieces.h"
#include "table/typed_values.h"

#include <stdlib.h>

// No word can be taken for quoted, missing or a comment, so this is not delimited text.
typedef struct {
    gk_field vector;
    size_t promised_rows; // GK_UNCOUNTED without the first line
} vec_layout;

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

static const char *past_blanks(const char *at, const char *end) {
    while (at < end && is_blank(*at)) {
        at++;
    }
    return at;
}

static const char *field_end(const char *at, const char *end) {
    while (at < end && !is_blank(*at)) {
        at++;
    }
    return at;
}

static size_t count_fields(const char *at, const char *end) {
    size_t count = 0;
    for (; (at = past_blanks(at, end)) < end; at = field_end(at, end)) {
        count++;
    }
    return count;
}

// Whether the line is two whole numbers.
static bool read_counts(const char *at, const char *end, size_t counts[2]) {
    for (size_t index = 0; index < 2; index++) {
        at = past_blanks(at, end);
        const char *start = at;
        for (counts[index] = 0; at < end && *at >= '0' && *at <= '9'; at++) {
            counts[index] = gk_least(counts[index], SIZE_MAX / 20) * 10 + (size_t)(*at - '0');
        }
        if (at == start) {
            return false;
        }
    }
    return at == end;
}

// The length of the next line, with its ending, or 0 if there is none.
static size_t await_line(const gk_input *input) {
    gk_record_file file = gk_lines_of(input);
    size_t lines = 0;
    return gk_await_record(input->source, file.dialect, file.ending, 0, &lines);
}

// Passes over blank lines, and returns where the next one's text ends.
static const char *await_text(gk_input *input) {
    for (; (input->row_bytes = await_line(input)) > 0; input->line++) {
        const char *text = gk_source_bytes(input->source);
        const char *next = NULL;
        const char *end = gk_trimmed_line_end(text, text + input->row_bytes, &next);
        if (end > text) {
            return end;
        }
        gk_source_consume(input->source, input->row_bytes);
    }
    gk_check_text_end(input);
    gk_fail(GK_EXIT_DATA, "%s is empty: it has no words", input->name);
}

static void open_vec(gk_reader *reader, gk_input *input) {
    input->source = gk_decoded(input->source, reader->options.encoding, NULL);
    input->line = 1;
    for (size_t length; input->line <= reader->options.skip && (length = await_line(input)) > 0;
         input->line++) {
        gk_source_consume(input->source, length);
    }
    vec_layout *layout = input->state = gk_alloc(1, sizeof *layout);
    size_t counts[2] = {0};
    const char *end = await_text(input);
    bool has_counts = read_counts(gk_source_bytes(input->source), end, counts);
    if (has_counts) {
        gk_source_consume(input->source, input->row_bytes);
        input->line++;
        end = await_text(input);
    }
    size_t width = count_fields(gk_source_bytes(input->source), end) - 1;
    if (has_counts && width != counts[1]) {
        gk_fail(GK_EXIT_DATA, "%s: the word has %zu values, but the file's first line gives %zu",
                gk_input_place(input, input->line).text, width, counts[1]);
    }
    if (width == 0 || width >= GK_MOST_COLUMNS) {
        gk_fail(GK_EXIT_DATA, "%s: the word has %zu values, and must have from 1 to %d",
                gk_input_place(input, input->line).text, width, GK_MOST_COLUMNS - 1);
    }
    layout->promised_rows = has_counts ? counts[0] : GK_UNCOUNTED;
    input->names.from_header = true;
    gk_names_add_field(&input->names, "word", strlen("word"), 0);
    layout->vector = gk_names_add_field(&input->names, "vector", strlen("vector"), width);
}

static gk_plan plan(gk_reader *reader) {
    gk_read_options *options = &reader->options;
    const gk_input *first = reader->inputs;
    // With a schema, --id may have been meant for the schema's own table.
    if (!options->id || options->schema) {
        options->id = "word";
    }
    gk_plan made = gk_plan_make(options, &first->names, false);
    gk_refuse_items_as_text(&made);
    if (gk_role_is_numeric(&made.roles[0])) {
        gk_fail(GK_EXIT_USAGE, "%s holds word vectors, whose word can be no feature or weight",
                first->name);
    }
    return made;
}

typedef struct {
    gk_table_storage *storage;
    const gk_input *input;
    gk_block *block;
    gk_field vector;
    gk_field_use use;
    double *values;
    size_t row;
    size_t line;
} line_parser;

static bool reject(const line_parser *p, size_t column, const char *shown, const char *problem) {
    const char *name = gk_name_at(p->storage->plan->names, column);
    p->block->fault = gk_value_fault(p->input, p->line, gk_quote(name).text, shown, problem);
    return false;
}

static bool parse_values(const line_parser *p, const char *at, const char *end) {
    size_t count = 0;
    for (; count < p->vector.length && (at = past_blanks(at, end)) < end; count++) {
        const char *stop = at + gk_short_distance_to(at, ' ', '\t');
        stop = stop < end ? stop : end;
        if (!gk_parse_short_decimal(at, (size_t)(stop - at), '.', &p->values[count])) {
            stop = field_end(stop, end);
            if (!gk_parse_number(at, (size_t)(stop - at), &p->values[count])) {
                return reject(p, p->vector.first_column + count,
                              gk_quote_bytes(at, (size_t)(stop - at)).text, "is not a number");
            }
        }
        at = stop;
    }
    count += count_fields(at, end);
    if (count != p->vector.length) {
        p->block->fault =
            gk_ragged_list_fault(p->input, p->line, "\"vector\"", count, p->vector.length);
    }
    return count == p->vector.length;
}

static void store_values(const line_parser *p) {
    if (gk_take_features(p->storage, p->use, p->row, p->values, p->vector.length)) {
        return;
    }
    for (size_t at = 0; at < p->vector.length && !p->block->fault.message; at++) {
        const gk_role *role = &p->storage->plan->roles[p->vector.first_column + at];
        gk_verdict verdict = gk_role_is_numeric(role)
                                 ? gk_take_number(p->storage, p->block, role, p->row, p->values[at])
                                 : GK_VALUE_OK;
        if (verdict != GK_VALUE_OK) {
            reject(p, p->vector.first_column + at, gk_show_number(p->values[at]).text,
                   gk_verdict_problem(verdict, role));
        }
    }
}

static void take_line(line_parser *p, const char *word, const char *end) {
    word = past_blanks(word, end);
    size_t length = (size_t)(field_end(word, end) - word);
    const char *problem =
        gk_take_string(p->storage, p->block, &p->storage->plan->roles[0], p->row, word, length);
    if (problem) {
        reject(p, 0, gk_quote_bytes(word, length).text, problem);
    } else if (parse_values(p, word + length, end)) {
        store_values(p);
    }
    gk_line_marks_add(&p->block->marks, (gk_line_mark){p->row++, p->line, p->input});
}

static void parse_block(const gk_decoding *decoding, const char *text, gk_block *block,
                        gk_scratch *scratch) {
    gk_field vector = ((const vec_layout *)decoding->input->state)->vector;
    line_parser p = {decoding->storage,
                     decoding->input,
                     block,
                     vector,
                     gk_use_of_field(decoding->storage->plan, vector),
                     (void *)gk_buffer_room(&scratch->numbers, vector.length * sizeof(double)),
                     block->first_row,
                     block->first_line};
    const char *end = text + block->length;
    size_t end_row = block->first_row + block->rows;
    for (const char *next = NULL; text < end && !block->fault.message; text = next, p.line++) {
        const char *stop = gk_trimmed_line_end(text, end, &next);
        if (stop > text && p.row == end_row) {
            break;
        }
        if (stop > text) {
            take_line(&p, text, stop);
        }
    }
    // A file is read once to count its rows and again to parse them.
    if (!block->fault.message && (text < end || p.row < end_row)) {
        block->fault = gk_source_changed(p.input->name);
    }
}

static void check_row_count(const gk_input *input, size_t rows) {
    size_t promised = ((const vec_layout *)input->state)->promised_rows;
    if (promised != GK_UNCOUNTED && rows != promised) {
        gk_fail(GK_EXIT_DATA,
                "%s has %zu words, but its first line gives %zu; if that is meant, give --skip 1",
                input->name, rows, promised);
    }
}

static bool narrow_to_piece(gk_input *input, gk_share share) {
    gk_narrow_to_records(input, gk_lines_of(input), share);
    return true;
}

static void read_all(gk_table_storage *storage, gk_input *input) {
    gk_read_all_records(storage, input,
                        &(gk_record_parsing){gk_lines_of(input), .parse = parse_block});
    if (!input->is_piece) {
        check_row_count(input, input->rows_read);
    }
}

static bool read_batch(gk_table_storage *storage, gk_input *input, size_t max_rows) {
    bool has_rows = gk_read_record_batch(
        storage, input, &(gk_record_parsing){gk_lines_of(input), .parse = parse_block}, max_rows);
    if (!has_rows) {
        check_row_count(input, input->rows_read);
    }
    return has_rows;
}

// The ranks that share a file know its number of words only together.
static void finish(gk_reader *reader) {
    if (!reader->options.across_ranks) {
        return;
    }
    uint64_t *rows = gk_alloc(reader->input_count, sizeof *rows);
    for (size_t file = 0; file < reader->input_count; file++) {
        rows[file] = reader->inputs[file].rows_read;
    }
    gk_ranks_reduce(rows, reader->input_count, GK_ADD_INTEGERS);
    if (reader->share.pieces > 1) {
        check_row_count(&reader->inputs[reader->share.first_file], rows[reader->share.first_file]);
    }
    free(rows);
}

static void close_vec(gk_input *input) {
    free(input->state);
}

const gk_format_ops gk_vec_ops = {
    .kind = "word vectors",
    .has_lines = true,
    .has_vectors = true,
    .open = open_vec,
    .plan = plan,
    .narrow_to_piece = narrow_to_piece,
    .read_all = read_all,
    .read_batch = read_batch,
    .finish = finish,
    .close = close_vec,
};
