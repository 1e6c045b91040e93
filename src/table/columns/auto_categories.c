#include "table/columns/auto_categories.h"

#include "common/error.h"

void gk_guess_category(gk_plan *plan, size_t column, bool holds_text) {
    gk_role *role = &plan->roles[column];
    size_t named = gk_names_find_exactly(plan->names, "auto");
    if (gk_role_is_numeric(role) && !role->weight &&
        (named == GK_NONE ? holds_text : column == named)) {
        role->category_slot = gk_plan_keep_text(plan, column);
        role->is_guessed = named == GK_NONE;
        plan->has_categories = true;
    }
}

void gk_count_word(gk_word_census *census, const char *text, size_t length) {
    size_t known = census->distinct.texts.count;
    census->words++;
    if (gk_symbols_add(&census->distinct, text, length) == known) {
        census->distinct_quantities += length > 0 && *text >= '0' && *text <= '9';
    }
}

// A model would learn nothing from such values, as later rows seldom repeat them.
void gk_check_guessed_category(const gk_plan *plan, size_t column, gk_word_census *census) {
    enum { FEWEST_IDS = 10, FEWEST_QUANTITIES = 30 };
    size_t distinct = census->distinct.texts.count;
    gk_symbols_release(&census->distinct);
    bool is_id = distinct >= FEWEST_IDS && 2 * distinct > census->words;
    if (plan->roles[column].is_guessed &&
        (is_id || census->distinct_quantities >= FEWEST_QUANTITIES)) {
        gk_fail(GK_EXIT_DATA,
                "%s: column %s has %zu different values among its first %zu, so it seems to be %s; "
                "give it to --id or --ignore, or name it in another --categorical",
                plan->names->file, gk_quote(gk_name_at(plan->names, column)).text, distinct,
                census->words, is_id ? "an id or free text" : "a quantity or a date");
    }
}
