#include "table/columns/choice/selection.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/spelling.h"

#include <fnmatch.h>
#include <stdlib.h>

static void pick(gk_selection *selection, size_t column, bool by_itself) {
    selection->picks =
        gk_grow(selection->picks, &selection->capacity, selection->count + 1, sizeof(gk_pick));
    selection->picks[selection->count++] = (gk_pick){column, by_itself};
}

static void pick_field(gk_selection *selection, gk_field field, bool by_itself) {
    for (size_t at = 0; at < field.length; at++) {
        pick(selection, field.first_column + at, by_itself);
    }
}

// Positions count a list once, as anyone who looks at the file would.
static size_t field_count(const gk_names *names) {
    size_t count = names->count;
    for (size_t list = 0; list < names->list_names.count; list++) {
        count -= names->lists[list].length - 1;
    }
    return count;
}

static gk_field field_in_position(const gk_names *names, size_t position) {
    size_t column = position - 1;
    for (size_t list = 0;
         list < names->list_names.count && names->lists[list].first_column < column; list++) {
        column += names->lists[list].length - 1;
    }
    return gk_field_at(names, column);
}

static bool pick_list(const gk_names *names, const char *item, bool exactly,
                      gk_selection *selection) {
    for (size_t list = 0; list < names->list_names.count; list++) {
        const char *name = gk_texts_at(&names->list_names, list);
        if (exactly ? strcmp(name, item) == 0 : gk_names_alike(name, item)) {
            pick_field(selection, names->lists[list], true);
            return true;
        }
    }
    return false;
}

// Reads a number from 1 or "last", and gives 0 for anything that is not a column's position.
static size_t read_position(const gk_names *names, const char **text) {
    *text += strspn(*text, " ");
    size_t position = 0;
    if (strncmp(*text, "last", 4) == 0) {
        *text += 4;
        position = field_count(names) - names->last_is_empty;
    } else {
        for (; **text >= '0' && **text <= '9' && position <= names->count; ++*text) {
            position = position * 10 + (size_t)(**text - '0');
        }
    }
    *text += strspn(*text, " ");
    return position <= field_count(names) ? position : 0;
}

static bool pick_positions(const gk_names *names, const char *item, gk_selection *selection) {
    size_t first = read_position(names, &item);
    size_t last = first;
    bool range = *item == '-';
    if (range) {
        item++;
        last = *item ? read_position(names, &item) : field_count(names);
    }
    if (*item || first == 0 || last < first) {
        return false;
    }
    for (size_t position = first; position <= last; position++) {
        pick_field(selection, field_in_position(names, position), !range);
    }
    return true;
}

static bool pick_glob(const gk_names *names, const char *item, int flags, gk_selection *selection) {
    size_t before = selection->count;
    for (size_t column = 0; column < names->count; column++) {
        if (fnmatch(item, gk_name_at(names, column), flags) == 0 ||
            (gk_field_at(names, column).is_list &&
             fnmatch(item, gk_field_name_at(names, column), flags) == 0)) {
            pick(selection, column, false);
        }
    }
    return selection->count > before;
}

static bool pick_item(const gk_names *names, const char *flag, const char *item,
                      gk_selection *selection) {
    if (gk_names_find_exactly(names, item) == GK_NONE &&
        (pick_list(names, item, true, selection) || pick_positions(names, item, selection))) {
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
    return pick_list(names, item, false, selection) || pick_glob(names, item, 0, selection) ||
           pick_glob(names, item, FNM_CASEFOLD, selection);
}

static gk_suggestion suggest_column(const gk_names *names, const char *typed) {
    gk_spelling spelling = {.typed = typed, .typed_length = strlen(typed)};
    for (size_t column = 0; names->from_header && column < names->count; column++) {
        const char *name = gk_field_name_at(names, column);
        gk_spelling_offer(&spelling, name, strlen(name));
    }
    return gk_suggest(&spelling);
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
            gk_fail(GK_EXIT_USAGE, "%s: %s has no column %s%s; %s", flag, names->file,
                    gk_quote(item).text, suggest_column(names, item).text,
                    gk_names_describe(names));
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

static bool is_named(const gk_names *names, const char *item) {
    return !gk_names_alike(item, "last") && gk_names_find(names, item, GK_NONE) != GK_NONE;
}

static bool is_globbed(const gk_names *names, const char *item) {
    bool is_glob = strpbrk(item, "*?[") && strcmp(item, "*") != 0;
    for (size_t column = 0; is_glob && column < names->count; column++) {
        const char *name = gk_name_at(names, column);
        if (fnmatch(item, name, 0) == 0 && !gk_names_alike(name, "last")) {
            return true;
        }
    }
    return false;
}

bool gk_list_mentions(const char *list, const gk_names *names) {
    if (!list) {
        return false;
    }
    bool mentioned = is_named(names, list);
    char *copy = gk_copy_text(list);
    for (char *rest = copy; rest && !mentioned;) {
        const char *item = strsep(&rest, ",");
        mentioned = is_named(names, item) || is_globbed(names, item);
    }
    free(copy);
    return mentioned;
}
