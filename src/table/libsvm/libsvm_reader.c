#include "table/libsvm/libsvm_reader.h"

#include "common/memory.h"
#include "common/number.h"
#include "common/sizes.h"
#include "io/progress.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "runtime/ranks.h"
#include "table/columns/choice/make_plan.h"
#include "table/columns/choice/selection.h"
#include "table/libsvm/libsvm_line.h"
#include "table/libsvm/libsvm_parser.h"
#include "table/text/text_limits.h"
#include "table/text/text_pieces.h"

#include <stdlib.h>
#include <unistd.h>

enum { BLOCK_BYTES = 128 << 10, ROUND_BYTES = 8 << 20, BATCH_VALUES = 4 << 20 };

// The length of the line at `offset` of the source's window, with its LF. It is 0 at the end, for
// a line above the limit, and where the line has yet to arrive and `wait` is false.
static size_t line_length(gk_source *source, size_t offset, bool wait) {
    for (size_t searched = offset;;) {
        size_t available = gk_least(gk_source_available(source), offset + GK_MOST_ROW_BYTES);
        const char *bytes = gk_source_bytes(source);
        gk_will_touch(bytes + searched);
        const char *feed = memchr(bytes + searched, '\n', available - searched);
        if (feed) {
            return (size_t)(feed + 1 - bytes) - offset;
        }
        if (available - offset == GK_MOST_ROW_BYTES) {
            return 0;
        }
        searched = available;
        if (!gk_source_fill(source, wait)) {
            return source->ended && !source->fault.message ? available - offset : 0;
        }
    }
}

// Lists the lines from `offset` on. It waits for `min_rows`, and takes others that have arrived.
static gk_block_list gather(gk_source *source, size_t offset, size_t min_rows, size_t max_rows,
                            size_t max_bytes) {
    gk_block_list list = {0};
    gk_block block = {.offset = offset};
    while (list.rows + block.rows < max_rows && list.bytes + block.length < max_bytes) {
        size_t length = line_length(source, offset, list.rows + block.rows < min_rows);
        if (length == 0) {
            break;
        }
        const char *line = gk_source_bytes(source) + offset;
        block.rows += gk_libsvm_has_row(line, line + length);
        block.lines++;
        block.length += length;
        offset += length;
        if (block.length >= BLOCK_BYTES) {
            gk_block_list_add(&list, block);
            block = (gk_block){.offset = offset};
        }
    }
    if (block.length > 0) {
        gk_block_list_add(&list, block);
    }
    return list;
}

// No more lines can be had at `offset` of the source's window, where line number `line` would be.
static void check_end(const gk_input *input, size_t rows, size_t offset, size_t line) {
    if (gk_source_available(input->source) - offset >= GK_MOST_ROW_BYTES) {
        gk_refuse_long_row(input->name, line, "");
    }
    gk_fault_raise(&input->source->fault);
    if (rows == 0 && !input->is_piece) {
        gk_fail(GK_EXIT_DATA, "%s is empty: it has no rows", input->name);
    }
}

static void check_dense_size(const gk_input *input, size_t rows, size_t width) {
    gk_limit_dense_size(input->name, rows, width, "only a classifier can do without the zeros");
}

static size_t width_of(gk_libsvm_extent extent) {
    return extent.index_end > 0 ? extent.index_end - !extent.has_zero : 0;
}

static void widen(gk_libsvm_extent *extent, gk_libsvm_extent more) {
    extent->rows += more.rows;
    extent->pairs += more.pairs;
    extent->index_end = gk_most(extent->index_end, more.index_end);
    extent->has_zero |= more.has_zero;
}

static void add_line(gk_libsvm_extent *extent, const char *line, const char *end, gk_buffer *room) {
    gk_libsvm_row row = gk_libsvm_split(line, end, room);
    gk_libsvm_extent own = {.rows = gk_libsvm_has_row(line, end), .pairs = row.pair_count};
    if (row.problem) {
        own.index_end = 2; // a column, so that parsing gets to name the first fault
    } else if (row.pair_count > 0) {
        own.index_end = row.pairs[row.pair_count - 1].index + 1;
        own.has_zero = row.pairs[0].index == 0;
    }
    widen(extent, own);
}

static bool is_mostly_zeros(gk_libsvm_extent extent) {
    return extent.rows > 0 && (width_of(extent) > GK_MOST_COLUMNS ||
                               gk_is_worth_sparse((double)width_of(extent),
                                                  (double)extent.pairs / (double)extent.rows));
}

// Usually the first lines show it, and then the text need be read only once and never be kept.
static bool starts_mostly_zeros(const gk_input *input) {
    enum { SAMPLE_BYTES = 64 << 10 };
    gk_libsvm_extent extent = {0};
    gk_buffer room = {0};
    size_t length = 0;
    for (size_t at = 0; at < SAMPLE_BYTES && (length = line_length(input->source, at, true));
         at += length) {
        const char *line = gk_source_bytes(input->source) + at;
        add_line(&extent, line, line + length, &room);
    }
    gk_buffer_release(&room);
    return is_mostly_zeros(extent);
}

static void open_libsvm(gk_reader *reader, gk_input *input) {
    if (reader->options.arrays_are_features) {
        gk_fail(GK_EXIT_DATA, "%s is LIBSVM text, not a list of neighbours", input->name);
    }
    size_t skip = reader->options.skip;
    input->state = gk_alloc_zeroed(1, sizeof(gk_libsvm_input));
    input->source = gk_decoded(input->source, reader->options.encoding, NULL);
    input->line = 1;
    for (size_t length; input->line <= skip && (length = line_length(input->source, 0, true));) {
        gk_source_consume(input->source, length);
        input->line++;
    }
    const gk_read_options *options = &reader->options;
    if (input == reader->inputs && !options->schema && gk_options_suit_indices(options) &&
        !gk_options_name_columns(options)) {
        reader->indices.are_used = starts_mostly_zeros(input);
    }
}

typedef struct {
    const char *text;
    const gk_block *blocks;
    gk_libsvm_extent *extents; // one for each block
} survey;

static void survey_block(void *context, size_t task, size_t worker) {
    (void)worker;
    const survey *job = context;
    gk_libsvm_extent extent = {0};
    gk_buffer room = {0};
    const char *line = job->text + job->blocks[task].offset;
    for (const char *end = line + job->blocks[task].length; line < end;) {
        const char *stop = gk_libsvm_line_end(line, end);
        add_line(&extent, line, stop, &room);
        line = stop + 1;
    }
    gk_buffer_release(&room);
    job->extents[task] = extent;
}

// A table may have more files than a process can keep open.
static void close_descriptor(gk_source *source) {
    while (source->inner) {
        source = source->inner;
    }
    close(source->descriptor);
    source->descriptor = -1;
}

// Reads a file to its end, since any line may widen the table. Its text stays in its source.
static void survey_file(gk_reader *reader, gk_input *input) {
    gk_libsvm_extent *extent = &gk_libsvm_of(reader->inputs)->extent;
    if (reader->indices.are_used) {
        return;
    }
    size_t earlier_rows = extent->rows;
    size_t offset = 0;
    size_t line = input->line;
    for (;;) {
        gk_block_list list = gather(input->source, offset, SIZE_MAX, SIZE_MAX, ROUND_BYTES);
        if (list.count == 0) {
            break;
        }
        survey job = {gk_source_bytes(input->source), list.blocks,
                      gk_alloc(list.count, sizeof(gk_libsvm_extent))};
        gk_parallel_for(list.count, survey_block, &job);
        for (size_t i = 0; i < list.count; i++) {
            widen(extent, job.extents[i]);
            line += list.blocks[i].lines;
        }
        offset += list.bytes;
        free(job.extents);
        free(list.blocks);
        if (!gk_options_suit_indices(&reader->options)) {
            check_dense_size(input, extent->rows, width_of(*extent));
        }
        gk_progress(GK_PHASE_READING, extent->rows, 0);
    }
    check_end(input, extent->rows - earlier_rows, offset, line);
    close_descriptor(input->source);
}

// LIBSVM counts from 1 and scikit-learn from 0. Only an index that is impossible under the one
// shows that a file follows the other, so this looks ahead for such an index.
static bool counts_from_zero(const gk_input *input, size_t width) {
    enum { MOST_BYTES = 64 << 20 };
    gk_buffer room = {0};
    size_t length = 0;
    for (size_t at = 0; at < MOST_BYTES && (length = line_length(input->source, at, true));
         at += length) {
        const char *line = gk_source_bytes(input->source) + at;
        gk_libsvm_row row = gk_libsvm_split(line, line + length, &room);
        size_t pair = 0;
        while (pair < row.pair_count && row.pairs[pair].index % width != 0) {
            pair++;
        }
        // A faulty row is left for the parser to name.
        if (row.problem || (pair < row.pair_count && row.pairs[pair].index <= width)) {
            bool has_zero = !row.problem && row.pairs[0].index == 0;
            gk_buffer_release(&room);
            return has_zero;
        }
    }
    check_end(input, gk_source_available(input->source), gk_source_available(input->source), 0);
    gk_fail(GK_EXIT_DATA,
            "%s has neither index 0 nor index %zu, so it may count the %zu features from 0 or from "
            "1; say --first-index 0 or --first-index 1",
            input->name, width, width);
}

// The indices that a table read against the schema has columns for.
static gk_libsvm_extent extent_of_schema(const gk_reader *reader) {
    const gk_schema *schema = reader->options.schema;
    gk_first_index given = reader->options.first_index;
    size_t width = gk_schema_index_count(schema);
    bool has_zero = given            ? given == GK_FIRST_INDEX_0
                    : schema->libsvm ? schema->zero_based
                                     : counts_from_zero(reader->inputs, width);
    return (gk_libsvm_extent){.index_end = width + !has_zero, .has_zero = has_zero};
}

static gk_libsvm_extent surveyed_extent(const gk_reader *reader) {
    gk_libsvm_extent extent = gk_libsvm_of(reader->inputs)->extent;
    if (reader->options.across_ranks) {
        double most[] = {(double)extent.index_end, extent.has_zero};
        gk_ranks_reduce(most, 2, GK_MOST_NUMBER);
        size_t counts[] = {extent.rows, extent.pairs};
        gk_ranks_reduce(counts, 2, GK_ADD_INTEGERS);
        extent = (gk_libsvm_extent){counts[0], counts[1], (size_t)most[0], most[1] > 0};
    }
    if (reader->options.first_index) {
        extent.has_zero = reader->options.first_index == GK_FIRST_INDEX_0;
    }
    return extent;
}

static void name_columns(gk_input *input, gk_libsvm_extent extent, bool is_sparse) {
    size_t width = width_of(extent);
    if (width == 0) {
        gk_fail(GK_EXIT_DATA, "%s has labels but no index:value fields", input->name);
    }
    if (is_sparse) {
        gk_limit_named_columns(input->name, width);
    }
    if (!is_sparse && extent.index_end > GK_MOST_COLUMNS + 1) {
        gk_fail(
            GK_EXIT_DATA,
            "%s: index %zu is above the limit of %d for dense rows, and each would take %s; only a "
            "classifier can do without the zeros",
            input->name, extent.index_end - 1, GK_MOST_COLUMNS,
            gk_size_as_text(width * sizeof(double)).text);
    }
    for (size_t index = !extent.has_zero; index < extent.index_end; index++) {
        char name[1 + GK_NUMBER_SIZE] = "f";
        gk_names_add(&input->names, name, 1 + gk_format_unsigned(name + 1, index));
    }
}

// Settles whether the table is sparse, which indices it has, and their names.
static void lay_out_columns(gk_reader *reader) {
    gk_read_options *options = &reader->options;
    gk_indices *indices = &reader->indices;
    gk_libsvm_input *state = gk_libsvm_of(reader->inputs);
    gk_names_add(&reader->inputs->names, "label", strlen("label"));
    if (indices->are_used) { // without a survey
        indices->base_is_known = options->first_index != 0;
        indices->base = options->first_index == GK_FIRST_INDEX_1;
        *state = (gk_libsvm_input){.base = indices->base, .width = SIZE_MAX, .is_sparse = true};
        options->no_features = true;
        return;
    }
    gk_libsvm_extent extent = options->schema ? extent_of_schema(reader) : surveyed_extent(reader);
    // Parsing takes longer than scoring, so for a wide model it matters little how dense rows are.
    bool is_sparse = gk_options_suit_indices(options) &&
                     (options->schema ? options->schema->omits_zeros ||
                                            gk_is_worth_sparse((double)width_of(extent), 0)
                                      : is_mostly_zeros(extent));
    *state = (gk_libsvm_input){
        .base = !extent.has_zero, .width = width_of(extent), .is_sparse = is_sparse};
    *indices = (gk_indices){is_sparse, true, state->base, .column_count = state->width};
    if (is_sparse && !gk_options_name_columns(options)) {
        options->no_features = true;
    } else {
        name_columns(reader->inputs, extent, is_sparse);
    }
}

static gk_plan plan(gk_reader *reader) {
    gk_read_options *options = &reader->options;
    gk_input *first = reader->inputs;
    lay_out_columns(reader);
    gk_names_index(&first->names);
    // With a schema, --label may have been meant for the schema's own table.
    bool names_another_label = options->label && !options->schema &&
                               gk_select_one(&first->names, "--label", options->label, false) != 0;
    options->label = gk_name_at(&first->names, 0);
    gk_plan made = gk_plan_make(options, &first->names, false);
    if (names_another_label || made.roles[0].feature != GK_NONE || made.roles[0].weight) {
        gk_fail(GK_EXIT_USAGE,
                "%s is LIBSVM text, whose first field must be the label, and no feature or weight",
                first->name);
    }
    return made;
}

// A later file counts its indices as the first does, and does not repeat a warning.
static void prepare(gk_reader *reader, gk_input *input) {
    bool has_previous = input > &reader->inputs[reader->share.first_file];
    gk_libsvm_input *state = gk_libsvm_of(input);
    *state = *gk_libsvm_of(has_previous ? input - 1 : reader->inputs);
    reader->fitted.libsvm = true;
    reader->fitted.zero_based = state->base == 0;
}

static bool narrow_to_piece(gk_input *input, gk_share share) {
    gk_narrow_to_records(input, gk_lines_of(input), share);
    return true;
}

static void parse(gk_table_storage *storage, gk_input *input, const gk_block_list *list) {
    if (list->count > 0) {
        gk_parse_libsvm_blocks(storage, input, list, gk_source_bytes(input->source));
    }
    gk_source_consume(input->source, list->bytes);
    free(list->blocks);
}

static void read_all_sparse(gk_table_storage *storage, gk_input *input) {
    size_t round_bytes =
        gk_budget_share(gk_clamp(gk_thread_count(), 2, 16) << 20, GK_ROUNDS_IN_BUDGET);
    gk_block_list list;
    do {
        list = gather(input->source, 0, SIZE_MAX, SIZE_MAX, round_bytes);
        parse(storage, input, &list);
    } while (list.count > 0);
    check_end(input, input->rows_read, 0, input->line);
}

static void read_all(gk_table_storage *storage, gk_input *input) {
    if (gk_libsvm_of(input)->is_sparse) {
        read_all_sparse(storage, input);
        return;
    }
    size_t width = storage->plan->names->count - 1;
    // One row too many is enough to refuse the file.
    gk_block_list list =
        gather(input->source, 0, SIZE_MAX, gk_most_dense_rows(width) + 1, SIZE_MAX);
    check_dense_size(input, storage->count + list.rows, width);
    parse(storage, input, &list);
    check_end(input, input->rows_read, 0, input->line);
}

static bool read_batch(gk_table_storage *storage, gk_input *input, size_t max_rows) {
    size_t max_bytes = gk_batch_bytes(storage, ROUND_BYTES);
    // A few bytes of text can stand for a wide row.
    size_t most_values = gk_budget_share(BATCH_VALUES, GK_ROUNDS_IN_BUDGET * sizeof(double));
    max_rows = gk_least(max_rows, gk_ceil_div(most_values, storage->width + 1));
    while (storage->count == 0) {
        gk_block_list list = gather(input->source, 0, 1, max_rows, max_bytes);
        if (list.count == 0) {
            check_end(input, input->rows_read, 0, input->line);
            return false;
        }
        parse(storage, input, &list);
    }
    return true;
}

static void close_libsvm(gk_input *input) {
    free(input->state);
}

const gk_format_ops gk_libsvm_ops = {
    .kind = "LIBSVM",
    .has_lines = true,
    .open = open_libsvm,
    .survey = survey_file,
    .plan = plan,
    .prepare = prepare,
    .narrow_to_piece = narrow_to_piece,
    .read_all = read_all,
    .read_batch = read_batch,
    .close = close_libsvm,
};
