#include "table/text/layout/text_columns.h"

#include "table/columns/auto_categories.h"

static void guess_category(gk_plan *plan, size_t column, const gk_sample *sample, size_t place) {
    gk_word_census census = {0};
    size_t numbers = 0;
    for (size_t row = plan->names->from_header; row < sample->rows; row++) {
        if (place >= gk_sample_width(sample, row)) {
            continue;
        }
        gk_cell cell = gk_cell_trimmed(*gk_sample_cell(sample, row, place));
        if (gk_cell_value_of(&cell).kind == GK_CELL_NUMBER) {
            numbers++;
        } else if (!gk_is_na(plan->na_values, cell.text, cell.length)) {
            gk_count_word(&census, cell.text, cell.length);
        }
    }
    gk_guess_category(plan, column, census.words > numbers);
    gk_check_guessed_category(plan, column, &census); // now, before a large file is read
}

void gk_take_text_columns_as_categories(gk_plan *plan, const gk_input *first) {
    const gk_text_input *text = gk_text_of(first);
    for (size_t cell = 0; cell < first->names.count; cell++) {
        if (!text->fields || !text->fields[cell].is_list) {
            guess_category(plan, first->columns[cell], &text->sample, cell);
        }
    }
}
