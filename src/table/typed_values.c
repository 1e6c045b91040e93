#include "table/typed_values.h"

#include "common/memory.h"

#include <math.h>

gk_verdict gk_take_number(gk_table_storage *storage, gk_block *block, const gk_role *role,
                          size_t row, double value) {
    gk_verdict verdict = gk_judge_value(storage, role, value);
    block->has_missing |= isnan(value) != 0;
    if (verdict == GK_VALUE_OK && role->feature != GK_NONE) {
        gk_storage_set(storage, row, role->feature, value);
    }
    if (role->weight) {
        ((double *)storage->weights.start)[row] = value;
    }
    return verdict;
}

bool gk_take_features(gk_table_storage *storage, gk_field_use use, size_t row, const double *values,
                      size_t count) {
    if (use.first_feature == GK_NONE) {
        return false;
    }
    gk_value_type type = storage->type;
    void *into = (char *)gk_storage_row(storage, row) + use.first_feature * gk_value_size(type);
    gk_store_values(type, values, count, into);
    return gk_values_are_finite(type, into, count);
}

const char *gk_take_string(gk_table_storage *storage, gk_block *block, const gk_role *role,
                           size_t row, const char *text, size_t length) {
    const gk_plan *plan = storage->plan;
    if (length > 0 && memchr(text, '\0', length)) {
        return "holds a NUL byte";
    }
    bool is_missing = length == 0 || (plan->na_values && gk_is_na(plan->na_values, text, length));
    for (size_t slot = role->first_slot; slot != GK_NONE; slot = plan->slots[slot].next_slot) {
        gk_texts_add(&block->slots[slot], text ? text : "",
                     is_missing && plan->slots[slot].is_label ? 0 : length);
    }
    // Zero holds a category's place among the features.
    gk_verdict verdict = role->category_slot == GK_NONE
                             ? GK_VALUE_OK
                             : gk_take_number(storage, block, role, row, is_missing ? NAN : 0);
    return verdict == GK_VALUE_OK ? NULL : gk_verdict_problem(verdict, role);
}

gk_shown_number gk_show_number(double value) {
    gk_shown_number shown = {"null or NaN"};
    if (!isnan(value)) {
        gk_format_exact(shown.text, value);
    }
    return shown;
}

gk_fault gk_value_fault(const gk_input *input, size_t line, const char *column, const char *shown,
                        const char *problem) {
    return gk_data_fault(gk_format_text("%s: column %s: %s %s", gk_input_place(input, line).text,
                                        column, shown, problem));
}

gk_fault gk_ragged_list_fault(const gk_input *input, size_t line, const char *column, size_t length,
                              size_t expected) {
    return gk_data_fault(gk_format_text(
        "%s: column %s: the list has %zu value%s, but the table's first has %zu",
        gk_input_place(input, line).text, column, length, length == 1 ? "" : "s", expected));
}
