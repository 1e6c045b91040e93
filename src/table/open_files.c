#include "table/open_files.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/compression/decompress.h"
#include "table/columns/choice/make_plan.h"
#include "table/format.h"
#include "table/label_file.h"
#include "table/mapping.h"
#include "table/members/members.h"
#include "table/sparse/scipy_reader.h"
#include "table/write/write_back.h"

#include <stdlib.h>

static const gk_format_entry *choose_format(const gk_reader *reader, gk_source *source) {
    const gk_read_options *options = &reader->options;
    gk_format format = options->format ? options->format : gk_detect_format(source);
    gk_refuse_stray_member(source, format);
    if (format == GK_FORMAT_NPZ && gk_is_sparse_npz(source)) {
        return &gk_scipy_format;
    }
    if (format != GK_FORMAT_DETECT) {
        return gk_format_entry_of(format);
    }
    if (options->width > 0 && !options->schema) {
        gk_fail(GK_EXIT_USAGE, "--width is for raw floats; add --format f32 or --format f64");
    }
    if (options->delimiter) {
        return gk_format_entry_of(GK_FORMAT_CSV);
    }
    // A later file's first rows may not show its format, as a LIBSVM row of zeros does not.
    const gk_format_entry *first = reader->inputs[0].format;
    return first && first->looks_like
               ? first
               : gk_format_entry_of(gk_detect_text_format(source, options, reader->streaming));
}

// The message names the more particular kind: the later one in the table of formats, arrays apart.
GK_NORETURN static void refuse_mixture(const gk_input *first, const gk_input *other) {
    bool is_scipy = first->format == &gk_scipy_format || other->format == &gk_scipy_format;
    bool names_other = is_scipy ? other->format == &gk_scipy_format
                                : first->ops->is_matrix ||
                                      (!other->ops->is_matrix && other->format > first->format);
    gk_fail(GK_EXIT_USAGE, "%s and %s cannot be one table, as only one of them is %s", first->name,
            other->name, (names_other ? other : first)->ops->kind);
}

// Reads a file up to its first row, unless that has been done.
static gk_input *open_file(gk_reader *reader, size_t index) {
    gk_input *input = &reader->inputs[index];
    if (input->format) {
        return input;
    }
    input->source = gk_decompressed(gk_source_open(reader->paths[index]));
    input->name = input->names.file = input->source->name;
    input->format = choose_format(reader, input->source);
    input->ops = input->format->ops;
    input->has_lines = input->ops->has_lines;
    input->type = GK_FLOAT64;
    if (input->ops != reader->inputs[0].ops) {
        refuse_mixture(reader->inputs, input);
    }
    input->ops->open(reader, input);
    if (input->names.count > 0) {
        gk_names_index(&input->names);
    }
    return input;
}

// Returns whether this rank has anything to read. A file that cannot be cut, because it is
// compressed, small, UTF-16 or stored by column, is all the first piece's.
static bool narrow_to_piece(gk_input *input, gk_share share) {
    if (share.pieces > 1 && !input->is_piece && input->source->random_access) {
        input->is_piece = input->ops->narrow_to_piece(input, share);
        input->first_line = input->line;
    }
    return input->is_piece || share.piece == 0;
}

static void survey_files(gk_reader *reader) {
    for (size_t index = reader->share.first_file; index < reader->share.end_file; index++) {
        gk_input *input = open_file(reader, index);
        if (narrow_to_piece(input, reader->share)) {
            input->ops->survey(reader, input);
        }
    }
}

static void make_plan(gk_reader *reader) {
    gk_read_options *options = &reader->options;
    const gk_input *first = reader->inputs;
    if (first->ops->is_matrix && options->arrays_are_features) {
        options->no_features = false;
        options->text_column_count = 0;
    }
    if (first->ops->survey && !options->schema) {
        survey_files(reader);
    }
    reader->plan =
        first->ops->plan ? first->ops->plan(reader) : gk_plan_make(options, &first->names, false);
    // Features that a model or --columns names were chosen on purpose.
    if (first->ops->peek && !options->schema && !options->columns) {
        gk_set_row_numbers_aside(&reader->plan, first, first->ops->peek);
    }
    reader->fitted = gk_plan_schema(&reader->plan, options->missing);
    reader->fitted.rounded = options->precision == 32;
}

static void open_input(gk_reader *reader, size_t index) {
    if (index < reader->prepared_end) {
        return;
    }
    reader->prepared_end = index + 1;
    gk_input *input = open_file(reader, index);
    if (index == 0) {
        make_plan(reader);
    }
    if (input->names.count > 0) { // in some formats only the first file has any
        input->columns = gk_match_names(&reader->inputs[0].names, &input->names);
    }
    if (input->ops->prepare) {
        input->ops->prepare(reader, input);
    }
}

size_t gk_open_files_ahead(gk_reader *reader) {
    enum { MOST_OPEN_FILES = 200 }; // some systems allow a process only 256
    size_t count = reader->inputs[0].ops->read_files ? MOST_OPEN_FILES : 1;
    count = gk_least(count, reader->share.end_file - reader->current);
    for (size_t index = reader->current + 1; index < reader->current + count; index++) {
        open_input(reader, index);
    }
    return count;
}

void gk_open_next_input(gk_reader *reader) {
    gk_input *input = &reader->inputs[reader->current];
    // A format's library may have read the file by itself.
    gk_fault fault = gk_source_check_file(input->source);
    gk_fault_raise(&fault);
    if (!input->stays_open) {
        gk_source_close(input->source);
        input->source = NULL;
    }
    if (++reader->current < reader->share.end_file) {
        open_input(reader, reader->current);
    }
}

// Every rank has already opened the first file, which gives the table its columns.
void gk_go_to_share(gk_reader *reader) {
    gk_share share = reader->share;
    reader->current = share.first_file;
    if (share.first_file > 0 && share.first_file < share.end_file) {
        open_input(reader, share.first_file);
    }
    if (share.pieces > 1 && !narrow_to_piece(&reader->inputs[share.first_file], share)) {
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
    if (options->id && options->ids) {
        gk_fail(GK_EXIT_USAGE, "give --id or --ids, not both");
    }
    size_t standard_inputs = 0;
    const char *const row_files[] = {options->labels, options->ids};
    for (size_t i = 0; i < sizeof row_files / sizeof *row_files; i++) {
        if (row_files[i] && options->across_ranks) {
            gk_refuse_unshared_file(row_files[i]);
        }
        standard_inputs += row_files[i] && strcmp(row_files[i], "-") == 0;
    }
    for (size_t i = 0; i < count; i++) {
        standard_inputs += strcmp(paths[i], "-") == 0;
    }
    if (standard_inputs > 1) {
        gk_fail(GK_EXIT_USAGE, "standard input can be read only once");
    }
}

static bool can_convert_rows(const gk_reader *reader) {
    gk_format output = reader->options.output_format;
    return reader->inputs[0].ops->write_back &&
           (output == GK_FORMAT_PARQUET || output == GK_FORMAT_JSONL);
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
    reader->options.keep_text &= gk_reader_can_write_back(reader) || can_convert_rows(reader);
    if (streaming && !options->schema &&
        (reader->plan.has_categories || options->missing == GK_MISSING_MEAN)) {
        gk_fail(GK_EXIT_USAGE, "--categorical and --missing mean need a model here");
    }
    gk_expect_arrays(reader);
    gk_open_label_files(reader);
    return reader;
}

gk_reader *gk_reader_open(const gk_read_options *options, const char *const *paths, size_t count) {
    return open_reader(options, paths, count, false);
}

gk_reader *gk_reader_open_stream(const gk_read_options *options, const char *const *paths,
                                 size_t count) {
    return open_reader(options, paths, count, true);
}

static const char *slot_name(const gk_reader *reader, size_t slot) {
    const gk_names *names = reader->plan.names;
    size_t column = reader->plan.slots[slot].column;
    if (column == GK_NONE || !names->from_header || (column == 0 && names->first_is_blank)) {
        return NULL;
    }
    return gk_field_name_at(names, column);
}

bool gk_reader_is_matrix(const gk_reader *reader) {
    return reader->inputs[0].ops->is_matrix;
}

bool gk_reader_can_write_back(const gk_reader *reader) {
    const gk_input *first = reader->inputs;
    gk_format output = reader->options.output_format;
    if (first->ops->has_arrow_columns) {
        return output == GK_FORMAT_PARQUET;
    }
    return first->ops->write_back && (!output || gk_format_entry_of(output) == first->format);
}

const char *gk_reader_empty_cell(const gk_reader *reader) {
    const gk_input *input =
        &reader->inputs[reader->current < reader->input_count ? reader->current : 0];
    const gk_write_back *write_back = input->state ? input->ops->write_back : NULL;
    return write_back ? gk_empty_cell(write_back->style(reader, input)) : "";
}

bool gk_reader_is_sparse(const gk_reader *reader) {
    const gk_read_options *options = &reader->options;
    return reader->indices.are_used || (options->allows_sparse && reader->plan.has_categories &&
                                        options->missing != GK_MISSING_MEAN &&
                                        gk_is_worth_sparse((double)gk_schema_width(options->schema),
                                                           (double)options->schema->column_count));
}

bool gk_reader_has_labels(const gk_reader *reader) {
    return reader->options.labels || reader->plan.slots[GK_LABEL_SLOT].column != GK_NONE;
}

const char *gk_reader_id_name(const gk_reader *reader) {
    return reader->options.ids ? "id" : slot_name(reader, GK_ID_SLOT);
}

const char *gk_reader_label_name(const gk_reader *reader) {
    return slot_name(reader, GK_LABEL_SLOT);
}

const char *gk_reader_text_name(const gk_reader *reader, size_t text_column) {
    return slot_name(reader, GK_FIRST_REQUESTED_SLOT + text_column);
}

void gk_reader_close(gk_reader *reader) {
    if (!reader) {
        return;
    }
    for (size_t i = 0; i < reader->input_count; i++) {
        gk_input *input = &reader->inputs[i];
        if (input->state) {
            input->ops->close(input);
        }
        gk_source_close(input->source);
        gk_names_release(&input->names);
        free(input->columns);
    }
    gk_plan_release(&reader->plan);
    gk_schema_release(&reader->fitted);
    gk_indices_release(&reader->indices);
    gk_category_encoder_release(&reader->categories);
    gk_drift_release(&reader->drift);
    gk_texts_release(&reader->label_file.kept);
    gk_texts_release(&reader->id_file.kept);
    free(reader->earlier.columns);
    free(reader->inputs);
    free(reader);
}
