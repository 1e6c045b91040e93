// The state of a Parquet or Arrow file, and how its fields become the table's columns.
#ifndef GK_TABLE_ARROW_ARROW_INPUT_H
#define GK_TABLE_ARROW_ARROW_INPUT_H

#include "table/arrow/arrow_file.h"
#include "table/columns/fields.h"
#include "table/reader.h"

// One of the first file's fields.
typedef struct {
    gk_field field;
    size_t page_rows; // see gk_arrow_list_shape
} gk_arrow_span;

// A field that this file is read for.
typedef struct {
    gk_field field;
    size_t page_rows;
    size_t index; // among this file's fields
    gk_field_use as;
} gk_arrow_use;

typedef struct {
    gk_arrow_handle *handle; // NULL once it has been read, unless the input stays open

    gk_names fields;
    gk_arrow_span *spans; // only the first file has them
    const gk_input *first;
    size_t *own_fields; // this file's field for each of the first file's

    gk_arrow_use *uses; // NULL until reading starts
    size_t use_count;
    bool has_ended;
    gk_arrow_batch *batch; // one that a stream of batches has yet to finish
    size_t batch_rows_taken;
} gk_arrow_input;

static inline gk_arrow_input *gk_arrow_input_of(const gk_input *input) {
    return input->state;
}

// These are `open`, `peek` and `prepare` of gk_format_ops.
void gk_open_arrow_input(gk_reader *reader, gk_input *input);
size_t gk_peek_arrow_input(const gk_input *input, size_t field, double *values, size_t most);
void gk_prepare_arrow_input(gk_reader *reader, gk_input *input);

// Sets `uses`. It waits for the first read, since a tool may add text columns to the plan till
// then.
void gk_select_arrow_fields(const gk_plan *plan, gk_input *input);

// Whether the matrix's values are such elements, bit for bit.
bool gk_arrow_is_stored_as(gk_arrow_element element, gk_value_type type);

#endif
