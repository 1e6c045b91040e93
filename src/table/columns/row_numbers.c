#include "table/columns/row_numbers.h"

#include "common/error.h"
#include "table/columns/strings/symbols.h"

#include <math.h>
#include <string.h>

// Without a name that says so, a shorter run is too easily a real measurement.
enum { FEWEST_NAMED_ROWS = 3, FEWEST_ROWS = 20, MOST_ROWS = 1000 };

static bool counts_rows(const double *values, size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        if (values[row] != floor(values[0]) + (double)row) {
            return false;
        }
    }
    return true;
}

// How many of the values are no whole numbers, or repeat an earlier one. Ids above 2^53 may differ
// only in the digits that float64 has lost.
static size_t count_unlike_ids(const double *values, size_t rows) {
    gk_symbols seen = {0};
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        size_t known = seen.texts.count;
        count += values[row] != floor(values[row]) ||
                 (values[row] <= 0x1p53 &&
                  gk_symbols_add(&seen, (const char *)&values[row], sizeof *values) < known);
    }
    gk_symbols_release(&seen);
    return count;
}

// A real table has a few duplicates and gaps. But "index" or "no" may also name a measurement.
static size_t most_unlike_ids(const char *name, size_t rows) {
    return strcasestr(name, "id") ? rows / 10 : 0;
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

static bool numbers_the_rows(const gk_input *input, gk_peek_function *peek, size_t field,
                             const char *name) {
    double values[MOST_ROWS];
    if (gk_names_an_id(name)) {
        size_t rows = peek(input, field, values, MOST_ROWS);
        return rows >= FEWEST_NAMED_ROWS &&
               (rows < FEWEST_ROWS ? counts_rows(values, rows)
                                   : count_unlike_ids(values, rows) <= most_unlike_ids(name, rows));
    }
    if (peek(input, field, values, 2) < 2 || (values[0] != 0 && values[0] != 1) ||
        !counts_rows(values, 2) || names_an_axis(name)) {
        return false;
    }
    size_t rows = peek(input, field, values, MOST_ROWS);
    if (rows < FEWEST_ROWS || !counts_rows(values, rows)) {
        return false;
    }
    gk_warn("%s: column %s counts the rows, so it is not a feature; say so with --id or --ignore, "
            "or keep it with --columns",
            input->name, gk_quote(name).text);
    return true;
}

void gk_set_row_numbers_aside(gk_plan *plan, const gk_input *first, gk_peek_function *peek) {
    const gk_names *names = plan->names;
    for (size_t column = 0, field = 0; column < names->count && plan->feature_count > 1;
         column += gk_field_at(names, column).length, field++) {
        const gk_role *role = &plan->roles[column];
        const char *name = gk_name_at(names, column);
        bool is_number = role->feature != GK_NONE && role->category_slot == GK_NONE;
        // Beside a list, the other columns only pass through.
        bool is_idle_id = role->feature == GK_NONE && role->first_slot == GK_NONE &&
                          !role->weight && !role->ignored && gk_names_an_id(name);
        if ((is_number || is_idle_id) && !gk_field_at(names, column).is_list &&
            numbers_the_rows(first, peek, field, name)) {
            gk_plan_demote_to_id(plan, column);
        }
    }
}
