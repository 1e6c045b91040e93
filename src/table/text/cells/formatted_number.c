#include "table/text/cells/formatted_number.h"

#include "common/number.h"
#include "common/utf8.h"

#include <math.h>
#include <string.h>

enum { LONGEST_NUMBER = 512, END = -1, MINUS_SIGN = 0x2212, NOT_A_CHARACTER = 0xFFFD };

typedef struct {
    const char *at; // just past `next`
    const char *end;
    int32_t next; // or END; every kind of space is ' ', and so with minus signs and apostrophes
} scanner;

static int32_t plain_form(uint32_t c) {
    if (c >= U'！' && c <= U'～') { // the full-width forms that East Asian keyboards type
        return (int32_t)(c - U'！' + '!');
    }
    bool is_space = c == '\t' || c == 0xA0 || c == 0x2009 || c == 0x202F; // no-break or thin
    return is_space ? ' ' : c == MINUS_SIGN ? '-' : c == U'’' ? '\'' : (int32_t)c;
}

static void advance(scanner *s) {
    if (s->at == s->end) {
        s->next = END;
        return;
    }
    uint32_t character = 0;
    size_t size = gk_utf8_decode(s->at, (size_t)(s->end - s->at), &character);
    s->next = size > 0 ? plain_form(character) : NOT_A_CHARACTER;
    s->at += size;
}

static bool accept(scanner *s, int32_t character) {
    bool found = s->next == character;
    if (found) {
        advance(s);
    }
    return found;
}

static void skip_spaces(scanner *s) {
    while (accept(s, ' ')) {
    }
}

static bool is_digit(int32_t character) {
    return character >= '0' && character <= '9';
}

static bool is_currency_sign(int32_t character) {
    return character == '$' || character == U'£' || character == U'¥' || character == U'฿' ||
           character == U'￥' || (character >= 0x20A0 && character <= 0x20CF);
}

// Takes a unit and the spaces around it, unless the number has one already.
static void accept_unit(scanner *s, gk_cell_value *number) {
    skip_spaces(s);
    if (!number->unit && (s->next == '%' || is_currency_sign(s->next))) {
        number->unit = (uint32_t)s->next;
        advance(s);
        skip_spaces(s);
    }
}

static char accept_sign(scanner *s) {
    return (char)(accept(s, '-') ? '-' : accept(s, '+') ? '+' : 0);
}

// Copies the digits and the separators between them, each as one byte. Returns how many, or 0 if
// there are too many.
static size_t take_figures(scanner *s, char *figures) {
    size_t length = 0;
    for (; is_digit(s->next) || s->next == '.' || s->next == ',' || s->next == '\'' ||
           (s->next == ' ' && length > 0 && s->at < s->end && is_digit(*s->at));
         advance(s)) {
        if (length == LONGEST_NUMBER) {
            return 0;
        }
        figures[length++] = (char)s->next;
    }
    figures[length] = '\0';
    return length;
}

static size_t count_digits(const char *text) {
    size_t count = 0;
    while (is_digit(text[count])) {
        count++;
    }
    return count;
}

// Where the whole part ends, if it is in groups of three, or India's twos and a three; else NULL.
static const char *end_of_groups(const char *figures) {
    size_t first = count_digits(figures);
    const char *at = figures + first;
    char separator = *at;
    if (first == 0 || first > 3 || figures[0] == '0' || !separator) {
        return NULL;
    }
    bool in_twos = false;
    for (; separator == ',' && first <= 2 && *at == ',' && count_digits(at + 1) == 2; at += 3) {
        in_twos = true;
    }
    do {
        if (*at != separator || count_digits(at + 1) != 3) {
            return NULL;
        }
        at += 4;
    } while (*at == separator && !in_twos);
    return *at == separator ? NULL : at;
}

// Finds the decimal mark among the figures, or their end, and notes what the separators imply.
static const char *find_mark(const char *figures, gk_cell_value *number) {
    const char *first = figures + count_digits(figures);
    const char *after_groups = end_of_groups(figures);
    char other_mark = (char)(*first == ',' ? '.' : *first == '.' ? ',' : 0);
    number->like_a_group = other_mark && after_groups == first + 4 && !*after_groups;
    number->grouped = after_groups && !number->like_a_group;
    const char *mark = number->grouped ? after_groups : first;
    number->mark = (char)(number->grouped && !*mark ? other_mark : *mark);
    if (!*mark) {
        return mark;
    }
    size_t decimals = count_digits(mark + 1);
    return (*mark == '.' || (*mark == ',' && decimals > 0)) && !mark[1 + decimals] &&
                   (decimals > 0 || mark > figures)
               ? mark
               : NULL;
}

// Writes the figures in plain form. A percentage moves the point, as dividing would round twice.
static char *put_plain(char *plain, const char *figures, const char *mark, bool is_percentage) {
    plain = stpcpy(plain, "00");
    for (; figures < mark; figures++) {
        *plain = *figures;
        plain += is_digit(*figures);
    }
    size_t moved = is_percentage ? 2 : 0;
    memmove(plain - moved + 1, plain - moved, moved);
    *(plain - moved) = '.';
    return stpcpy(plain + 1, *mark ? mark + 1 : "");
}

// Returns its length in plain form. One that is too long is left unfinished.
static size_t take_exponent(scanner *s, char *exponent, size_t room) {
    size_t length = 0;
    if (accept(s, 'e') || accept(s, 'E')) {
        exponent[length++] = 'e';
        exponent[length++] = accept_sign(s) == '-' ? '-' : '+';
        for (; is_digit(s->next) && length < room; advance(s)) {
            exponent[length++] = (char)s->next;
        }
    }
    return length;
}

bool gk_parse_formatted_number(const char *text, size_t length, gk_cell_value *number) {
    scanner s = {text, text + length, END};
    *number = (gk_cell_value){.kind = GK_CELL_NUMBER};
    advance(&s);
    skip_spaces(&s);
    char sign = accept_sign(&s);
    bool bracketed = !sign && accept(&s, '(');
    if (s.next != ' ') {
        accept_unit(&s, number);
    }
    if (number->unit && !sign && !bracketed) {
        sign = accept_sign(&s);
        bracketed = !sign && accept(&s, '(');
    }
    char figures[LONGEST_NUMBER + 1];
    const char *mark = take_figures(&s, figures) > 0 ? find_mark(figures, number) : NULL;
    if (!mark) {
        return false;
    }
    char exponent[GK_NUMBER_SIZE];
    size_t exponent_length = number->grouped ? 0 : take_exponent(&s, exponent, sizeof exponent);
    number->like_a_group &= exponent_length == 0;
    accept_unit(&s, number);
    // Only money is sure to be negative in brackets; (3) may as well be a note's number.
    if (bracketed && !(number->unit && number->unit != '%' && accept(&s, ')'))) {
        return false;
    }
    skip_spaces(&s);

    char plain[sizeof "00." + LONGEST_NUMBER + sizeof exponent];
    char *end = put_plain(plain, figures, mark, number->unit == '%');
    end = mempcpy(end, exponent, exponent_length);
    if (s.next != END || !gk_parse_number(plain, (size_t)(end - plain), &number->value)) {
        return false;
    }
    number->value = sign == '-' || bracketed ? -number->value : number->value;
    return true;
}

// Its digits are a whole number below a million, which rounding recovers exactly.
double gk_value_as_thousands(gk_cell_value number) {
    double hundredths = number.unit == '%' ? 100 : 1;
    return round(number.value * hundredths * 1000) / hundredths;
}
