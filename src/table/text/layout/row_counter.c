#include "table/text/layout/row_counter.h"

#include "common/error.h"

// A shorter run is too easily a real measurement.
enum { FEWEST_ROWS = 20 };

static bool counts_rows(const gk_sample *sample, size_t first_row, size_t column) {
    double start = 0;
    for (size_t row = first_row; row < sample->rows; row++) {
        if (column >= gk_sample_width(sample, row)) {
            return false;
        }
        gk_cell_value cell = gk_cell_value_of(gk_sample_cell(sample, row, column));
        start = row == first_row && cell.value == 1 ? 1 : start;
        if (cell.kind != GK_CELL_NUMBER || cell.value != start + (double)(row - first_row)) {
            return false;
        }
    }
    return true;
}

void gk_warn_of_row_counter(const gk_input *input, const gk_sample *sample, const gk_plan *plan) {
    size_t first_row = input->names.from_header;
    if (plan->feature_count < 2 || sample->rows < first_row + FEWEST_ROWS) {
        return;
    }
    for (size_t i = 0; i < plan->feature_count; i++) {
        size_t column = plan->feature_columns[i];
        if (gk_role_is_numeric(&plan->roles[column]) && counts_rows(sample, first_row, column)) {
            gk_warn("%s: column %s looks like a row counter; give it to --id or --ignore, or keep "
                    "it as a feature with --columns",
                    input->name, gk_quote(gk_name_at(&input->names, column)).text);
            return;
        }
    }
}
