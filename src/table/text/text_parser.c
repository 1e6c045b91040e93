#include "table/text/text_parser.h"

#include "common/charconv_shim.h"
#include "common/memory.h"
#include "common/number.h"
#include "table/text/cells/formatted_number.h"
#include "table/text/cells/list_cells.h"
#include "table/text/cells/notation.h"
#include "table/text/cells/short_decimal.h"
#include "table/text/text_complaints.h"
#include "table/typed_values.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

_Static_assert((int)GK_BUFFER_PADDING >= (int)GK_TEXT_PADDING, "vector loads stay in the buffer");

typedef struct {
    gk_table_storage *storage;
    const gk_input *input;
    gk_dialect dialect;
    gk_block *block;
    gk_buffer *cell_text;
    const char *end;
    // For each column, the feature that a plain number can be stored in without further checks;
    // GK_NONE if its cells must go through parse_cell.
    size_t *targets;
    uint32_t *units;
    char decimal;

    const char *record;
    size_t row;
    size_t line;
    size_t record_lines;
    double *values;
} parser;

static const gk_role *role_of(const parser *p, size_t column) {
    return &p->storage->plan->roles[p->input->columns[column]];
}

// In a row of the wrong length no cell means what it seems to, so that fault comes first.
static char *complaint(const parser *p, size_t column, const gk_cell *cell, const char *problem) {
    size_t cells = gk_count_cells(p->dialect, p->record, p->end);
    return cells != p->input->names.count && !cell->runaway
               ? gk_ragged_complaint(p->input, p->line, p->record, p->end)
               : gk_cell_complaint(p->input, p->line, column, cell->text, cell->length, problem);
}

static bool reject(parser *p, size_t column, const gk_cell *cell, const char *problem) {
    char *message = complaint(p, column, cell, problem);
    p->block->fault = gk_data_fault(gk_with_title_hint(p->input, p->line, message));
    return false;
}

static bool reject_and_free(parser *p, size_t column, const gk_cell *cell, char *problem) {
    reject(p, column, cell, problem);
    free(problem);
    return false;
}

// While the file's mark is unknown the block adopts the first that it meets. Merging the blocks in
// order then finds the first number that disagrees.
static bool adopt_mark(parser *p, gk_cell_value number) {
    gk_text_findings *found = p->block->findings;
    p->decimal = found->decimal = number.mark;
    found->decimal_is_doubtful = gk_mark_is_doubtful(number, p->dialect.delimiter);
    return !(found->decimal_is_doubtful && found->is_next);
}

static bool accept_mark(parser *p, size_t column, const gk_cell *cell, gk_cell_value *number) {
    if (!number->mark || number->mark == p->decimal || (!p->decimal && adopt_mark(p, *number))) {
        return true;
    }
    if (!number->like_a_group || !gk_text_of(p->input)->survey.is_certain) {
        return reject_and_free(p, column, cell, gk_mark_problem(*number));
    }
    number->value = gk_value_as_thousands(*number);
    return true;
}

static bool is_list(const parser *p, size_t column) {
    const gk_field *fields = gk_text_of(p->input)->fields;
    return fields && fields[column].is_list;
}

// A bare number skips the check of its unit, so the column must be known to allow one.
static void find_target(parser *p, size_t column) {
    const gk_role *role = role_of(p, column);
    bool allows_bare =
        p->units[column] != GK_UNIT_UNKNOWN && p->units[column] != '%' && !is_list(p, column);
    p->targets[column] =
        allows_bare && role->first_slot == GK_NONE && !role->weight ? role->feature : GK_NONE;
}

static bool accept_unit(parser *p, size_t column, const gk_cell *cell, uint32_t unit) {
    uint32_t known = p->units[column];
    if (!gk_units_agree(known, unit)) {
        return reject_and_free(p, column, cell,
                               gk_unit_problem(known, p->storage->options->schema));
    }
    if (gk_unit_after(known, unit) != known) {
        gk_text_findings *found = p->block->findings;
        found->units = gk_grow(found->units, &found->unit_capacity, found->unit_count + 1,
                               sizeof *found->units);
        found->units[found->unit_count++] = (gk_unit_change){column, unit};
        p->units[column] = unit;
        find_target(p, column);
    }
    return true;
}

// The number in a cell of a numeric column, or NaN if it is missing. False after a fault.
static bool read_number(parser *p, size_t column, const gk_cell *cell, double *number) {
    const char *na_values = p->storage->plan->na_values;
    gk_cell_value value = gk_cell_value_of(cell);
    if (na_values && value.kind != GK_CELL_NUMBER) {
        gk_cell trimmed = gk_cell_trimmed(*cell);
        bool is_nan = gk_parse_number(trimmed.text, trimmed.length, &value.value);
        value.kind = is_nan || gk_is_na(na_values, trimmed.text, trimmed.length) ? GK_CELL_MISSING
                                                                                 : GK_CELL_TEXT;
        value.value = NAN;
    }
    if (value.kind == GK_CELL_TEXT) {
        return reject_and_free(p, column, cell,
                               gk_text_problem(p->input, p->storage->plan, p->line, column, cell));
    }
    bool is_sound = value.kind == GK_CELL_MISSING || (accept_mark(p, column, cell, &value) &&
                                                      accept_unit(p, column, cell, value.unit));
    *number = value.value;
    return is_sound;
}

// Quotes make text of a word such as NA, which may well be North America.
static bool is_missing_category(const parser *p, const gk_cell *cell) {
    gk_cell trimmed = gk_cell_trimmed(*cell);
    return cell->quoted ? trimmed.length == 0
                        : gk_is_na(p->storage->plan->na_values, trimmed.text, trimmed.length);
}

static bool take_value(parser *p, size_t column, const gk_cell *cell) {
    const gk_role *role = role_of(p, column);
    double value = 0; // which holds a category's place
    if (!gk_role_is_numeric(role)) {
        // A numeric feature would refuse the row, but there may be none.
        if (role->feature == 0 &&
            gk_row_repeats_header(p->input, column, cell, p->record, p->end)) {
            return reject(p, column, cell, "is the column's name; " GK_REPEATED_HEADER);
        }
        value = is_missing_category(p, cell) ? NAN : 0;
    } else if (!read_number(p, column, cell, &value)) {
        return false;
    }
    gk_verdict verdict = gk_judge_value(p->storage, role, value);
    if (verdict == GK_VALUE_MISSING && !gk_role_is_numeric(role) &&
        gk_cell_trimmed(*cell).length > 0) {
        return reject_and_free(p, column, cell,
                               gk_format_text("%s, or if it is a category, --na-values LIST",
                                              gk_verdict_problem(verdict, role)));
    }
    if (verdict != GK_VALUE_OK) {
        return reject(p, column, cell, gk_verdict_problem(verdict, role));
    }
    p->block->has_missing |= isnan(value) != 0;
    if (role->feature != GK_NONE) {
        p->values[role->feature] = value;
    }
    if (role->weight) {
        ((double *)p->storage->weights.start)[p->row] = value;
    }
    return true;
}

static bool take_list(parser *p, size_t column, const gk_cell *cell) {
    gk_field field = gk_text_of(p->input)->fields[column];
    const gk_plan *plan = p->storage->plan;
    p->cell_text->length = 0;
    double *values = (void *)gk_buffer_room(p->cell_text, field.length * sizeof *values);
    size_t length = gk_parse_list_cell(cell, values, field.length);
    gk_cell trimmed = gk_cell_trimmed(*cell);
    if (length == GK_NONE && !gk_is_na(plan->na_values, trimmed.text, trimmed.length)) {
        bool is_abridged = memmem(cell->text, cell->length, "...", strlen("..."));
        return reject(p, column, cell,
                      is_abridged ? "is a list that was shortened when it was printed"
                                  : "is not a list of numbers");
    }
    if (length != GK_NONE && length != field.length) {
        p->block->fault = gk_ragged_list_fault(p->input, p->line,
                                               gk_quote(gk_name_at(&p->input->names, column)).text,
                                               length, field.length);
        return false;
    }
    for (size_t at = 0; at < field.length; at++) {
        const gk_role *role = &plan->roles[field.first_column + at];
        double value = length == GK_NONE ? NAN : values[at];
        if (!(fabs(value) <= FLT_MAX) || role->weight) {
            gk_verdict verdict = gk_role_is_numeric(role)
                                     ? gk_take_number(p->storage, p->block, role, p->row, value)
                                     : GK_VALUE_OK;
            if (verdict != GK_VALUE_OK) {
                return reject(p, column, cell, gk_verdict_problem(verdict, role));
            }
        }
        if (role->feature != GK_NONE) {
            p->values[role->feature] = value;
        }
    }
    return true;
}

// The length of a class or category without the decimals of a whole number such as 1,0.
static size_t without_zero_decimals(const parser *p, const char *text, size_t length) {
    size_t end = length;
    while (end > 0 && text[end - 1] == '0') {
        end--;
    }
    if (end == length || end < 2 || text[end - 1] != ',') {
        return length;
    }
    gk_cell_value number = gk_cell_value_of(&(gk_cell){.text = text, .length = length});
    const gk_text_layout *layout = gk_layout_of(p->input);
    bool is_decimal = layout->first_mark ? layout->first_mark == ','
                                         : p->dialect.delimiter != ',' && !number.like_a_group;
    return number.kind == GK_CELL_NUMBER && number.mark == ',' && is_decimal ? end - 1 : length;
}

static void keep_text(parser *p, const gk_role *role, const gk_cell *cell) {
    const gk_plan *plan = p->storage->plan;
    for (size_t slot = role->first_slot; slot != GK_NONE; slot = plan->slots[slot].next_slot) {
        gk_cell kept = slot == GK_ID_SLOT || cell->quoted ? *cell : gk_cell_trimmed(*cell);
        if (plan->slots[slot].is_label &&
            (cell->quoted ? gk_cell_trimmed(kept).length == 0
                          : gk_is_missing_label(plan, kept.text, kept.length))) {
            kept.length = 0;
        } else if (plan->slots[slot].is_label || slot == role->category_slot) {
            kept.length = without_zero_decimals(p, kept.text, kept.length);
        }
        if (kept.quoted) {
            p->cell_text->length = 0;
            gk_add_cell_text(p->cell_text, &kept);
            kept = (gk_cell){.text = p->cell_text->bytes, .length = p->cell_text->length};
        }
        gk_texts_add(&p->block->slots[slot], kept.text, kept.length);
    }
}

// The problem, if this cell shows that its row is shifted or damaged; otherwise NULL.
static const char *misplacement(const parser *p, const gk_role *role, const gk_cell *cell) {
    const gk_text_layout *layout = gk_layout_of(p->input);
    if (cell->last && layout->last_is_empty && gk_cell_trimmed(*cell).length > 0) {
        if (layout->last_is_surplus) {
            return "lies beyond the header's last column";
        }
        if (!role->ignored && role->first_slot == GK_NONE && !gk_role_is_numeric(role)) {
            return "follows the delimiter that ends the rows above; if that is a column of its "
                   "own, give it to --ignore";
        }
    }
    bool is_damaged = role->first_slot != GK_NONE && memchr(cell->text, '\0', cell->length);
    return is_damaged ? "holds a NUL byte; is the file damaged?" : NULL;
}

// Prose puts a space after its commas, which delimiters seldom have; and whatever wrote a quote
// inside the cell knew how to escape it.
static bool is_quoted_on_purpose(const parser *p, const gk_cell *cell) {
    char pair[] = {p->dialect.delimiter, ' '};
    return (strchr(",;", pair[0]) && memmem(cell->text, cell->length, pair, sizeof pair)) ||
           memchr(cell->text, cell->quoted, cell->length);
}

// Two stray quotes, as in "Heroes and vinyl 12", make one cell of all the rows between them.
static bool count_quoted_lines(parser *p, size_t column, const gk_cell *cell) {
    const char *end = cell->text + cell->length;
    bool is_first_break = p->record_lines == 1;
    for (const char *at = cell->text; (at = memchr(at, p->dialect.line_end, (size_t)(end - at)));
         at++) {
        p->record_lines++;
    }
    if (!is_first_break || p->record_lines == 1 || p->storage->options->quote ||
        is_quoted_on_purpose(p, cell) ||
        !gk_lines_are_rows(p->dialect, p->record, p->end, p->input->names.count)) {
        return true;
    }
    return reject(p, column, cell,
                  "is quoted across lines that are each a whole row; say --quote none if they are, "
                  "or --quote '\"' if this is one cell");
}

// The general path, for a cell of any kind. Returns where the next starts, or NULL after a fault.
static const char *parse_cell(parser *p, size_t column, const char *at) {
    gk_dialect dialect = p->dialect;
    gk_cell cell;
    const char *next = gk_next_cell(dialect, at, p->end, &cell);
    bool absent = dialect.delimiter == ' ' && cell.raw_length == 0;
    if (cell.runaway || absent || cell.last != (column + 1 == p->input->names.count)) {
        reject_and_free(p, column, &cell,
                        gk_format_text("has a quote that is not closed%s",
                                       gk_quote_hint(cell.raw, cell.raw_length)));
        return NULL;
    }
    const gk_role *role = role_of(p, column);
    const char *problem = misplacement(p, role, &cell);
    if (problem) {
        reject(p, column, &cell, problem);
        return NULL;
    }
    if (cell.quoted && !count_quoted_lines(p, column, &cell)) {
        return NULL;
    }
    if (is_list(p, column)) {
        return take_list(p, column, &cell) ? next : NULL;
    }
    keep_text(p, role, &cell);
    bool has_value = role->feature != GK_NONE || role->weight;
    return !has_value || take_value(p, column, &cell) ? next : NULL;
}

// Where a number that is too long for the short path, or has an exponent, ends; else NULL. What is
// beyond float32 is left to parse_cell, which knows whether that matters.
static const char *parse_long_number(const parser *p, const char *at, double *value) {
    const char *stop = p->decimal == '.' ? gk_from_chars(at, p->end, value) : at;
    return stop > at && fabs(*value) <= FLT_MAX ? stop : NULL;
}

// Parses bare numbers from `*column` on, up to the first cell that is something else or the last.
static inline const char *parse_numbers(const parser *p, size_t *column, const char *at,
                                        char mark) {
    const size_t *targets = p->targets;
    double *values = p->values;
    char delimiter = p->dialect.delimiter;
    size_t last = p->input->names.count - 1;
    size_t next = *column;
    for (; next < last && targets[next] != GK_NONE; next++) {
        while (__builtin_expect(*at == ' ', 0)) {
            at++;
        }
        double *value = &values[targets[next]];
        const char *stop = at + gk_short_distance_to(at, delimiter, delimiter);
        if (__builtin_expect(!gk_parse_short_decimal(at, (size_t)(stop - at), mark, value), 0)) {
            stop = parse_long_number(p, at, value);
            if (!stop || *stop != delimiter) {
                break;
            }
        }
        at = stop + 1;
    }
    *column = next;
    return at;
}

// Returns the end of the record if its last cell is a bare number, else NULL.
static inline const char *parse_last_number(const parser *p, size_t column, const char *at,
                                            char mark) {
    gk_dialect dialect = p->dialect;
    double *value = &p->values[p->targets[column]];
    size_t length = gk_short_distance_to(at, '\r', '\n');
    const char *stop = at + length;
    if (gk_short_distance_to(at, dialect.delimiter, dialect.delimiter) < length ||
        !gk_parse_short_decimal(at, length, mark, value)) {
        stop = parse_long_number(p, at, value);
    }
    if (!stop) {
        return NULL;
    }
    stop += *stop == '\r' && dialect.line_end == '\n';
    return *stop == dialect.line_end ? stop + 1 : NULL;
}

static const char *parse_record(parser *p, const char *at) {
    size_t last = p->input->names.count - 1;
    for (size_t column = 0; at && column <= last; column++) {
        // No bare cell holds the delimiter, so it serves as a mark that matches nothing.
        char mark = (char)(p->decimal ? p->decimal : p->dialect.delimiter);
        at = parse_numbers(p, &column, at, mark);
        const char *end = column == last && p->targets[last] != GK_NONE
                              ? parse_last_number(p, last, at, mark)
                              : NULL;
        at = end ? end : parse_cell(p, column, at);
    }
    return at;
}

static const char *parse_records(parser *p, const char *at, double *wide_row) {
    gk_table_storage *storage = p->storage;
    size_t end_row = p->row + p->block->rows;
    gk_text_findings *found = p->block->findings;
    size_t implied_line = 0;
    for (; at && at < p->end; p->line += p->record_lines) {
        p->record_lines = 1;
        const char *after_blank = gk_blank_line_end(p->dialect, at);
        if (after_blank) {
            if (!found->empty_row_line && gk_has_delimiter(p->dialect, at, after_blank)) {
                found->empty_row_line = p->line;
            }
            at = after_blank;
            continue;
        }
        if (p->row == end_row) {
            break;
        }
        if (p->line != implied_line) {
            gk_line_marks_add(&p->block->marks, (gk_line_mark){p->row, p->line, p->input});
        }
        implied_line = p->line + 1;
        p->record = at;
        p->values = storage->type == GK_FLOAT64 ? gk_storage_row(storage, p->row) : wide_row;
        at = parse_record(p, at);
        if (at && p->values == wide_row) {
            gk_store_values(storage->type, wide_row, storage->width,
                            gk_storage_row(storage, p->row));
        }
        p->row++;
    }
    return p->row == end_row ? at : NULL;
}

void gk_parse_text_block(gk_table_storage *storage, const gk_input *input, const char *text,
                         gk_block *block, gk_scratch *scratch) {
    size_t columns = input->names.count;
    size_t room = storage->width * sizeof(double) + columns * (sizeof(size_t) + sizeof(uint32_t));
    double *wide_row = (void *)gk_buffer_room(&scratch->numbers, room);
    parser p = {
        .storage = storage,
        .input = input,
        .dialect = gk_layout_of(input)->dialect,
        .block = block,
        .cell_text = &scratch->cell,
        .end = text + block->length,
        .targets = (void *)(wide_row + storage->width),
        .decimal = gk_text_of(input)->decimal,
        .row = block->first_row,
        .line = block->first_line,
    };
    p.units = memcpy(p.targets + columns, gk_text_of(input)->units, columns * sizeof *p.units);
    for (size_t column = 0; column < columns; column++) {
        find_target(&p, column);
    }
    // A file is read once to count its rows and again to parse them.
    bool as_counted = p.end[-1] == gk_layout_of(input)->dialect.line_end &&
                      parse_records(&p, text, wide_row) == p.end;
    if (!as_counted && !block->fault.message) {
        block->fault = gk_source_changed(input->name);
    }
}
