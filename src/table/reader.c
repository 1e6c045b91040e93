#include "table/reader.h"

#include "common/memory.h"
#include "io/decompress.h"
#include "rows/spread.h"
#include "table/array/array_reader.h"
#include "table/columns/categories.h"
#include "table/columns/missing.h"
#include "table/format.h"
#include "table/libsvm/libsvm_reader.h"
#include "table/text/layout/text_layout.h"
#include "table/text/notation.h"
#include "table/text/text_reader.h"

#include <stdlib.h>
#include <sys/stat.h>

// Opens a file's source, and returns its format.
static gk_format open_source(gk_reader *reader, size_t index) {
    const gk_read_options *options = &reader->options;
    const gk_input *first = &reader->inputs[0];
    gk_input *input = &reader->inputs[index];
    gk_source *source = input->source = gk_decompressed(gk_source_open(reader->paths[index]));
    input->name = input->names.file = source->name;
    gk_format format = options->format ? options->format : gk_detect_format(source);
    if (format == GK_FORMAT_DETECT && options->width > 0 && !options->schema) {
        gk_fail(GK_EXIT_USAGE, "--width is for raw floats; add --format f32 or --format f64");
    }
    if (format == GK_FORMAT_DETECT && !options->delimiter &&
        (first->is_libsvm || gk_starts_like_libsvm(source, options, reader->streaming))) {
        format = GK_FORMAT_LIBSVM;
    }
    if (index > 0 && (format == GK_FORMAT_LIBSVM) != first->is_libsvm) {
        gk_fail(GK_EXIT_USAGE, "%s and %s cannot be one table, as only one of them is LIBSVM",
                first->name, input->name);
    }
    if (format == GK_FORMAT_LIBSVM) {
        gk_begin_libsvm(input, options->skip);
    }
    return format;
}

// Without a schema, the columns are known only once every file has been seen.
static gk_libsvm_extent survey_libsvm_files(gk_reader *reader) {
    gk_libsvm_extent extent = {0};
    for (size_t index = reader->share.first_file; index < reader->share.end_file; index++) {
        if (index > 0) {
            open_source(reader, index);
        }
        reader->has_nothing_to_read = !gk_narrow_to_piece(&reader->inputs[index], reader->share);
        if (!reader->has_nothing_to_read) {
            gk_survey_libsvm(&reader->inputs[index], &extent);
        }
    }
    if (reader->options.across_ranks) {
        double most[] = {(double)extent.index_end, extent.has_zero};
        gk_ranks_reduce(most, 2, GK_MOST_NUMBER);
        extent = (gk_libsvm_extent){.index_end = (size_t)most[0], .has_zero = most[1] > 0};
    }
    return extent;
}

static void plan_libsvm(gk_reader *reader) {
    gk_read_options *options = &reader->options;
    gk_input *first = &reader->inputs[0];
    if (options->arrays_are_features) {
        gk_fail(GK_EXIT_DATA, "%s is LIBSVM text, not a list of neighbours", first->name);
    }
    gk_name_libsvm_columns(first, options->schema ? gk_libsvm_extent_of(options->schema)
                                                  : survey_libsvm_files(reader));
    gk_names_index(&first->names);
    // With a schema, --label may have been meant for the schema's own table.
    bool names_another_label = options->label && !options->schema &&
                               gk_select_one(&first->names, "--label", options->label, false) != 0;
    options->label = gk_name_at(&first->names, 0);
    reader->plan = gk_plan_make(options, &first->names, false);
    const gk_role *role = &reader->plan.roles[0];
    if (names_another_label || role->feature != GK_NONE || role->weight) {
        gk_fail(GK_EXIT_USAGE,
                "%s is LIBSVM text, whose first field must be the label, and no feature or weight",
                first->name);
    }
}

static void open_input(gk_reader *reader, size_t index) {
    const gk_read_options *options = &reader->options;
    const gk_input *first = &reader->inputs[0];
    gk_input *input = &reader->inputs[index];
    gk_format format = input->is_libsvm ? GK_FORMAT_LIBSVM : open_source(reader, index);
    if (format == GK_FORMAT_LIBSVM) {
        if (index == 0) {
            plan_libsvm(reader);
        }
        input->libsvm = reader->inputs[index > reader->share.first_file ? index - 1 : 0].libsvm;
        return;
    }
    bool is_text = format == GK_FORMAT_DETECT || format == GK_FORMAT_CSV;
    if (index > 0 && is_text != first->is_text) {
        gk_fail(GK_EXIT_USAGE, "%s and %s cannot be one table, as only one of them is text",
                first->name, input->name);
    }
    if (!is_text && options->arrays_are_features) {
        reader->options.no_features = false;
        reader->options.text_column_count = 0;
    }
    gk_sample sample = {0};
    if (is_text) {
        gk_header_hints hints = {options, index > 0 ? &first->names : NULL};
        sample = gk_begin_text_layout(input, hints, !options->format, reader->streaming);
    } else {
        gk_begin_array(input, format, options->width);
    }
    gk_names_index(&input->names);
    if (index == 0) {
        reader->plan = gk_plan_make(options, &input->names, input->text.last_is_empty);
    }
    input->columns = gk_plan_match(&reader->plan, &input->names);
    if (is_text) {
        gk_finish_text_layout(input, &sample, &reader->plan, options, reader->streaming);
    }
    if (is_text && index > 0) {
        gk_compare_units(first, input, &reader->plan);
    }
}

static void open_next_input(gk_reader *reader) {
    gk_source_close(reader->inputs[reader->current].source);
    reader->inputs[reader->current].source = NULL;
    if (++reader->current < reader->share.end_file) {
        open_input(reader, reader->current);
    }
}

// Every rank has read the first file's header, which gives the table its columns.
static void go_to_share(gk_reader *reader) {
    gk_share share = reader->share;
    if (share.first_file > 0 && share.first_file < share.end_file) {
        open_input(reader, share.first_file);
    }
    reader->current = share.first_file;
    if (share.pieces > 1 && !reader->inputs[0].is_libsvm) {
        reader->has_nothing_to_read = !gk_narrow_to_piece(&reader->inputs[share.first_file], share);
    }
    if (reader->has_nothing_to_read) {
        reader->current = share.end_file;
    }
}

static void check_options(const gk_read_options *options, const char *const *paths, size_t count) {
    if (options->label && options->labels) {
        gk_fail(GK_EXIT_USAGE, "give --label or --labels, not both");
    }
    if (options->missing == GK_MISSING_MEAN && options->schema && !options->schema->means) {
        gk_fail(GK_EXIT_USAGE, "--missing mean needs a model that was made with --missing mean");
    }
    if (options->labels && options->across_ranks) {
        gk_refuse_unshared_file(options->labels);
    }
    size_t standard_inputs = options->labels && strcmp(options->labels, "-") == 0;
    for (size_t i = 0; i < count; i++) {
        standard_inputs += strcmp(paths[i], "-") == 0;
    }
    if (standard_inputs > 1) {
        gk_fail(GK_EXIT_USAGE, "standard input can be read only once");
    }
}

static gk_reader *open_reader(const gk_read_options *options, const char *const *paths,
                              size_t count, bool streaming) {
    static const char *const standard_input[] = {"-"};
    gk_reader *reader = gk_alloc_zeroed(1, sizeof *reader);
    reader->options = *options;
    reader->paths = count > 0 ? paths : standard_input;
    reader->input_count = count > 0 ? count : 1;
    reader->inputs = gk_alloc_zeroed(reader->input_count, sizeof(gk_input));
    reader->streaming = streaming;
    check_options(options, reader->paths, reader->input_count);
    reader->share = options->across_ranks
                        ? gk_own_share(reader->paths, reader->input_count)
                        : (gk_share){.end_file = reader->input_count, .pieces = 1};
    open_input(reader, 0);
    reader->options.keep_text &= reader->inputs[0].is_text;
    if (streaming && !options->schema &&
        (reader->plan.has_categories || options->missing == GK_MISSING_MEAN)) {
        gk_fail(GK_EXIT_USAGE, "--categorical and --missing mean need a model here");
    }
    reader->fitted = gk_plan_schema(&reader->plan, options->missing);
    reader->fitted.rounded = options->precision == 32;
    reader->fitted.libsvm = reader->inputs[0].is_libsvm;
    reader->fitted.zero_based = reader->fitted.libsvm && reader->inputs[0].libsvm.base == 0;
    if (options->labels && options->across_ranks) {
        gk_source_close(gk_source_open(options->labels)); // read once the rank knows its rows
    } else if (options->labels) {
        reader->file_labels = gk_read_label_file(options->labels, 0, SIZE_MAX);
    }
    return reader;
}

gk_reader *gk_reader_open(const gk_read_options *options, const char *const *paths, size_t count) {
    return open_reader(options, paths, count, false);
}

gk_reader *gk_reader_open_stream(const gk_read_options *options, const char *const *paths,
                                 size_t count) {
    return open_reader(options, paths, count, true);
}

static bool is_array(const gk_input *input) {
    return !input->is_text && !input->is_libsvm;
}

static gk_value_type type_for(const gk_reader *reader, const gk_input *input) {
    if (reader->options.precision) {
        return reader->options.precision == 32 ? GK_FLOAT32 : GK_FLOAT64;
    }
    return is_array(input) && gk_element_fits_float(input->array.element) ? GK_FLOAT32 : GK_FLOAT64;
}

// Wide integers are read as float64, and usually turn out to be small.
static bool may_narrow(const gk_reader *reader, const gk_input *input) {
    return !reader->options.precision && is_array(input) && input->array.element.kind != 'f' &&
           type_for(reader, input) == GK_FLOAT64;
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

static void finish_features(gk_reader *reader, gk_table_storage *storage) {
    const gk_read_options *options = &reader->options;
    if (storage->has_missing) {
        gk_storage_stop_mapping(storage);
    }
    if (storage->has_missing && options->missing == GK_MISSING_SKIP) {
        gk_skip_incomplete_rows(storage);
    }
    if (options->across_ranks) {
        storage->spread = gk_spread_of(storage->count);
    }
    if (storage->whole && gk_storage_total_rows(storage) == 0) {
        gk_fail(GK_EXIT_DATA, "%s: every row has a missing value, so none is left",
                reader->inputs[0].name);
    }
    if (reader->plan.has_categories) {
        if (!options->schema) {
            gk_fit_categories(storage, &reader->fitted);
        }
        gk_encode_categories(storage, schema_of(reader), &reader->warned_of_category);
    }
    if (options->missing == GK_MISSING_MEAN && !options->schema) {
        gk_fit_means(storage, &reader->fitted);
    }
    if (options->missing == GK_MISSING_MEAN && storage->has_missing) {
        gk_impute(storage, schema_of(reader)->means);
    }
}

static void check_label_count(const gk_reader *reader, bool at_end) {
    size_t labels = reader->file_labels.total;
    if (reader->options.labels &&
        (at_end ? labels != reader->rows_read : labels < reader->rows_read)) {
        gk_fail(GK_EXIT_DATA, "%s has %zu labels, but the table has %s%zu rows%s",
                reader->options.labels, labels, at_end ? "" : "at least ", reader->rows_read,
                labels == reader->rows_read + 1 ? "; a file of labels has no header" : "");
    }
}

static const gk_texts *slot_texts(const gk_table_storage *storage, size_t slot) {
    bool has_texts = gk_any_across(storage->spread, storage->slots[slot].count > 0);
    return has_texts ? &storage->slots[slot] : NULL;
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
    if (options->across_ranks && options->labels) {
        reader->file_labels =
            gk_read_label_file(options->labels, first_row, first_row + input_count);
    }
    check_label_count(reader, storage->whole);
    if (options->labels) {
        gk_texts_add_range(&storage->slots[GK_LABEL_SLOT], &reader->file_labels.kept,
                           first_row - reader->file_labels.first, input_count);
    }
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
        .input_count = input_count,
        .first_input_row = first_row,
        .input_rows = storage->input_rows,
        .texts = storage->requested_texts,
        .schema = schema_of(reader),
        .storage = storage,
    };
    table->total_skipped = gk_count_across(storage->spread, input_count - storage->count);
    table->ids = slot_texts(storage, GK_ID_SLOT);
    table->labels = slot_texts(storage, GK_LABEL_SLOT);
    return table;
}

GK_NORETURN static void fail_no_rows(const gk_reader *reader) {
    gk_fail(GK_EXIT_DATA, "%s has a header but no rows", reader->plan.names->file);
}

// A copy in memory serves most passes better, but a copy in a spool file serves none.
static bool should_map(const gk_reader *reader) {
    if (!is_array(&reader->inputs[0]) || reader->plan.has_categories ||
        reader->input_count > GK_MOST_MAPPED_FILES || reader->options.mapping == GK_MAP_NEVER) {
        return false;
    }
    size_t bytes = 0;
    for (size_t file = reader->share.first_file; file < reader->share.end_file; file++) {
        struct stat status;
        bytes += stat(reader->paths[file], &status) == 0 ? (size_t)status.st_size : 0;
    }
    return reader->options.mapping == GK_MAP_ALWAYS ||
           !gk_region_would_fit(bytes / reader->share.pieces);
}

// Leaves every rank as a single reader would be.
static void agree_with_other_ranks(gk_reader *reader, gk_table_storage *storage) {
    if (reader->share.pieces > 1) {
        gk_reconcile_pieces(&reader->inputs[reader->share.first_file], reader->share);
    }
    // The first file is with rank 0, or with the first rank that has any.
    char *decimal = &reader->inputs[0].text.decimal;
    bool has_first = reader->share.first_file == 0 && reader->share.end_file > 0;
    if (!has_first || reader->share.piece > 0) {
        *decimal = '\0';
    }
    gk_ranks_reduce(decimal, 1, GK_MERGE_BYTES);
    if (holds_on_any_rank(reader, storage->type == GK_FLOAT64)) {
        gk_storage_convert(storage, GK_FLOAT64);
    }
    if (storage->count == 0) {
        gk_storage_stop_mapping(storage);
        gk_storage_reserve(storage, 1);
    }
}

gk_table *gk_reader_read_all(gk_reader *reader) {
    gk_input *input = &reader->inputs[0];
    gk_table_storage *storage =
        gk_storage_new(&reader->options, &reader->plan, type_for(reader, input), true);
    bool narrows = may_narrow(reader, input);
    storage->rows_are_final = reader->input_count == 1 && !narrows &&
                              !reader->plan.has_categories &&
                              reader->options.missing == GK_MISSING_ERROR;
    storage->mapped = should_map(reader);
    go_to_share(reader);
    for (; reader->current < reader->share.end_file; open_next_input(reader)) {
        input = &reader->inputs[reader->current];
        if (type_for(reader, input) == GK_FLOAT64) {
            gk_storage_convert(storage, GK_FLOAT64);
        }
        if (input->is_text) {
            gk_read_all_text(storage, input);
        } else if (input->is_libsvm) {
            gk_read_all_libsvm(storage, input);
        } else {
            gk_read_all_array(storage, input);
        }
    }
    if (reader->options.across_ranks) {
        agree_with_other_ranks(reader, storage);
    }
    if (!holds_on_any_rank(reader, storage->count > 0)) {
        fail_no_rows(reader);
    }
    // Only where a stream would need it, so that a file's dialect seldom changes a model's bytes.
    const gk_text_layout *first = &reader->inputs[0].text;
    reader->fitted.decimal_comma = first->decimal == ',' && first->decimal_comes_late;
    gk_storage_index_mapped(storage);
    if (narrows) {
        narrow_if_exact(reader, storage);
    }
    gk_table *table = finish_table(reader, storage);
    gk_storage_announce(storage, storage->count, storage->count);
    return table;
}

static bool read_batch(gk_table_storage *storage, gk_input *input, size_t max_rows) {
    if (input->is_libsvm) {
        return gk_read_libsvm_batch(storage, input, max_rows);
    }
    return input->is_text ? gk_read_text_batch(storage, input, max_rows)
                          : gk_read_array_batch(storage, input, max_rows);
}

// From the share of the last file that has been read, if its size is known.
static size_t expected_rows(const gk_reader *reader, const gk_input *input) {
    const gk_source *source = input->source;
    if (reader->current + 1 < reader->input_count || !source || !source->random_access ||
        gk_source_offset(source) == 0) {
        return 0;
    }
    double share = (double)gk_source_offset(source) / (double)source->size;
    return share >= 1 ? reader->rows_read
                      : reader->rows_read + (size_t)((double)input->rows_read * (1 / share - 1));
}

gk_table *gk_reader_next(gk_reader *reader, size_t max_rows) {
    for (; reader->current < reader->input_count; open_next_input(reader)) {
        gk_input *input = &reader->inputs[reader->current];
        gk_table_storage *storage =
            gk_storage_new(&reader->options, &reader->plan, type_for(reader, input), false);
        if (read_batch(storage, input, max_rows)) {
            gk_table *batch = finish_table(reader, storage);
            batch->expected_count = expected_rows(reader, input);
            return batch;
        }
        gk_storage_free(storage);
    }
    if (reader->rows_read == 0) {
        fail_no_rows(reader);
    }
    check_label_count(reader, true);
    return NULL;
}

static const char *slot_name(const gk_reader *reader, size_t slot) {
    const gk_names *names = reader->plan.names;
    size_t column = reader->plan.slots[slot].column;
    if (column == GK_NONE || !names->from_header || (column == 0 && names->first_is_blank)) {
        return NULL;
    }
    return gk_name_at(names, column);
}

bool gk_reader_is_text(const gk_reader *reader) {
    return reader->inputs[0].is_text;
}

bool gk_reader_has_labels(const gk_reader *reader) {
    return reader->options.labels || reader->plan.slots[GK_LABEL_SLOT].column != GK_NONE;
}

const char *gk_reader_id_name(const gk_reader *reader) {
    return slot_name(reader, GK_ID_SLOT);
}

const char *gk_reader_label_name(const gk_reader *reader) {
    return slot_name(reader, GK_LABEL_SLOT);
}

const char *gk_reader_text_name(const gk_reader *reader, size_t text_column) {
    return slot_name(reader, GK_FIRST_REQUESTED_SLOT + text_column);
}

void gk_table_free(gk_table *table) {
    if (table) {
        gk_storage_free(table->storage);
        free(table);
    }
}

void gk_reader_close(gk_reader *reader) {
    if (!reader) {
        return;
    }
    for (size_t i = 0; i < reader->input_count; i++) {
        gk_input *input = &reader->inputs[i];
        gk_source_close(input->source);
        gk_names_release(&input->names);
        gk_buffer_release(&input->text.header);
        free(input->text.wordy);
        free(input->units);
        free(input->columns);
    }
    gk_plan_release(&reader->plan);
    gk_schema_release(&reader->fitted);
    gk_texts_release(&reader->file_labels.kept);
    free(reader->inputs);
    free(reader);
}
