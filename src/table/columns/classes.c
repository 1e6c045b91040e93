#include "table/columns/classes.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "io/encoding.h"
#include "table/columns/folding.h"
#include "table/text/text_limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t length;
    double value;
    gk_symbol symbol;
} spelling;

static int by_bytes(const void *left, const void *right) {
    const spelling *a = left;
    const spelling *b = right;
    int order = memcmp(a->name, b->name, a->length < b->length ? a->length : b->length);
    return order != 0 ? order : (a->length > b->length) - (a->length < b->length);
}

static int by_value(const void *left, const void *right) {
    const spelling *a = left;
    const spelling *b = right;
    if (a->value != b->value) {
        return a->value < b->value ? -1 : 1;
    }
    if (a->length != b->length) {
        return a->length < b->length ? -1 : 1;
    }
    return by_bytes(a, b);
}

// From 2^53 on, different integers share a double, and such labels are identifiers anyway.
static bool same_number(const spelling *a, const spelling *b) {
    return a->value == b->value && fabs(a->value) < 0x1p53;
}

static bool find_value(spelling *one) {
    static const char minus_sign[] = "\xE2\x88\x92";
    size_t sign = strncmp(one->name, minus_sign, strlen(minus_sign)) == 0 ? strlen(minus_sign) : 0;
    bool is_number = gk_parse_number(one->name + sign, one->length - sign, &one->value);
    one->value = sign > 0 ? -one->value : one->value;
    return is_number && isfinite(one->value);
}

gk_classes gk_classes_of(const gk_symbols *symbols) {
    size_t count = symbols->texts.count;
    spelling *spellings = gk_alloc(count, sizeof *spellings);
    bool numeric = true;
    for (gk_symbol symbol = 0; symbol < count; symbol++) {
        spelling *one = &spellings[symbol];
        *one = (spelling){gk_texts_at(&symbols->texts, symbol),
                          gk_texts_length(&symbols->texts, symbol), 0, symbol};
        numeric = numeric && find_value(one);
    }
    qsort(spellings, count, sizeof *spellings, numeric ? by_value : by_bytes);

    gk_classes classes = {
        .names = gk_alloc(count, sizeof *classes.names),
        .of_symbol = gk_alloc(count, sizeof *classes.of_symbol),
    };
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !numeric || !same_number(&spellings[i - 1], &spellings[i])) {
            classes.names[classes.count++] = spellings[i].name;
        }
        classes.of_symbol[spellings[i].symbol] = (uint32_t)(classes.count - 1);
    }
    free(spellings);
    return classes;
}

void gk_classes_release(gk_classes *classes) {
    free((void *)classes->names);
    free(classes->of_symbol);
    *classes = (gk_classes){0};
}

void gk_limit_classes(const gk_classes *classes, size_t rows) {
    if (classes->count > gk_most_distinct_values(rows)) {
        gk_fail(GK_EXIT_DATA,
                "%zu different labels are above the limit of %zu classes for %zu rows; is that "
                "column a class, and not an id or a quantity?",
                classes->count, gk_most_distinct_values(rows), rows);
    }
}

static void fold(gk_buffer *folded, const char *name) {
    folded->length = 0;
    for (size_t left = strlen(name), size = 0; left > 0; name += size, left -= size) {
        uint32_t character = 0;
        size = gk_decode_character(name, left, &character);
        gk_add_folded(folded, name, gk_is_space_character(character) ? 0 : size);
    }
}

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80) {
        text++;
    }
    return !*text;
}

void gk_warn_of_lookalike_classes(const gk_classes *classes) {
    gk_symbols seen = {0}; // up to the first repeat, a symbol is the number of its class
    gk_buffer folded = {0};
    for (size_t i = 0; i < classes->count; i++) {
        fold(&folded, classes->names[i]);
        gk_symbol first = gk_symbols_add(&seen, gk_buffer_text(&folded), folded.length);
        if (first < i) {
            gk_warn("classes %s and %s differ only in case or spaces%s, but count as two",
                    gk_quote(classes->names[first]).text, gk_quote(classes->names[i]).text,
                    is_ascii(classes->names[first]) && is_ascii(classes->names[i])
                        ? ""
                        : " or in how a letter is encoded");
            break;
        }
    }
    gk_buffer_release(&folded);
    gk_symbols_release(&seen);
}
