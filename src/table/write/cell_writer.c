#include "table/write/cell_writer.h"

#include "common/number.h"

static bool is_formula(const gk_cell *cell) {
    size_t at = 0;
    while (at < cell->length && cell->text[at] && strchr(" \t\r\n", cell->text[at])) {
        at++;
    }
    return at < cell->length && cell->text[at] && strchr("=+-@", cell->text[at]) &&
           gk_cell_value_of(cell).kind == GK_CELL_TEXT;
}

static bool needs_quotes(const gk_style *style, const char *text, size_t length) {
    bool spaced = style->delimiter == ' ';
    for (size_t at = 0; at < length; at++) {
        char byte = text[at];
        if (byte == style->delimiter || byte == '"' || byte == '\n' || byte == '\r' ||
            (spaced && byte == '\t')) {
            return true;
        }
    }
    return length == 0 ? spaced : text[0] == ' ' || text[length - 1] == ' ';
}

static void add_encoded(gk_buffer *line, const gk_style *style, const char *text, size_t length) {
    if (style->encoding == GK_LEGACY_8_BIT) {
        gk_add_as_legacy(line, text, length);
    } else {
        gk_buffer_add(line, text, length);
    }
}

void gk_add_text_cell(gk_buffer *line, const gk_style *style, const char *text, size_t length) {
    bool quoted = needs_quotes(style, text, length);
    if (quoted) {
        gk_buffer_add_byte(line, '"');
    }
    if (style->escape_formulas && is_formula(&(gk_cell){.text = text, .length = length})) {
        gk_buffer_add_byte(line, '\'');
    }
    const char *end = text + length;
    for (const char *quote; quoted && (quote = memchr(text, '"', (size_t)(end - text)));
         text = quote + 1) {
        add_encoded(line, style, text, (size_t)(quote + 1 - text));
        gk_buffer_add_byte(line, '"');
    }
    add_encoded(line, style, text, (size_t)(end - text));
    if (quoted) {
        gk_buffer_add_byte(line, '"');
    }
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
    for (size_t column = 0; column < input->names.count; column++) {
        record =
            gk_next_cell(gk_layout_of(input)->dialect, record, end, &cells[input->columns[column]]);
    }
    for (size_t column = 0; column < input->names.count; column++) {
        scratch->length = 0;
        gk_add_cell_text(scratch, &cells[column]);
        if (plan->roles[column].first_slot == GK_NONE) {
            restyle_number(scratch, &cells[column], &plan->roles[column],
                           gk_layout_of(input)->decimal, style->decimal);
        }
        if (column > 0) {
            gk_buffer_add_byte(line, style->delimiter);
        }
        gk_add_text_cell(line, style, scratch->bytes, scratch->length);
    }
}
