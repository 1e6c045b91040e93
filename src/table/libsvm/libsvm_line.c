#include "table/libsvm/libsvm_line.h"

#include "common/number.h"

#include <endian.h>
#include <stdint.h>
#include <stdlib.h>

static bool is_space(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

// Moves on to the field after this one.
static inline bool advance(gk_libsvm_field *field, const char *end) {
    const char *at = field->end;
    while (at < end && is_space(*at)) {
        at++;
    }
    field->start = at;
    // Every byte that can end a field is below '$', and so borrows in this subtraction.
    const uint64_t ones = 0x0101010101010101U;
    for (uint64_t word = 0; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        uint64_t low = (word - '$' * ones) & ~word & 0x80 * ones;
        if (low) {
            at += __builtin_ctzll(low) / 8;
            break;
        }
    }
    while (at < end && !is_space(*at) && *at != '#') {
        at++;
    }
    field->end = at;
    return at > field->start;
}

static const char *find(gk_libsvm_field field, char byte) {
    return memchr(field.start, byte, (size_t)(field.end - field.start));
}

static bool is_number(const char *start, const char *end) {
    double value = 0;
    return gk_parse_number(start, (size_t)(end - start), &value);
}

static bool is_query_id(gk_libsvm_field field) {
    return field.end - field.start > 4 && memcmp(field.start, "qid:", 4) == 0;
}

// Returns the problem, if there is one.
static const char *read_pair(gk_libsvm_field field, gk_libsvm_pair *pair) {
    const char *at = field.start;
    size_t index = 0;
    for (; at < field.end && *at >= '0' && *at <= '9'; at++) {
        index = index > GK_LIBSVM_MOST_INDEX ? index : index * 10 + (size_t)(*at - '0');
    }
    if (at == field.start || at == field.end || *at != ':') {
        return find(field, ':') ? "has an index that is not a whole number from 0 up"
                                : "is not index:value";
    }
    *pair = (gk_libsvm_pair){field, at + 1, index};
    return index > GK_LIBSVM_MOST_INDEX ? "has an index above the limit of 2147483648" : NULL;
}

static const char *label_problem(gk_libsvm_field label) {
    if (find(label, ':')) {
        return "stands where the label should";
    }
    if (find(label, '\0')) {
        return "is not text";
    }
    return find(label, ',') ? "is several labels, and a row may have only one" : NULL;
}

// Equal indices keep their order, so that the later one is blamed.
static int compare_pairs(const void *a, const void *b) {
    const gk_libsvm_pair *left = a;
    const gk_libsvm_pair *right = b;
    if (left->index != right->index) {
        return left->index < right->index ? -1 : 1;
    }
    return (left->value > right->value) - (left->value < right->value);
}

static gk_libsvm_row faulty(gk_libsvm_field culprit, const char *problem) {
    return (gk_libsvm_row){.problem = problem, .culprit = culprit};
}

bool gk_libsvm_has_row(const char *line, const char *end) {
    return advance(&(gk_libsvm_field){line, line}, end);
}

gk_libsvm_row gk_libsvm_split(const char *line, const char *end, gk_buffer *room) {
    gk_libsvm_field field = {line, line};
    advance(&field, end);
    gk_libsvm_field label = field;
    const char *problem = label_problem(label);
    if (problem) {
        return faulty(label, problem);
    }
    // Otherwise a comment could swallow the rest of a file whose lines end that way.
    const char *carriage_return = memchr(line, '\r', (size_t)(end - line));
    if (carriage_return && gk_libsvm_has_row(carriage_return, end)) {
        return faulty(label, "begins a line that ends in a bare CR, not in LF or CRLF");
    }
    room->length = 0;
    bool rises = true;
    for (size_t least = 0; advance(&field, end);) {
        if (is_query_id(field)) {
            continue;
        }
        gk_libsvm_pair pair;
        problem = read_pair(field, &pair);
        if (problem) {
            return faulty(field, problem);
        }
        rises &= pair.index >= least;
        least = pair.index + 1;
        gk_buffer_add(room, &pair, sizeof pair);
    }
    gk_libsvm_pair *pairs = (void *)room->bytes;
    size_t count = room->length / sizeof *pairs;
    if (!rises) {
        qsort(pairs, count, sizeof *pairs, compare_pairs);
        for (size_t i = 1; i < count; i++) {
            if (pairs[i].index == pairs[i - 1].index) {
                return faulty(pairs[i].field, "repeats an index");
            }
        }
    }
    return (gk_libsvm_row){.label = label, .pairs = pairs, .pair_count = count};
}

static bool has_delimiter(gk_libsvm_field field) {
    return find(field, ',') || find(field, ';') || find(field, '|') || find(field, '"');
}

// Several labels count, so that they are refused for what they are.
static bool is_number_list(gk_libsvm_field field) {
    for (const char *comma; (comma = find(field, ',')); field.start = comma + 1) {
        if (!is_number(field.start, comma)) {
            return false;
        }
    }
    return is_number(field.start, field.end);
}

bool gk_is_libsvm_line(const char *line, const char *end) {
    gk_libsvm_field field = {line, line};
    advance(&field, end);
    gk_libsvm_field label = field;
    size_t pairs = 0;
    while (advance(&field, end)) {
        const char *colon = find(field, ':');
        if (!colon || find((gk_libsvm_field){colon + 1, field.end}, ':') || has_delimiter(field)) {
            return false;
        }
        pairs += is_query_id(field) || is_number(field.start, colon);
    }
    // A word and one pair may well be a day and a time.
    return is_number_list(label) ? pairs > 0
                                 : pairs > 1 && !has_delimiter(label) && !find(label, ':');
}

bool gk_is_lone_number(const char *line, const char *end) {
    gk_libsvm_field field = {line, line};
    return advance(&field, end) && is_number(field.start, field.end) && !advance(&field, end);
}
