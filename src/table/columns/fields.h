// What the plan does with a field, which may be a list and so several of its columns.
#ifndef GK_TABLE_COLUMNS_FIELDS_H
#define GK_TABLE_COLUMNS_FIELDS_H

#include "table/columns/plan.h"

typedef struct {
    bool has_numbers;
    bool has_texts;
    size_t first_feature; // if its columns are just neighbouring features, in order; else GK_NONE
} gk_field_use;

gk_field_use gk_use_of_field(const gk_plan *plan, gk_field field);

// Fails if a flag would make an id, a label or a category of a list's value.
void gk_refuse_items_as_text(const gk_plan *plan);

#endif
