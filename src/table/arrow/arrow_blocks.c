#include "table/arrow/arrow_blocks.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "table/typed_values.h"

#include <math.h>
#include <stdlib.h>

enum { SCRATCH_VALUES = 256 << 10 };

// Fields are taken one after another. A fault shortens `rows` for the rest, so that the one that is
// left in the end is the first in the file.
typedef struct {
    gk_table_storage *storage;
    gk_block *block;
    gk_scratch *scratch;
    const gk_arrow_handle *handle;
    size_t rows;
    const gk_arrow_use *use;
    size_t texts_taken;
} decoder;

static void set_fault(decoder *d, size_t row, gk_fault fault) {
    free(d->block->fault.message);
    d->block->fault = fault;
    d->rows = row;
}

static void reject(decoder *d, size_t row, size_t column, const char *shown, const char *problem) {
    const char *name = gk_name_at(d->storage->plan->names, column);
    set_fault(d, row,
              gk_value_fault(d->block->input, d->block->first_line + row, gk_quote(name).text,
                             shown, problem));
}

// `first` is the row at which the failed read began.
static void take_problem(decoder *d, size_t first, const gk_arrow_problem *problem) {
    gk_quoted name = gk_quote(d->handle->layout.columns[d->use->index].name);
    size_t row = first + problem->row;
    size_t line = d->block->first_line + row;
    if (problem->is_ragged) {
        set_fault(d, row,
                  gk_ragged_list_fault(d->block->input, line, name.text, problem->length,
                                       d->use->field.length));
        return;
    }
    char *place = gk_format_text("%s or later: column %s",
                                 gk_input_place(d->block->input, line).text, name.text);
    set_fault(d, row, gk_arrow_fault(d->handle, place, problem));
    free(place);
}

static void read_numbers(decoder *d, size_t first, size_t count, gk_arrow_target *target) {
    gk_arrow_problem problem = {0};
    if (!d->handle->arrow->read_numbers(d->block->findings, d->use->index, d->block->offset + first,
                                        count, target, &problem)) {
        take_problem(d, first, &problem);
    }
}

static void take_number(decoder *d, size_t row, size_t column, double value) {
    const gk_role *role = &d->storage->plan->roles[column];
    gk_verdict verdict =
        gk_take_number(d->storage, d->block, role, d->block->first_row + row, value);
    if (verdict != GK_VALUE_OK) {
        reject(d, row, column, gk_show_number(value).text, gk_verdict_problem(verdict, role));
    }
}

// The general way, which looks at each value in its own role.
static void take_numbers_singly(decoder *d) {
    gk_field span = d->use->field;
    size_t rows_at_once = gk_least(gk_ceil_div(SCRATCH_VALUES, span.length), d->rows);
    double *values =
        (void *)gk_buffer_room(&d->scratch->numbers, rows_at_once * span.length * sizeof *values);
    for (size_t first = 0; first < d->rows; first += rows_at_once) {
        size_t count = gk_least(rows_at_once, d->rows - first);
        read_numbers(d, first, count,
                     &(gk_arrow_target){values, span.length, span.length * sizeof *values,
                                        GK_ARROW_AS_DOUBLE, false});
        const double *value = values;
        for (size_t row = first; row < first + count; row++) {
            for (size_t at = 0; at < span.length && row < d->rows; at++, value++) {
                if (gk_role_is_numeric(&d->storage->plan->roles[span.first_column + at])) {
                    take_number(d, row, span.first_column + at, *value);
                }
            }
        }
    }
}

static bool holds_infinity(const decoder *d, size_t first_feature) {
    bool holds = false;
    for (size_t row = 0; row < d->rows; row++) {
        for (size_t at = 0; at < d->use->field.length; at++) {
            holds |= isinf(gk_storage_get(d->storage, d->block->first_row + row,
                                          first_feature + at)) != 0;
        }
    }
    return holds;
}

// Decodes a field straight into its place in the matrix. False if some value there needs judging.
static bool take_run(decoder *d) {
    gk_table_storage *storage = d->storage;
    size_t feature = d->use->as.first_feature;
    gk_arrow_target target = {
        .values = (char *)gk_storage_row(storage, d->block->first_row) +
                  feature * gk_value_size(storage->type),
        .length = d->use->field.length,
        .row_bytes = gk_storage_row_bytes(storage),
    };
    if (storage->type == GK_FLOAT32 || storage->type == GK_FLOAT64) {
        target.conversion = storage->type == GK_FLOAT32 ? GK_ARROW_AS_FLOAT : GK_ARROW_AS_DOUBLE;
    } else if (!gk_arrow_is_stored_as(d->handle->layout.columns[d->use->index].element,
                                      storage->type)) {
        return false;
    }
    read_numbers(d, 0, d->rows, &target);
    if (!target.is_irregular) {
        return true;
    }
    d->block->has_missing = true;
    return storage->options->missing != GK_MISSING_ERROR && !holds_infinity(d, feature);
}

static void take_text(void *context, const char *text, size_t length) {
    decoder *d = context;
    size_t row = d->texts_taken++;
    size_t column = d->use->field.first_column;
    const char *problem =
        row < d->rows ? gk_take_string(d->storage, d->block, &d->storage->plan->roles[column],
                                       d->block->first_row + row, text, length)
                      : NULL;
    if (problem) {
        reject(d, row, column, text ? gk_quote_bytes(text, length).text : "null", problem);
    }
}

void gk_decode_arrow_block(const gk_decoding *decoding, gk_block *block, gk_scratch *scratch) {
    const gk_arrow_input *state = gk_arrow_input_of(block->input);
    decoder d = {decoding->storage, block, scratch, state->handle, .rows = block->rows};
    gk_line_marks_add(&block->marks,
                      (gk_line_mark){block->first_row, block->first_line, block->input});
    for (size_t at = 0; at < state->use_count && d.rows > 0; at++) {
        d.use = &state->uses[at];
        if (d.use->as.has_numbers && !(d.use->as.first_feature != GK_NONE && take_run(&d))) {
            take_numbers_singly(&d);
        }
        d.texts_taken = 0;
        gk_arrow_problem problem = {0};
        if (d.use->as.has_texts &&
            !d.handle->arrow->read_texts(block->findings, d.use->index, block->offset, d.rows,
                                         take_text, &d, &problem)) {
            take_problem(&d, 0, &problem);
        }
    }
}
