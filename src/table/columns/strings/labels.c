#include "table/columns/strings/labels.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "common/utf8.h"
#include "table/columns/strings/folding.h"

#include <math.h>
#include <stdlib.h>

typedef enum { BY_SPELLING, BY_KEY, BY_FOLDED_KEY, BY_VALUE } lookup_kind;

typedef struct {
    const char *at;
    const char *end;
} span;

static bool accept(span *text, const char *prefix) {
    size_t length = strlen(prefix);
    bool found = (size_t)(text->end - text->at) >= length && memcmp(text->at, prefix, length) == 0;
    text->at += found ? length : 0;
    return found;
}

static bool accept_at_end(span *text, const char *suffix) {
    size_t length = strlen(suffix);
    bool found =
        (size_t)(text->end - text->at) >= length && memcmp(text->end - length, suffix, length) == 0;
    text->end -= found ? length : 0;
    return found;
}

static span trimmed(const char *start, size_t length) {
    static const char no_break_space[] = "\xC2\xA0";
    span text = {start, start + length};
    text.at += gk_guard_length(start, length);
    while (accept(&text, " ") || accept(&text, "\t") || accept(&text, no_break_space) ||
           accept_at_end(&text, " ") || accept_at_end(&text, "\t") ||
           accept_at_end(&text, no_break_space)) {
    }
    return text;
}

// Returns whether the sign is a minus, which may be U+2212.
static bool accept_sign(span *text) {
    return !accept(text, "+") && (accept(text, "-") || accept(text, "\xE2\x88\x92"));
}

static span accept_digits(span *text) {
    span digits = {text->at, text->at};
    while (digits.end < text->end && *digits.end >= '0' && *digits.end <= '9') {
        digits.end++;
    }
    text->at = digits.end;
    return digits;
}

static bool accept_exponent(span *text, int64_t *exponent) {
    enum { MOST_DIGITS = 3 };
    *exponent = 0;
    if (!accept(text, "e") && !accept(text, "E")) {
        return true;
    }
    int sign = accept_sign(text) ? -1 : 1;
    span digits = accept_digits(text);
    if (digits.at == digits.end || digits.end - digits.at > MOST_DIGITS) {
        return false;
    }
    for (; digits.at < digits.end; digits.at++) {
        *exponent = *exponent * 10 + (int64_t)sign * (*digits.at - '0');
    }
    return true;
}

// Writes a whole number as its significant digits and a power of ten: 1200 is 12e2. Working on the
// digits keeps apart long ids that would round to the same double. No other text has such a key,
// because the key is itself a spelling of the number.
static bool put_whole_number(gk_buffer *key, span text) {
    bool is_negative = accept_sign(&text);
    span whole = accept_digits(&text);
    span fraction = accept(&text, ".") ? accept_digits(&text) : (span){text.at, text.at};
    int64_t exponent = 0;
    bool is_code = whole.end - whole.at > 1 && *whole.at == '0';
    if (whole.at == whole.end || is_code || !accept_exponent(&text, &exponent) ||
        text.at != text.end) {
        return false;
    }
    exponent -= fraction.end - fraction.at;
    if (*whole.at == '0') {
        for (whole.at++; accept(&fraction, "0");) {
        }
    }
    if (whole.at == whole.end && fraction.at == fraction.end) {
        gk_buffer_add_byte(key, '0');
        return true;
    }
    gk_buffer_add_text(key, is_negative ? "-" : "");
    gk_buffer_add(key, whole.at, (size_t)(whole.end - whole.at));
    gk_buffer_add(key, fraction.at, (size_t)(fraction.end - fraction.at));
    for (; key->bytes[key->length - 1] == '0'; key->length--) {
        exponent++;
    }
    gk_buffer_add_byte(key, 'e');
    char *into = gk_buffer_room(key, GK_NUMBER_SIZE);
    key->length += gk_format_signed(into, exponent);
    return exponent >= 0;
}

static void put_key(gk_buffer *key, const char *start, size_t length, bool ignores_case) {
    span text = trimmed(start, length);
    key->length = 0;
    if (!put_whole_number(key, text)) {
        key->length = 0;
        (ignores_case ? gk_add_folded : gk_add_normalised)(key, text.at,
                                                           (size_t)(text.end - text.at));
    }
    gk_buffer_text(key);
}

void gk_label_key(gk_buffer *key, const char *text, size_t length) {
    put_key(key, text, length, false);
}

bool gk_same_label(const char *a, const char *b) {
    gk_buffer keys[2] = {0};
    gk_label_key(&keys[0], a, strlen(a));
    gk_label_key(&keys[1], b, strlen(b));
    bool same = strcmp(keys[0].bytes, keys[1].bytes) == 0;
    gk_buffer_release(&keys[0]);
    gk_buffer_release(&keys[1]);
    return same;
}

bool gk_label_value(const char *text, size_t length, double *value) {
    span number = trimmed(text, length);
    bool is_negative = accept(&number, "\xE2\x88\x92");
    bool is_number = gk_parse_number(number.at, (size_t)(number.end - number.at), value);
    *value = is_negative ? -*value : *value;
    return is_number && isfinite(*value);
}

void gk_require_one_charset(gk_label_charsets *seen, const char *label) {
    gk_charset charset = gk_charset_of(label, strlen(label));
    seen->utf8 = charset == GK_UTF8 ? label : seen->utf8;
    seen->other = charset == GK_NOT_UTF8 ? label : seen->other;
    if (seen->utf8 && seen->other) {
        gk_fail(GK_EXIT_DATA,
                "%s is not UTF-8, so it cannot be compared with text that is, such as %s; read "
                "every file that is not UTF-8 with --encoding, or convert it",
                gk_quote(seen->other).text, gk_quote(seen->utf8).text);
    }
}

// False if the text has no key of this kind.
static bool put_key_of_kind(gk_buffer *key, lookup_kind kind, const char *text, size_t length) {
    double value = 0;
    key->length = 0;
    switch (kind) {
    case BY_SPELLING:
        gk_buffer_add(key, text, length);
        break;
    case BY_KEY:
    case BY_FOLDED_KEY:
        put_key(key, text, length, kind == BY_FOLDED_KEY);
        break;
    case BY_VALUE:
        // From 2^53 on, different integers share a double.
        if (!gk_label_value(text, length, &value) || fabs(value) >= 0x1p53) {
            return false;
        }
        gk_buffer_add(key, &value, sizeof value);
        break;
    }
    return true;
}

static void build_lookup(gk_label_index *index, lookup_kind kind) {
    gk_label_lookup *lookup = &index->lookups[kind];
    lookup->name_of_key = gk_alloc(index->count, sizeof *lookup->name_of_key);
    gk_buffer key = {0};
    for (size_t at = 0; at < index->count; at++) {
        if (put_key_of_kind(&key, kind, index->names[at], strlen(index->names[at]))) {
            size_t known = lookup->keys.texts.count;
            gk_symbol symbol = gk_symbols_add(&lookup->keys, key.bytes, key.length);
            if (symbol == known || kind >= BY_FOLDED_KEY) {
                lookup->name_of_key[symbol] = symbol == known ? at : GK_AMBIGUOUS;
            }
        }
    }
    gk_buffer_release(&key);
}

gk_label_index gk_label_index_of(const char *const *names, size_t count) {
    gk_label_index index = {names, count, .charsets = {0}};
    for (size_t at = 0; at < count; at++) {
        gk_require_one_charset(&index.charsets, names[at]);
    }
    build_lookup(&index, BY_SPELLING);
    build_lookup(&index, BY_KEY);
    build_lookup(&index, BY_FOLDED_KEY);
    return index;
}

void gk_label_index_match_by_value(gk_label_index *index) {
    double value = 0;
    for (size_t at = 0; at < index->count; at++) {
        if (!gk_label_value(index->names[at], strlen(index->names[at]), &value)) {
            return;
        }
    }
    build_lookup(index, BY_VALUE);
}

void gk_label_index_release(gk_label_index *index) {
    for (size_t kind = 0; kind < GK_LABEL_LOOKUPS; kind++) {
        gk_symbols_release(&index->lookups[kind].keys);
        free(index->lookups[kind].name_of_key);
    }
    *index = (gk_label_index){0};
}

static size_t look_up(const gk_label_lookup *lookup, const char *key, size_t length) {
    gk_symbol symbol = gk_symbols_find(&lookup->keys, key, length);
    return symbol == GK_NO_SYMBOL ? GK_NONE : lookup->name_of_key[symbol];
}

size_t gk_label_index_find(const gk_label_index *index, const char *text, size_t length) {
    size_t found = look_up(&index->lookups[BY_SPELLING], text, length);
    if (found != GK_NONE) {
        return found;
    }
    gk_buffer key = {0};
    for (lookup_kind kind = BY_KEY; kind <= BY_VALUE && found == GK_NONE; kind++) {
        if (index->lookups[kind].name_of_key && put_key_of_kind(&key, kind, text, length)) {
            found = look_up(&index->lookups[kind], key.bytes, key.length);
        }
    }
    gk_buffer_release(&key);
    return found == GK_AMBIGUOUS ? GK_NONE : found;
}
