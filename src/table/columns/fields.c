#include "table/columns/fields.h"

#include "common/error.h"

gk_field_use gk_use_of_field(const gk_plan *plan, gk_field field) {
    const gk_role *roles = &plan->roles[field.first_column];
    gk_field_use use = {.first_feature = roles[0].feature};
    for (size_t at = 0; at < field.length; at++) {
        use.has_numbers |= gk_role_is_numeric(&roles[at]);
        use.has_texts |= roles[at].first_slot != GK_NONE;
        if (roles[at].weight || roles[at].feature != roles[0].feature + at) {
            use.first_feature = GK_NONE;
        }
    }
    return use;
}

void gk_refuse_items_as_text(const gk_plan *plan) {
    const gk_names *names = plan->names;
    for (size_t list = 0; list < names->list_names.count; list++) {
        if (gk_use_of_field(plan, names->lists[list]).has_texts) {
            gk_fail(GK_EXIT_USAGE, "%s: column %s is a list, whose values can only be numbers",
                    names->file, gk_quote(gk_texts_at(&names->list_names, list)).text);
        }
    }
}
