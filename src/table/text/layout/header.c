#include "table/text/layout/header.h"

#include "common/error.h"
#include "common/number.h"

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
    const char *lists[] = {options->columns, options->ignore, options->id,
                           options->label,   options->weight, options->categorical};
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

bool gk_holds_a_known_name(const gk_sample *sample, gk_header_hints hints) {
    gk_names names = {0};
    gk_buffer text = {0};
    for (size_t column = 0; column < gk_sample_width(sample, 0); column++) {
        const gk_cell *cell = gk_sample_cell(sample, 0, column);
        if (gk_cell_value_of(cell).kind == GK_CELL_TEXT) {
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

static bool has_text_above_numbers(const gk_sample *sample) {
    for (size_t column = 0; column < gk_sample_width(sample, 0); column++) {
        if (gk_cell_value_of(gk_sample_cell(sample, 0, column)).kind == GK_CELL_TEXT) {
            gk_census below = gk_sample_column_census(sample, column, 1);
            if (below.numbers > below.words) {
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

bool gk_is_data_at_sight(const gk_sample *sample, gk_header_hints hints) {
    return !is_known_header(sample, hints) && !has_no_number(sample) &&
           holds_enough_numbers(sample, hints.options->schema);
}

bool gk_is_plainly_header(const gk_sample *sample, gk_header_hints hints) {
    const gk_schema *schema = hints.options->schema;
    return is_known_header(sample, hints) ||
           (!(schema && schema->named) && has_no_number(sample) && has_text_above_numbers(sample));
}

bool gk_header_is_decidable(const gk_sample *sample, gk_header_hints hints) {
    if (sample->rows == 0) {
        return false;
    }
    if (hints.options->header != GK_HEADER_DETECT) {
        return sample->rows > (hints.options->header == GK_HEADER_PRESENT);
    }
    if (is_known_header(sample, hints) || has_no_number(sample)) {
        return sample->rows > 1;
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

static bool might_be_header(const gk_sample *sample, const gk_schema *schema) {
    return counts_from_zero(sample, SHORTEST_COUNT) ||
           (counts_from_zero(sample, 2) && has_fractions_below(sample)) ||
           (lists_years(sample, 0) && (sample->rows == 1 || !lists_years(sample, 1))) ||
           has_unit_above_bare_numbers(sample, false) || is_the_only_feature_name(sample, schema);
}

static bool might_be_data(const gk_sample *sample) {
    gk_census first = gk_sample_row_census(sample, 0);
    size_t called_missing = first.cells - first.numbers - first.words - first.empty;
    return first.fractions > 0 || called_missing >= first.words;
}

bool gk_has_header(const gk_sample *sample, gk_header_hints hints) {
    if (hints.options->header != GK_HEADER_DETECT) {
        return hints.options->header == GK_HEADER_PRESENT;
    }
    if (is_known_header(sample, hints)) {
        return true;
    }
    const char *name = sample->source->name;
    if (has_no_number(sample) || has_text_above_numbers(sample)) {
        if (might_be_data(sample)) {
            gk_warn("%s: taking the first row as a header, but it might be data; say --header or "
                    "--no-header",
                    name);
        }
        return true;
    }
    if (counts_from_zero(sample, SHORTEST_COUNT) && has_fractions_below(sample)) {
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
    if (might_be_header(sample, hints.options->schema)) {
        gk_warn("%s: taking the first row as data, but it might be a header; say --header or "
                "--no-header",
                name);
    }
    return false;
}
