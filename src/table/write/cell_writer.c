#include "table/write/cell_writer.h"

#include "common/number.h"

// The character by which a spreadsheet would take the cell for a formula, or 0.
static char formula_sign(const gk_cell *cell) {
    size_t at = 0;
    while (at < cell->length && cell->text[at] && strchr(" \t\r\n", cell->text[at])) {
        at++;
    }
    return (char)(at < cell->length && strchr("=+-@", cell->text[at]) ? cell->text[at] : 0);
}

static bool is_formula(const gk_cell *cell) {
    return formula_sign(cell) && gk_cell_value_of(cell).kind == GK_CELL_TEXT;
}

// Text such as @name or -x is common and harmless. To do anything, it needs a function's
// parenthesis, or the | or ! of a link to another program or sheet.
static bool needs_guard(const gk_style *style, const gk_cell *cell) {
    if (style->escape_formulas) {
        return is_formula(cell);
    }
    // Most cells begin with a letter, and those come after every sign and space.
    if (style->is_passed_on || (cell->length > 0 && (unsigned char)*cell->text > '@')) {
        return false;
    }
    char sign = formula_sign(cell);
    return sign && (sign == '=' || memchr(cell->text, '(', cell->length) ||
                    memchr(cell->text, '|', cell->length) || memchr(cell->text, '!', cell->length));
}

static bool needs_quotes(const gk_style *style, const char *text, size_t length) {
    bool spaced = style->delimiter == ' ';
    for (size_t at = 0; at < length; at++) {
        char byte = text[at];
        if (byte == style->delimiter || byte == style->quote || byte == '\n' || byte == '\r' ||
            (spaced && byte == '\t')) {
            return true;
        }
    }
    return length == 0 ? spaced : text[0] == ' ' || text[length - 1] == ' ';
}

// Under --quote none a cell is written bare, unless that would split it.
static bool can_quote(const gk_style *style, const char *text, size_t length) {
    if (!style->quote && (memchr(text, style->delimiter, length) || memchr(text, '\n', length))) {
        gk_fail(GK_EXIT_DATA, "cannot write %s as one cell under --quote none; see --brief",
                gk_quote_bytes(text, length).text);
    }
    return style->quote;
}

static void add_cell(gk_buffer *line, const gk_style *style, const char *text, size_t length,
                     bool quoted) {
    quoted = quoted && can_quote(style, text, length);
    if (quoted) {
        gk_buffer_add_byte(line, style->quote);
    }
    if (needs_guard(style, &(gk_cell){.text = text, .length = length})) {
        gk_buffer_add_byte(line, '\'');
    }
    if (!quoted) {
        gk_buffer_add(line, text, length);
        return;
    }
    for (size_t at = 0; at < length; at++) {
        if (text[at] == style->quote || (style->escape && text[at] == style->escape)) {
            gk_buffer_add_byte(line, (char)(style->escape ? style->escape : style->quote));
        }
        gk_buffer_add_byte(line, text[at]);
    }
    gk_buffer_add_byte(line, style->quote);
}

void gk_add_text_cell(gk_buffer *line, const gk_style *style, const char *text, size_t length) {
    add_cell(line, style, text, length, needs_quotes(style, text, length));
}

void gk_add_label_cell(gk_buffer *line, const gk_style *style, const char *text, size_t length) {
    add_cell(line, style, text, length,
             needs_quotes(style, text, length) || (length > 0 && gk_is_usual_na(text, length)));
}

static void replace_mark(char *text, size_t length, char decimal) {
    char *mark = memchr(text, decimal == ',' ? '.' : ',', length);
    if (mark) {
        *mark = decimal;
    }
}

void gk_add_number_cell(gk_buffer *line, const gk_style *style, double value) {
    if (style->decimal == '.' && style->delimiter == ',') {
        char *into = gk_buffer_room(line, GK_NUMBER_SIZE);
        line->length += gk_format_result(into, value);
        return;
    }
    char text[GK_NUMBER_SIZE];
    size_t length = gk_format_result(text, value);
    replace_mark(text, length, style->decimal);
    gk_add_text_cell(line, style, text, length);
}

void gk_add_escaped_record(gk_buffer *line, const gk_input *input, const char *record,
                           const char *end) {
    gk_dialect dialect = gk_layout_of(input)->dialect;
    const char *copied = record;
    gk_cell cell = {0};
    for (const char *at = record; !cell.last;) {
        at = gk_next_cell(dialect, at, end, &cell);
        if (is_formula(&cell)) {
            gk_buffer_add(line, copied, (size_t)(cell.text - copied));
            gk_buffer_add_byte(line, '\'');
            copied = cell.text;
        }
    }
    gk_buffer_add(line, copied, (size_t)(gk_ending_start(dialect, record, end) - copied));
}

// A column that is not read as numbers may hold such things as 192.168.100.200, which must stay.
static void restyle_number(gk_buffer *text, const gk_cell *cell, const gk_role *role, char own_mark,
                           char wanted) {
    gk_cell_value number = gk_cell_value_of(cell);
    bool is_numeric = gk_role_is_numeric(role);
    char mark = (char)(is_numeric && number.like_a_group && own_mark ? own_mark : number.mark);
    if (!mark || mark == wanted ||
        (!is_numeric && (number.grouped || !own_mark || own_mark == wanted))) {
        return;
    }
    for (size_t at = 0; at < text->length; at++) {
        char byte = text->bytes[at];
        text->bytes[at] = (char)(byte == '.' ? ',' : byte == ',' ? '.' : byte);
    }
}

void gk_add_restyled_record(gk_buffer *line, const gk_style *style, const gk_plan *plan,
                            const gk_input *input, const char *record, const char *end,
                            gk_cell *cells, gk_buffer *scratch) {
    gk_style passing = *style;
    passing.is_passed_on = true;
    for (size_t column = 0; column < input->names.count; column++) {
        record = gk_next_cell(gk_layout_of(input)->dialect, record, end,
                              &cells[gk_text_of(input)->order[column]]);
    }
    for (size_t column = 0, own = 0; column < input->names.count;
         column++, own += gk_field_at(plan->names, own).length) {
        scratch->length = 0;
        gk_add_cell_text(scratch, &cells[column]);
        if (plan->roles[own].first_slot == GK_NONE) {
            restyle_number(scratch, &cells[column], &plan->roles[own], gk_layout_of(input)->decimal,
                           style->decimal);
        }
        if (column > 0) {
            gk_buffer_add_byte(line, style->delimiter);
        }
        (cells[column].quoted ? gk_add_label_cell
                              : gk_add_text_cell)(line, &passing, scratch->bytes, scratch->length);
    }
}
