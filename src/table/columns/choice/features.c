// The columns that are features.
#include "table/columns/choice/planner.h"

#include "common/error.h"
#include "common/memory.h"
#include "table/columns/choice/selection.h"

#include <stdlib.h>

gk_field gk_default_list(const gk_planner *p) {
    gk_field found = {0};
    size_t count = 0;
    for (size_t list = 0; list < p->names->list_names.count && !p->options->columns; list++) {
        gk_field field = p->names->lists[list];
        if (memchr(p->marks + field.first_column, 0, field.length)) {
            found = field;
            count++;
        }
    }
    return count == 1 ? found : (gk_field){0};
}

static void add_feature(gk_plan *plan, size_t column) {
    if (plan->roles[column].feature == GK_NONE) {
        plan->roles[column].feature = plan->feature_count;
        plan->feature_columns[plan->feature_count++] = column;
    }
}

static void clear_features(gk_plan *plan) {
    for (; plan->feature_count > 0; plan->feature_count--) {
        plan->roles[plan->feature_columns[plan->feature_count - 1]].feature = GK_NONE;
    }
}

static void choose_by_flags(gk_planner *p) {
    gk_selection listed = gk_select(p->names, "--columns", p->options->columns, p->lenient);
    for (size_t i = 0; i < listed.count; i++) {
        gk_pick pick = listed.picks[i];
        unsigned barred =
            GK_MARK_IGNORED | GK_MARK_LABEL | (pick.by_itself ? 0 : GK_MARK_SET_ASIDE);
        if (!(p->marks[pick.column] & barred)) {
            add_feature(&p->plan, pick.column);
        } else if (pick.by_itself && pick.column == p->label && !p->lenient) {
            gk_warn("column %s is the label, so it is not a feature",
                    gk_quote(gk_name_at(p->names, pick.column)).text);
        }
    }
    free(listed.picks);
    gk_field list = gk_default_list(p);
    bool takes_all = !p->options->columns && !list.is_list;
    p->plan.takes_every_column = takes_all && !p->options->schema;
    for (size_t column = 0; column < p->names->count; column++) {
        bool is_default = takes_all || column - list.first_column < list.length;
        if (p->marks[column] == GK_MARK_CATEGORICAL || (p->marks[column] == 0 && is_default)) {
            add_feature(&p->plan, column);
        }
    }
}

static void refuse_extra_columns(const gk_planner *p) {
    gk_name_list extra = {0};
    for (size_t column = 0; column < p->names->count; column++) {
        if (p->plan.roles[column].feature == GK_NONE &&
            !(p->marks[column] & ~GK_MARK_CATEGORICAL) &&
            !gk_names_an_id(gk_name_at(p->names, column))) {
            gk_name_list_add(&extra, gk_name_at(p->names, column));
        }
    }
    if (extra.count > 0) {
        gk_fail(GK_EXIT_DATA, "%s has columns that are not among the features: %s; see --columns",
                p->names->file, gk_name_list_finish(&extra));
    }
}

// Among columns of one name, the feature is the only one that the flags leave, or else the one in
// its old place in a table of the old width.
static size_t find_feature(const gk_planner *p, const gk_schema *schema, size_t feature) {
    const char *name = schema->columns[feature].name;
    size_t position = schema->columns[feature].position;
    size_t found = gk_names_find(p->names, name, position);
    bool repeated = gk_names_find_exactly(p->names, name) == GK_AMBIGUOUS;
    if (!repeated && found != GK_AMBIGUOUS) {
        return found;
    }
    size_t left = GK_NONE;
    gk_namesakes namesakes = gk_names_find_all(p->names, name, repeated);
    for (size_t i = 0; i < namesakes.count && left != GK_AMBIGUOUS; i++) {
        if (!(p->marks[namesakes.columns[i]] & ~GK_MARK_CATEGORICAL)) {
            left = left == GK_NONE ? namesakes.columns[i] : GK_AMBIGUOUS;
        }
    }
    if (left < p->names->count) {
        return left;
    }
    if (found == GK_AMBIGUOUS || (left == GK_AMBIGUOUS && p->marks[found] & GK_MARK_IGNORED) ||
        p->names->count != schema->table_column_count) {
        gk_fail(GK_EXIT_DATA,
                "%s has more than one column %s; give the numbers of the wrong ones to --ignore",
                p->names->file, gk_quote(name).text);
    }
    return found;
}

static void choose_by_name(gk_planner *p, const gk_schema *schema) {
    gk_name_list absent = {0};
    for (size_t i = 0; i < schema->column_count; i++) {
        const char *name = schema->columns[i].name;
        size_t column = find_feature(p, schema, i);
        if (column == GK_NONE || p->plan.roles[column].feature != GK_NONE) {
            gk_name_list_add(&absent, name);
        } else {
            add_feature(&p->plan, column);
        }
    }
    if (absent.count > 0) {
        bool needs_hint = absent.count == schema->column_count && !p->names->later_header_line;
        gk_fail(GK_EXIT_DATA, "%s lacks the feature column%s %s; %s%s", p->names->file,
                absent.count > 1 ? "s" : "", gk_name_list_finish(&absent),
                gk_names_describe(p->names),
                needs_hint ? "; see --skip for lines above the table" : "");
    }
    if (p->options->refuse_extra_columns && !p->options->columns && !gk_default_list(p).is_list) {
        refuse_extra_columns(p);
    }
}

// --columns may have put the schema's features in another order than its table's.
static void restore_order(gk_planner *p, const gk_schema *schema) {
    gk_plan *plan = &p->plan;
    bool is_same_table = !p->options->columns && p->names->count == schema->table_column_count;
    for (size_t i = 0; is_same_table && i < schema->column_count; i++) {
        is_same_table = plan->roles[schema->columns[i].position].feature != GK_NONE;
    }
    if (is_same_table) {
        clear_features(plan);
        for (size_t i = 0; i < schema->column_count; i++) {
            add_feature(plan, schema->columns[i].position);
        }
    }
}

// Picks the schema's features from among all the columns of its matrix, which the flags must leave.
static void choose_by_index(gk_planner *p, const gk_schema *schema) {
    gk_plan *plan = &p->plan;
    bool is_own_table =
        p->names->count == schema->table_column_count && (!schema->libsvm || p->label == 0);
    choose_by_flags(p);
    size_t count = plan->feature_count;
    if (!is_own_table && count != gk_schema_index_count(schema)) {
        gk_fail(GK_EXIT_DATA, "%s has %zu feature column%s, not the %zu expected", p->names->file,
                count, count == 1 ? "" : "s", gk_schema_index_count(schema));
    }
    size_t *chosen =
        memcpy(gk_alloc(count + 1, sizeof *chosen), plan->feature_columns, count * sizeof *chosen);
    clear_features(plan);
    for (size_t i = 0; i < schema->column_count; i++) {
        size_t position = schema->columns[i].position;
        size_t column = is_own_table ? position : chosen[position - schema->libsvm];
        if (p->marks[column] & (GK_MARK_SET_ASIDE | GK_MARK_IGNORED | GK_MARK_LABEL)) {
            gk_fail(GK_EXIT_USAGE, "%s: column %s is one of the model's features", p->names->file,
                    gk_quote(gk_name_at(p->names, column)).text);
        }
        add_feature(plan, column);
    }
    free(chosen);
}

// The features are what the flags leave; or all but the id, in a table without the label and the
// ignored columns; or where they were in the schema's own table.
static void choose_by_position(gk_planner *p, const gk_schema *schema) {
    gk_plan *plan = &p->plan;
    choose_by_flags(p);
    size_t chosen = plan->feature_count;
    if (chosen == schema->column_count) {
        restore_order(p, schema);
        return;
    }
    clear_features(plan);
    for (size_t column = 0; column < p->names->count; column++) {
        if (!(p->marks[column] & GK_MARK_SET_ASIDE)) {
            add_feature(plan, column);
        }
    }
    if (plan->feature_count == schema->column_count && !gk_default_list(p).is_list) {
        return;
    }
    clear_features(plan);
    for (size_t i = 0; i < schema->column_count; i++) {
        size_t column = schema->columns[i].position;
        if (column < p->names->count &&
            !(p->marks[column] & (GK_MARK_SET_ASIDE | GK_MARK_IGNORED | GK_MARK_LABEL))) {
            add_feature(plan, column);
        }
    }
    if (p->names->count != schema->table_column_count ||
        plan->feature_count != schema->column_count) {
        gk_name_list needed = {0};
        for (size_t i = 0; i < schema->column_count; i++) {
            gk_name_list_add(&needed, schema->columns[i].name);
        }
        gk_fail(GK_EXIT_DATA, "%s has %zu feature column%s, not the %zu expected: %s%s",
                p->names->file, chosen, chosen == 1 ? "" : "s", schema->column_count,
                gk_name_list_finish(&needed), gk_title_hint_for(p->names).text);
    }
    if (p->label == GK_NONE && schema->label && schema->label_position < p->names->count) {
        p->label = schema->label_position;
    }
}

// Whether the schema's features are one list, which this table has under another name.
static bool renames_list(gk_planner *p, const gk_schema *schema) {
    bool is_one_list = gk_names_find(p->names, schema->columns[0].name, GK_NONE) == GK_NONE;
    for (size_t i = 0; is_one_list && i < schema->column_count; i++) {
        is_one_list = gk_is_item_name(schema->columns[i].name, NULL, i);
    }
    if (!is_one_list) {
        return false;
    }
    choose_by_flags(p);
    size_t count = p->plan.feature_count;
    gk_field field = count > 0 ? gk_field_at(p->names, p->plan.feature_columns[0]) : (gk_field){0};
    clear_features(&p->plan);
    return field.is_list && field.length == count;
}

// A longer list has every name of a shorter one, but is not the same features.
static void check_list_lengths(const gk_planner *p, const gk_schema *schema) {
    for (size_t list = 0; list < p->names->list_names.count; list++) {
        gk_field field = p->names->lists[list];
        const char *name = gk_texts_at(&p->names->list_names, list);
        size_t length = 0;
        for (size_t i = 0; i < schema->column_count; i++) {
            length += gk_is_item_name(schema->columns[i].name, name, length);
        }
        if (length > 0 && length != field.length && !p->options->columns) {
            gk_fail(GK_EXIT_DATA, "%s: column %s has lists of %zu values, not the %zu expected",
                    p->names->file, gk_quote(name).text, field.length, length);
        }
    }
}

void gk_choose_features(gk_planner *p) {
    const gk_schema *schema = p->options->schema;
    if (!schema) {
        choose_by_flags(p);
    } else if (schema->named && p->names->from_header && !renames_list(p, schema)) {
        check_list_lengths(p, schema);
        choose_by_name(p, schema);
    } else if (schema->omits_zeros) {
        choose_by_index(p, schema);
    } else {
        choose_by_position(p, schema);
    }
    if (p->plan.feature_count == 0) {
        gk_fail(GK_EXIT_USAGE, "%s: no column is left to be a feature", p->names->file);
    }
}
