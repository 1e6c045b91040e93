// The columns that are not features.
#include "table/columns/choice/planner.h"

#include "common/memory.h"
#include "table/columns/choice/selection.h"

#include <stdlib.h>

static void mark_list(gk_planner *p, const char *flag, const char *list, unsigned char mark) {
    gk_selection selection = gk_select(p->names, flag, list, p->lenient);
    for (size_t i = 0; i < selection.count; i++) {
        p->marks[selection.picks[i].column] |= mark;
    }
    free(selection.picks);
}

static size_t find_text_column(const gk_names *names, const gk_text_column *request) {
    size_t column = gk_select_one(names, request->flag, request->column, true);
    if (column == GK_NONE) {
        column = gk_select_one(names, request->flag, request->fallback, true);
    }
    return column != GK_NONE
               ? column
               : gk_select_one(names, request->flag, request->column, request->optional);
}

static bool is_picked_alone(const gk_planner *p, const char *flag, const char *list,
                            size_t column) {
    gk_selection selection = gk_select(p->names, flag, list, true);
    bool is_picked = false;
    for (size_t i = 0; i < selection.count; i++) {
        is_picked |= selection.picks[i].column == column && selection.picks[i].by_itself;
    }
    free(selection.picks);
    return is_picked;
}

// Whether a flag or the schema makes a feature of a column that its name would rule out.
static bool is_asked_for(const gk_planner *p, size_t column) {
    const gk_read_options *options = p->options;
    const gk_schema *schema = options->schema;
    for (size_t i = 0; schema && schema->named && i < schema->column_count; i++) {
        if (gk_names_alike(schema->columns[i].name, gk_name_at(p->names, column))) {
            return true;
        }
    }
    return is_picked_alone(p, "--columns", options->columns, column) ||
           is_picked_alone(p, "--categorical", options->categorical, column);
}

// A table without names has the schema's id in its old place, if it is as wide as the original.
static size_t find_id_of_schema(const gk_names *names, const gk_schema *schema) {
    if (schema->named && names->from_header) {
        size_t found = gk_names_find(names, schema->id, schema->id_position);
        return found == GK_AMBIGUOUS ? GK_NONE : found;
    }
    bool is_in_place = names->count == schema->table_column_count;
    for (size_t i = 0; is_in_place && i < schema->column_count; i++) {
        is_in_place = schema->columns[i].position != schema->id_position;
    }
    return is_in_place ? schema->id_position : GK_NONE;
}

// pandas and R write their row names under a blank name, which pandas reads back as "Unnamed: 0".
// In Parquet they are marked as its index, and without a name are called "__index_level_0__".
static bool holds_row_names(const gk_planner *p, size_t column) {
    static const char unnamed[] = "Unnamed: 0";
    static const char index[] = "__index_level_";
    const char *name = gk_name_at(p->names, column);
    const gk_names *names = p->names;
    return names->from_header && names->count > 1 &&
           ((column == 0 && names->first_is_blank) ||
            ((strncmp(name, unnamed, strlen(unnamed)) == 0 ||
              strncmp(name, index, strlen(index)) == 0 ||
              (names->is_index && names->is_index[column])) &&
             !is_asked_for(p, column) &&
             !is_picked_alone(p, "--label", p->options->label, column)));
}

static size_t mark_ids(gk_planner *p) {
    const gk_read_options *options = p->options;
    const gk_schema *schema = options->schema;
    size_t id =
        gk_set_aside(p, gk_select_one(p->names, "--id", options->id, options->id_is_optional));
    if (!options->id && schema && schema->id) {
        id = gk_set_aside(p, find_id_of_schema(p->names, schema));
    }
    for (size_t column = 0; column < p->names->count; column++) {
        if (holds_row_names(p, column)) {
            gk_set_aside(p, column);
            id = id == GK_NONE ? column : id;
        }
    }
    return id;
}

// A column called "label" would give the answer away as a feature. It is the label unless another
// is, or a flag has another use for it.
static void mark_column_named_label(gk_planner *p) {
    size_t column = gk_names_find(p->names, "label", GK_NONE);
    if (column >= p->names->count || p->options->no_features ||
        (p->marks[column] & ~GK_MARK_CATEGORICAL) || is_asked_for(p, column)) {
        return;
    }
    gk_set_aside(p, column);
    p->label = p->label == GK_NONE ? column : p->label;
}

// A shown column is no feature if nothing else says what it is.
static void add_shown_columns(gk_planner *p) {
    gk_selection shown = gk_select(p->names, "--show", p->options->show, p->lenient);
    bool features_are_given = p->options->columns || p->options->categorical_auto ||
                              (shown.count > 0 && gk_default_list(p).length > 0);
    bool *seen = gk_alloc_zeroed(shown.count > 0 ? p->names->count : 0, sizeof *seen);
    for (size_t i = 0; i < shown.count; i++) {
        size_t column = shown.picks[i].column;
        if (!seen[column]) {
            seen[column] = true;
            bool sets_aside = !features_are_given && p->marks[column] == 0;
            size_t slot = gk_plan_add_slot(&p->plan, sets_aside ? gk_set_aside(p, column) : column);
            p->plan.slots[slot].is_set_aside = sets_aside;
            p->plan.shown_count++;
        }
    }
    free(seen);
    free(shown.picks);
}

void gk_mark_columns(gk_planner *p) {
    const gk_read_options *options = p->options;
    const gk_names *names = p->names;
    gk_plan_add_slot(&p->plan, mark_ids(p));
    gk_plan_add_slot(&p->plan, GK_NONE);
    for (size_t i = 0; i < options->text_column_count; i++) {
        const gk_text_column *request = &options->text_columns[i];
        size_t slot = gk_plan_add_slot(&p->plan, gk_set_aside(p, find_text_column(names, request)));
        p->plan.slots[slot].is_label = request->is_label;
    }
    size_t weight = gk_set_aside(p, gk_select_one(names, "--weight", options->weight, false));
    p->plan.weight_column = weight;
    if (weight != GK_NONE) {
        p->plan.roles[weight].weight = true;
    }
    p->label = gk_select_one(names, "--label", options->label, p->lenient);
    const gk_schema *schema = options->schema;
    if (!options->label && schema && schema->label && schema->named && names->from_header) {
        size_t found = gk_names_find(names, schema->label, schema->label_position);
        p->label = found == GK_AMBIGUOUS ? GK_NONE : found;
    }
    if (p->label != GK_NONE) {
        p->marks[p->label] |= GK_MARK_LABEL;
    }
    mark_list(p, "--ignore", options->ignore, GK_MARK_IGNORED);
    mark_list(p, "--categorical", options->categorical, GK_MARK_CATEGORICAL);
    mark_column_named_label(p);
    add_shown_columns(p);
    for (size_t column = 0; column < names->count; column++) {
        p->plan.roles[column].ignored = p->marks[column] & GK_MARK_IGNORED;
    }
}
