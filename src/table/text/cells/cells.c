#include "table/text/cells/cells.h"

#include "common/number.h"
#include "table/columns/na_values.h"
#include "table/text/cells/formatted_number.h"
#include "table/text/text_limits.h"

#include <math.h>
#include <strings.h>

static const char *find(const char *text, const char *end, char byte) {
    return memchr(text, byte, (size_t)(end - text));
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

bool gk_has_delimiter(gk_dialect dialect, const char *text, const char *end) {
    while (text < end && !gk_is_delimiter(dialect, *text)) {
        text++;
    }
    return text < end && dialect.delimiter != ' ';
}

static bool opens_cell(gk_dialect dialect, const char *record, const char *quote) {
    while (dialect.delimiter != ' ' && quote > record && quote[-1] == ' ') {
        quote--;
    }
    return quote == record || gk_is_delimiter(dialect, quote[-1]);
}

static bool is_escaped(char escape, const char *opening, const char *quote) {
    const char *run = quote;
    while (run > opening && run[-1] == escape) {
        run--;
    }
    return (quote - run) % 2 == 1;
}

static inline const char *closing_quote(gk_dialect dialect, const char *opening, const char *end) {
    for (const char *quote = opening; (quote = find(quote + 1, end, dialect.quote));) {
        if (dialect.escape && is_escaped(dialect.escape, opening, quote)) {
            continue;
        }
        if (++quote == end || *quote != dialect.quote) {
            return quote - 1;
        }
    }
    return NULL;
}

const char *gk_record_end(gk_dialect dialect, const char *text, const char *end, size_t *lines) {
    size_t count = 1;
    end = end - text > GK_MOST_ROW_BYTES ? text + GK_MOST_ROW_BYTES : end;
    const char *line_end = find(text, end, dialect.line_end);
    for (const char *at = text; line_end;) {
        const char *quote = dialect.quote ? find(at, line_end, dialect.quote) : NULL;
        if (!quote) {
            *lines += count;
            return line_end + 1;
        }
        if (opens_cell(dialect, text, quote)) {
            quote = closing_quote(dialect, quote, end);
            if (!quote) {
                return NULL;
            }
        }
        at = quote + 1;
        for (; line_end && line_end < at; count++) {
            line_end = find(line_end + 1, end, dialect.line_end);
        }
    }
    return NULL;
}

static const char *skip_blanks(const char *text) {
    while (is_blank(*text)) {
        text++;
    }
    return text;
}

// Makes the cell the quoted text, unless more follows the closing quote.
static void unquote(gk_dialect dialect, gk_cell *cell, const char *opening, const char *closing) {
    const char *after = closing + 1;
    while (*after == ' ' && after < cell->raw + cell->raw_length) {
        after++;
    }
    if (after == cell->raw + cell->raw_length) {
        cell->quoted = dialect.quote;
        cell->escape = dialect.escape;
        cell->text = opening + 1;
        cell->length = (size_t)(closing - cell->text);
    } else {
        cell->runaway = find(opening, closing, dialect.line_end) != NULL;
    }
}

const char *gk_next_cell(gk_dialect dialect, const char *text, const char *end, gk_cell *cell) {
    bool spaced = dialect.delimiter == ' ';
    text = spaced ? skip_blanks(text) : text;
    const char *opening = text;
    while (*opening == ' ') {
        opening++;
    }
    const char *closing =
        *opening == dialect.quote && dialect.quote ? closing_quote(dialect, opening, end) : NULL;
    const char *stop = closing ? closing : text;
    char other_delimiter = (char)(spaced ? '\t' : dialect.delimiter);
    while (*stop != dialect.delimiter && *stop != other_delimiter && *stop != dialect.line_end) {
        stop++;
    }
    const char *cell_end =
        *stop == dialect.line_end ? gk_ending_start(dialect, text, stop + 1) : stop;
    size_t length = (size_t)(cell_end - text);
    *cell = (gk_cell){text, length, text, length, .last = *stop == dialect.line_end};
    if (closing) {
        unquote(dialect, cell, opening, closing);
    }
    const char *after_blanks = spaced ? gk_blank_line_end(dialect, stop) : NULL;
    cell->last |= after_blanks != NULL;
    return after_blanks ? after_blanks : stop + 1;
}

size_t gk_count_cells(gk_dialect dialect, const char *record, const char *end) {
    size_t count = 0;
    for (gk_cell cell = {0}; !cell.last; count++) {
        record = gk_next_cell(dialect, record, end, &cell);
    }
    return count;
}

bool gk_lines_are_rows(gk_dialect dialect, const char *record, const char *end, size_t width) {
    gk_dialect unquoted = {dialect.delimiter, dialect.line_end, 0, 0};
    size_t lines = 0;
    end = gk_record_end(dialect, record, end, &lines);
    for (const char *next; end && (next = gk_record_end(unquoted, record, end, &lines));
         record = next) {
        if (!gk_blank_line_end(unquoted, record) &&
            gk_count_cells(unquoted, record, next) != width) {
            return false;
        }
    }
    return end && width > 1;
}

static bool is_no_break_space(const char *text, size_t length) {
    return length >= 2 && memcmp(text, "\xc2\xa0", 2) == 0;
}

gk_cell gk_padded_cell_trimmed(gk_cell cell) {
    while (cell.length > 0 && (is_blank(*cell.text) || is_no_break_space(cell.text, cell.length))) {
        size_t size = is_blank(*cell.text) ? 1 : 2;
        cell.text += size;
        cell.length -= size;
    }
    while (cell.length > 0) {
        if (is_blank(cell.text[cell.length - 1])) {
            cell.length--;
        } else if (cell.length >= 2 && is_no_break_space(cell.text + cell.length - 2, 2)) {
            cell.length -= 2;
        } else {
            break;
        }
    }
    return cell;
}

void gk_add_cell_text(gk_buffer *buffer, const gk_cell *cell) {
    size_t start = buffer->length;
    gk_buffer_add(buffer, cell->text, cell->length);
    if (!cell->quoted || (!cell->escape && !memchr(cell->text, cell->quoted, cell->length))) {
        return;
    }
    size_t length = start;
    for (size_t at = start; at < buffer->length; at++) {
        const char *byte = &buffer->bytes[at];
        at += at + 1 < buffer->length &&
              (byte[0] == cell->quoted || (cell->escape && byte[0] == cell->escape)) &&
              (byte[1] == cell->quoted || byte[1] == byte[0]);
        buffer->bytes[length++] = buffer->bytes[at];
    }
    buffer->length = length;
}

// Whether a plain number's point comes before three digits and after at most three.
static bool is_like_a_group(const char *text, size_t length, const char *point) {
    const char *first = text + (*text == '-' || *text == '+');
    return point > first && point - first <= 3 && *first != '0' && point + 4 == text + length &&
           !memchr(point, 'e', 4) && !memchr(point, 'E', 4);
}

gk_cell_value gk_cell_value_of(const gk_cell *cell) {
    gk_cell trimmed = gk_cell_trimmed(*cell);
    gk_cell_value number = {.kind = GK_CELL_NUMBER};
    bool is_plain = gk_parse_number(trimmed.text, trimmed.length, &number.value);
    if (is_plain && !isnan(number.value)) {
        const char *point = memchr(trimmed.text, '.', trimmed.length);
        number.mark = point ? '.' : 0;
        number.like_a_group = point && is_like_a_group(trimmed.text, trimmed.length, point);
        return number;
    }
    bool is_true = trimmed.length == 4 && strncasecmp(trimmed.text, "true", 4) == 0;
    if (is_true || (trimmed.length == 5 && strncasecmp(trimmed.text, "false", 5) == 0)) {
        return (gk_cell_value){GK_CELL_NUMBER, is_true, .is_boolean = true};
    }
    if (gk_parse_formatted_number(trimmed.text, trimmed.length, &number)) {
        return number;
    }
    bool missing = is_plain || gk_is_usual_na(trimmed.text, trimmed.length);
    return (gk_cell_value){.kind = missing ? GK_CELL_MISSING : GK_CELL_TEXT, .value = NAN};
}
