// What each of a table's columns is for: the options and the schema, matched to its names.
#ifndef GK_TABLE_COLUMNS_PLAN_H
#define GK_TABLE_COLUMNS_PLAN_H

#include "table/columns/na_values.h"
#include "table/columns/names.h"
#include "table/options.h"

// Each column that is kept as text has a slot, an index into the table's text columns. The slots
// are these two, then the options' text columns, then those of --show, then the categorical
// columns.
enum { GK_ID_SLOT, GK_LABEL_SLOT, GK_FIRST_REQUESTED_SLOT };

typedef struct {
    size_t feature;       // its place in a row before one-hot encoding, or GK_NONE
    size_t first_slot;    // or GK_NONE; the column's other slots follow through `next_slot`
    size_t category_slot; // GK_NONE unless it is a categorical feature
    bool is_guessed;      // to be that, by --categorical auto
    bool weight;
    bool ignored; // by --ignore
} gk_role;

typedef struct {
    size_t column; // GK_NONE for a slot that is not in use
    size_t next_slot;
    bool is_label;     // the label, or a requested column of classes
    bool is_set_aside; // it would be a feature but for --show
} gk_slot;

typedef struct {
    const gk_names *names;
    gk_role *roles; // for each column
    size_t *feature_columns;
    size_t feature_count;
    gk_slot *slots;
    size_t slot_count;
    size_t shown_count;
    size_t weight_column; // or GK_NONE
    bool has_categories;
    bool takes_every_column; // that no flag has another use for, as a feature
    const char *na_values;   // the options' or else the schema's; NULL for the usual ones
    bool keeps_na_labels;    // as classes, which the model knows them as
} gk_plan;

static inline bool gk_is_missing_label(const gk_plan *plan, const char *text, size_t length) {
    return !plan->keeps_na_labels && gk_is_na(plan->na_values, text, length);
}

static inline bool gk_role_is_numeric(const gk_role *role) {
    return role->weight || (role->feature != GK_NONE && role->category_slot == GK_NONE);
}

void gk_plan_release(gk_plan *plan);

// While the plan is being made. A slot is not among its column's until it is linked.
size_t gk_plan_add_slot(gk_plan *plan, size_t column);
void gk_plan_link_slot(gk_plan *plan, size_t slot);

// Takes a numeric column out of the features, if it is one, and makes it the id unless there is
// one.
void gk_plan_demote_to_id(gk_plan *plan, size_t column);

// Adds a slot for a column that is no feature, and returns it. Call it at most once for a column,
// before any row is read.
size_t gk_plan_keep_text(gk_plan *plan, size_t column);

// The plan's features, as yet without categories or means.
gk_schema gk_plan_schema(const gk_plan *plan, gk_missing missing);

#endif
