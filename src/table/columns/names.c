#include "table/columns/names.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "io/encoding.h"
#include "table/columns/strings/folding.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { LISTED_NAMES = 8 };

const char *gk_trim_name(const char *text, size_t *length) {
    while (*length > 0 && strchr(" \t", text[*length - 1])) {
        --*length;
    }
    for (; *length > 0 && strchr(" \t", *text); --*length) {
        text++;
    }
    return text;
}

size_t gk_guard_length(const char *text, size_t length) {
    size_t at = 1;
    if (length == 0 || *text != '\'') {
        return 0;
    }
    while (at < length && text[at] && strchr(" \t\r\n", text[at])) {
        at++;
    }
    return at < length && text[at] && strchr("=+-@", text[at]);
}

void gk_names_add(gk_names *names, const char *name, size_t length) {
    size_t trimmed = length;
    gk_trim_name(name, &trimmed);
    char generated[1 + GK_NUMBER_SIZE] = "c";
    if (trimmed == 0) {
        length = 1 + gk_format_unsigned(generated + 1, names->count + 1);
        name = generated;
    }
    names->first_is_blank |= trimmed == 0 && names->count == 0;
    gk_texts_add(&names->texts, name, length);
    names->count++;
}

gk_field gk_names_add_field(gk_names *names, const char *name, size_t length, size_t list_length) {
    gk_field field = {names->count, list_length > 0 ? list_length : 1, list_length > 0};
    if (!field.is_list) {
        gk_names_add(names, name, length);
        return field;
    }
    names->lists = gk_resize(names->lists, names->list_names.count + 1, sizeof field);
    names->lists[names->list_names.count] = field;
    gk_texts_add(&names->list_names, name, length);
    for (size_t index = 0; index < list_length; index++) {
        char *item = gk_format_text("%.*s[%zu]", (int)length, name, index);
        gk_names_add(names, item, strlen(item));
        free(item);
    }
    return field;
}

// Which list holds the column, or GK_NONE.
static size_t list_at(const gk_names *names, size_t column) {
    for (size_t list = 0; list < names->list_names.count; list++) {
        if (column - names->lists[list].first_column < names->lists[list].length) {
            return list;
        }
    }
    return GK_NONE;
}

gk_field gk_field_at(const gk_names *names, size_t column) {
    size_t list = list_at(names, column);
    return list == GK_NONE ? (gk_field){column, 1, false} : names->lists[list];
}

const char *gk_field_name_at(const gk_names *names, size_t column) {
    size_t list = list_at(names, column);
    return list == GK_NONE ? gk_name_at(names, column) : gk_texts_at(&names->list_names, list);
}

bool gk_is_item_name(const char *name, const char *list, size_t index) {
    char ending[GK_NUMBER_SIZE];
    snprintf(ending, sizeof ending, "[%zu]", index);
    const char *bracket = strrchr(name, '[');
    size_t length = bracket ? (size_t)(bracket - name) : 0;
    return bracket && strcmp(bracket, ending) == 0 &&
           (!list || (strlen(list) == length && memcmp(name, list, length) == 0));
}

static const char *fold(gk_buffer *buffer, const char *name) {
    name += gk_guard_length(name, strlen(name));
    size_t length = strlen(name);
    name = gk_trim_name(name, &length);
    buffer->length = 0;
    gk_add_folded(buffer, name, length);
    return gk_buffer_text(buffer);
}

static int compare_texts(const void *a, const void *b, void *texts) {
    return strcmp(gk_texts_at(texts, *(const size_t *)a), gk_texts_at(texts, *(const size_t *)b));
}

static size_t *order_of(gk_texts *texts) {
    size_t *order = gk_alloc(texts->count, sizeof *order);
    for (size_t at = 0; at < texts->count; at++) {
        order[at] = at;
    }
    qsort_r(order, texts->count, sizeof *order, compare_texts, texts);
    return order;
}

void gk_names_index(gk_names *names) {
    gk_buffer folded = {0};
    for (size_t column = 0; column < names->count; column++) {
        fold(&folded, gk_name_at(names, column));
        gk_texts_add(&names->folded, folded.bytes, folded.length);
    }
    gk_buffer_release(&folded);
    names->sorted = order_of(&names->texts);
    names->sorted_folded = order_of(&names->folded);
}

void gk_names_release(gk_names *names) {
    gk_texts_release(&names->texts);
    gk_texts_release(&names->folded);
    gk_texts_release(&names->list_names);
    free(names->lists);
    free(names->is_index);
    free(names->sorted);
    free(names->sorted_folded);
    *names = (gk_names){0};
}

bool gk_names_alike(const char *a, const char *b) {
    gk_buffer folded_a = {0};
    gk_buffer folded_b = {0};
    bool alike = strcmp(fold(&folded_a, a), fold(&folded_b, b)) == 0;
    gk_buffer_release(&folded_a);
    gk_buffer_release(&folded_b);
    return alike;
}

bool gk_names_an_id(const char *name) {
    static const char *const words[] = {"id",    "rowid", "row", "rownames", "row_number",
                                        "index", "idx",   "no",  "nr",       "#"};
    size_t length = strlen(name);
    name = gk_trim_name(name, &length);
    for (size_t at = 0; at < sizeof words / sizeof *words; at++) {
        if (length == strlen(words[at]) && strncasecmp(name, words[at], length) == 0) {
            return true;
        }
    }
    if (length < 3 || strncasecmp(name + length - 2, "id", 2) != 0) {
        return false;
    }
    char before = name[length - 3]; // "lipid" and "ACID" are no ids
    return strchr(" _.-", before) || (name[length - 2] == 'I' && before >= 'a' && before <= 'z');
}

// How many of the texts come before `text`, or if `or_equal` do not come after it.
static size_t rank_of(const gk_texts *texts, const size_t *order, const char *text, bool or_equal) {
    size_t low = 0;
    for (size_t high = texts->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(gk_texts_at(texts, order[middle]), text) < or_equal) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

gk_namesakes gk_names_find_all(const gk_names *names, const char *name, bool exactly) {
    gk_buffer folded = {0};
    const char *key = exactly ? name : fold(&folded, name);
    const gk_texts *texts = exactly ? &names->texts : &names->folded;
    const size_t *order = exactly ? names->sorted : names->sorted_folded;
    size_t first = rank_of(texts, order, key, false);
    gk_namesakes found = {order + first, rank_of(texts, order, key, true) - first};
    gk_buffer_release(&folded);
    return found;
}

static size_t only_one(gk_namesakes found) {
    return found.count == 0 ? GK_NONE : found.count > 1 ? GK_AMBIGUOUS : found.columns[0];
}

size_t gk_names_find_exactly(const gk_names *names, const char *name) {
    return only_one(gk_names_find_all(names, name, true));
}

size_t gk_names_find(const gk_names *names, const char *name, size_t expected) {
    if (expected < names->count && strcmp(gk_name_at(names, expected), name) == 0) {
        return expected;
    }
    size_t found = gk_names_find_exactly(names, name);
    return found != GK_NONE ? found : only_one(gk_names_find_all(names, name, false));
}

void gk_name_list_add(gk_name_list *list, const char *name) {
    if (++list->count <= LISTED_NAMES) {
        gk_buffer_add_text(&list->text, list->count > 1 ? ", " : "");
        gk_buffer_add_text(&list->text, gk_quote(name).text);
    }
}

const char *gk_name_list_finish(gk_name_list *list) {
    if (list->count > LISTED_NAMES) {
        char more[2 * GK_NUMBER_SIZE];
        snprintf(more, sizeof more, " and %zu more", list->count - LISTED_NAMES);
        gk_buffer_add_text(&list->text, more);
    }
    return gk_buffer_text(&list->text);
}

gk_title_hint gk_title_hint_for(const gk_names *names) {
    gk_title_hint hint = {""};
    if (names->later_header_line > 0) {
        snprintf(hint.text, sizeof hint.text, "; if line %zu is the header, say --skip %zu",
                 names->later_header_line, names->later_header_line - 1);
    } else if (names->may_be_of_title) {
        snprintf(hint.text, sizeof hint.text, "; if it begins with a title, see --skip");
    }
    return hint;
}

const char *gk_names_encoding_hint(const gk_names *names) {
    return names->count > 0
               ? gk_encoding_hint(names->texts.bytes, names->texts.starts[names->count])
               : "";
}

char *gk_names_describe(const gk_names *names) {
    if (!names->from_header) {
        return gk_format_text("it has no header, and columns 1 to %zu%s", names->count,
                              gk_title_hint_for(names).text);
    }
    gk_name_list list = {0};
    for (size_t column = 0; column < names->count; column += gk_field_at(names, column).length) {
        gk_name_list_add(&list, gk_field_name_at(names, column));
    }
    char *description =
        gk_format_text("it has %s%s%s", gk_name_list_finish(&list), gk_names_encoding_hint(names),
                       gk_title_hint_for(names).text);
    gk_buffer_release(&list.text);
    return description;
}

static void match_by_name(const gk_names *first, const gk_names *later, size_t *columns) {
    gk_name_list absent = {0};
    for (size_t column = 0; column < first->count; column++) {
        size_t found = gk_names_find(later, gk_name_at(first, column), column);
        bool repeated = found < later->count && columns[found] != GK_NONE &&
                        gk_names_find_exactly(first, gk_name_at(first, column)) == GK_AMBIGUOUS;
        if (found == GK_AMBIGUOUS || repeated) {
            gk_fail(GK_EXIT_DATA,
                    "%s has more than one column %s, so %s and %s cannot be matched by name; "
                    "rename one, or match by position with --skip 1 --no-header",
                    repeated ? first->file : later->file, gk_quote(gk_name_at(first, column)).text,
                    first->file, later->file);
        }
        if (found < later->count && columns[found] == GK_NONE) {
            columns[found] = column;
        } else {
            gk_name_list_add(&absent, gk_name_at(first, column));
        }
    }
    if (absent.count > 0) {
        gk_fail(GK_EXIT_DATA, "%s lacks columns that %s has: %s%s", later->file, first->file,
                gk_name_list_finish(&absent),
                gk_names_encoding_hint(*gk_names_encoding_hint(later) ? later : first));
    }
    gk_name_list extra = {0};
    for (size_t column = 0; column < later->count; column++) {
        if (columns[column] == GK_NONE) {
            gk_name_list_add(&extra, gk_name_at(later, column));
        }
    }
    if (extra.count > 0) {
        gk_fail(GK_EXIT_DATA, "%s has columns that %s lacks: %s", later->file, first->file,
                gk_name_list_finish(&extra));
    }
}

size_t *gk_match_names(const gk_names *first, const gk_names *names) {
    bool by_name = names != first && names->from_header && first->from_header;
    size_t *columns = gk_alloc(names->count, sizeof(size_t));
    for (size_t column = 0; column < names->count; column++) {
        columns[column] = by_name ? GK_NONE : column;
    }
    if (by_name) {
        match_by_name(first, names, columns);
    } else if (names->count != first->count) {
        gk_fail(GK_EXIT_DATA, "%s has %zu columns, but %s has %zu", names->file, names->count,
                first->file, first->count);
    }
    return columns;
}
