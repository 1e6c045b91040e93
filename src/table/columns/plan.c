#include "table/columns/plan.h"

#include "common/error.h"
#include "common/memory.h"

#include <stdlib.h>
#include <strings.h>

// Why a column is not a feature unless something asks for it.
enum { IGNORED = 1, LABEL = 2, SET_ASIDE = 4, CATEGORICAL = 8 };

typedef struct {
    const gk_read_options *options;
    const gk_names *names;
    gk_plan plan;
    unsigned char *marks;
    size_t label;
    bool lenient; // flags may name absent columns, as they also apply to the schema's table
} planner;

static void mark_list(planner *p, const char *flag, const char *list, unsigned char mark) {
    gk_selection selection = gk_select(p->names, flag, list, p->lenient);
    for (size_t i = 0; i < selection.count; i++) {
        p->marks[selection.picks[i].column] |= mark;
    }
    free(selection.picks);
}

static size_t add_slot(gk_plan *plan, size_t column) {
    size_t slot = plan->slot_count++;
    plan->slots[slot] = (gk_slot){column, GK_NONE, slot == GK_LABEL_SLOT, false};
    return slot;
}

static size_t set_aside(planner *p, size_t column) {
    if (column != GK_NONE) {
        p->marks[column] |= SET_ASIDE;
    }
    return column;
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

static bool is_picked_alone(const planner *p, const char *flag, const char *list, size_t column) {
    gk_selection selection = gk_select(p->names, flag, list, true);
    bool is_picked = false;
    for (size_t i = 0; i < selection.count; i++) {
        is_picked |= selection.picks[i].column == column && selection.picks[i].by_itself;
    }
    free(selection.picks);
    return is_picked;
}

// Whether a flag or the schema makes a feature of a column that its name would rule out.
static bool is_asked_for(const planner *p, size_t column) {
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
// In Parquet they are "__index_level_0__".
static bool holds_row_names(const planner *p, size_t column) {
    static const char unnamed[] = "Unnamed: 0";
    static const char index[] = "__index_level_";
    const char *name = gk_name_at(p->names, column);
    const gk_names *names = p->names;
    return names->from_header && names->count > 1 &&
           ((column == 0 && names->first_is_blank) ||
            ((strncmp(name, unnamed, strlen(unnamed)) == 0 ||
              strncmp(name, index, strlen(index)) == 0) &&
             !is_asked_for(p, column)));
}

static size_t mark_ids(planner *p) {
    const gk_read_options *options = p->options;
    const gk_schema *schema = options->schema;
    size_t id = set_aside(p, gk_select_one(p->names, "--id", options->id, options->id_is_optional));
    if (!options->id && schema && schema->id) {
        id = set_aside(p, find_id_of_schema(p->names, schema));
    }
    for (size_t column = 0; column < p->names->count; column++) {
        if (holds_row_names(p, column)) {
            set_aside(p, column);
            id = id == GK_NONE ? column : id;
        }
    }
    return id;
}

// A column called "label" would give the answer away as a feature. It is the label unless another
// is, or a flag has another use for it.
static void mark_column_named_label(planner *p) {
    size_t column = gk_names_find(p->names, "label", GK_NONE);
    if (column >= p->names->count || p->options->no_features || (p->marks[column] & ~CATEGORICAL) ||
        is_asked_for(p, column)) {
        return;
    }
    set_aside(p, column);
    p->label = p->label == GK_NONE ? column : p->label;
}

static void mark_columns(planner *p) {
    const gk_read_options *options = p->options;
    const gk_names *names = p->names;
    add_slot(&p->plan, mark_ids(p));
    add_slot(&p->plan, GK_NONE);
    for (size_t i = 0; i < options->text_column_count; i++) {
        const gk_text_column *request = &options->text_columns[i];
        size_t slot = add_slot(&p->plan, set_aside(p, find_text_column(names, request)));
        p->plan.slots[slot].is_label = request->is_label;
    }
    size_t weight = set_aside(p, gk_select_one(names, "--weight", options->weight, false));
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
        p->marks[p->label] |= LABEL;
    }
    mark_list(p, "--ignore", options->ignore, IGNORED);
    mark_list(p, "--categorical", options->categorical, CATEGORICAL);
    mark_column_named_label(p);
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

// A table's only list, of those that the flags leave, is its features unless --columns says
// otherwise. The length is 0 where that is not so.
static gk_field default_list(const planner *p) {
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

// A shown column is no feature if nothing else says what it is.
static void add_shown_columns(planner *p) {
    gk_selection shown = gk_select(p->names, "--show", p->options->show, p->lenient);
    bool features_are_given = p->options->columns || p->options->categorical_auto ||
                              (shown.count > 0 && default_list(p).length > 0);
    bool *seen = gk_alloc_zeroed(shown.count > 0 ? p->names->count : 0, sizeof *seen);
    for (size_t i = 0; i < shown.count; i++) {
        size_t column = shown.picks[i].column;
        if (!seen[column]) {
            seen[column] = true;
            bool sets_aside = !features_are_given && p->marks[column] == 0;
            size_t slot = add_slot(&p->plan, sets_aside ? set_aside(p, column) : column);
            p->plan.slots[slot].is_set_aside = sets_aside;
            p->plan.shown_count++;
        }
    }
    free(seen);
    free(shown.picks);
}

static void choose_by_flags(planner *p) {
    gk_selection listed = gk_select(p->names, "--columns", p->options->columns, p->lenient);
    for (size_t i = 0; i < listed.count; i++) {
        gk_pick pick = listed.picks[i];
        unsigned barred = IGNORED | LABEL | (pick.by_itself ? 0 : SET_ASIDE);
        if (!(p->marks[pick.column] & barred)) {
            add_feature(&p->plan, pick.column);
        } else if (pick.by_itself && pick.column == p->label && !p->lenient) {
            gk_warn("column %s is the label, so it is not a feature",
                    gk_quote(gk_name_at(p->names, pick.column)).text);
        }
    }
    free(listed.picks);
    gk_field list = default_list(p);
    bool takes_all = !p->options->columns && !list.is_list;
    p->plan.takes_every_column = takes_all && !p->options->schema;
    for (size_t column = 0; column < p->names->count; column++) {
        bool is_default = takes_all || column - list.first_column < list.length;
        if (p->marks[column] == CATEGORICAL || (p->marks[column] == 0 && is_default)) {
            add_feature(&p->plan, column);
        }
    }
}

static void refuse_extra_columns(const planner *p) {
    gk_name_list extra = {0};
    for (size_t column = 0; column < p->names->count; column++) {
        if (p->plan.roles[column].feature == GK_NONE && !(p->marks[column] & ~CATEGORICAL) &&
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
static size_t find_feature(const planner *p, const gk_schema *schema, size_t feature) {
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
        if (!(p->marks[namesakes.columns[i]] & ~CATEGORICAL)) {
            left = left == GK_NONE ? namesakes.columns[i] : GK_AMBIGUOUS;
        }
    }
    if (left < p->names->count) {
        return left;
    }
    if (found == GK_AMBIGUOUS || (left == GK_AMBIGUOUS && p->marks[found] & IGNORED) ||
        p->names->count != schema->table_column_count) {
        gk_fail(GK_EXIT_DATA,
                "%s has more than one column %s; give the numbers of the wrong ones to --ignore",
                p->names->file, gk_quote(name).text);
    }
    return found;
}

static void choose_by_name(planner *p, const gk_schema *schema) {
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
    if (p->options->refuse_extra_columns && !p->options->columns && !default_list(p).is_list) {
        refuse_extra_columns(p);
    }
}

// --columns may have put the schema's features in another order than its table's.
static void restore_order(planner *p, const gk_schema *schema) {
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
static void choose_by_index(planner *p, const gk_schema *schema) {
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
        if (p->marks[column] & (SET_ASIDE | IGNORED | LABEL)) {
            gk_fail(GK_EXIT_USAGE, "%s: column %s is one of the model's features", p->names->file,
                    gk_quote(gk_name_at(p->names, column)).text);
        }
        add_feature(plan, column);
    }
    free(chosen);
}

// The features are what the flags leave; or all but the id, in a table without the label and the
// ignored columns; or where they were in the schema's own table.
static void choose_by_position(planner *p, const gk_schema *schema) {
    gk_plan *plan = &p->plan;
    choose_by_flags(p);
    size_t chosen = plan->feature_count;
    if (chosen == schema->column_count) {
        restore_order(p, schema);
        return;
    }
    clear_features(plan);
    for (size_t column = 0; column < p->names->count; column++) {
        if (!(p->marks[column] & SET_ASIDE)) {
            add_feature(plan, column);
        }
    }
    if (plan->feature_count == schema->column_count && !default_list(p).is_list) {
        return;
    }
    clear_features(plan);
    for (size_t i = 0; i < schema->column_count; i++) {
        size_t column = schema->columns[i].position;
        if (column < p->names->count && !(p->marks[column] & (SET_ASIDE | IGNORED | LABEL))) {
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
static bool renames_list(planner *p, const gk_schema *schema) {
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
static void check_list_lengths(const planner *p, const gk_schema *schema) {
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

static void choose_features(planner *p) {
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

static void link_slot(gk_plan *plan, size_t slot) {
    gk_role *role = &plan->roles[plan->slots[slot].column];
    plan->slots[slot].next_slot = role->first_slot;
    role->first_slot = slot;
}

static void fill_slots(planner *p) {
    gk_plan *plan = &p->plan;
    const gk_schema *schema = p->options->schema;
    // In a table that lacks the label, "--label last" points at a feature.
    if (p->label != GK_NONE && plan->roles[p->label].feature == GK_NONE && !p->options->labels) {
        plan->slots[GK_LABEL_SLOT].column = p->label;
    }
    for (size_t i = 0; i < plan->feature_count; i++) {
        size_t column = plan->feature_columns[i];
        if (schema ? schema->columns[i].category_count > 0 : p->marks[column] & CATEGORICAL) {
            plan->roles[column].category_slot = add_slot(plan, column);
            plan->has_categories = true;
        }
    }
    for (size_t slot = 0; slot < plan->slot_count; slot++) {
        if (plan->slots[slot].column != GK_NONE) {
            link_slot(plan, slot);
        }
    }
}

static void choose_na_values(gk_plan *plan, const gk_read_options *options) {
    const gk_schema *schema = options->schema;
    plan->na_values = options->na_values;
    if (options->na_values || !schema) {
        return;
    }
    plan->na_values = schema->na_values;
    plan->keeps_na_labels = schema->has_na_class;
    for (size_t i = 0; schema->is_format_1 && i < schema->column_count; i++) {
        for (size_t k = 0; k < schema->columns[i].category_count; k++) {
            if (strcasecmp(schema->columns[i].categories[k], "\\N") == 0) {
                plan->na_values = "NA,N/A,#N/A,NaN,null,?";
            }
        }
    }
}

gk_plan gk_plan_make(const gk_read_options *options, const gk_names *names, bool last_is_empty) {
    size_t most_slots = GK_FIRST_REQUESTED_SLOT + options->text_column_count +
                        (options->show ? 2 : 1) * names->count;
    planner p = {
        .options = options,
        .names = names,
        .plan = {.names = names,
                 .roles = gk_alloc(names->count, sizeof(gk_role)),
                 .feature_columns = gk_alloc(names->count, sizeof(size_t)),
                 .slots = gk_alloc(most_slots, sizeof(gk_slot))},
        .marks = gk_alloc_zeroed(names->count, 1),
        .lenient = options->schema != NULL,
    };
    for (size_t column = 0; column < names->count; column++) {
        p.plan.roles[column] = (gk_role){GK_NONE, GK_NONE, .category_slot = GK_NONE};
    }
    if (last_is_empty) {
        set_aside(&p, names->count - 1);
    }
    choose_na_values(&p.plan, options);
    mark_columns(&p);
    add_shown_columns(&p);
    for (size_t column = 0; column < names->count; column++) {
        p.plan.roles[column].ignored = p.marks[column] & IGNORED;
    }
    if (!options->no_features) {
        choose_features(&p);
    }
    fill_slots(&p);
    free(p.marks);
    return p.plan;
}

void gk_plan_demote_to_id(gk_plan *plan, size_t column) {
    plan->feature_count--;
    for (size_t feature = plan->roles[column].feature; feature < plan->feature_count; feature++) {
        plan->feature_columns[feature] = plan->feature_columns[feature + 1];
        plan->roles[plan->feature_columns[feature]].feature = feature;
    }
    plan->roles[column].feature = GK_NONE;
    if (plan->slots[GK_ID_SLOT].column == GK_NONE) {
        plan->slots[GK_ID_SLOT].column = column;
        link_slot(plan, GK_ID_SLOT);
    }
}

size_t gk_plan_keep_text(gk_plan *plan, size_t column) {
    size_t slot = add_slot(plan, column);
    link_slot(plan, slot);
    return slot;
}

void gk_plan_release(gk_plan *plan) {
    free(plan->roles);
    free(plan->feature_columns);
    free(plan->slots);
}

gk_schema gk_plan_schema(const gk_plan *plan, gk_missing missing) {
    gk_schema schema = {
        .columns = gk_alloc_zeroed(plan->feature_count, sizeof(gk_feature_column)),
        .column_count = plan->feature_count,
        .table_column_count = plan->names->count,
        .named = plan->names->from_header,
        .missing = missing,
        .na_values = plan->na_values ? gk_copy_text(plan->na_values) : NULL,
    };
    for (size_t i = 0; i < plan->feature_count; i++) {
        schema.columns[i].position = plan->feature_columns[i];
        schema.columns[i].name = gk_copy_text(gk_name_at(plan->names, plan->feature_columns[i]));
    }
    size_t label = plan->slots[GK_LABEL_SLOT].column;
    if (label != GK_NONE) {
        schema.label = gk_copy_text(gk_name_at(plan->names, label));
        schema.label_position = label;
    }
    size_t id = plan->slots[GK_ID_SLOT].column;
    if (id != GK_NONE) {
        schema.id = gk_copy_text(gk_name_at(plan->names, id));
        schema.id_position = id;
    }
    return schema;
}

static void match_by_name(const gk_names *first, const gk_names *later, size_t *columns) {
    gk_name_list absent = {0};
    for (size_t column = 0; column < first->count; column++) {
        size_t found = gk_names_find(later, gk_name_at(first, column), column);
        bool repeated = found < later->count && columns[found] != GK_NONE &&
                        gk_names_find_exactly(first, gk_name_at(first, column)) == GK_AMBIGUOUS;
        if (found == GK_AMBIGUOUS || repeated) {
            gk_fail(GK_EXIT_DATA,
                    "%s has more than one column %s, so %s and %s cannot be matched by name; "
                    "rename one, or match by position with --skip 1 --no-header",
                    repeated ? first->file : later->file, gk_quote(gk_name_at(first, column)).text,
                    first->file, later->file);
        }
        if (found < later->count && columns[found] == GK_NONE) {
            columns[found] = column;
        } else {
            gk_name_list_add(&absent, gk_name_at(first, column));
        }
    }
    if (absent.count > 0) {
        gk_fail(GK_EXIT_DATA, "%s lacks columns that %s has: %s%s", later->file, first->file,
                gk_name_list_finish(&absent),
                gk_names_encoding_hint(*gk_names_encoding_hint(later) ? later : first));
    }
    gk_name_list extra = {0};
    for (size_t column = 0; column < later->count; column++) {
        if (columns[column] == GK_NONE) {
            gk_name_list_add(&extra, gk_name_at(later, column));
        }
    }
    if (extra.count > 0) {
        gk_fail(GK_EXIT_DATA, "%s has columns that %s lacks: %s", later->file, first->file,
                gk_name_list_finish(&extra));
    }
}

size_t *gk_match_names(const gk_names *first, const gk_names *names) {
    bool by_name = names != first && names->from_header && first->from_header;
    size_t *columns = gk_alloc(names->count, sizeof(size_t));
    for (size_t column = 0; column < names->count; column++) {
        columns[column] = by_name ? GK_NONE : column;
    }
    if (by_name) {
        match_by_name(first, names, columns);
    } else if (names->count != first->count) {
        gk_fail(GK_EXIT_DATA, "%s has %zu columns, but %s has %zu", names->file, names->count,
                first->file, first->count);
    }
    return columns;
}
