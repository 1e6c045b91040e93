#include "table/text/cells/list_cells.h"

#include "common/charconv_shim.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "table/columns/choice/selection.h"
#include "table/text/text_limits.h"

#include <math.h>
#include <stdlib.h>

static const char *past_spaces(const char *at, const char *end) {
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) {
        at++;
    }
    return at;
}

// Returns where the value ends, or `at` if there is none.
static const char *parse_item(const char *at, const char *end, double *value) {
    const char *stop = gk_from_chars(at, end, value);
    if (stop == at && end - at >= 4 &&
        (memcmp(at, "None", 4) == 0 || strncasecmp(at, "null", 4) == 0)) {
        *value = NAN;
        return at + 4;
    }
    return stop;
}

// Commas must separate all of the values or none, so that [0,5 0,7] is not taken for four.
size_t gk_parse_list_cell(const gk_cell *cell, double *values, size_t room) {
    gk_cell trimmed = gk_cell_trimmed(*cell);
    if (trimmed.length < 2 || trimmed.text[0] != '[' || trimmed.text[trimmed.length - 1] != ']') {
        return GK_NONE;
    }
    const char *end = trimmed.text + trimmed.length - 1;
    size_t count = 0;
    size_t commas = 0;
    for (const char *at = past_spaces(trimmed.text + 1, end); at < end; count++) {
        double value = 0;
        const char *stop = parse_item(at, end, &value);
        const char *next = past_spaces(stop, end);
        if (stop == at || (next == stop && next < end && *next != ',')) {
            return GK_NONE;
        }
        if (count < room) {
            values[count] = value;
        }
        commas += *next == ',';
        at = *next == ',' ? past_spaces(next + 1, end) : next;
    }
    return commas == 0 || commas == count - 1 ? count : GK_NONE;
}

static size_t length_at(const gk_sample *sample, size_t row, size_t column) {
    return column < gk_sample_width(sample, row)
               ? gk_parse_list_cell(gk_sample_cell(sample, row, column), NULL, 0)
               : GK_NONE;
}

bool gk_starts_with_lists(const gk_sample *sample) {
    for (size_t column = 0; column < gk_sample_width(sample, 0); column++) {
        if (length_at(sample, 0, column) != GK_NONE &&
            (sample->rows == 1 || length_at(sample, 1, column) != GK_NONE)) {
            return true;
        }
    }
    return false;
}

// The length of the column's first value, if that is a list; otherwise 0.
static size_t list_length_of(const gk_sample *sample, size_t first_row, size_t column) {
    for (size_t row = first_row; row < sample->rows && column < gk_sample_width(sample, row);
         row++) {
        size_t length = length_at(sample, row, column);
        if (length != GK_NONE && length > 0) {
            return length;
        }
        if (length == GK_NONE &&
            gk_cell_value_of(gk_sample_cell(sample, row, column)).kind != GK_CELL_MISSING) {
            break;
        }
    }
    return 0;
}

static bool picks(const gk_names *names, const char *flag, const char *list, size_t column) {
    gk_selection selection = gk_select(names, flag, list, true);
    bool is_picked = false;
    for (size_t at = 0; at < selection.count; at++) {
        is_picked |= selection.picks[at].column == column;
    }
    free(selection.picks);
    return is_picked;
}

// A list that has another use, such as being a label, is left as text.
static bool is_wanted(const gk_read_options *options, const gk_names *names, size_t column,
                      size_t length) {
    if (options->no_features || picks(names, "--id", options->id, column) ||
        picks(names, "--label", options->label, column) ||
        picks(names, "--ignore", options->ignore, column) ||
        picks(names, "--categorical", options->categorical, column)) {
        return false;
    }
    const gk_schema *schema = options->schema;
    if (!schema) {
        return !options->columns || strchr(options->columns, '[') ||
               picks(names, "--columns", options->columns, column);
    }
    const char *name = gk_name_at(names, column);
    bool is_positional =
        !schema->named || !names->from_header || gk_is_item_name(schema->columns[0].name, NULL, 0);
    bool is_feature = is_positional && length == schema->column_count &&
                      schema->columns[0].category_count == 0 && length > 1;
    for (size_t at = 0; at < schema->column_count; at++) {
        is_feature |= gk_is_item_name(schema->columns[at].name, name, 0);
    }
    return is_feature;
}

const gk_names *gk_find_list_columns(const gk_read_options *options, gk_input *first) {
    gk_text_input *text = gk_text_of(first);
    const gk_names *cells = &first->names;
    size_t *lengths = gk_alloc(cells->count, sizeof *lengths);
    size_t total = 0;
    for (size_t cell = 0; cell < cells->count; cell++) {
        size_t length = list_length_of(&text->sample, cells->from_header, cell);
        lengths[cell] = length > 0 && is_wanted(options, cells, cell, length) ? length : 0;
        total += lengths[cell];
    }
    if (total > GK_MOST_COLUMNS) {
        gk_fail(GK_EXIT_DATA, "%s: its lists are above the limit of %d columns", first->name,
                GK_MOST_COLUMNS);
    }
    if (total > 0) {
        text->with_lists = (gk_names){.file = cells->file,
                                      .from_header = cells->from_header,
                                      .first_is_blank = cells->first_is_blank,
                                      .last_is_empty = cells->last_is_empty};
        text->fields = gk_alloc(cells->count, sizeof *text->fields);
        for (size_t cell = 0; cell < cells->count; cell++) {
            const char *name = gk_name_at(cells, cell);
            text->fields[cell] =
                gk_names_add_field(&text->with_lists, name, strlen(name), lengths[cell]);
        }
        gk_names_index(&text->with_lists);
    }
    free(lengths);
    return total > 0 ? &text->with_lists : cells;
}
