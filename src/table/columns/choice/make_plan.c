#include "table/columns/choice/make_plan.h"

#include "common/memory.h"
#include "table/columns/choice/planner.h"

#include <stdlib.h>
#include <strings.h>

static void fill_slots(gk_planner *p) {
    gk_plan *plan = &p->plan;
    const gk_schema *schema = p->options->schema;
    // In a table that lacks the label, "--label last" points at a feature.
    if (p->label != GK_NONE && plan->roles[p->label].feature == GK_NONE && !p->options->labels) {
        plan->slots[GK_LABEL_SLOT].column = p->label;
    }
    for (size_t i = 0; i < plan->feature_count; i++) {
        size_t column = plan->feature_columns[i];
        if (schema ? schema->columns[i].category_count > 0
                   : p->marks[column] & GK_MARK_CATEGORICAL) {
            plan->roles[column].category_slot = gk_plan_add_slot(plan, column);
            plan->has_categories = true;
        }
    }
    for (size_t slot = 0; slot < plan->slot_count; slot++) {
        if (plan->slots[slot].column != GK_NONE) {
            gk_plan_link_slot(plan, slot);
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
    gk_planner p = {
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
        gk_set_aside(&p, names->count - 1);
    }
    choose_na_values(&p.plan, options);
    gk_mark_columns(&p);
    if (!options->no_features) {
        gk_choose_features(&p);
    }
    fill_slots(&p);
    free(p.marks);
    return p.plan;
}
