#include "common/table/text_parser.h"

#include "common/charconv_shim.h"
#include "common/memory.h"
#include "common/table/short_decimal.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

_Static_assert((int)GK_BUFFER_PADDING >= (int)GK_TEXT_PADDING, "vector loads stay in the buffer");

typedef struct {
    gk_table_storage *storage;
    const gk_input *input;
    gk_block *block;
    gk_buffer *cell_text;
    const char *end;
    size_t *targets; // for each column that is only a numeric feature, its place; else GK_NONE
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

static char *ragged_complaint(const parser *p) {
    size_t cells = gk_count_cells(p->input->text.dialect, p->record, p->end);
    if (cells == p->input->names.count) {
        return NULL;
    }
    const char *model = p->input->names.from_header ? "the header" : "the first row";
    return gk_format_text("%s: %zu cell%s, but %s has %zu", gk_input_place(p->input, p->line).text,
                          cells, cells == 1 ? "" : "s",
                          p->input->text.last_is_surplus ? "the first data row" : model,
                          p->input->names.count);
}

// In a row of the wrong length no cell means what it seems to, so that fault comes first.
static char *complaint(const parser *p, size_t column, const gk_cell *cell, const char *problem) {
    char *ragged = cell->runaway ? NULL : ragged_complaint(p);
    return ragged ? ragged
                  : gk_cell_complaint(p->input, p->line, column, cell->text, cell->length, problem);
}

static bool reject(parser *p, size_t column, const gk_cell *cell, const char *problem) {
    p->block->fault = gk_data_fault(complaint(p, column, cell, problem));
    return false;
}

static bool repeats_header(const parser *p, size_t column, const gk_cell *cell) {
    const char *name = gk_name_at(&p->input->names, column);
    return p->input->names.from_header && cell->length == strlen(name) &&
           memcmp(cell->text, name, cell->length) == 0;
}

static bool reject_text(parser *p, size_t column, const gk_cell *cell) {
    const gk_input *input = p->input;
    if (repeats_header(p, column, cell)) {
        return reject(p, column, cell,
                      "is not a number; the header seems to be repeated, so name each file "
                      "instead of joining them");
    }
    if (!input->text.wordy[column] || role_of(p, column)->weight) {
        return reject(p, column, cell, "is not a number");
    }
    gk_name_list others = {0};
    for (size_t other = 0; other < input->names.count; other++) {
        if (other != column && input->text.wordy[other] && gk_role_is_numeric(role_of(p, other))) {
            gk_name_list_add(&others, gk_name_at(&input->names, other));
        }
    }
    char *problem = gk_format_text(
        "is not a number; give a text column to --ignore, --label or --categorical%s%s%s",
        others.count > 0 ? " (also " : "", gk_name_list_finish(&others),
        others.count > 0 ? ")" : "");
    reject(p, column, cell, problem);
    free(problem);
    gk_buffer_release(&others.text);
    return false;
}

// While the file's mark is unknown the block adopts the first that it meets. Merging the blocks in
// order then finds the first number that disagrees.
static bool accept_mark(parser *p, size_t column, const gk_cell *cell, gk_cell_value value) {
    if (!value.mark || value.mark == p->decimal) {
        return true;
    }
    const char *problem = value.mark == ','
                              ? "is not a number; if the comma is a decimal mark, say --decimal ,"
                              : "is not a number where the decimal mark is a comma; see --decimal";
    if (p->decimal) {
        return reject(p, column, cell, problem);
    }
    p->decimal = p->block->decimal = value.mark;
    p->block->decimal_is_doubtful = value.like_a_group && p->input->text.dialect.delimiter != ';';
    p->block->decimal_complaint = complaint(p, column, cell, problem);
    return true;
}

static bool take_value(parser *p, size_t column, const gk_cell *cell) {
    const gk_role *role = role_of(p, column);
    gk_cell_value value = gk_cell_value_of(cell);
    if (gk_role_is_numeric(role)) {
        if (value.kind == GK_CELL_TEXT) {
            return reject_text(p, column, cell);
        }
        if (!accept_mark(p, column, cell, value)) {
            return false;
        }
    } else if (value.kind != GK_CELL_MISSING) {
        value.value = 0; // holds a category's place
    }
    gk_verdict verdict = gk_judge_value(p->storage, role, value.value);
    if (verdict != GK_VALUE_OK) {
        return reject(p, column, cell, gk_verdict_problem(verdict, role));
    }
    p->block->has_missing |= value.kind == GK_CELL_MISSING;
    if (role->feature != GK_NONE) {
        p->values[role->feature] = value.value;
    }
    if (role->weight) {
        ((double *)p->storage->weights.start)[p->row] = value.value;
    }
    return true;
}

static void keep_text(parser *p, size_t first_slot, const gk_cell *cell) {
    const gk_slot *slots = p->storage->plan->slots;
    for (size_t slot = first_slot; slot != GK_NONE; slot = slots[slot].next_slot) {
        gk_cell kept = slot == GK_ID_SLOT || cell->quoted ? *cell : gk_cell_trimmed(*cell);
        p->cell_text->length = 0;
        gk_add_cell_text(p->cell_text, &kept);
        gk_texts_add(&p->block->slots[slot], p->cell_text->bytes, p->cell_text->length);
    }
}

// Any cell at all. Returns where the next starts, or NULL after a fault.
static const char *parse_cell(parser *p, size_t column, const char *at) {
    gk_dialect dialect = p->input->text.dialect;
    gk_cell cell;
    const char *next = gk_next_cell(dialect, at, p->end, &cell);
    bool absent = dialect.delimiter == ' ' && cell.raw_length == 0;
    if (cell.runaway || absent || cell.last != (column + 1 == p->input->names.count)) {
        reject(p, column, &cell, "has a quote that is not closed");
        return NULL;
    }
    if (cell.last && p->input->text.last_is_surplus && gk_cell_trimmed(cell).length > 0) {
        reject(p, column, &cell, "lies beyond the header's last column");
        return NULL;
    }
    for (size_t i = 0; cell.quoted && i < cell.length; i++) {
        p->record_lines += cell.text[i] == dialect.line_end;
    }
    const gk_role *role = role_of(p, column);
    keep_text(p, role->first_slot, &cell);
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
    char delimiter = p->input->text.dialect.delimiter;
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
    gk_dialect dialect = p->input->text.dialect;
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
        // No bare cell holds the delimiter, so that stands in for a mark that is not yet known.
        char mark = (char)(p->decimal ? p->decimal : p->input->text.dialect.delimiter);
        at = parse_numbers(p, &column, at, mark);
        const char *end = column == last && p->targets[last] != GK_NONE
                              ? parse_last_number(p, last, at, mark)
                              : NULL;
        at = end ? end : parse_cell(p, column, at);
    }
    return at;
}

static void find_targets(parser *p) {
    for (size_t column = 0; column < p->input->names.count; column++) {
        const gk_role *role = role_of(p, column);
        p->targets[column] = role->first_slot == GK_NONE && !role->weight ? role->feature : GK_NONE;
    }
}

static void narrow_row(float *restrict into, const double *restrict values, size_t width) {
    for (size_t i = 0; i < width; i++) {
        into[i] = (float)values[i];
    }
}

static const char *parse_records(parser *p, const char *at, double *wide_row) {
    gk_table_storage *storage = p->storage;
    size_t end_row = p->row + p->block->rows;
    size_t implied_line = 0;
    for (; at && at < p->end; p->line += p->record_lines) {
        p->record_lines = 1;
        const char *after_blank = gk_blank_line_end(p->input->text.dialect, at);
        if (after_blank) {
            if (!p->block->empty_row_line &&
                gk_has_delimiter(p->input->text.dialect, at, after_blank)) {
                p->block->empty_row_line = p->line;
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
        if (at && storage->type == GK_FLOAT32) {
            narrow_row(gk_storage_row(storage, p->row), wide_row, storage->width);
        }
        p->row++;
    }
    return p->row == end_row ? at : NULL;
}

void gk_parse_text_block(gk_table_storage *storage, const gk_input *input, const char *text,
                         gk_block *block, gk_scratch *scratch) {
    size_t room = storage->width * sizeof(double) + input->names.count * sizeof(size_t);
    double *wide_row = (void *)gk_buffer_room(&scratch->numbers, room);
    parser p = {
        .storage = storage,
        .input = input,
        .block = block,
        .cell_text = &scratch->cell,
        .end = text + block->length,
        .targets = (void *)(wide_row + storage->width),
        .decimal = input->decimal,
        .row = block->first_row,
        .line = block->first_line,
    };
    find_targets(&p);
    // A file is read once to count its rows and again to parse them.
    bool as_counted =
        p.end[-1] == input->text.dialect.line_end && parse_records(&p, text, wide_row) == p.end;
    if (!as_counted && !block->fault.message) {
        block->fault = gk_source_changed(input->name);
    }
}
