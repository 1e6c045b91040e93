#include "table/libsvm/libsvm_parser.h"

#include "common/charconv_shim.h"
#include "common/memory.h"
#include "common/number.h"
#include "io/encoding.h"
#include "rows/simd.h"
#include "runtime/parallel.h"
#include "table/libsvm/libsvm_line.h"

#include <math.h>
#include <stdatomic.h>

typedef struct {
    const gk_decoding *decoding;
    gk_block *block;
    size_t row; // in the table
    size_t line;
    size_t entry; // the next, in sparse rows
} cursor;

static void complain(const cursor *at, gk_libsvm_field field, const char *problem) {
    at->block->fault = gk_data_fault(gk_format_text(
        "%s: field %s %s", gk_input_place(at->decoding->input, at->line).text,
        gk_quote_bytes(field.start, (size_t)(field.end - field.start)).text, problem));
}

static void keep_text(const cursor *at, size_t column, const char *text, const char *end) {
    const gk_plan *plan = at->decoding->storage->plan;
    for (size_t slot = plan->roles[column].first_slot; slot != GK_NONE;
         slot = plan->slots[slot].next_slot) {
        gk_texts_add(&at->block->slots[slot], text, (size_t)(end - text));
    }
}

static void keep_absent_texts(const cursor *at) {
    const gk_plan *plan = at->decoding->storage->plan;
    for (size_t slot = 0; slot < plan->slot_count; slot++) {
        gk_texts *texts = &at->block->slots[slot];
        if (plan->slots[slot].column != GK_NONE && texts->count == at->row - at->block->first_row) {
            gk_texts_add(texts, "0", 1);
        }
    }
}

static void note_surplus(const cursor *at) {
    atomic_size_t *first_line = at->decoding->context;
    size_t known = *first_line;
    while (at->line < known && !atomic_compare_exchange_weak(first_line, &known, at->line)) {
    }
}

// Returns the problem, if there is one.
static const char *store_pair(cursor *at, const gk_libsvm_pair *pair) {
    gk_table_storage *storage = at->decoding->storage;
    const gk_input *input = at->decoding->input;
    double value = 0;
    if (!gk_parse_number(pair->value, (size_t)(pair->field.end - pair->value), &value)) {
        return "has a value that is not a number";
    }
    if (!isfinite(value)) {
        return "has a value that is not finite";
    }
    if (pair->index < gk_libsvm_of(input)->base) {
        return "has index 0, but the indices count from 1; see --first-index";
    }
    size_t column = 1 + pair->index - gk_libsvm_of(input)->base;
    if (column > gk_libsvm_of(input)->width) {
        if (value != 0) {
            gk_surplus *surplus = (gk_surplus *)storage->surplus.start + at->row;
            *surplus = (gk_surplus){hypot(surplus->length, value), surplus->sum + fabs(value)};
            note_surplus(at);
        }
        return NULL;
    }
    // A sparse table names its columns only if a flag refers to them.
    static const gk_role unnamed = {.first_slot = GK_NONE, .category_slot = GK_NONE};
    const gk_role *role =
        column < storage->plan->names->count ? &storage->plan->roles[column] : &unnamed;
    if (gk_role_is_numeric(role) && (role->weight || storage->type != GK_FLOAT64)) {
        gk_verdict verdict = gk_judge_value(storage, role, value);
        if (verdict != GK_VALUE_OK) {
            return gk_verdict_problem(verdict, role);
        }
    }
    if (role->weight) {
        ((double *)storage->weights.start)[at->row] = value;
    }
    if (role->feature != GK_NONE && gk_libsvm_of(input)->is_sparse) {
        storage->sparse.rows.columns[at->entry] = (uint32_t)pair->index;
        storage->sparse.rows.values[at->entry++] =
            storage->type == GK_FLOAT32 ? (float)value : value;
    } else if (role->feature != GK_NONE && role->category_slot == GK_NONE) {
        gk_storage_set(storage, at->row, role->feature, value);
    }
    if (role->first_slot != GK_NONE) {
        keep_text(at, column, pair->value, pair->field.end);
    }
    return NULL;
}

// A table's memory starts as zeros, so absent values need no writing.
static void store_row(cursor *at, const gk_libsvm_row *row) {
    if (row->problem) {
        complain(at, row->culprit, row->problem);
        return;
    }
    gk_libsvm_field label = row->label;
    bool is_missing = gk_is_missing_label(at->decoding->storage->plan, label.start,
                                          (size_t)(label.end - label.start));
    keep_text(at, 0, label.start, is_missing ? label.start : label.end);
    for (size_t i = 0; i < row->pair_count; i++) {
        const char *problem = store_pair(at, &row->pairs[i]);
        if (problem) {
            complain(at, row->pairs[i].field, problem);
            return;
        }
    }
    keep_absent_texts(at);
    gk_line_marks_add(&at->block->marks, (gk_line_mark){at->row, at->line, at->decoding->input});
}

// Sets *index and returns what follows its colon, or NULL unless up to 10 digits come before that.
static inline const char *read_index(const char *text, const char *end, size_t *index) {
    const char *at = text;
    for (*index = 0; at < end && *at >= '0' && *at <= '9'; at++) {
        *index = *index * 10 + (size_t)(*at - '0');
    }
    return at > text && at - text <= 10 && at < end && *at == ':' ? at + 1 : NULL;
}

// The usual pairs of a sparse table whose columns no flag names, in one pass: rising indices and
// finite values, one space apart. False for anything else, and then it has added no entry.
static bool store_plain_pairs(cursor *at, const char *text, const char *end) {
    const gk_libsvm_input *state = gk_libsvm_of(at->decoding->input);
    gk_sparse_rows rows = at->decoding->storage->sparse.rows;
    size_t entry = at->entry;
    gk_libsvm_field last = {text, text};
    double value = 0;
    for (size_t index = 0, least = state->base; end - text > 1; least = index + 1) {
        text = *text == ' ' ? read_index(text + 1, end, &index) : NULL;
        if (!text || index < least || index > GK_LIBSVM_MOST_INDEX ||
            index - state->base >= state->width) {
            return false;
        }
        // Counts and normalised counts mostly repeat the value before them.
        ptrdiff_t length = last.end - last.start;
        bool repeats = length > 0 && end - text > length && text[length] == ' ' &&
                       memcmp(text, last.start, (size_t)length) == 0;
        last = (gk_libsvm_field){text, repeats ? text + length : gk_from_chars(text, end, &value)};
        if (last.end == text || !isfinite(value)) {
            return false;
        }
        rows.columns[entry] = (uint32_t)index;
        rows.values[entry++] = value;
        text = last.end;
    }
    if (text < end && *text != ' ' && *text != '\r') {
        return false;
    }
    at->entry = entry;
    return true;
}

// The label is split off alone, so that the grammar still judges it.
static gk_libsvm_row split_line(cursor *at, const char *line, const char *end, gk_buffer *room) {
    const gk_table_storage *storage = at->decoding->storage;
    bool is_plain = gk_libsvm_of(at->decoding->input)->is_sparse &&
                    storage->plan->names->count == 1 && storage->type == GK_FLOAT64;
    const char *label_end = line;
    while (label_end<end && * label_end> '#') {
        label_end++;
    }
    if (is_plain && label_end > line && store_plain_pairs(at, label_end, end)) {
        end = label_end;
    }
    return gk_libsvm_split(line, end, room);
}

static void decode_block(const gk_decoding *decoding, gk_block *block, gk_scratch *scratch) {
    cursor at = {decoding, block, block->first_row, block->first_line, block->first_entry};
    size_t *starts = decoding->storage->sparse.rows.starts;
    const char *line = decoding->bytes + block->offset;
    for (const char *end = line + block->length; line < end && !block->fault.message; at.line++) {
        const char *stop = gk_libsvm_line_end(line, end);
        if (gk_libsvm_has_row(line, stop)) {
            gk_libsvm_row row = split_line(&at, line, stop, &scratch->numbers);
            store_row(&at, &row);
            at.row++;
            if (starts) {
                starts[at.row] = at.entry;
            }
        }
        line = stop + 1;
    }
}

typedef struct {
    const char *text;
    gk_block *blocks;
} counting;

GK_ALSO_FOR("avx2") static void count_colons(void *context, size_t task, size_t worker) {
    enum { RUN = 128 }; // few enough to count in a byte, which vectorises
    (void)worker;
    const counting *job = context;
    const char *at = job->text + job->blocks[task].offset;
    const char *end = at + job->blocks[task].length;
    size_t count = 0;
    for (; end - at >= RUN; at += RUN) {
        unsigned char in_run = 0;
        for (size_t byte = 0; byte < RUN; byte++) {
            in_run += at[byte] == ':';
        }
        count += in_run;
    }
    for (; at < end; at++) {
        count += *at == ':';
    }
    job->blocks[task].first_entry = count;
}

// Each block gets room for as many entries as it has colons, so all can be parsed into place at
// once.
static void place_entries(gk_table_storage *storage, const gk_block_list *list, const char *text) {
    gk_parallel_for(list->count, count_colons, &(counting){text, list->blocks});
    const gk_sparse_rows *rows = &storage->sparse.rows;
    size_t entries = rows->starts ? gk_sparse_entries(rows) : 0;
    for (gk_block *block = list->blocks; block < list->blocks + list->count; block++) {
        size_t colons = block->first_entry;
        block->first_entry = entries;
        entries += colons;
    }
    gk_sparse_reserve(&storage->sparse, storage->count + list->rows, entries);
}

// A colon in a comment, in a qid or in a column that is no feature leaves a gap after its block.
static void close_gaps(gk_sparse_rows *rows, const gk_block_list *list) {
    for (const gk_block *block = list->blocks; block < list->blocks + list->count; block++) {
        size_t *starts = rows->starts + block->first_row;
        size_t gap = block->first_entry - starts[0];
        if (gap > 0 && block->rows > 0) {
            size_t count = starts[block->rows] - block->first_entry;
            memmove(rows->columns + starts[0], rows->columns + block->first_entry,
                    count * sizeof *rows->columns);
            memmove(rows->values + starts[0], rows->values + block->first_entry,
                    count * sizeof *rows->values);
            for (size_t row = 1; row <= block->rows; row++) {
                starts[row] -= gap;
            }
        }
    }
    rows->count += list->rows;
}

void gk_parse_libsvm_blocks(gk_table_storage *storage, gk_input *input, const gk_block_list *list,
                            const char *text) {
    atomic_size_t first_surplus = SIZE_MAX;
    if (storage->options->schema) {
        gk_region_reserve(&storage->surplus, (storage->count + list->rows) * sizeof(gk_surplus));
    }
    bool is_sparse = gk_libsvm_of(input)->is_sparse;
    if (is_sparse) {
        place_entries(storage, list, text);
    }
    gk_decode_blocks(
        &(gk_decoding){storage, input, list, text, decode_block, .context = &first_surplus});
    if (is_sparse) {
        close_gaps(&storage->sparse.rows, list);
    }
    storage->has_surplus |= first_surplus != SIZE_MAX;
    if (first_surplus != SIZE_MAX && !gk_libsvm_of(input)->warned_of_width) {
        gk_libsvm_of(input)->warned_of_width = true;
        gk_warn("%s: the model or the reference has no index above %zu, so it counts as 0 there",
                gk_input_place(input, first_surplus).text,
                gk_libsvm_of(input)->width - 1 + gk_libsvm_of(input)->base);
    }
}
