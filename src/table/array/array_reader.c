#include "table/array/array_reader.h"

#include "common/memory.h"
#include "common/number.h"
#include "common/sizes.h"
#include "runtime/budget.h"
#include "table/blocks.h"
#include "table/mapping.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 256 << 10, ROUND_BYTES = 16 << 20 };

static gk_array *array_of(const gk_input *input) {
    return input->state;
}

static size_t rows_in(const gk_input *input, size_t bytes) {
    return bytes > input->row_bytes ? bytes / input->row_bytes : 1;
}

GK_NORETURN static void fail_cut_off(const gk_input *input, size_t row) {
    gk_fault_raise(&input->source->fault);
    if (array_of(input)->rows != GK_UNCOUNTED) {
        gk_fail(GK_EXIT_DATA, "%s is cut off: it holds %zu of the %zu rows that its header gives",
                input->name, row, array_of(input)->rows);
    }
    gk_fail(GK_EXIT_DATA, "%s is cut off in row %zu, or its rows do not have %zu values",
            input->name, row, array_of(input)->width);
}

static void check_file_size(const gk_input *input) {
    const gk_source *source = input->source;
    uint64_t bytes = source->size - gk_least(gk_source_offset(source), source->size);
    size_t rows = bytes / input->row_bytes;
    if (array_of(input)->rows == GK_UNCOUNTED ? rows == 0 : rows < array_of(input)->rows) {
        fail_cut_off(input, array_of(input)->by_column ? 0 : rows);
    }
}

// Whether rows can hold such elements as they are, and if so as which type.
static bool is_value_type(gk_element_type element, gk_value_type *type) {
    static const char kinds[GK_VALUE_TYPES] = {
        [GK_FLOAT32] = 'f', [GK_FLOAT64] = 'f', [GK_FLOAT16] = 'f', [GK_BFLOAT16] = GK_BFLOAT_KIND,
        [GK_INT8] = 'i',    [GK_UINT8] = 'u'};
    for (*type = 0; *type < GK_VALUE_TYPES; ++*type) {
        if (element.kind == kinds[*type] && element.size == gk_value_size(*type)) {
            return !element.swapped || element.size == 1;
        }
    }
    return false;
}

static void open_array(gk_reader *reader, gk_input *input) {
    gk_source *source = input->source;
    gk_array *array = input->state = gk_alloc(1, sizeof *array);
    *array = gk_read_array_header(source, input->format->read_array_header, reader->options.width);
    if (!is_value_type(array->element, &input->type)) {
        input->type = gk_element_fits_float(array->element) ? GK_FLOAT32 : GK_FLOAT64;
    }
    input->has_wide_integers = input->type == GK_FLOAT64 && array->element.kind != 'f';
    input->row_bytes = gk_array_row_bytes(array_of(input));
    if (gk_element_is_string(array_of(input)->element)) {
        gk_fail(GK_EXIT_DATA, "%s holds strings, not numbers", input->name);
    }
    if (array_of(input)->rows == 0 ||
        (array_of(input)->rows == GK_UNCOUNTED && !gk_source_want(source, 1))) {
        gk_fault_raise(&source->fault);
        gk_fail(GK_EXIT_DATA, "%s is empty", input->name);
    }
    // A whole row must exist before a header's width is believed and memory is spent on it.
    if (source->random_access) {
        check_file_size(input);
    } else if (!gk_source_want(source, input->row_bytes)) {
        fail_cut_off(input, 0);
    }
    while (input->names.count < array_of(input)->width) {
        gk_names_add(&input->names, "", 0);
    }
}

// The last piece has no limit, so that it meets whatever is wrong with the file's end.
static bool narrow_to_piece(gk_input *input, gk_share share) {
    if (array_of(input)->by_column) {
        return false;
    }
    gk_source *source = input->source;
    uint64_t start = gk_source_offset(source);
    size_t rows = gk_least(array_of(input)->rows, (source->size - start) / input->row_bytes);
    input->rows_read = gk_piece_start(share, rows);
    input->line += input->rows_read;
    if (!gk_is_last_piece(share)) {
        array_of(input)->rows = gk_piece_end(share, rows);
        gk_source_end_at(source, start + array_of(input)->rows * input->row_bytes);
    }
    gk_source_seek(source, start + input->rows_read * input->row_bytes);
    return true;
}

static bool rows_are_finite(const gk_table_storage *storage, const void *values, size_t rows) {
    return gk_values_are_finite(storage->type, values, rows * storage->width);
}

// One row of the file, on its way into the table.
typedef struct {
    const char *bytes;
    size_t stride;
    size_t row;
    size_t line;
    bool holds_stored_row; // see holds_stored_rows
    double *values;        // room for every column
} array_row;

static bool judge_row(const gk_decoding *decoding, gk_block *block, const array_row *row,
                      gk_buffer *text) {
    const gk_input *input = decoding->input;
    gk_decode_elements(array_of(input)->element, row->bytes, row->stride, array_of(input)->width,
                       row->values);
    for (size_t column = 0; column < array_of(input)->width; column++) {
        const gk_role *role = &decoding->storage->plan->roles[column];
        if (role->feature == GK_NONE && !role->weight) {
            continue;
        }
        gk_verdict verdict = gk_judge_value(decoding->storage, role, row->values[column]);
        block->has_missing |= isnan(row->values[column]) != 0;
        if (verdict != GK_VALUE_OK) {
            text->length = 0;
            gk_add_element_text(text, array_of(input)->element, row->bytes + column * row->stride);
            block->fault =
                gk_data_fault(gk_cell_complaint(input, row->line, column, text->bytes, text->length,
                                                gk_verdict_problem(verdict, role)));
            return false;
        }
    }
    return true;
}

static void store_decoded(gk_table_storage *storage, const array_row *row) {
    const size_t *columns = storage->plan->feature_columns;
    gk_value_type type = storage->type;
    void *into = gk_storage_row(storage, row->row);
    for (size_t i = 0, width = storage->width; i < width; i++) {
        gk_set_value(type, into, i, row->values[columns[i]]);
    }
}

// Stores the row's features, unless they stay in a mapped file, and returns where they are.
static const void *take_features(gk_table_storage *storage, const gk_array *array,
                                 const array_row *row) {
    if (!row->holds_stored_row) {
        gk_decode_elements(array->element, row->bytes, row->stride, array->width, row->values);
        store_decoded(storage, row);
        return gk_storage_row(storage, row->row);
    }
    const char *features = row->bytes + storage->plan->feature_columns[0] * row->stride;
    // A verbatim row is already in its place.
    return storage->mapped ? features
                           : memmove(gk_storage_row(storage, row->row), features,
                                     gk_storage_row_bytes(storage));
}

// Labels and ids kept as floats are mostly whole numbers, and searching for their shortest digits
// would cost more than all the rest of a narrow row. Up to 2^24 those are the integer's digits.
static void take_text(gk_texts *texts, gk_element_type type, const char *bytes, gk_buffer *text) {
    double value = NAN;
    if (type.kind == 'f') {
        gk_decode_elements(type, bytes, 0, 1, &value);
    }
    if (fabs(value) <= 0x1p24 && value == (int32_t)value && (value != 0 || !signbit(value))) {
        char digits[GK_NUMBER_SIZE];
        gk_texts_add(texts, digits, gk_format_signed(digits, (int32_t)value));
    } else if (type.kind == 'f' && isnan(value)) {
        gk_texts_add(texts, "", 0);
    } else {
        text->length = 0;
        gk_add_element_text(text, type, bytes);
        gk_texts_add(texts, text->bytes, text->length);
    }
}

static bool has_right_prefix(const gk_input *input, gk_block *block, const array_row *row) {
    double width = 0;
    gk_element_type type = {array_of(input)->prefix, 'u', array_of(input)->element.swapped};
    gk_decode_elements(type, row->bytes - type.size, 0, 1, &width);
    if (width != (double)array_of(input)->width) {
        block->fault = gk_data_fault(gk_format_text("%s: %.0f values, but the first row has %zu",
                                                    gk_input_place(input, row->line).text, width,
                                                    array_of(input)->width));
    }
    return !block->fault.message;
}

static bool take_row(const gk_decoding *decoding, gk_block *block, const array_row *row,
                     gk_buffer *text) {
    gk_table_storage *storage = decoding->storage;
    const gk_plan *plan = storage->plan;
    const gk_array *array = array_of(decoding->input);
    if (array->prefix > 0 && !has_right_prefix(decoding->input, block, row)) {
        return false;
    }
    bool plain = rows_are_finite(storage, take_features(storage, array, row), 1);
    for (size_t slot = 0; slot < plan->slot_count; slot++) {
        if (plan->slots[slot].column != GK_NONE) {
            take_text(&block->slots[slot], array->element,
                      row->bytes + plan->slots[slot].column * row->stride, text);
        }
    }
    if (plan->weight_column != GK_NONE) {
        double weight = 0;
        gk_decode_elements(array->element, row->bytes + plan->weight_column * row->stride, 0, 1,
                           &weight);
        ((double *)storage->weights.start)[row->row] = weight;
        plain &= weight >= 0 && weight <= DBL_MAX;
    }
    return plain || judge_row(decoding, block, row, text);
}

// Whether each of the file's rows has the table's row in it, byte for byte.
static bool holds_stored_rows(const gk_table_storage *storage, const gk_array *array) {
    const size_t *columns = storage->plan->feature_columns;
    gk_value_type type = GK_FLOAT64;
    bool holds = is_value_type(array->element, &type) && type == storage->type &&
                 !array->by_column && storage->width > 0;
    for (size_t i = 1; holds && i < storage->width; i++) {
        holds = columns[i] == columns[0] + i;
    }
    return holds;
}

// Whether the file's bytes are exactly those of the table's matrix, so that a block can be read
// straight into its place.
static bool is_verbatim(const gk_table_storage *storage, const gk_array *array) {
    const gk_plan *plan = storage->plan;
    bool same = holds_stored_rows(storage, array) && array->prefix == 0 &&
                storage->width == array->width && plan->weight_column == GK_NONE;
    for (size_t column = 0; same && column < array->width; column++) {
        same = plan->roles[column].first_slot == GK_NONE;
    }
    return same;
}

static void decode_block(const gk_decoding *decoding, gk_block *block, gk_scratch *scratch) {
    gk_table_storage *storage = decoding->storage;
    const gk_input *input = decoding->input;
    const gk_array *array = array_of(input);
    gk_line_marks_add(&block->marks, (gk_line_mark){block->first_row, block->first_line, input});

    bool verbatim = is_verbatim(storage, array);
    char *copy = verbatim && !storage->mapped ? gk_storage_row(storage, block->first_row) : NULL;
    if (!decoding->bytes) {
        copy = copy ? copy : gk_buffer_room(&scratch->bytes, block->length);
        block->fault = gk_source_read_at(input->source, copy, block->length, block->offset);
    } else if (copy) {
        memcpy(copy, decoding->bytes + block->offset, block->length);
    }
    const char *bytes = (copy ? copy : decoding->bytes + block->offset) + array->prefix;
    if (block->fault.message || (verbatim && rows_are_finite(storage, bytes, block->rows))) {
        return;
    }
    size_t step = array->by_column ? array->element.size : input->row_bytes;
    array_row row = {
        .stride = array->element.size * (array->by_column ? array->rows : 1),
        .holds_stored_row = holds_stored_rows(storage, array),
        .values = (void *)gk_buffer_room(&scratch->numbers, array->width * sizeof(double)),
    };
    for (size_t i = 0; i < block->rows; i++) {
        row.bytes = bytes + i * step;
        row.row = block->first_row + i;
        row.line = block->first_line + i;
        if (!take_row(decoding, block, &row, &scratch->cell)) {
            break;
        }
    }
}

// Takes rows that start at `offset` in `bytes`, or in the file if that is NULL.
static void take_rows(gk_table_storage *storage, gk_input *input, const char *bytes,
                      uint64_t offset, size_t rows) {
    size_t step = array_of(input)->by_column ? array_of(input)->element.size : input->row_bytes;
    gk_block_list list = {0};
    while (list.rows < rows) {
        size_t count = gk_least(rows_in(input, BLOCK_BYTES), rows - list.rows);
        gk_block_list_add(&list, (gk_block){.offset = offset + list.rows * step,
                                            .length = count * input->row_bytes,
                                            .rows = count,
                                            .lines = count});
    }
    gk_decode_blocks(&(gk_decoding){storage, input, &list, bytes, .decode = decode_block});
    free(list.blocks);
}

static void check_end(const gk_input *input) {
    bool counted = array_of(input)->rows != GK_UNCOUNTED;
    bool more = !gk_array_ends_here(input->source, array_of(input));
    if (counted ? input->rows_read < array_of(input)->rows : more) {
        fail_cut_off(input, input->rows_read);
    }
    gk_fault_raise(&input->source->fault);
    if (more) {
        gk_fail(GK_EXIT_DATA, "%s goes on after the %zu rows that its header gives", input->name,
                array_of(input)->rows);
    }
}

// No row of a Fortran-order array is whole until the last column has been read.
static bool take_by_column(gk_table_storage *storage, gk_input *input, size_t rows) {
    size_t bytes = array_of(input)->rows * input->row_bytes;
    if (!gk_source_want(input->source, bytes)) {
        fail_cut_off(input, 0);
    }
    if (input->rows_read == 0) {
        gk_reorder_columns(array_of(input), input->source->window.bytes + input->source->consumed);
    }
    take_rows(storage, input, gk_source_bytes(input->source),
              input->rows_read * array_of(input)->element.size, rows);
    gk_source_consume(input->source, input->rows_read == array_of(input)->rows ? bytes : 0);
    return true;
}

// Waits for the first `min_rows` of up to `max_rows`.
static bool take_arrived(gk_table_storage *storage, gk_input *input, size_t min_rows,
                         size_t max_rows) {
    gk_source *source = input->source;
    size_t rows = gk_least(max_rows, array_of(input)->rows - input->rows_read);
    if (rows > 0 && array_of(input)->by_column) {
        return take_by_column(storage, input, rows);
    }
    rows = gk_least(rows, rows_in(input, gk_budget_share(ROUND_BYTES, GK_ROUNDS_IN_BUDGET)));
    gk_source_want(source, gk_least(min_rows, rows) * input->row_bytes);
    for (bool more = true; more && gk_source_available(source) < rows * input->row_bytes;) {
        more = gk_source_fill(source, false);
    }
    rows = gk_least(rows, gk_source_available(source) / input->row_bytes);
    if (rows == 0) {
        check_end(input);
        return false;
    }
    take_rows(storage, input, gk_source_bytes(source), 0, rows);
    gk_source_consume(source, rows * input->row_bytes);
    return true;
}

// False, with nothing taken, if the rows cannot be used where they lie.
static bool take_mapped(gk_table_storage *storage, gk_input *input) {
    const gk_array *array = array_of(input);
    gk_row_parts *parts = &storage->parts;
    if (!holds_stored_rows(storage, array) || input->rows_read == array->rows ||
        (parts->count > 0 && parts->stride != input->row_bytes)) {
        return false;
    }
    gk_mapped_rest rest = gk_map_rest(&storage->files, input->source);
    if (!rest.bytes || (rest.offset + array->prefix) % array->element.size != 0) {
        return false;
    }
    size_t rows = gk_least(array->rows - input->rows_read, rest.length / input->row_bytes);
    if (!is_verbatim(storage, array) || !gk_send_rows(storage, input, rest.offset, rows)) {
        if (storage->is_mapped_only_to_send) {
            return false;
        }
        take_rows(storage, input, rest.bytes, 0, rows);
    }
    gk_source_seek(input->source, rest.offset + rows * input->row_bytes);
    check_end(input);
    size_t features_at = array->prefix + storage->plan->feature_columns[0] * array->element.size;
    parts->stride = input->row_bytes;
    gk_row_parts_add(parts, rest.bytes + features_at, rows);
    return true;
}

static void read_all(gk_table_storage *storage, gk_input *input) {
    if (storage->mapped && take_mapped(storage, input)) {
        return;
    }
    gk_storage_stop_mapping(storage);
    gk_source *source = input->source;
    if (source->random_access && !array_of(input)->by_column) {
        uint64_t start = gk_source_offset(source);
        size_t rows = gk_least(array_of(input)->rows - input->rows_read,
                               (source->size - start) / input->row_bytes);
        take_rows(storage, input, NULL, start, rows);
        gk_source_seek(source, start + rows * input->row_bytes);
        check_end(input);
        return;
    }
    if (array_of(input)->rows != GK_UNCOUNTED) {
        gk_storage_expect(storage, array_of(input)->rows);
    }
    for (bool more = true; more;) {
        more = take_arrived(storage, input, SIZE_MAX, SIZE_MAX);
    }
}

static bool read_batch(gk_table_storage *storage, gk_input *input, size_t max_rows) {
    return take_arrived(storage, input, 1, max_rows);
}

static void close_array(gk_input *input) {
    free(input->state);
}

const gk_format_ops gk_array_ops = {
    .kind = "an array",
    .is_matrix = true,
    .can_be_mapped = true,
    .open = open_array,
    .narrow_to_piece = narrow_to_piece,
    .read_all = read_all,
    .read_batch = read_batch,
    .close = close_array,
};
