#include "common/table/names.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"

#include <fnmatch.h>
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

static int compare_columns(const void *a, const void *b, void *names) {
    return strcmp(gk_name_at(names, *(const size_t *)a), gk_name_at(names, *(const size_t *)b));
}

void gk_names_index(gk_names *names) {
    names->sorted = gk_alloc(names->count, sizeof(size_t));
    for (size_t column = 0; column < names->count; column++) {
        names->sorted[column] = column;
    }
    qsort_r(names->sorted, names->count, sizeof(size_t), compare_columns, names);
}

void gk_names_release(gk_names *names) {
    gk_texts_release(&names->texts);
    free(names->sorted);
    *names = (gk_names){0};
}

bool gk_names_alike(const char *a, const char *b) {
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    a = gk_trim_name(a, &a_length);
    b = gk_trim_name(b, &b_length);
    return a_length == b_length && strncasecmp(a, b, a_length) == 0;
}

static bool sorted_is(const gk_names *names, size_t rank, const char *name) {
    return rank < names->count && strcmp(gk_name_at(names, names->sorted[rank]), name) == 0;
}

size_t gk_names_find_exactly(const gk_names *names, const char *name) {
    size_t low = 0;
    for (size_t high = names->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(gk_name_at(names, names->sorted[middle]), name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!sorted_is(names, low, name)) {
        return GK_NONE;
    }
    return sorted_is(names, low + 1, name) ? GK_AMBIGUOUS : names->sorted[low];
}

size_t gk_names_find(const gk_names *names, const char *name, size_t expected) {
    if (expected < names->count && strcmp(gk_name_at(names, expected), name) == 0) {
        return expected;
    }
    size_t found = gk_names_find_exactly(names, name);
    if (found != GK_NONE) {
        return found;
    }
    for (size_t column = 0; column < names->count; column++) {
        if (gk_names_alike(gk_name_at(names, column), name)) {
            found = found == GK_NONE ? column : GK_AMBIGUOUS;
        }
    }
    return found;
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

static void pick(gk_selection *selection, size_t column, bool by_itself) {
    selection->picks =
        gk_grow(selection->picks, &selection->capacity, selection->count + 1, sizeof(gk_pick));
    selection->picks[selection->count++] = (gk_pick){column, by_itself};
}

// Reads a number from 1 or "last", and gives 0 for anything that is not a column's position.
static size_t read_position(const gk_names *names, const char **text) {
    *text += strspn(*text, " ");
    size_t position = 0;
    if (strncmp(*text, "last", 4) == 0) {
        *text += 4;
        position = names->count - names->last_is_empty;
    } else {
        for (; **text >= '0' && **text <= '9' && position <= names->count; ++*text) {
            position = position * 10 + (size_t)(**text - '0');
        }
    }
    *text += strspn(*text, " ");
    return position <= names->count ? position : 0;
}

static bool pick_positions(const gk_names *names, const char *item, gk_selection *selection) {
    size_t first = read_position(names, &item);
    size_t last = first;
    bool range = *item == '-';
    if (range) {
        item++;
        last = *item ? read_position(names, &item) : names->count;
    }
    if (*item || first == 0 || last < first) {
        return false;
    }
    for (size_t position = first; position <= last; position++) {
        pick(selection, position - 1, !range);
    }
    return true;
}

static bool pick_glob(const gk_names *names, const char *item, int flags, gk_selection *selection) {
    size_t before = selection->count;
    for (size_t column = 0; column < names->count; column++) {
        if (fnmatch(item, gk_name_at(names, column), flags) == 0) {
            pick(selection, column, false);
        }
    }
    return selection->count > before;
}

static bool pick_item(const gk_names *names, const char *flag, const char *item,
                      gk_selection *selection) {
    if (gk_names_find_exactly(names, item) == GK_NONE && pick_positions(names, item, selection)) {
        return true;
    }
    size_t column = gk_names_find(names, item, GK_NONE);
    if (column == GK_AMBIGUOUS) {
        gk_fail(GK_EXIT_USAGE, "%s: %s has more than one column %s; give its number instead", flag,
                names->file, gk_quote(item).text);
    }
    if (column != GK_NONE) {
        pick(selection, column, true);
        return true;
    }
    item += strspn(item, " ");
    return pick_glob(names, item, 0, selection) || pick_glob(names, item, FNM_CASEFOLD, selection);
}

char *gk_names_describe(const gk_names *names) {
    if (!names->from_header) {
        return gk_format_text("it has no header, and columns 1 to %zu", names->count);
    }
    gk_name_list list = {0};
    for (size_t column = 0; column < names->count; column++) {
        gk_name_list_add(&list, gk_name_at(names, column));
    }
    char *description = gk_format_text("it has %s", gk_name_list_finish(&list));
    gk_buffer_release(&list.text);
    return description;
}

gk_selection gk_select(const gk_names *names, const char *flag, const char *list, bool lenient) {
    gk_selection selection = {0};
    if (!list) {
        return selection;
    }
    // A name may itself hold commas.
    const char *separators = gk_names_find(names, list, GK_NONE) == GK_NONE ? "," : "";
    char *copy = gk_copy_text(list);
    for (char *rest = copy; rest;) {
        const char *item = strsep(&rest, separators);
        if (!pick_item(names, flag, item, &selection) && !lenient) {
            gk_fail(GK_EXIT_USAGE, "%s: %s has no column %s; %s", flag, names->file,
                    gk_quote(item).text, gk_names_describe(names));
        }
    }
    free(copy);
    return selection;
}

size_t gk_select_one(const gk_names *names, const char *flag, const char *column, bool lenient) {
    gk_selection selection = gk_select(names, flag, column, lenient);
    if (selection.count > 1) {
        gk_fail(GK_EXIT_USAGE, "%s takes one column, but %s names %zu", flag, gk_quote(column).text,
                selection.count);
    }
    size_t found = selection.count > 0 ? selection.picks[0].column : GK_NONE;
    free(selection.picks);
    return found;
}

bool gk_list_mentions(const char *list, const char *name) {
    if (!list || gk_names_alike(name, "last")) {
        return false;
    }
    bool mentioned = gk_names_alike(list, name);
    char *copy = gk_copy_text(list);
    for (char *rest = copy; rest && !mentioned;) {
        const char *item = strsep(&rest, ",");
        mentioned =
            gk_names_alike(item, name) || (strcmp(item, "*") != 0 && fnmatch(item, name, 0) == 0);
    }
    free(copy);
    return mentioned;
}
