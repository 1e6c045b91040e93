#include "table/write/delimited_rows.h"

#include "common/memory.h"
#include "common/number.h"
#include "table/columns/fields.h"
#include "table/format_ops.h"
#include "table/text/cells/formatted_number.h"
#include "table/text/cells/list_cells.h"
#include "table/write/typed_rows.h"

#include <math.h>
#include <stdlib.h>

// A stream cannot wait for its first fraction, so it follows the table that the schema came from.
static char decimal_of(const gk_reader *reader, const gk_input *input) {
    const gk_text_layout *layout = gk_layout_of(input);
    const gk_schema *schema = reader->options.schema;
    bool is_comma = layout->decimal == ',';
    if (schema && !layout->first_mark) {
        is_comma |=
            schema->decimal_comma && (layout->dialect.delimiter != ',' || schema->quotes_commas);
    }
    return is_comma ? ',' : '.';
}

static gk_style style_of(const gk_reader *reader, const gk_input *input) {
    const gk_text_layout *layout = gk_layout_of(input);
    return (gk_style){
        layout->dialect.delimiter, decimal_of(reader, input), layout->ending, layout->encoding.name,
        layout->dialect.quote,     layout->dialect.escape,    false,          false};
}

static void add_record(const gk_writing *writing, gk_buffer *line, const gk_input *input,
                       const char *record, const char *end) {
    if (writing->style.escape_formulas) {
        gk_add_escaped_record(line, input, record, end);
    } else {
        gk_buffer_add(
            line, record,
            (size_t)(gk_ending_start(gk_layout_of(input)->dialect, record, end) - record));
    }
}

static void add_name(const gk_writing *writing, gk_buffer *line, const char *name, bool first) {
    if (!first) {
        gk_buffer_add_byte(line, writing->style.delimiter);
    }
    gk_cell trimmed = gk_cell_trimmed((gk_cell){.text = name, .length = strlen(name)});
    gk_add_text_cell(line, &writing->style, trimmed.text, trimmed.length);
}

static void add_title(const gk_writing *writing, gk_buffer *line, const gk_input *input) {
    gk_dialect dialect = gk_layout_of(input)->dialect;
    const char *record = gk_layout_of(input)->header.bytes;
    const char *title_end = record + gk_layout_of(input)->title_length;
    size_t lines = 0;
    for (const char *end; (end = gk_record_end(dialect, record, title_end, &lines)); record = end) {
        add_record(writing, line, input, record, end);
        const char *ending = gk_ending_start(dialect, record, end);
        gk_buffer_add(line, ending, (size_t)(end - ending));
    }
}

static void end_header(const gk_writing *writing, gk_buffer *line) {
    for (size_t i = 0; i < writing->names->count; i++) {
        add_name(writing, line, gk_texts_at(writing->names, i), false);
    }
    gk_buffer_add_text(line, writing->style.ending);
}

void gk_add_brief_header(const gk_writing *writing, const char *id_name, gk_buffer *line) {
    add_name(writing, line, id_name, true);
    end_header(writing, line);
}

static void add_header(const gk_writing *writing, gk_buffer *line) {
    const gk_input *first = writing->reader->inputs;
    const gk_text_layout *layout = gk_layout_of(first);
    gk_buffer_add_text(line, layout->encoding.has_mark ? "\xef\xbb\xbf" : "");
    if (layout->skipped.length > 0) {
        gk_buffer_add(line, layout->skipped.bytes, layout->skipped.length);
    }
    if (layout->title_length > 0) {
        add_title(writing, line, first);
    }
    if (!first->names.from_header && writing->names->count == 0) {
        return; // the rows are as they came, so they need no names
    }
    if (first->names.from_header) {
        add_record(writing, line, first, layout->header.bytes + layout->title_length,
                   layout->header.bytes + layout->header.length);
    } else {
        for (size_t column = 0; column < first->names.count; column++) {
            add_name(writing, line, gk_name_at(&first->names, column), column == 0);
        }
    }
    end_header(writing, line);
}

static void add_unsigned(gk_buffer *line, uint64_t value) {
    char *into = gk_buffer_room(line, GK_NUMBER_SIZE);
    line->length += gk_format_unsigned(into, value);
}

static void add_result(gk_buffer *line, const gk_style *style, const gk_result *result,
                       size_t row) {
    size_t at = result->stride > 0 ? row * result->stride : row;
    if (result->type == GK_RESULT_UINT32
            ? ((const uint32_t *)result->values)[at] == GK_NO_UINT32
            : result->type == GK_RESULT_NUMBER && isnan(((const double *)result->values)[at])) {
        gk_buffer_add_text(line, gk_empty_cell(*style));
    } else if (result->type == GK_RESULT_UINT32) {
        add_unsigned(line, ((const uint32_t *)result->values)[at]);
    } else if (result->type == GK_RESULT_NUMBER) {
        gk_add_number_cell(line, style, ((const double *)result->values)[at]);
    } else {
        const char *text = ((const char *const *)result->values)[at];
        gk_will_touch(text);
        gk_add_label_cell(line, style, text, strlen(text));
    }
}

// For a row's own id or label, as against one from a file of labels.
static gk_style style_of_own_cell(const gk_writing *writing, bool is_own) {
    gk_style style = writing->style;
    style.is_passed_on =
        is_own && writing->reader->inputs->ops->write_back == &gk_delimited_write_back;
    return style;
}

// `*row` is the first of the table's `rows` that has not been written.
static void add_new_cells(const gk_writing *writing, gk_buffer *line, size_t input_row,
                          size_t *row) {
    const gk_table *table = writing->table;
    if (writing->adds_label) {
        gk_buffer_add_byte(line, writing->style.delimiter);
        gk_style style = style_of_own_cell(writing, !writing->reader->options.labels);
        gk_add_label_cell(line, &style, gk_texts_at(table->labels, input_row),
                          gk_texts_length(table->labels, input_row));
    }
    bool used = *row < table->rows.count && gk_table_input_row(table, *row) == input_row;
    for (size_t i = 0; i < writing->result_count; i++) {
        gk_buffer_add_byte(line, writing->style.delimiter);
        if (used) {
            add_result(line, &writing->style, &writing->results[i], *row);
        } else {
            gk_buffer_add_text(line, gk_empty_cell(writing->style));
        }
    }
    *row += used;
}

void gk_add_brief_rows(const gk_writing *writing, size_t first_input_row, size_t end_input_row,
                       gk_buffer *lines) {
    const gk_table *table = writing->table;
    gk_style id_style = style_of_own_cell(writing, true);
    size_t row = gk_first_row_from(table, first_input_row);
    for (size_t i = first_input_row; i < end_input_row; i++) {
        if (gk_drops_row(writing, i, &row)) {
            continue;
        }
        if (table->ids) {
            gk_add_text_cell(lines, &id_style, gk_texts_at(table->ids, i),
                             gk_texts_length(table->ids, i));
        } else {
            add_unsigned(lines, table->first_input_row + i);
        }
        add_new_cells(writing, lines, i, &row);
        gk_buffer_add_byte(lines, '\n');
    }
}

static bool is_laid_out_like_first(const gk_writing *writing, const gk_input *input) {
    const gk_input *first = &writing->reader->inputs[0];
    const gk_text_layout *layout = gk_layout_of(input);
    bool alike = layout->dialect.delimiter == writing->style.delimiter &&
                 (!layout->decimal || layout->decimal == writing->style.decimal);
    for (size_t column = 0; alike && column < input->names.count; column++) {
        alike = gk_text_of(input)->order[column] == column;
    }
    return alike || input == first;
}

static void add_block(const gk_writing *writing, const gk_kept_block *block, gk_buffer *line,
                      gk_buffer *scratch) {
    const gk_table_storage *storage = writing->table->storage;
    const gk_input *input = block->input;
    gk_dialect dialect = gk_layout_of(input)->dialect;
    bool same_ending = strcmp(gk_layout_of(input)->ending, writing->style.ending) == 0;
    gk_cell *cells = is_laid_out_like_first(writing, input)
                         ? NULL
                         : gk_alloc(input->names.count, sizeof(gk_cell));
    const char *record = (const char *)storage->kept_text.start + block->offset;
    const char *block_end = record + block->length;
    size_t input_row = block->first_row;
    size_t row = gk_first_row_from(writing->table, input_row);
    size_t lines = 0;
    for (const char *end; (end = gk_record_end(dialect, record, block_end, &lines)); record = end) {
        if (gk_blank_line_end(dialect, record)) {
            continue;
        }
        if (gk_drops_row(writing, input_row, &row)) {
            input_row++;
            continue;
        }
        if (cells) {
            gk_add_restyled_record(line, &writing->style, storage->plan, input, record, end, cells,
                                   scratch);
        } else {
            add_record(writing, line, input, record, end);
        }
        add_new_cells(writing, line, input_row++, &row);
        const char *ending =
            same_ending ? gk_ending_start(dialect, record, end) : writing->style.ending;
        gk_buffer_add(line, ending, same_ending ? (size_t)(end - ending) : strlen(ending));
    }
    free(cells);
}

// The cell is known to hold what its column needs, or to be missing.
static void add_typed_cell(gk_record *record, const gk_cell *cell, char decimal,
                           gk_buffer *scratch) {
    const gk_arrow_field *field = &record->layout->fields[record->cells];
    scratch->length = 0;
    if (field->list_length > 0) {
        double *values = (void *)gk_buffer_room(scratch, field->list_length * sizeof *values);
        if (gk_parse_list_cell(cell, values, field->list_length) == field->list_length) {
            gk_record_list(record, values);
        } else {
            gk_record_null(record);
        }
    } else if (field->element.kind) {
        gk_cell_value number = gk_cell_value_of(cell);
        bool is_thousands = number.like_a_group && decimal && number.mark != decimal;
        gk_record_number(record, number.kind != GK_CELL_NUMBER ? NAN
                                 : is_thousands                ? gk_value_as_thousands(number)
                                                               : number.value);
    } else {
        gk_add_cell_text(scratch, cell);
        gk_record_id(record, scratch->bytes, scratch->length);
    }
}

// Parsing is most of the cost of a conversion, so features are taken from the table where it still
// has them as they were read. Returns the field's values, or NULL.
static const double *stored_field(const gk_table *table, gk_field_use use, size_t input_row) {
    const gk_table_storage *storage = table->storage;
    bool is_as_read = storage->type == GK_FLOAT64 && storage->width > 0 && !storage->has_missing &&
                      !storage->plan->has_categories && !table->input_rows;
    return is_as_read && use.first_feature != GK_NONE
               ? (const double *)gk_storage_row(storage, input_row) + use.first_feature
               : NULL;
}

static void add_records(const gk_writing *writing, const gk_kept_block *block, gk_buffer *records,
                        gk_buffer *scratch) {
    const gk_input *input = block->input;
    gk_dialect dialect = gk_layout_of(input)->dialect;
    gk_cell *cells = gk_alloc(input->names.count, sizeof *cells);
    const gk_plan *plan = &writing->reader->plan;
    gk_field_use *uses = gk_alloc(input->names.count, sizeof *uses);
    for (size_t cell = 0, column = 0; cell < input->names.count; cell++) {
        gk_field field = gk_field_at(plan->names, column);
        uses[cell] = gk_use_of_field(plan, field);
        column += field.length;
    }
    const char *text = (const char *)writing->table->storage->kept_text.start + block->offset;
    const char *block_end = text + block->length;
    size_t input_row = block->first_row;
    size_t row = gk_first_row_from(writing->table, input_row);
    while (text < block_end) {
        const char *after_blank = gk_blank_line_end(dialect, text);
        if (after_blank) {
            text = after_blank;
            continue;
        }
        for (size_t cell = 0; cell < input->names.count; cell++) {
            text = gk_next_cell(dialect, text, block_end, &cells[gk_text_of(input)->order[cell]]);
        }
        if (gk_drops_row(writing, input_row, &row)) {
            input_row++;
            continue;
        }
        gk_record record = gk_record_begin(writing->layout, records);
        for (size_t cell = 0; cell < input->names.count; cell++) {
            const double *stored = stored_field(writing->table, uses[cell], input_row);
            if (!stored) {
                add_typed_cell(&record, &cells[cell], block->decimal, scratch);
            } else if (writing->layout->fields[cell].list_length > 0) {
                gk_record_list(&record, stored);
            } else {
                gk_record_number(&record, *stored);
            }
        }
        gk_add_new_typed_cells(writing, &record, input_row++, &row);
        gk_record_finish(&record);
    }
    free(uses);
    free(cells);
}

const gk_write_back gk_delimited_write_back = {style_of, add_header, add_block, add_records,
                                               .adds_json = false};
