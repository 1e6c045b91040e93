// The three arrays of the matrix are read side by side, a run of rows at a time, so no memory is
// spent on a header's promise.
#include "table/sparse/scipy_reader.h"

#include "common/memory.h"
#include "common/number.h"
#include "common/sizes.h"
#include "io/progress.h"
#include "table/blocks.h"
#include "table/columns/choice/make_plan.h"
#include "table/members/members.h"
#include "table/text/text_limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RUN_ENTRIES = 1 << 19, DECODED_AT_ONCE = 1 << 12 };
#define MOST_COLUMNS ((size_t)1 << 31)

typedef struct {
    char *path; // FILE:NAME
    gk_source *source;
    gk_array array;
    size_t left; // of its elements
    double decoded[DECODED_AT_ONCE];
    size_t next;
    size_t decoded_count;
} member;

typedef struct {
    size_t column;
    double value;
} entry;

typedef struct {
    member starts;
    member columns;
    member values;
    size_t width;
    double position; // where the next row starts
    bool is_sparse;
    entry *row;
    size_t row_capacity;
} matrix;

GK_NORETURN static void fail_damaged(const gk_input *input, const char *problem) {
    gk_fail(GK_EXIT_DATA, "%s is a damaged sparse matrix: %s", input->name, problem);
}

static void open_member(member *opened, const gk_input *input, const char *name) {
    opened->path = gk_format_text("%s:%s", input->name, name);
    opened->source = gk_source_open(opened->path);
    opened->array = gk_read_npz_header(opened->source, 0);
    opened->left = opened->array.rows;
    if (opened->array.width != 1 ||
        gk_element_is_string(opened->array.element) != (strcmp(name, "format") == 0)) {
        fail_damaged(input, "an array has the wrong shape or type");
    }
}

static void close_member(member *opened) {
    gk_source_close(opened->source);
    free(opened->path);
    opened->source = NULL;
    opened->path = NULL;
}

static void want(const gk_input *input, const member *from, size_t bytes) {
    if (from->left == 0 || !gk_source_want(from->source, bytes)) {
        gk_fault_raise(&from->source->fault);
        fail_damaged(input, "an array is too short");
    }
}

static void decode_more(const gk_input *input, member *from) {
    size_t size = from->array.element.size;
    size_t count = gk_least(from->left, DECODED_AT_ONCE);
    want(input, from, count * size);
    gk_decode_elements(from->array.element, gk_source_bytes(from->source), size, count,
                       from->decoded);
    gk_source_consume(from->source, count * size);
    from->left -= count;
    from->decoded_count = count;
    from->next = 0;
    // Reading to the end of a deflated member checks its sum.
    if (from->left == 0 && gk_source_want(from->source, 1)) {
        fail_damaged(input, "an array is too long");
    }
    gk_fault_raise(&from->source->fault);
}

static inline double take(const gk_input *input, member *from) {
    if (from->next == from->decoded_count) {
        decode_more(input, from);
    }
    return from->decoded[from->next++];
}

static bool is_count_below(double number, double limit) {
    return number >= 0 && number < limit && number == (double)(size_t)number;
}

static void read_format_and_shape(gk_input *input, matrix *state) {
    member *own = gk_alloc_zeroed(2, sizeof *own);
    open_member(own, input, "format");
    want(input, own, own->array.element.size);
    gk_buffer name = {0};
    gk_add_element_text(&name, own->array.element, gk_source_bytes(own->source));
    if (name.length != 3 || memcmp(name.bytes, "csr", 3) != 0) {
        gk_fail(GK_EXIT_DATA, "%s holds a sparse matrix in the format %s; save its .tocsr()",
                input->name, gk_quote_bytes(name.bytes, name.length).text);
    }
    gk_buffer_release(&name);
    open_member(own + 1, input, "shape");
    if (own[1].left != 2) {
        fail_damaged(input, "its shape is not that of rows and columns");
    }
    double rows = take(input, own + 1);
    double width = take(input, own + 1);
    if (!is_count_below(rows, 0x1p53) || !is_count_below(width, 0x1p53) || rows * width == 0) {
        gk_fail(GK_EXIT_DATA, "%s is empty", input->name);
    }
    if (width > (double)MOST_COLUMNS) {
        gk_fail(GK_EXIT_DATA, "%s has %.0f columns, above the limit of %zu", input->name, width,
                MOST_COLUMNS);
    }
    input->row_count = (size_t)rows;
    state->width = (size_t)width;
    close_member(own);
    close_member(own + 1);
    free(own);
}

static void open_matrix(gk_reader *reader, gk_input *input) {
    if (strcmp(reader->paths[input - reader->inputs], "-") == 0) {
        gk_fail(GK_EXIT_USAGE, "a sparse .npz file cannot come from standard input; give its name");
    }
    matrix *state = input->state = gk_alloc_zeroed(1, sizeof *state);
    read_format_and_shape(input, state);
    open_member(&state->starts, input, "indptr");
    open_member(&state->columns, input, "indices");
    open_member(&state->values, input, "data");
    if (state->starts.left != input->row_count + 1 || state->columns.left != state->values.left ||
        take(input, &state->starts) != 0) {
        fail_damaged(input, "its arrays do not fit its shape");
    }
    size_t first_width = ((const matrix *)reader->inputs->state)->width;
    if (state->width != first_width) {
        gk_fail(GK_EXIT_DATA, "%s has %zu columns, but %s has %zu", input->name, state->width,
                reader->inputs->name, first_width);
    }
}

// The usual name of the label is no column's here.
static bool names_label(const gk_read_options *options) {
    return options->label && strcmp(options->label, "label") != 0;
}

static bool names_columns(const gk_read_options *options) {
    return gk_options_name_columns(options) || names_label(options);
}

// A dense model's features are whichever columns the flags leave, and not certain indices.
static bool should_be_sparse(const gk_read_options *options, const gk_input *first) {
    const matrix *state = first->state;
    const gk_schema *schema = options->schema;
    double per_row = schema ? 0 : (double)state->values.left / (double)first->row_count;
    if (!gk_options_suit_indices(options) ||
        (schema && !schema->omits_zeros && names_columns(options))) {
        return false;
    }
    return (schema && schema->omits_zeros) || state->width > GK_MOST_COLUMNS ||
           gk_is_worth_sparse((double)state->width, per_row);
}

static gk_plan plan(gk_reader *reader) {
    gk_read_options *options = &reader->options;
    gk_input *first = reader->inputs;
    size_t width = ((const matrix *)first->state)->width;
    if (options->arrays_are_features) {
        gk_fail(GK_EXIT_DATA, "%s is a sparse matrix, not a list of neighbours", first->name);
    }
    if (options->label && !names_label(options)) {
        gk_fail(GK_EXIT_USAGE,
                "%s is a sparse matrix; give its labels with --labels, or their column's number "
                "with --label",
                first->name);
    }
    bool is_sparse = should_be_sparse(options, first);
    if (is_sparse && options->schema && gk_schema_index_count(options->schema) != width) {
        gk_fail(GK_EXIT_DATA, "%s has %zu feature columns, not the %zu expected", first->name,
                width, gk_schema_index_count(options->schema));
    }
    reader->indices = (gk_indices){is_sparse, true, 0, .column_count = width};
    options->no_features = is_sparse && !names_columns(options);
    if (is_sparse && !options->no_features) {
        gk_limit_named_columns(first->name, width);
    }
    if (!is_sparse && width > GK_MOST_COLUMNS) {
        gk_fail(GK_EXIT_DATA,
                "%s: %zu rows of %zu columns are above the limit of %d columns; only a "
                "classifier can do without the zeros",
                first->name, first->row_count, width, GK_MOST_COLUMNS);
    }
    for (size_t column = 0; column < (options->no_features ? 1 : width); column++) {
        gk_names_add(&first->names, "", 0);
    }
    gk_names_index(&first->names);
    return gk_plan_make(options, &first->names, false);
}

static void prepare(gk_reader *reader, gk_input *input) {
    ((matrix *)input->state)->is_sparse = reader->indices.are_used;
}

static int by_column(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    return a->column != b->column ? (a->column > b->column) - (a->column < b->column)
                                  : (a->value > b->value) - (a->value < b->value);
}

// SciPy allows a row's entries in any order, and adds up those of one column. Returns how many are
// left.
static size_t read_row(gk_input *input, matrix *state) {
    double end = take(input, &state->starts);
    if (!is_count_below(end - state->position, 0x1p53)) {
        fail_damaged(input, "a row ends before it starts");
    }
    size_t count = (size_t)(end - state->position);
    state->position = end;
    bool rises = true;
    for (size_t at = 0; at < count; at++) {
        double column = take(input, &state->columns);
        if (!is_count_below(column, (double)state->width)) {
            fail_damaged(input, "an index lies outside its shape");
        }
        if (at == state->row_capacity) {
            state->row = gk_grow(state->row, &state->row_capacity, at + 1, sizeof(entry));
        }
        state->row[at] = (entry){(size_t)column, take(input, &state->values)};
        rises &= at == 0 || state->row[at].column > state->row[at - 1].column;
    }
    if (rises) {
        return count;
    }
    qsort(state->row, count, sizeof(entry), by_column);
    size_t kept = 1;
    for (size_t at = 1; at < count; at++) {
        if (state->row[at].column == state->row[kept - 1].column) {
            state->row[kept - 1].value += state->row[at].value;
        } else {
            state->row[kept++] = state->row[at];
        }
    }
    return kept;
}

static double value_in(const matrix *state, size_t count, size_t column) {
    for (size_t at = 0; at < count && state->row[at].column <= column; at++) {
        if (state->row[at].column == column) {
            return state->row[at].value;
        }
    }
    return 0;
}

static void keep_texts(gk_table_storage *storage, const matrix *state, size_t count) {
    const gk_plan *plan = storage->plan;
    for (size_t slot = 0; slot < plan->slot_count; slot++) {
        if (plan->slots[slot].column != GK_NONE) {
            char text[GK_NUMBER_SIZE];
            size_t length = gk_format_exact(text, value_in(state, count, plan->slots[slot].column));
            bool is_missing = slot == GK_LABEL_SLOT && gk_is_missing_label(plan, text, length);
            gk_texts_add(&storage->slots[slot], text, is_missing ? 0 : length);
        }
    }
}

static double checked_value(const gk_table_storage *storage, const gk_input *input,
                            const entry *own, const gk_role *role) {
    double value =
        storage->type == GK_FLOAT32 && role->feature != GK_NONE ? (float)own->value : own->value;
    const char *problem = !isfinite(own->value)       ? "not finite"
                          : !isfinite(value)          ? "too large for --precision 32"
                          : role->weight && value < 0 ? "a negative weight"
                                                      : NULL;
    if (problem && (gk_role_is_numeric(role) || role->first_slot != GK_NONE)) {
        gk_fail(GK_EXIT_DATA, "%s: column %zu: %g is %s", gk_input_place(input, input->line).text,
                own->column + 1, own->value, problem);
    }
    return value;
}

static void store_row(gk_table_storage *storage, const gk_input *input, size_t count) {
    static const gk_role unnamed = {.first_slot = GK_NONE, .category_slot = GK_NONE};
    const matrix *state = input->state;
    gk_sparse_rows *sparse = &storage->sparse.rows;
    size_t next = sparse->starts ? gk_sparse_entries(sparse) : 0;
    gk_storage_reserve(storage, 1);
    if (state->is_sparse) {
        gk_sparse_reserve(&storage->sparse, storage->count + 1, next + count);
    }
    bool has_roles = !storage->options->no_features;
    for (size_t at = 0; at < count; at++) {
        const entry *own = &state->row[at];
        const gk_role *role = has_roles ? &storage->plan->roles[own->column] : &unnamed;
        double value = checked_value(storage, input, own, role);
        if (role->weight) {
            ((double *)storage->weights.start)[storage->count] = own->value;
        }
        if (role->feature != GK_NONE && state->is_sparse) {
            sparse->columns[next] = (uint32_t)own->column;
            sparse->values[next++] = value;
        } else if (role->feature != GK_NONE && role->category_slot == GK_NONE) {
            gk_storage_set(storage, storage->count, role->feature, value);
        }
    }
    if (state->is_sparse) {
        sparse->starts[++sparse->count] = next;
    }
    keep_texts(storage, state, count);
    gk_line_marks_add(&storage->lines, (gk_line_mark){storage->count++, input->line, input});
}

static void close_members(matrix *state) {
    close_member(&state->starts);
    close_member(&state->columns);
    close_member(&state->values);
}

static bool read_batch(gk_table_storage *storage, gk_input *input, size_t max_rows) {
    size_t entries = 0;
    size_t end = input->rows_read + gk_least(max_rows, input->row_count - input->rows_read);
    for (; input->rows_read < end && entries < RUN_ENTRIES; input->rows_read++, input->line++) {
        size_t count = read_row(input, input->state);
        store_row(storage, input, count);
        entries += count + storage->width + 1;
    }
    if (input->rows_read == input->row_count) { // a table may have more files than can stay open
        close_members(input->state);
    }
    return entries > 0;
}

static void read_all(gk_table_storage *storage, gk_input *input) {
    gk_limit_dense_size(input->name, storage->count + input->row_count, storage->width,
                        "only a classifier can do without the zeros");
    while (read_batch(storage, input, SIZE_MAX)) {
        gk_progress(GK_PHASE_READING, storage->count, 0);
    }
}

// Its arrays are usually deflated, so a rank could not skip to its own rows.
static bool narrow_to_piece(gk_input *input, gk_share share) {
    (void)input, (void)share;
    return false;
}

static void close_matrix(gk_input *input) {
    matrix *state = input->state;
    close_members(state);
    free(state->row);
    free(state);
}

static const gk_format_ops ops = {
    .kind = "a sparse matrix",
    .is_matrix = true,
    .open = open_matrix,
    .plan = plan,
    .prepare = prepare,
    .narrow_to_piece = narrow_to_piece,
    .read_all = read_all,
    .read_batch = read_batch,
    .close = close_matrix,
};

const gk_format_entry gk_scipy_format = {"npz", .ops = &ops};
