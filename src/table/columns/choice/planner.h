// A plan in the making. The flags mark the columns that have another use, and the features are then
// chosen from the rest.
#ifndef GK_TABLE_COLUMNS_CHOICE_PLANNER_H
#define GK_TABLE_COLUMNS_CHOICE_PLANNER_H

#include "table/columns/plan.h"

// Why a column is not a feature unless something asks for it.
enum { GK_MARK_IGNORED = 1, GK_MARK_LABEL = 2, GK_MARK_SET_ASIDE = 4, GK_MARK_CATEGORICAL = 8 };

typedef struct {
    const gk_read_options *options;
    const gk_names *names;
    gk_plan plan;
    unsigned char *marks;
    size_t label;
    bool lenient; // flags may name absent columns, as they also apply to the schema's table
} gk_planner;

static inline size_t gk_set_aside(gk_planner *p, size_t column) {
    if (column != GK_NONE) {
        p->marks[column] |= GK_MARK_SET_ASIDE;
    }
    return column;
}

// A table's only list, of those that the flags leave, is its features unless --columns says
// otherwise. The length is 0 where that is not so.
gk_field gk_default_list(const gk_planner *p);

// Finds the id, the label, the weight and the other columns that flags name, and gives them slots.
void gk_mark_columns(gk_planner *p);

// By the flags, or else to match the schema's.
void gk_choose_features(gk_planner *p);

#endif
