#include "table/columns/strings/classes.h"

#include "common/error.h"
#include "common/memory.h"
#include "table/columns/strings/folding.h"
#include "table/text/cells/cells.h"
#include "table/text/text_limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t length;
    double value;
    gk_symbol group; // its number before sorting
} class_entry;

static int by_bytes(const void *left, const void *right) {
    return strcmp(((const class_entry *)left)->name, ((const class_entry *)right)->name);
}

static int by_length(const class_entry *a, const class_entry *b) {
    return a->length != b->length ? (a->length < b->length ? -1 : 1) : by_bytes(a, b);
}

static int by_value(const void *left, const void *right) {
    const class_entry *a = left;
    const class_entry *b = right;
    return a->value != b->value ? (a->value < b->value ? -1 : 1) : by_length(a, b);
}

// Sets each symbol's group and each group's name, and returns the number of groups.
static size_t group_symbols(const gk_texts *texts, const gk_label_index *known, uint32_t *groups,
                            class_entry *entries) {
    gk_label_charsets charsets = known ? known->charsets : (gk_label_charsets){0};
    gk_symbols keys = {0};
    gk_buffer key = {0};
    for (size_t symbol = 0; symbol < texts->count; symbol++) {
        class_entry entry = {gk_texts_at(texts, symbol), .length = gk_texts_length(texts, symbol)};
        gk_require_one_charset(&charsets, entry.name);
        size_t found = known ? gk_label_index_find(known, entry.name, entry.length) : GK_NONE;
        if (found == GK_NONE) {
            gk_label_key(&key, entry.name, entry.length);
        } else { // by its number, after a NUL that no label's key holds
            entry = (class_entry){known->names[found], .length = strlen(known->names[found])};
            key.length = 0;
            gk_buffer_add_byte(&key, '\0');
            gk_buffer_add(&key, &found, sizeof found);
        }
        size_t count = keys.texts.count;
        entry.group = groups[symbol] = gk_symbols_add(&keys, key.bytes, key.length);
        if (entry.group == count || by_length(&entry, &entries[entry.group]) < 0) {
            entries[entry.group] = entry;
        }
    }
    size_t count = keys.texts.count;
    gk_buffer_release(&key);
    gk_symbols_release(&keys);
    return count;
}

gk_classes gk_classes_given(const gk_symbols *symbols, const gk_label_index *known) {
    size_t spellings = symbols->texts.count;
    class_entry *entries = gk_alloc_zeroed(spellings, sizeof *entries);
    gk_classes classes = {.of_symbol = gk_alloc(spellings, sizeof *classes.of_symbol)};
    classes.count = group_symbols(&symbols->texts, known, classes.of_symbol, entries);
    bool numeric = true;
    for (size_t at = 0; numeric && at < classes.count; at++) {
        numeric = gk_label_value(entries[at].name, entries[at].length, &entries[at].value);
    }
    qsort(entries, classes.count, sizeof *entries, numeric ? by_value : by_bytes);

    classes.names = gk_alloc(classes.count, sizeof *classes.names);
    uint32_t *class_of_group = gk_alloc(classes.count, sizeof *class_of_group);
    for (size_t at = 0; at < classes.count; at++) {
        classes.names[at] = entries[at].name;
        class_of_group[entries[at].group] = (uint32_t)at;
    }
    for (size_t symbol = 0; symbol < spellings; symbol++) {
        classes.of_symbol[symbol] = class_of_group[classes.of_symbol[symbol]];
    }
    free(class_of_group);
    free(entries);
    return classes;
}

gk_classes gk_classes_of(const gk_symbols *symbols) {
    return gk_classes_given(symbols, NULL);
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

void gk_refuse_measurements(const gk_classes *classes) {
    enum { FEWEST_FRACTIONS = 200 };
    const char *example = NULL;
    size_t fractions = 0;
    for (size_t at = 0; at < classes->count; at++) {
        const char *name = classes->names[at];
        gk_cell_value label = gk_cell_value_of(&(gk_cell){.text = name, .length = strlen(name)});
        if (label.kind != GK_CELL_NUMBER) {
            return;
        }
        if (label.value != floor(label.value) && fractions++ == 0) {
            example = name;
        }
    }
    if (fractions >= FEWEST_FRACTIONS) {
        gk_fail(GK_EXIT_DATA,
                "the labels are %zu different numbers such as %s, which seem to be measurements; "
                "gk predicts classes, so put them into a few ranges, or if they are codes, give "
                "their column to --categorical too",
                classes->count, gk_quote(example).text);
    }
}

static void fold(gk_buffer *folded, const char *name) {
    folded->length = 0;
    gk_add_folded(folded, name, strlen(name));
    size_t length = 0;
    for (size_t at = 0; at < folded->length; at++) {
        folded->bytes[length] = folded->bytes[at];
        length += folded->bytes[at] != ' ' && folded->bytes[at] != '\t';
    }
    folded->length = length;
}

static void warn_of_lookalikes(const gk_classes *classes, const char *what) {
    gk_symbols seen = {0}; // up to the first repeat, a symbol is the number of its class
    gk_buffer folded = {0};
    for (size_t i = 0; i < classes->count; i++) {
        fold(&folded, classes->names[i]);
        gk_symbol first = gk_symbols_add(&seen, gk_buffer_text(&folded), folded.length);
        if (first < i) {
            gk_warn("%s %s and %s differ only in case or spaces, but count as two", what,
                    gk_quote(classes->names[first]).text, gk_quote(classes->names[i]).text);
            break;
        }
    }
    gk_buffer_release(&folded);
    gk_symbols_release(&seen);
}

void gk_warn_of_lookalike_classes(const gk_classes *classes) {
    warn_of_lookalikes(classes, "classes");
}

void gk_warn_of_lookalike_categories(const gk_classes *categories, const char *column) {
    char *what = gk_format_text("column %s: categories", gk_quote(column).text);
    warn_of_lookalikes(categories, what);
    free(what);
}
