#include "table/text/layout/row_numbers.h"

#include "common/error.h"
#include "table/columns/strings/symbols.h"

#include <math.h>

// Without a name that says so, a shorter run is too easily a real measurement.
enum { FEWEST_NAMED_ROWS = 3, FEWEST_ROWS = 20 };

// NaN unless the cell is a plain whole number.
static double whole_number_at(const gk_sample *sample, size_t row, size_t column) {
    if (column >= gk_sample_width(sample, row)) {
        return NAN;
    }
    gk_cell_value cell = gk_cell_value_of(gk_sample_cell(sample, row, column));
    return cell.value == floor(cell.value) && !cell.unit ? cell.value : NAN;
}

static bool counts_rows(const gk_sample *sample, size_t first_row, size_t column) {
    double start = whole_number_at(sample, first_row, column);
    for (size_t row = first_row; row < sample->rows; row++) {
        if (whole_number_at(sample, row, column) != start + (double)(row - first_row)) {
            return false;
        }
    }
    return true;
}

static bool never_repeats(const gk_sample *sample, size_t first_row, size_t column) {
    gk_symbols seen = {0};
    bool is_new = true;
    for (size_t row = first_row; is_new && row < sample->rows; row++) {
        double value = whole_number_at(sample, row, column);
        is_new = !isnan(value) &&
                 gk_symbols_add(&seen, (const char *)&value, sizeof value) == row - first_row;
    }
    gk_symbols_release(&seen);
    return is_new;
}

// Times and coordinates are real features, even when they count from 1.
static bool names_an_axis(const char *name) {
    static const char *const axes[] = {"year", "month", "week", "day", "hour",
                                       "time", "age",   "t",    "x",   "y"};
    for (size_t at = 0; at < sizeof axes / sizeof *axes; at++) {
        if (gk_names_alike(name, axes[at])) {
            return true;
        }
    }
    return false;
}

static bool numbers_the_rows(const gk_names *names, const gk_sample *sample, size_t column) {
    size_t first_row = names->from_header;
    size_t rows = sample->rows - first_row;
    const char *name = gk_name_at(names, column);
    if (rows < FEWEST_NAMED_ROWS) {
        return false;
    }
    if (gk_names_an_id(name)) {
        return (rows < FEWEST_ROWS ? counts_rows : never_repeats)(sample, first_row, column);
    }
    double start = whole_number_at(sample, first_row, column);
    if (rows < FEWEST_ROWS || (start != 0 && start != 1) ||
        !counts_rows(sample, first_row, column) || names_an_axis(name)) {
        return false;
    }
    gk_warn("%s: column %s counts the rows, so it is not a feature; say so with --id or --ignore, "
            "or keep it with --columns",
            names->file, gk_quote(name).text);
    return true;
}

void gk_set_row_numbers_aside(gk_plan *plan, const gk_input *first) {
    const gk_text_input *text = gk_text_of(first);
    for (size_t cell = 0; cell < first->names.count && plan->feature_count > 1; cell++) {
        size_t column = text->fields ? text->fields[cell].first_column : cell;
        const gk_role *role = &plan->roles[column];
        if (role->feature != GK_NONE && role->category_slot == GK_NONE &&
            numbers_the_rows(&first->names, &text->sample, cell)) {
            gk_plan_demote_to_id(plan, column);
        }
    }
}
