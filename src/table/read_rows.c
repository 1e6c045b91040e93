// Reads the rows of a reader's files, whole or in batches, and makes a table of them.
#include "common/memory.h"
#include "rows/spread.h"
#include "table/columns/categories.h"
#include "table/columns/choice/selection.h"
#include "table/columns/missing.h"
#include "table/format_ops.h"
#include "table/label_file.h"
#include "table/mapping.h"
#include "table/open_files.h"
#include "table/totals.h"

#include <stdlib.h>

// A compact type is kept only where no value will be replaced.
static gk_value_type type_for(const gk_reader *reader, const gk_input *input) {
    const gk_read_options *options = &reader->options;
    if (options->precision == 64 || (options->precision == 32 && !gk_fits_float32(input->type))) {
        return options->precision == 32 ? GK_FLOAT32 : GK_FLOAT64;
    }
    bool may_change = options->missing == GK_MISSING_MEAN || reader->plan.na_values ||
                      reader->plan.has_categories;
    return may_change ? gk_common_type(input->type, GK_FLOAT32) : input->type;
}

// Wide integers are read as float64, and usually turn out to be small.
static bool may_narrow(const gk_reader *reader, const gk_input *input) {
    return !reader->options.precision && input->has_wide_integers;
}

static bool holds_on_any_rank(const gk_reader *reader, bool own) {
    if (reader->options.across_ranks) {
        gk_ranks_reduce(&own, sizeof own, GK_MERGE_BYTES);
    }
    return own;
}

static void narrow_if_exact(const gk_reader *reader, gk_table_storage *storage) {
    const double *values = storage->values.start;
    size_t at = 0;
    while (at < storage->count * storage->width && (double)(float)values[at] == values[at]) {
        at++;
    }
    if (!holds_on_any_rank(reader, at < storage->count * storage->width)) {
        gk_storage_convert(storage, GK_FLOAT32);
    }
}

static const gk_schema *schema_of(const gk_reader *reader) {
    return reader->options.schema ? reader->options.schema : &reader->fitted;
}

static gk_table_storage *new_storage(const gk_reader *reader, const gk_input *input, bool whole) {
    gk_table_storage *storage =
        gk_storage_new(&reader->options, &reader->plan, type_for(reader, input), whole);
    storage->width = reader->indices.are_used ? 0 : storage->width;
    return storage;
}

static void number_sparse_columns(gk_reader *reader, gk_table_storage *storage) {
    gk_sparse_rows *rows = &storage->sparse.rows;
    if (!rows->starts) { // this rank has read nothing
        gk_sparse_reserve(&storage->sparse, 0, 0);
    }
    if (storage->input_rows) {
        gk_sparse_compact(rows, storage->input_rows, storage->count);
    }
    if (!reader->options.schema) {
        for (size_t at = 0; at < reader->fitted.column_count; at++) {
            free(reader->fitted.columns[at].name);
        }
        gk_fit_indices(&reader->indices, rows, storage->spread, &reader->fitted);
    }
    if (schema_of(reader)->column_count == 0) {
        gk_fail(GK_EXIT_DATA, "%s: every feature is 0 in every row", reader->inputs[0].name);
    }
    if (!gk_renumber_indices(&reader->indices, rows, schema_of(reader))) {
        gk_sparse_compact(rows, NULL, rows->count);
    }
}

static void finish_features(gk_reader *reader, gk_table_storage *storage) {
    const gk_read_options *options = &reader->options;
    if (reader->plan.na_values) {
        gk_blank_na_numbers(storage);
    }
    if (options->needs_labels && options->missing == GK_MISSING_SKIP) {
        gk_note_missing_labels(storage);
    }
    if (storage->has_missing) {
        gk_storage_stop_mapping(storage);
        gk_count_missing(&reader->drift, storage);
    }
    if (!options->keeps_totals && reader->inputs->ops->may_hold_totals) {
        gk_find_totals(reader, storage);
    }
    if (storage->total_count > 0 || (storage->has_missing && options->missing == GK_MISSING_SKIP)) {
        gk_leave_rows_out(storage);
    }
    if (storage->announced_rows > storage->count) { // the observer must let go of the last row
        storage->announced_rows = 0;
        gk_storage_announce(storage, storage->count, storage->count);
    }
    if (options->across_ranks) {
        storage->spread = gk_spread_of(storage->count);
    }
    if (storage->whole && gk_storage_total_rows(storage) == 0) {
        gk_fail(GK_EXIT_DATA, "%s: every row has a missing value, so none is left",
                reader->inputs[0].name);
    }
    if (reader->indices.are_used) {
        number_sparse_columns(reader, storage);
    }
    if (reader->plan.has_categories) {
        if (!options->schema) {
            gk_fit_categories(storage, &reader->fitted);
        }
        gk_encode_categories(storage, schema_of(reader), &reader->categories, &reader->drift);
    }
    if (options->missing == GK_MISSING_MEAN && !options->schema) {
        gk_fit_means(storage, &reader->fitted);
        gk_fit_missing_shares(&reader->drift, storage, &reader->fitted);
    }
    if (options->missing == GK_MISSING_MEAN && storage->has_missing) {
        gk_impute(storage, schema_of(reader));
    }
    reader->drift.rows += storage->count;
}

static const gk_texts *slot_texts(const gk_table_storage *storage, size_t slot) {
    bool has_texts = gk_any_across(storage->spread, storage->slots[slot].count > 0);
    return has_texts ? &storage->slots[slot] : NULL;
}

static bool is_label_categorical(const gk_reader *reader) {
    gk_selection named =
        gk_select(reader->plan.names, "--categorical", reader->options.categorical, true);
    bool is_named = false;
    for (size_t at = 0; at < named.count; at++) {
        is_named |= named.picks[at].column == reader->plan.slots[GK_LABEL_SLOT].column;
    }
    free(named.picks);
    return is_named;
}

static gk_table *finish_table(gk_reader *reader, gk_table_storage *storage) {
    const gk_read_options *options = &reader->options;
    size_t first_row = reader->rows_read;
    size_t input_count = storage->count;
    reader->rows_read += input_count;
    if (options->across_ranks) {
        gk_spread *inputs = gk_spread_of(input_count);
        first_row = inputs->first;
        reader->rows_read = inputs->total;
        gk_spread_free(inputs);
    }
    gk_take_label_files(reader, storage, first_row);
    finish_features(reader, storage);
    gk_region_trim(&storage->values, storage->count * gk_storage_row_bytes(storage));
    storage->requested_texts = gk_alloc(options->text_column_count, sizeof(void *));
    for (size_t i = 0; i < options->text_column_count; i++) {
        storage->requested_texts[i] = slot_texts(storage, GK_FIRST_REQUESTED_SLOT + i);
    }
    gk_table *table = gk_alloc(1, sizeof *table);
    *table = (gk_table){
        .rows = gk_storage_rows(storage),
        .weights = storage->weights.start,
        .surplus = storage->has_surplus ? storage->surplus.start : NULL,
        .input_count = input_count,
        .first_input_row = first_row,
        .input_rows = storage->input_rows,
        .texts = storage->requested_texts,
        .has_integer_ids = reader->inputs[0].has_integer_ids || reader->id_file.has_integers,
        .labels_are_categorical = is_label_categorical(reader),
        .schema = schema_of(reader),
        .storage = storage,
        .imputed = storage->imputed.start,
        .imputed_count = storage->imputed_count,
    };
    if (storage->sparse.rows.starts) {
        table->sparse = &storage->sparse.rows;
        table->rows = (gk_rows){.type = GK_FLOAT64,
                                .count = storage->count,
                                .width = table->sparse->width,
                                .spread = storage->spread};
    }
    table->total_skipped = gk_count_across(storage->spread, input_count - storage->count);
    table->shown_count = reader->plan.shown_count;
    table->shown = gk_alloc(table->shown_count, sizeof *table->shown);
    for (size_t i = 0; i < table->shown_count; i++) {
        size_t slot = GK_FIRST_REQUESTED_SLOT + options->text_column_count + i;
        table->shown[i] =
            (gk_shown_column){gk_name_at(reader->plan.names, reader->plan.slots[slot].column),
                              slot_texts(storage, slot), reader->plan.slots[slot].is_set_aside};
    }
    table->ids = slot_texts(storage, GK_ID_SLOT);
    table->labels = slot_texts(storage, GK_LABEL_SLOT);
    return table;
}

GK_NORETURN static void fail_no_rows(const gk_reader *reader) {
    gk_fail(GK_EXIT_DATA, "%s has a header but no rows", reader->plan.names->file);
}

// Gives every rank the same type of value, and memory of its own even if it has no rows.
static void agree_with_other_ranks(gk_table_storage *storage) {
    bool is_held[GK_VALUE_TYPES] = {false};
    is_held[storage->type] = true;
    gk_ranks_reduce(is_held, sizeof is_held, GK_MERGE_BYTES);
    gk_value_type common = storage->type;
    for (gk_value_type type = 0; type < GK_VALUE_TYPES; type++) {
        common = is_held[type] ? gk_common_type(common, type) : common;
    }
    gk_storage_convert(storage, common);
    if (storage->count == 0) {
        gk_storage_stop_mapping(storage);
        gk_storage_reserve(storage, 1);
    }
}

static void read_next_files(gk_reader *reader, gk_table_storage *storage) {
    gk_input *inputs = &reader->inputs[reader->current];
    size_t count = gk_open_files_ahead(reader);
    for (size_t at = 0; at < count; at++) {
        gk_storage_convert(storage, gk_common_type(storage->type, type_for(reader, &inputs[at])));
    }
    storage->rows_are_final &= count == reader->input_count;
    if (inputs->ops->read_files) {
        inputs->ops->read_files(storage, inputs, count);
    } else {
        inputs->ops->read_all(storage, inputs);
    }
    while (count-- > 0) {
        gk_open_next_input(reader);
    }
}

gk_table *gk_reader_read_all(gk_reader *reader) {
    gk_input *input = &reader->inputs[0];
    gk_table_storage *storage = new_storage(reader, input, true);
    bool narrows = may_narrow(reader, input);
    storage->rows_are_final =
        !narrows && !reader->plan.has_categories && reader->options.missing == GK_MISSING_ERROR;
    gk_plan_mapping(reader, storage);
    gk_go_to_share(reader);
    while (reader->current < reader->share.end_file) {
        read_next_files(reader, storage);
    }
    if (input->ops->finish) {
        input->ops->finish(reader);
    }
    if (reader->options.across_ranks) {
        agree_with_other_ranks(storage);
    }
    if (!holds_on_any_rank(reader, storage->count > 0)) {
        fail_no_rows(reader);
    }
    gk_storage_index_mapped(storage);
    if (narrows) {
        narrow_if_exact(reader, storage);
    }
    gk_table *table = finish_table(reader, storage);
    gk_check_drift(&reader->drift, &reader->options, reader->inputs[0].name);
    gk_storage_announce(storage, storage->count, storage->count);
    return table;
}

// Estimates the table's rows from the fraction of the last file that has been read; 0 if unknown.
static size_t expected_rows(const gk_reader *reader, const gk_input *input) {
    const gk_source *source = input->source;
    if (reader->current + 1 == reader->input_count && input->row_count > 0) {
        return reader->rows_read - input->rows_read + input->row_count;
    }
    if (reader->current + 1 < reader->input_count || !source || !source->random_access ||
        gk_source_offset(source) == 0) {
        return 0;
    }
    double share = (double)gk_source_offset(source) / (double)source->size;
    return share >= 1 ? reader->rows_read
                      : reader->rows_read + (size_t)((double)input->rows_read * (1 / share - 1));
}

gk_table *gk_reader_next(gk_reader *reader, size_t max_rows) {
    for (; reader->current < reader->input_count; gk_open_next_input(reader)) {
        gk_input *input = &reader->inputs[reader->current];
        gk_table_storage *storage = new_storage(reader, input, false);
        if (input->ops->read_batch(storage, input, max_rows)) {
            gk_table *batch = finish_table(reader, storage);
            batch->expected_count = expected_rows(reader, input);
            return batch;
        }
        gk_storage_free(storage);
    }
    if (reader->rows_read == 0) {
        fail_no_rows(reader);
    }
    gk_finish_label_files(reader);
    gk_check_drift(&reader->drift, &reader->options, reader->inputs[0].name);
    return NULL;
}

void gk_table_free(gk_table *table) {
    if (table) {
        gk_storage_free(table->storage);
        free(table->shown);
        free(table);
    }
}
