#include "table/text/layout/header.h"

#include "common/error.h"
#include "common/number.h"
#include "table/columns/choice/selection.h"
#include "table/columns/na_values.h"
#include "table/columns/strings/labels.h"

#include <math.h>

enum { FIRST_YEAR = 1900, LAST_YEAR = 2100, SHORTEST_COUNT = 3, STREAM_ROWS_BELOW_A_COUNT = 100 };

static bool holds(const gk_names *names, const char *name) {
    return gk_names_find(names, name, GK_NONE) != GK_NONE;
}

static bool schema_uses(const gk_schema *schema, const gk_names *names) {
    if (!schema || !schema->named) {
        return false;
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        if (holds(names, schema->columns[i].name)) {
            return true;
        }
    }
    return schema->label && holds(names, schema->label);
}

static bool flags_use(const gk_read_options *options, const gk_names *names) {
    const char *lists[] = {options->columns, options->ignore,      options->id,  options->label,
                           options->weight,  options->categorical, options->show};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        if (gk_list_mentions(lists[i], names)) {
            return true;
        }
    }
    for (size_t i = 0; i < options->text_column_count; i++) {
        if (gk_list_mentions(options->text_columns[i].column, names) ||
            gk_list_mentions(options->text_columns[i].fallback, names)) {
            return true;
        }
    }
    return false;
}

static bool file_uses(const gk_names *file, const gk_names *names) {
    for (size_t i = 0; file && file->from_header && i < names->count; i++) {
        if (holds(file, gk_name_at(names, i))) {
            return true;
        }
    }
    return false;
}

static bool may_be_name(const gk_cell *cell) {
    gk_cell_value value = gk_cell_value_of(cell);
    return value.kind == GK_CELL_TEXT || value.is_boolean;
}

bool gk_holds_a_known_name(const gk_sample *sample, gk_header_hints hints) {
    gk_names names = {0};
    gk_buffer text = {0};
    for (size_t column = 0; column < gk_sample_width(sample, 0); column++) {
        const gk_cell *cell = gk_sample_cell(sample, 0, column);
        if (may_be_name(cell)) {
            text.length = 0;
            gk_add_cell_text(&text, cell);
            gk_names_add(&names, text.bytes, text.length);
        }
    }
    gk_names_index(&names);
    bool known = names.count > 0 &&
                 (flags_use(hints.options, &names) || schema_uses(hints.options->schema, &names) ||
                  file_uses(hints.first_file, &names));
    gk_buffer_release(&text);
    gk_names_release(&names);
    return known;
}

static bool cell_is(const gk_cell *cell, const char *text) {
    return cell->length == strlen(text) && memcmp(cell->text, text, cell->length) == 0;
}

// Names that are numbers, such as years, are known only if all of them are in their old places.
static bool repeats_known_header(const gk_sample *sample, gk_header_hints hints) {
    size_t width = gk_sample_width(sample, 0);
    const gk_names *first_file = hints.first_file;
    const gk_schema *schema = hints.options->schema;
    bool repeats = first_file && first_file->from_header && first_file->count == width;
    for (size_t column = 0; repeats && column < width; column++) {
        repeats = cell_is(gk_sample_cell(sample, 0, column), gk_name_at(first_file, column));
    }
    if (repeats || !schema || !schema->named || schema->column_count < 2) {
        return repeats;
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        size_t column = width == schema->column_count ? i : schema->columns[i].position;
        if (column >= width ||
            !cell_is(gk_sample_cell(sample, 0, column), schema->columns[i].name)) {
            return false;
        }
    }
    return true;
}

// The names that pandas gives to an array's columns, after a blank one if it writes its index too.
static bool counts_from_zero(const gk_sample *sample, size_t least_width) {
    size_t width = gk_sample_width(sample, 0);
    size_t first = gk_sample_cell(sample, 0, 0)->length == 0;
    for (size_t column = first; column < width; column++) {
        char number[GK_NUMBER_SIZE];
        gk_format_unsigned(number, column - first);
        if (!cell_is(gk_sample_cell(sample, 0, column), number)) {
            return false;
        }
    }
    return width >= least_width;
}

static bool has_fractions_below(const gk_sample *sample) {
    for (size_t row = 1; row < sample->rows; row++) {
        if (gk_sample_row_census(sample, row).fractions > 0) {
            return true;
        }
    }
    return false;
}

// A short count may well be data, such as an id, a flag and a size, unless the row below it has a
// decimal mark in every cell, as an array of floats does.
static bool names_an_array(const gk_sample *sample) {
    enum { LONG_COUNT = 8 };
    if (!counts_from_zero(sample, SHORTEST_COUNT) || !has_fractions_below(sample)) {
        return false;
    }
    bool has_marks = true;
    for (size_t column = 0; column < gk_sample_width(sample, 1); column++) {
        has_marks &= gk_cell_value_of(gk_sample_cell(sample, 1, column)).mark != 0;
    }
    return has_marks || gk_sample_cell(sample, 0, 0)->length == 0 ||
           gk_sample_width(sample, 0) >= LONG_COUNT;
}

// pandas calls a lone column 0. Measurements that all have a decimal mark seldom start with that.
static bool has_zero_above_floats(const gk_sample *sample) {
    enum { FEWEST_FLOATS = 20 };
    bool is_so = sample->rows > FEWEST_FLOATS && counts_from_zero(sample, 1) &&
                 cell_is(gk_sample_cell(sample, 0, 0), "0");
    for (size_t row = 1; is_so && row < sample->rows; row++) {
        is_so = gk_cell_value_of(gk_sample_cell(sample, row, 0)).mark != 0;
    }
    return is_so;
}

static bool is_listed_as_missing(const gk_cell *cell, const gk_read_options *options) {
    const gk_schema *schema = options->schema;
    const char *list = options->na_values || !schema ? options->na_values : schema->na_values;
    gk_cell trimmed = gk_cell_trimmed(*cell);
    return list && gk_is_na(list, trimmed.text, trimmed.length);
}

static bool has_text_above_numbers(const gk_sample *sample, const gk_read_options *options) {
    for (size_t column = 0; column < gk_sample_width(sample, 0); column++) {
        const gk_cell *cell = gk_sample_cell(sample, 0, column);
        if (may_be_name(cell) && !is_listed_as_missing(cell, options)) {
            gk_census below = gk_sample_column_census(sample, column, 1);
            // A column may well be called "true".
            if (gk_cell_value_of(cell).is_boolean ? below.booleans == 0 && below.cells > 0
                                                  : below.numbers > below.words) {
                return true;
            }
        }
    }
    return false;
}

// Such as 25%,50%,75% above quantiles.
static bool has_unit_above_bare_numbers(const gk_sample *sample, bool percent) {
    for (size_t column = 0; column < gk_sample_width(sample, 0); column++) {
        uint32_t unit = gk_cell_value_of(gk_sample_cell(sample, 0, column)).unit;
        if (unit && (unit == '%') == percent) {
            gk_census below = gk_sample_column_census(sample, column, 1);
            if (below.numbers > 0 && below.with_units == 0) {
                return true;
            }
        }
    }
    return false;
}

static bool lists_years(const gk_sample *sample, size_t row) {
    size_t years = 0;
    double previous = FIRST_YEAR - 1;
    for (size_t column = 0; column < gk_sample_width(sample, row); column++) {
        const gk_cell *cell = gk_sample_cell(sample, row, column);
        gk_cell_value value = gk_cell_value_of(cell);
        if (value.kind == GK_CELL_NUMBER) {
            if (value.mark || value.value <= previous || value.value > LAST_YEAR) {
                return false;
            }
            previous = value.value;
            years++;
        }
    }
    return years >= 2;
}

static bool has_no_number(const gk_sample *sample) {
    gk_census first = gk_sample_row_census(sample, 0);
    return first.numbers == 0 && first.words > 0;
}

size_t gk_numeric_features(const gk_schema *schema) {
    size_t count = 0;
    for (size_t i = 0; schema && i < schema->column_count; i++) {
        count += schema->columns[i].category_count == 0;
    }
    return count;
}

static bool holds_enough_numbers(const gk_sample *sample, const gk_schema *schema) {
    gk_census first = gk_sample_row_census(sample, 0);
    return first.cells - first.words >= gk_numeric_features(schema);
}

static bool is_known_header(const gk_sample *sample, gk_header_hints hints) {
    return gk_holds_a_known_name(sample, hints) || repeats_known_header(sample, hints);
}

// Whether a cell of the first row is one of the categories that the schema has for any column.
static bool holds_a_known_category(const gk_sample *sample, const gk_schema *schema) {
    bool holds = false;
    gk_buffer text = {0};
    for (size_t i = 0; schema && i < schema->column_count && !holds; i++) {
        const gk_feature_column *feature = &schema->columns[i];
        if (feature->category_count == 0) {
            continue;
        }
        gk_label_index index =
            gk_label_index_of((const char *const *)feature->categories, feature->category_count);
        for (size_t column = 0; column < gk_sample_width(sample, 0) && !holds; column++) {
            text.length = 0;
            gk_add_cell_text(&text, gk_sample_cell(sample, 0, column));
            holds = gk_label_index_find(&index, text.bytes, text.length) != GK_NONE;
        }
        gk_label_index_release(&index);
    }
    gk_buffer_release(&text);
    return holds;
}

bool gk_is_data_at_sight(const gk_sample *sample, gk_header_hints hints) {
    const gk_schema *schema = hints.options->schema;
    return !is_known_header(sample, hints) && holds_enough_numbers(sample, schema) &&
           (!has_no_number(sample) || holds_a_known_category(sample, schema));
}

bool gk_is_plainly_header(const gk_sample *sample, gk_header_hints hints) {
    const gk_schema *schema = hints.options->schema;
    return is_known_header(sample, hints) || (!(schema && schema->named) && has_no_number(sample) &&
                                              has_text_above_numbers(sample, hints.options));
}

bool gk_header_is_decidable(const gk_sample *sample, gk_header_hints hints) {
    if (sample->rows == 0) {
        return false;
    }
    if (hints.options->header != GK_HEADER_DETECT) {
        return sample->rows > (hints.options->header == GK_HEADER_PRESENT);
    }
    if (is_known_header(sample, hints) || has_no_number(sample)) {
        return sample->rows > 1 || gk_is_data_at_sight(sample, hints);
    }
    if (counts_from_zero(sample, SHORTEST_COUNT)) {
        return has_fractions_below(sample) || sample->rows > STREAM_ROWS_BELOW_A_COUNT;
    }
    return sample->rows > 1 || holds_enough_numbers(sample, hints.options->schema);
}

static bool is_the_only_feature_name(const gk_sample *sample, const gk_schema *schema) {
    return schema && schema->named && schema->column_count == 1 &&
           gk_sample_width(sample, 0) == 1 &&
           cell_is(gk_sample_cell(sample, 0, 0), schema->columns[0].name);
}

typedef struct {
    size_t count;
    double least_step; // from one number to the next, with its sign
    double most_step;
} progression;

static progression progression_of(const gk_sample *sample, size_t row) {
    progression run = {0, INFINITY, -INFINITY};
    double previous = 0;
    for (size_t column = 0; column < gk_sample_width(sample, row); column++) {
        gk_cell_value cell = gk_cell_value_of(gk_sample_cell(sample, row, column));
        if (cell.kind == GK_CELL_NUMBER && run.count++ > 0) {
            run.least_step = fmin(run.least_step, cell.value - previous);
            run.most_step = fmax(run.most_step, cell.value - previous);
        }
        previous = cell.kind == GK_CELL_NUMBER ? cell.value : previous;
    }
    return run;
}

// Whether the numbers only rise or only fall, by steps that differ by at most this ratio.
static bool is_steady(progression run, double ratio) {
    return run.least_step > 0 ? run.most_step <= ratio * run.least_step
                              : run.most_step < 0 && run.least_step >= ratio * run.most_step;
}

static bool lies_far_outside_every_column(const gk_sample *sample) {
    const double far = 3; // times the range of the numbers below
    for (size_t column = 0; column < gk_sample_width(sample, 0); column++) {
        gk_cell_value first = gk_cell_value_of(gk_sample_cell(sample, 0, column));
        double least = INFINITY;
        double most = -INFINITY;
        for (size_t row = 1; first.kind == GK_CELL_NUMBER && row < sample->rows; row++) {
            if (column < gk_sample_width(sample, row)) {
                double value = gk_cell_value_of(gk_sample_cell(sample, row, column)).value;
                least = fmin(least, value);
                most = fmax(most, value);
            }
        }
        if (least <= most &&
            fmax(first.value - most, least - first.value) <= far * (most - least)) {
            return false;
        }
    }
    return true;
}

// Names such as wavelengths or doses. A long run needs less other evidence than a short one.
static bool lists_a_scale(const gk_sample *sample) {
    enum { SHORT_RUN = 3, LONG_RUN = 8 };
    const double even = 1.01; // allows for rounding
    progression run = progression_of(sample, 0);
    if (run.count < SHORT_RUN || sample->rows < 3) {
        return false;
    }
    bool is_long = run.count >= LONG_RUN;
    return (is_long && is_steady(run, even) && !is_steady(progression_of(sample, 1), 2)) ||
           (is_steady(run, is_long ? INFINITY : 2) && lies_far_outside_every_column(sample));
}

static bool has_years_for_names(const gk_schema *schema) {
    double year = 0;
    const char *name = schema->columns[schema->column_count - 1].name;
    return gk_parse_number(name, strlen(name), &year) && year >= FIRST_YEAR;
}

// Why a first row with no text above numbers may yet be a header; NULL if nothing suggests it.
static const char *sign_of_header(const gk_sample *sample, const gk_schema *schema) {
    // A table that had no header, and was read as numbers, vouches for later ones like it.
    bool expects_data = schema && !schema->named;
    bool has_fractions = (counts_from_zero(sample, 2) && has_fractions_below(sample)) ||
                         has_zero_above_floats(sample);
    if (counts_from_zero(sample, SHORTEST_COUNT) ? !expects_data || has_fractions
                                                 : !expects_data && has_fractions) {
        return "counts 0, 1 and so on, as the names that pandas gives do";
    }
    if (lists_years(sample, 0) &&
        (sample->rows > 1 ? !lists_years(sample, 1) : schema && has_years_for_names(schema))) {
        return "lists years";
    }
    if (lists_a_scale(sample)) {
        return "rises or falls steadily, unlike the rows below";
    }
    if (has_unit_above_bare_numbers(sample, false)) {
        return "has money above plain numbers";
    }
    return is_the_only_feature_name(sample, schema) ? "is the name of the only feature" : NULL;
}

static bool recurs_below(const gk_sample *sample, size_t column) {
    const gk_cell *first = gk_sample_cell(sample, 0, column);
    for (size_t row = 1; first->length > 0 && row < sample->rows; row++) {
        const gk_cell *cell =
            column < gk_sample_width(sample, row) ? gk_sample_cell(sample, row, column) : NULL;
        if (cell && cell->length == first->length &&
            memcmp(cell->text, first->text, cell->length) == 0) {
            return true;
        }
    }
    return false;
}

// Why a first row of text may yet be data; NULL if nothing suggests it.
static const char *sign_of_data(const gk_sample *sample, const gk_read_options *options) {
    const gk_schema *schema = options->schema;
    gk_census first = gk_sample_row_census(sample, 0);
    // Numbers that are names come in order, and any two are in order.
    bool are_in_order = is_steady(progression_of(sample, 0), INFINITY) &&
                        (first.numbers > 2 || may_be_name(gk_sample_cell(sample, 0, 0)) ||
                         cell_is(gk_sample_cell(sample, 0, 0), "0"));
    if (first.fractions > 0 ||
        (first.numbers > first.words + 2 * first.booleans && !are_in_order)) {
        return "has text above numbers, but holds numbers too";
    }
    if (first.cells - first.numbers - first.words - first.empty >= first.words + first.booleans) {
        return "has as many missing values as words";
    }
    if (has_text_above_numbers(sample, options)) {
        return NULL;
    }
    if (schema && !schema->named && gk_numeric_features(schema) == 0) {
        return "holds no name and no category that is known";
    }
    for (size_t column = 0; column < first.cells; column++) {
        if (recurs_below(sample, column)) {
            return "holds text that recurs below it";
        }
    }
    return NULL;
}

static void refuse_if(const gk_sample *sample, const gk_read_options *options, const char *doubt) {
    if (doubt && options->guesses_header) {
        gk_warn("%s: the first row %s, so it may be a header or data", sample->source->name, doubt);
    } else if (doubt) {
        gk_fail(GK_EXIT_DATA,
                "%s: the first row %s, so it may be a header or data; say --header or --no-header",
                sample->source->name, doubt);
    }
}

void gk_refuse_numeric_header(const gk_sample *sample, const gk_read_options *options) {
    refuse_if(sample, options, sign_of_header(sample, options->schema));
}

bool gk_has_header(const gk_sample *sample, gk_header_hints hints) {
    const gk_read_options *options = hints.options;
    if (options->header != GK_HEADER_DETECT) {
        return options->header == GK_HEADER_PRESENT;
    }
    if (is_known_header(sample, hints)) {
        return true;
    }
    if (has_no_number(sample) && gk_is_data_at_sight(sample, hints)) {
        return false;
    }
    if (has_no_number(sample) || has_text_above_numbers(sample, options)) {
        refuse_if(sample, options, sign_of_data(sample, options));
        return true;
    }
    const char *name = sample->source->name;
    if (names_an_array(sample)) {
        gk_warn("%s: taking the first row, 0,1,2..., as a header; say --header or --no-header",
                name);
        return true;
    }
    if (has_unit_above_bare_numbers(sample, true)) {
        gk_warn("%s: taking the first row, with percentages above plain numbers, as a header; say "
                "--header or --no-header",
                name);
        return true;
    }
    gk_refuse_numeric_header(sample, options);
    return false;
}
