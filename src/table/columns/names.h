// A table's column names, and finding a column by one.
#ifndef GK_TABLE_COLUMNS_NAMES_H
#define GK_TABLE_COLUMNS_NAMES_H

#include "io/buffer.h"
#include "table/columns/strings/texts.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GK_NONE SIZE_MAX
#define GK_AMBIGUOUS (SIZE_MAX - 1)

// A column as a file has it. A list of numbers is one field, but a column of the table for each of
// its values, which are named emb[0], emb[1] and so on.
typedef struct {
    size_t first_column;
    size_t length; // 1 unless it is a list
    bool is_list;
} gk_field;

// Zero it, add every name, then index it.
typedef struct {
    gk_texts texts;
    size_t count;
    size_t *sorted;
    gk_texts folded; // each name without its case and surrounding spaces
    size_t *sorted_folded;
    gk_field *lists;
    gk_texts list_names; // one for each of those
    bool *is_index;      // for each column, if the format can say which hold the names of the rows
    const char *file;
    bool from_header;
    size_t later_header_line; // one that looks like a header below a title; 0 if none does
    bool may_be_of_title;     // in a stream, which could not look further down
    bool first_is_blank;
    bool last_is_empty; // only a trailing delimiter makes it, so "last" is the one before
} gk_names;

// A blank name becomes c1, c2, ..., by its position.
void gk_names_add(gk_names *names, const char *name, size_t length);

// Adds a list of that length, or for 0 an ordinary column.
gk_field gk_names_add_field(gk_names *names, const char *name, size_t length, size_t list_length);

void gk_names_index(gk_names *names);
void gk_names_release(gk_names *names);

static inline const char *gk_name_at(const gk_names *names, size_t column) {
    return gk_texts_at(&names->texts, column);
}

// The field that a column belongs to, and that field's name.
gk_field gk_field_at(const gk_names *names, size_t column);
const char *gk_field_name_at(const gk_names *names, size_t column);

// Whether `name` is that of the value at `index` of the list `list`, or of any list if that is
// NULL.
bool gk_is_item_name(const char *name, const char *list, size_t index);

// Where the text starts without its surrounding spaces, which are taken off `length`.
const char *gk_trim_name(const char *text, size_t *length);

// 1 if the text begins with the apostrophe by which gk keeps a spreadsheet from running it as a
// formula, and otherwise 0.
size_t gk_guard_length(const char *text, size_t length);

// Equal once folded, and without surrounding spaces.
bool gk_names_alike(const char *a, const char *b);

// Whether it is a usual name for an id or a row number, such as id, user_id, PassengerId or index.
bool gk_names_an_id(const char *name);

// A column, GK_NONE or GK_AMBIGUOUS. The second falls back on a name that is alike, and settles
// duplicates in favour of the column `expected`.
size_t gk_names_find_exactly(const gk_names *names, const char *name);
size_t gk_names_find(const gk_names *names, const char *name, size_t expected);

// The columns whose names are `name`, or unless `exactly` are like it, in no set order.
typedef struct {
    const size_t *columns;
    size_t count;
} gk_namesakes;

gk_namesakes gk_names_find_all(const gk_names *names, const char *name, bool exactly);

// Builds `"a", "b" and 7 more` for messages. Zero it to start.
typedef struct {
    gk_buffer text;
    size_t count;
} gk_name_list;

void gk_name_list_add(gk_name_list *list, const char *name);
const char *gk_name_list_finish(gk_name_list *list);

// To end a message about a name that was not found: see gk_encoding_hint.
const char *gk_names_encoding_hint(const gk_names *names);

// `it has "a", "b"`, to end a message about a column that is absent. The caller frees it.
char *gk_names_describe(const gk_names *names);

// To end a message about the top of the table: how to skip what may be a title. Usually empty.
typedef struct {
    char text[96];
} gk_title_hint;

gk_title_hint gk_title_hint_for(const gk_names *names);

// The first file's column for each of a file's. Release it with free().
size_t *gk_match_names(const gk_names *first, const gk_names *names);

#endif
