#include "table/text/layout/text_columns.h"

#include "common/error.h"
#include "table/columns/strings/symbols.h"

typedef struct {
    size_t numbers;
    size_t words;
    size_t distinct_words;
    size_t distinct_quantities; // those that begin with a digit, such as "12 kg" or a date
} column_census;

static column_census census_of(const gk_plan *plan, const gk_sample *sample, size_t column) {
    column_census census = {0};
    gk_symbols seen = {0};
    for (size_t row = plan->names->from_header; row < sample->rows; row++) {
        if (column >= gk_sample_width(sample, row)) {
            continue;
        }
        gk_cell cell = gk_cell_trimmed(*gk_sample_cell(sample, row, column));
        if (gk_cell_value_of(&cell).kind == GK_CELL_NUMBER) {
            census.numbers++;
        } else if (!gk_is_na(plan->na_values, cell.text, cell.length)) {
            census.words++;
            if (gk_symbols_add(&seen, cell.text, cell.length) == census.distinct_words) {
                census.distinct_words++;
                census.distinct_quantities += *cell.text >= '0' && *cell.text <= '9';
            }
        }
    }
    gk_symbols_release(&seen);
    return census;
}

// A model would learn nothing from such values, as later rows seldom repeat them.
static void refuse_endless_values(const gk_names *names, size_t column, column_census census) {
    enum { FEWEST_IDS = 10, FEWEST_QUANTITIES = 30 };
    bool is_id = census.distinct_words >= FEWEST_IDS && 2 * census.distinct_words > census.words;
    if (is_id || census.distinct_quantities >= FEWEST_QUANTITIES) {
        gk_fail(GK_EXIT_DATA,
                "%s: column %s has %zu different values among its first %zu, so it seems to be %s; "
                "give it to --id or --ignore, or name it in another --categorical",
                names->file, gk_quote(gk_name_at(names, column)).text, census.distinct_words,
                census.words, is_id ? "an id or free text" : "a quantity or a date");
    }
}

void gk_take_text_columns_as_categories(gk_plan *plan, const gk_input *first) {
    const gk_text_input *text = gk_text_of(first);
    size_t named_auto = gk_names_find_exactly(&first->names, "auto"); // a name always wins
    for (size_t cell = 0; cell < first->names.count; cell++) {
        gk_role *role = &plan->roles[first->columns[cell]];
        if (role->feature == GK_NONE || role->category_slot != GK_NONE || role->weight ||
            (text->fields && text->fields[cell].is_list)) {
            continue;
        }
        column_census census = census_of(plan, &text->sample, cell);
        if (named_auto == GK_NONE && census.words > census.numbers) {
            refuse_endless_values(&first->names, cell, census);
        } else if (cell != named_auto) {
            continue;
        }
        role->category_slot = gk_plan_keep_text(plan, first->columns[cell]);
        plan->has_categories = true;
    }
}
