#include "table/columns/plan.h"

#include "common/memory.h"

#include <stdlib.h>

size_t gk_plan_add_slot(gk_plan *plan, size_t column) {
    size_t slot = plan->slot_count++;
    plan->slots[slot] = (gk_slot){column, GK_NONE, slot == GK_LABEL_SLOT, false};
    return slot;
}

void gk_plan_link_slot(gk_plan *plan, size_t slot) {
    gk_role *role = &plan->roles[plan->slots[slot].column];
    plan->slots[slot].next_slot = role->first_slot;
    role->first_slot = slot;
}

void gk_plan_demote_to_id(gk_plan *plan, size_t column) {
    plan->feature_count -= plan->roles[column].feature != GK_NONE;
    for (size_t feature = plan->roles[column].feature; feature < plan->feature_count; feature++) {
        plan->feature_columns[feature] = plan->feature_columns[feature + 1];
        plan->roles[plan->feature_columns[feature]].feature = feature;
    }
    plan->roles[column].feature = GK_NONE;
    if (plan->slots[GK_ID_SLOT].column == GK_NONE) {
        plan->slots[GK_ID_SLOT].column = column;
        gk_plan_link_slot(plan, GK_ID_SLOT);
    }
}

size_t gk_plan_keep_text(gk_plan *plan, size_t column) {
    size_t slot = gk_plan_add_slot(plan, column);
    gk_plan_link_slot(plan, slot);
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
