#include "table/text/text_format.h"

#include "common/memory.h"
#include "runtime/ranks.h"
#include "table/columns/choice/make_plan.h"
#include "table/columns/fields.h"
#include "table/text/cells/list_cells.h"
#include "table/text/cells/notation.h"
#include "table/text/layout/text_layout.h"
#include "table/text/text_pieces.h"
#include "table/text/text_reader.h"
#include "table/write/delimited_rows.h"

#include <math.h>
#include <stdlib.h>

static void open_text(gk_reader *reader, gk_input *input) {
    const gk_input *first = reader->inputs;
    gk_text_input *text = input->state = gk_alloc_zeroed(1, sizeof *text);
    gk_header_hints hints = {&reader->options, input != first ? &first->names : NULL};
    bool streaming = !gk_may_read_ahead(reader, input);
    text->sample = gk_begin_text_layout(input, hints, !reader->options.format, streaming);
    text->owes_header_check =
        streaming && !input->names.from_header && reader->options.header == GK_HEADER_DETECT;
}

static gk_plan plan(gk_reader *reader) {
    return gk_plan_make(&reader->options, gk_find_list_columns(&reader->options, reader->inputs),
                        gk_layout_of(reader->inputs)->last_is_empty);
}

static size_t peek(const gk_input *input, size_t cell, double *values, size_t most) {
    const gk_sample *sample = &gk_text_of(input)->sample;
    size_t count = 0;
    for (size_t row = input->names.from_header; row < sample->rows && count < most; row++) {
        gk_cell_value found = cell < gk_sample_width(sample, row)
                                  ? gk_cell_value_of(gk_sample_cell(sample, row, cell))
                                  : (gk_cell_value){.value = NAN};
        values[count++] = found.unit ? NAN : found.value;
    }
    return count;
}

// So far the input's `columns` are the first file's cells. A list moves the later ones along.
static void place_cells(const gk_input *first, gk_input *input) {
    gk_text_input *text = gk_text_of(input);
    const gk_field *fields = gk_text_of(first)->fields;
    size_t count = input->names.count;
    text->order = memcpy(gk_alloc(count, sizeof(size_t)), input->columns, count * sizeof(size_t));
    if (fields && input != first) {
        text->fields = gk_alloc(count, sizeof *fields);
    }
    for (size_t cell = 0; fields && cell < count; cell++) {
        text->fields[cell] = fields[text->order[cell]];
        input->columns[cell] = text->fields[cell].first_column;
    }
}

static void prepare(gk_reader *reader, gk_input *input) {
    gk_refuse_items_as_text(&reader->plan);
    place_cells(reader->inputs, input);
    gk_finish_text_layout(reader, input, &gk_text_of(input)->sample);
}

static bool narrow_to_piece(gk_input *input, gk_share share) {
    gk_narrow_to_records(input, gk_records_of(input), share);
    return true;
}

// Gives every rank the decimal mark that a single reader would have found in the first file.
static void agree_on_decimal(gk_reader *reader) {
    gk_share share = reader->share;
    if (share.pieces > 1) {
        gk_reconcile_pieces(&reader->inputs[share.first_file], share);
    }
    // The first file is with rank 0, or with the first rank that has any.
    char *decimal = &gk_layout_of(reader->inputs)->decimal;
    bool has_first = share.first_file == 0 && share.end_file > 0;
    if (!has_first || share.piece > 0) {
        *decimal = '\0';
    }
    gk_ranks_reduce(decimal, 1, GK_MERGE_BYTES);
}

static void finish(gk_reader *reader) {
    if (reader->options.across_ranks) {
        agree_on_decimal(reader);
    }
    const gk_text_input *first = gk_text_of(reader->inputs);
    gk_schema *fitted = &reader->fitted;
    // Where commas delimit, the point is only an assumption until a number shows it.
    bool commas_delimit = first->layout.dialect.delimiter == ',';
    fitted->decimal = (char)(commas_delimit ? first->survey.mark : first->layout.decimal);
    fitted->quotes_commas = commas_delimit && fitted->decimal == ',';
    fitted->decimal_comma = fitted->decimal == ',' && !first->layout.first_mark;
}

static void close_text(gk_input *input) {
    gk_text_input *text = gk_text_of(input);
    gk_buffer_release(&text->layout.header);
    gk_buffer_release(&text->layout.skipped);
    gk_buffer_release(&text->first_records);
    free(text->layout.wordy);
    free(text->units);
    free(text->order);
    free(text->fields);
    gk_names_release(&text->with_lists);
    free(text);
}

const gk_format_ops gk_text_ops = {
    .kind = "text",
    .has_lines = true,
    .may_hold_totals = true,
    .open = open_text,
    .plan = plan,
    .peek = peek,
    .prepare = prepare,
    .narrow_to_piece = narrow_to_piece,
    .read_all = gk_read_all_text,
    .read_batch = gk_read_text_batch,
    .finish = finish,
    .close = close_text,
    .write_back = &gk_delimited_write_back,
};
