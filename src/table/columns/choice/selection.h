// The COLS syntax, by which flags pick columns: names, numbers, ranges and globs.
#ifndef GK_TABLE_COLUMNS_CHOICE_SELECTION_H
#define GK_TABLE_COLUMNS_CHOICE_SELECTION_H

#include "table/columns/names.h"

typedef struct {
    size_t column;
    bool by_itself; // named alone, not through a range or a glob
} gk_pick;

typedef struct {
    gk_pick *picks; // release with free()
    size_t count;
    size_t capacity;
} gk_selection;

// What a COLS list names, in its order; nothing for NULL. Naming a column that the table lacks is
// a usage error unless `lenient`.
gk_selection gk_select(const gk_names *names, const char *flag, const char *list, bool lenient);

// The same for a flag that takes one column. GK_NONE if there is none.
size_t gk_select_one(const gk_names *names, const char *flag, const char *column, bool lenient);

// Whether a COLS list, which may be NULL, would pick any column for its name.
bool gk_list_mentions(const char *list, const gk_names *names);

#endif
