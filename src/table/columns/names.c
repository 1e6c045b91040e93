#include "table/columns/names.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "common/spelling.h"
#include "io/encoding.h"
#include "table/columns/strings/folding.h"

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
            (list_at(names, column) != GK_NONE &&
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
