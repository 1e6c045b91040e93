#include "table/arrow/arrow_input.h"

#include "common/memory.h"
#include "io/compression/decompress.h"
#include "table/columns/auto_categories.h"
#include "table/format_ops.h"
#include "table/text/text_limits.h"

#include <stdio.h>
#include <stdlib.h>

static gk_arrow_list_shape measure(const gk_arrow_handle *handle, size_t field) {
    gk_arrow_list_shape shape = {0};
    gk_arrow_problem problem = {0};
    if (!handle->arrow->measure_list(handle->file, field, &shape, &problem)) {
        gk_arrow_fail(handle, &problem);
    }
    return shape;
}

// The first of several shards may well have no rows, and then a later one shows a list's length.
static gk_arrow_list_shape measure_in_later_files(const gk_reader *reader, const char *name) {
    gk_arrow_list_shape shape = {0};
    struct stat status;
    for (size_t index = 1; shape.length == 0 && index < reader->input_count &&
                           gk_can_reopen(reader->paths[index], &status);
         index++) {
        gk_source *source = gk_decompressed(gk_source_open(reader->paths[index]));
        bool is_parquet = gk_starts_like_parquet(source);
        if (!is_parquet && !gk_starts_like_arrow(source)) {
            gk_source_close(source);
            break;
        }
        gk_arrow_handle *later = gk_arrow_open(source, is_parquet, false);
        for (size_t field = 0; field < later->layout.column_count; field++) {
            const gk_arrow_column *column = &later->layout.columns[field];
            shape =
                column->is_list && strcmp(column->name, name) == 0 ? measure(later, field) : shape;
        }
        gk_arrow_close(later);
        gk_source_close(source);
    }
    return shape;
}

// A list that has no values, or too many to be features, stays one column that can only be passed
// through.
static void name_columns(const gk_reader *reader, gk_input *input) {
    gk_arrow_input *state = gk_arrow_input_of(input);
    const gk_arrow_layout *layout = &state->handle->layout;
    state->spans = gk_alloc(layout->column_count, sizeof *state->spans);
    input->names.from_header = true;
    for (size_t field = 0; field < layout->column_count; field++) {
        const gk_arrow_column *column = &layout->columns[field];
        gk_arrow_list_shape shape = {0};
        if (column->is_list) {
            shape = measure(state->handle, field);
            shape = shape.length > 0 ? shape : measure_in_later_files(reader, column->name);
        }
        size_t length = input->names.count + shape.length <= GK_MOST_COLUMNS ? shape.length : 0;
        state->spans[field] = (gk_arrow_span){
            gk_names_add_field(&input->names, column->name, strlen(column->name), length),
            shape.page_rows};
    }
    input->names.is_index = gk_alloc_zeroed(input->names.count, sizeof(bool));
    for (size_t field = 0; field < layout->column_count; field++) {
        input->names.is_index[state->spans[field].field.first_column] =
            layout->columns[field].is_index;
    }
}

// Only the first file's lists are measured and named. A later file is matched field by field, so
// a list of another length is found in the row that has it.
void gk_open_arrow_input(gk_reader *reader, gk_input *input) {
    gk_arrow_input *state = input->state = gk_alloc_zeroed(1, sizeof *state);
    state->first = reader->inputs;
    struct stat status;
    input->stays_open = reader->options.keep_text &&
                        reader->options.output_format == GK_FORMAT_PARQUET &&
                        !gk_can_reopen(reader->paths[input - reader->inputs], &status);
    state->handle = gk_arrow_open(input->source, strcmp(input->format->name, "parquet") == 0,
                                  input->stays_open);
    const gk_arrow_layout *layout = &state->handle->layout;
    if (layout->column_count == 0) {
        gk_fail(GK_EXIT_DATA, "%s has no columns", input->name);
    }
    input->row_count = layout->rows == GK_ARROW_UNCOUNTED ? 0 : layout->rows;
    state->fields = (gk_names){.file = input->name, .from_header = true};
    for (size_t field = 0; field < layout->column_count; field++) {
        const char *name = layout->columns[field].name;
        gk_names_add(&state->fields, name, strlen(name));
    }
    gk_names_index(&state->fields);
    if (input == reader->inputs) {
        name_columns(reader, input);
    }
}

// A look costs a page of the column, so it is spent only where row numbers are likely.
size_t gk_peek_arrow_input(const gk_input *input, size_t field, double *values, size_t most) {
    const gk_arrow_handle *handle = gk_arrow_input_of(input)->handle;
    const gk_arrow_column *column = &handle->layout.columns[field];
    if (column->kind != GK_ARROW_NUMBER || column->is_list ||
        !(gk_names_an_id(column->name) || (field == 0 && column->element.kind != 'f'))) {
        return 0;
    }
    gk_arrow_target target = {NULL, 1, sizeof *values, GK_ARROW_AS_DOUBLE, false};
    target.values = values;
    gk_arrow_problem problem = {0};
    size_t count = most;
    if (!handle->arrow->peek(handle->file, field, &count, &target, &problem)) {
        gk_arrow_fail(handle, &problem);
    }
    return count;
}

static void check_use(const gk_input *input, const gk_arrow_use *use) {
    const gk_arrow_input *state = gk_arrow_input_of(input);
    const gk_arrow_column *column = &state->handle->layout.columns[use->index];
    const char *problem = NULL;
    if (input != state->first && column->is_list != use->field.is_list) {
        problem = use->field.is_list ? "not a list of numbers, as in the first file"
                                     : "unlike the first file's";
    } else if (column->is_list && !use->field.is_list) {
        problem = "and its lists are all empty, or above the limit of 1000000 values in a row";
    } else if (use->as.has_numbers && column->kind == GK_ARROW_TEXT) {
        problem = "not numbers; give it to --id or --ignore, say --categorical auto, or name the "
                  "features with --columns";
    } else if (column->kind == GK_ARROW_OTHER) {
        problem = "which can only be passed through; see --columns and --ignore";
    }
    if (problem) {
        gk_fail(GK_EXIT_DATA, "%s: column %s has type %s, %s", input->name,
                gk_quote(column->name).text, gk_quote(column->type_name).text, problem);
    }
}

bool gk_arrow_is_stored_as(gk_arrow_element element, gk_value_type type) {
    char name[16];
    snprintf(name, sizeof name, "%s%zu",
             element.kind == 'f'   ? "float"
             : element.kind == 'i' ? "int"
                                   : "uint",
             8 * element.size);
    return strcmp(name, gk_value_type_name(type)) == 0;
}

// Features stay in their own type if they all have the same, and nothing is to be put among them.
static void choose_type(const gk_reader *reader, gk_input *input, const gk_arrow_use *uses,
                        size_t count) {
    const gk_arrow_column *columns = gk_arrow_input_of(input)->handle->layout.columns;
    bool stays[GK_VALUE_TYPES];
    memset(stays,
           !reader->plan.has_categories && reader->options.missing == GK_MISSING_ERROR &&
               !reader->plan.na_values,
           sizeof stays);
    bool has_wide_floats = false;
    bool has_wide_integers = false;
    for (size_t at = 0; at < count; at++) {
        const gk_role *role = &reader->plan.roles[uses[at].field.first_column];
        if (!uses[at].as.has_numbers || (!uses[at].field.is_list && role->feature == GK_NONE)) {
            continue;
        }
        gk_arrow_element element = columns[uses[at].index].element;
        has_wide_floats |= element.kind == 'f' && element.size > sizeof(float);
        has_wide_integers |= element.kind != 'f' && element.size > sizeof(int16_t);
        for (size_t type = 0; type < GK_VALUE_TYPES; type++) {
            stays[type] &= gk_arrow_is_stored_as(element, (gk_value_type)type);
        }
    }
    input->type = has_wide_floats || has_wide_integers ? GK_FLOAT64 : GK_FLOAT32;
    input->has_wide_integers = has_wide_integers && !has_wide_floats;
    for (size_t type = 0; type < GK_VALUE_TYPES && reader->plan.feature_count > 0; type++) {
        input->type = stays[type] ? (gk_value_type)type : input->type;
    }
}

// The caller frees them.
static gk_arrow_use *find_uses(const gk_plan *plan, const gk_input *input, size_t *count) {
    const gk_arrow_input *state = gk_arrow_input_of(input);
    gk_arrow_use *uses = gk_alloc(state->fields.count, sizeof *uses);
    *count = 0;
    gk_refuse_items_as_text(plan);
    for (size_t at = 0; at < state->fields.count; at++) {
        gk_arrow_span span = gk_arrow_input_of(state->first)->spans[at];
        gk_arrow_use use = {span.field, span.page_rows, state->own_fields[at],
                            gk_use_of_field(plan, span.field)};
        if (use.as.has_numbers || use.as.has_texts) {
            check_use(input, &use);
            uses[(*count)++] = use;
        }
    }
    return uses;
}

static bool holds_integers(const gk_input *input, const gk_arrow_use *uses, size_t count,
                           size_t column) {
    const gk_arrow_column *columns = gk_arrow_input_of(input)->handle->layout.columns;
    for (size_t at = 0; at < count; at++) {
        gk_arrow_element element = columns[uses[at].index].element;
        if (uses[at].field.first_column == column) {
            return element.kind == 'i' || (element.kind == 'u' && element.size < sizeof(int64_t));
        }
    }
    return false;
}

void gk_prepare_arrow_input(gk_reader *reader, gk_input *input) {
    gk_arrow_input *state = gk_arrow_input_of(input);
    size_t *first_fields = gk_match_names(&gk_arrow_input_of(state->first)->fields, &state->fields);
    state->own_fields = gk_alloc(state->fields.count, sizeof *state->own_fields);
    for (size_t field = 0; field < state->fields.count; field++) {
        state->own_fields[first_fields[field]] = field;
    }
    free(first_fields);
    if (input == state->first && reader->input_count == 1 && state->handle->layout.rows == 0) {
        gk_fail(GK_EXIT_DATA, "%s has columns but no rows", input->name);
    }
    if (input == state->first && gk_guesses_categories(&reader->options)) {
        for (size_t field = 0; field < state->fields.count; field++) {
            gk_guess_category(&reader->plan, state->spans[field].field.first_column,
                              state->handle->layout.columns[field].kind == GK_ARROW_TEXT);
        }
    }
    size_t count = 0;
    gk_arrow_use *uses = find_uses(&reader->plan, input, &count);
    choose_type(reader, input, uses, count);
    input->has_integer_ids =
        holds_integers(input, uses, count, reader->plan.slots[GK_ID_SLOT].column);
    if (state->first->has_integer_ids && !input->has_integer_ids) {
        gk_fail(GK_EXIT_DATA, "%s: its ids are not integers, as those of %s are", input->name,
                state->first->name);
    }
    free(uses);
}

void gk_select_arrow_fields(const gk_plan *plan, gk_input *input) {
    gk_arrow_input *state = gk_arrow_input_of(input);
    state->uses = find_uses(plan, input, &state->use_count);
    bool *wanted = gk_alloc_zeroed(state->fields.count, sizeof *wanted);
    wanted[0] = state->use_count == 0; // Arrow would take no fields to mean all of them
    for (size_t at = 0; at < state->use_count; at++) {
        wanted[state->uses[at].index] = true;
    }
    state->handle->arrow->select(state->handle->file, wanted);
    free(wanted);
}
