#include "table/write/typed_rows.h"

#include "common/memory.h"
#include "table/arrow/arrow_input.h"
#include "table/format_ops.h"

#include <stdlib.h>

gk_arrow_element gk_id_element(const gk_table *table) {
    return !table->ids || table->has_integer_ids ? GK_INTEGER_CELLS : GK_TEXT_CELLS;
}

void gk_add_typed_id(gk_record *record, const gk_table *table, size_t input_row) {
    if (table->ids) {
        gk_record_id(record, gk_texts_look_up(table->ids, input_row),
                     gk_texts_length(table->ids, input_row));
    } else {
        gk_record_integer(record, (int64_t)(table->first_input_row + input_row));
    }
}

// The features' own type, if Parquet has it and no later batch can have another.
static gk_arrow_element feature_element(const gk_writing *writing) {
    static const gk_arrow_element elements[] = {{'f', 2}, {'f', 4}, {'i', 1}, {'u', 1}};
    bool may_change = !writing->table->storage->whole && writing->reader->input_count > 1;
    for (size_t at = 0; at < sizeof elements / sizeof *elements && !may_change; at++) {
        if (gk_arrow_is_stored_as(elements[at], writing->table->rows.type)) {
            return elements[at];
        }
    }
    return GK_NUMBER_CELLS;
}

static void lay_out_fields(const gk_reader *reader, gk_record_layout *layout) {
    const gk_plan *plan = &reader->plan;
    const gk_write_back *format = reader->inputs->ops->write_back;
    for (size_t column = 0; column < plan->names->count;) {
        gk_field field = gk_field_at(plan->names, column);
        gk_field_use use = gk_use_of_field(plan, field);
        gk_record_layout_add(layout, gk_field_name_at(plan->names, column),
                             use.has_numbers    ? GK_NUMBER_CELLS
                             : format->cells_of ? format->cells_of(reader->inputs, layout->count)
                                                : GK_TEXT_CELLS,
                             use.has_numbers && field.is_list ? field.length : 0);
        column += field.length;
    }
}

void gk_lay_out_records(const gk_writing *writing, gk_record_lead lead, const char *id_name,
                        gk_record_layout *layout) {
    if (lead == GK_LEAD_ID || lead == GK_LEAD_FEATURES) {
        gk_record_layout_add(layout, id_name, gk_id_element(writing->table), 0);
    }
    if (lead == GK_LEAD_FEATURES) {
        gk_record_layout_add(layout, GK_FEATURES_NAME, feature_element(writing),
                             writing->table->rows.width);
    }
    if (lead == GK_LEAD_FIELDS) {
        lay_out_fields(writing->reader, layout);
    }
    for (size_t at = 0; at < writing->names->count; at++) {
        gk_result_type type = at < writing->adds_label
                                  ? GK_RESULT_TEXT
                                  : writing->results[at - writing->adds_label].type;
        gk_record_layout_add(layout, gk_texts_at(writing->names, at),
                             type == GK_RESULT_TEXT     ? GK_TEXT_CELLS
                             : type == GK_RESULT_NUMBER ? GK_NUMBER_CELLS
                                                        : GK_INTEGER_CELLS,
                             0);
    }
}

static bool has_results(const gk_table *table, size_t input_row, size_t row) {
    return row < table->rows.count && gk_table_input_row(table, row) == input_row;
}

static void add_result(gk_record *record, const gk_result *result, size_t row) {
    size_t at = result->stride > 0 ? row * result->stride : row;
    if (result->type == GK_RESULT_UINT32 &&
        ((const uint32_t *)result->values)[at] == GK_NO_UINT32) {
        gk_record_null(record);
    } else if (result->type == GK_RESULT_UINT32) {
        gk_record_integer(record, ((const uint32_t *)result->values)[at]);
    } else if (result->type == GK_RESULT_NUMBER) {
        gk_record_result(record, ((const double *)result->values)[at]);
    } else {
        const char *text = ((const char *const *)result->values)[at];
        gk_will_touch(text);
        gk_record_id(record, text, strlen(text));
    }
}

void gk_add_new_typed_cells(const gk_writing *writing, gk_record *record, size_t input_row,
                            size_t *row) {
    const gk_table *table = writing->table;
    if (writing->adds_label) {
        gk_record_id(record, gk_texts_at(table->labels, input_row),
                     gk_texts_length(table->labels, input_row));
    }
    bool used = has_results(table, input_row, *row);
    for (size_t at = 0; at < writing->result_count; at++) {
        if (used) {
            add_result(record, &writing->results[at], *row);
        } else {
            gk_record_null(record);
        }
    }
    *row += used;
}

void gk_add_typed_rows(const gk_writing *writing, gk_record_lead lead, size_t first_input_row,
                       size_t end_input_row, gk_buffer *records) {
    const gk_table *table = writing->table;
    bool widens =
        lead == GK_LEAD_FEATURES && writing->layout->fields[1].element.size == sizeof(double);
    double *wide = widens ? gk_alloc(table->rows.width, sizeof *wide) : NULL;
    size_t row = gk_first_row_from(table, first_input_row);
    for (size_t input_row = first_input_row; input_row < end_input_row; input_row++) {
        if (gk_drops_row(writing, input_row, &row)) {
            if (lead == GK_LEAD_NOTHING) { // the input's columns are matched to the records
                gk_buffer_add(records, &(uint32_t){GK_ARROW_DROPPED_RECORD}, sizeof(uint32_t));
            }
            continue;
        }
        gk_record record = gk_record_begin(writing->layout, records);
        if (lead != GK_LEAD_NOTHING) {
            gk_add_typed_id(&record, table, input_row);
        }
        if (lead == GK_LEAD_FEATURES && !has_results(table, input_row, row)) {
            gk_record_null(&record);
        } else if (lead == GK_LEAD_FEATURES) {
            const void *values = gk_storage_address(table->storage, row);
            if (widens) {
                gk_widen_values(table->rows.type, values, table->rows.width, wide);
            }
            gk_record_list(&record, widens ? wide : values);
        }
        gk_add_new_typed_cells(writing, &record, input_row, &row);
        gk_record_finish(&record);
    }
    free(wide);
}
