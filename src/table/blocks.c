#include "table/blocks.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/encoding.h"
#include "io/progress.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

// Threads that first touch the same huge page each clear a copy of it, so in a large file a task
// takes enough neighbouring blocks to fill several.
enum { MOST_BLOCKS_PER_TASK = 32, TASKS_PER_THREAD = 8 };

typedef struct {
    const gk_decoding *decoding;
    gk_scratch *scratch;
    size_t first; // the round's blocks
    size_t end;
    size_t blocks_per_task;
    atomic_size_t first_faulty;
    pthread_mutex_t lock;
    bool *done;
    size_t done_prefix;
} block_loop;

void gk_block_list_add(gk_block_list *list, gk_block block) {
    list->blocks = gk_grow(list->blocks, &list->capacity, list->count + 1, sizeof block);
    list->blocks[list->count++] = block;
    list->rows += block.rows;
    list->bytes += block.length;
}

size_t gk_batch_bytes(const gk_table_storage *storage, size_t usual) {
    size_t asked = storage->options->batch_bytes;
    return gk_budget_share(asked ? asked : usual, GK_ROUNDS_IN_BUDGET);
}

static void finish_block(block_loop *loop, size_t index) {
    gk_table_storage *storage = loop->decoding->storage;
    const gk_block_list *list = loop->decoding->list;
    pthread_mutex_lock(&loop->lock);
    loop->done[index] = !list->blocks[index].fault.message;
    if (!loop->done[index] && index < loop->first_faulty) {
        loop->first_faulty = index;
    }
    while (loop->done_prefix < list->count && loop->done[loop->done_prefix]) {
        loop->done_prefix++;
    }
    bool is_whole_file = !loop->decoding->bytes;
    // Until the first block is done, its worker may be writing to it.
    size_t first_row = loop->done_prefix > 0 ? list->blocks[0].first_row : 0;
    size_t total = gk_most(first_row + list->rows, storage->promised_rows);
    if (is_whole_file && storage->rows_are_final && loop->done_prefix > 0) {
        const gk_block *last = &list->blocks[loop->done_prefix - 1];
        gk_storage_announce(storage, last->first_row + last->rows, total);
    }
    if (storage->whole && loop->done_prefix > 0) {
        const gk_block *last = &list->blocks[loop->done_prefix - 1];
        gk_progress(GK_PHASE_READING, last->first_row + last->rows, is_whole_file ? total : 0);
    }
    pthread_mutex_unlock(&loop->lock);
}

static void run_task(void *context, size_t task, size_t worker) {
    block_loop *loop = context;
    const gk_decoding *decoding = loop->decoding;
    if (loop->first == 0 && decoding->meanwhile && task-- == 0) {
        decoding->meanwhile(decoding->context);
        return;
    }
    size_t first = loop->first + task * loop->blocks_per_task;
    size_t end = gk_least(first + loop->blocks_per_task, loop->end);
    for (size_t i = first; i < end && i < loop->first_faulty; i++) {
        gk_keep_to_budget();
        gk_block *block = &decoding->list->blocks[i];
        block->slots = gk_alloc_zeroed(decoding->storage->plan->slot_count, sizeof(gk_texts));
        // Copies on the stack keep neighbouring workers off each other's cache lines.
        gk_scratch scratch = loop->scratch[worker];
        gk_block own = *block;
        decoding->decode(decoding, &own, &scratch);
        *block = own;
        loop->scratch[worker] = scratch;
        finish_block(loop, i);
    }
}

static void number_blocks(const gk_decoding *decoding) {
    size_t row = decoding->storage->count;
    for (size_t i = 0; i < decoding->list->count; i++) {
        gk_block *block = &decoding->list->blocks[i];
        block->first_row = row;
        block->input = block->input ? block->input : decoding->input;
        block->first_line = block->input->line;
        row += block->rows;
        block->input->line += block->lines;
    }
}

static void merge_block(const gk_decoding *decoding, gk_block *block) {
    gk_table_storage *storage = decoding->storage;
    if (decoding->settle) {
        decoding->settle(decoding, block);
    }
    gk_fault_raise(&block->fault);
    for (size_t slot = 0; slot < storage->plan->slot_count; slot++) {
        gk_texts_add_range(&storage->slots[slot], &block->slots[slot], 0, block->slots[slot].count);
        gk_texts_release(&block->slots[slot]);
    }
    for (size_t i = 0; i < block->marks.count; i++) {
        gk_line_marks_add(&storage->lines, block->marks.marks[i]);
    }
    free(block->slots);
    gk_line_marks_release(&block->marks);
    storage->has_missing |= block->has_missing;
    storage->count += block->rows;
    block->input->rows_read += block->rows;
}

// Blocks keep their ids and labels to themselves until they are merged, so a round is bounded.
static void decode_round(block_loop *loop) {
    enum { PARTS_OF_BUDGET = 16 };
    const gk_decoding *decoding = loop->decoding;
    const gk_block_list *list = decoding->list;
    size_t most_bytes = gk_budget_share(list->bytes, PARTS_OF_BUDGET);
    loop->first = loop->end;
    for (size_t bytes = 0; loop->end < list->count && bytes <= most_bytes; loop->end++) {
        bytes += list->blocks[loop->end].length;
    }
    size_t blocks = loop->end - loop->first;
    loop->blocks_per_task =
        gk_least(1 + blocks / (gk_thread_count() * TASKS_PER_THREAD), MOST_BLOCKS_PER_TASK);
    size_t tasks = gk_ceil_div(blocks, loop->blocks_per_task);
    gk_parallel_for(tasks + (loop->first == 0 && decoding->meanwhile), run_task, loop);
    for (size_t i = loop->first; i < loop->end; i++) {
        merge_block(decoding, &list->blocks[i]);
    }
}

void gk_decode_blocks(const gk_decoding *decoding) {
    const gk_block_list *list = decoding->list;
    gk_storage_expect(decoding->storage, list->rows);
    gk_storage_reserve(decoding->storage, list->rows);
    number_blocks(decoding);

    size_t threads = gk_thread_count();
    block_loop loop = {
        .decoding = decoding,
        .scratch = gk_alloc_zeroed(threads, sizeof(gk_scratch)),
        .first_faulty = list->count,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .done = gk_alloc_zeroed(list->count, sizeof(bool)),
    };
    do {
        decode_round(&loop);
    } while (loop.end < list->count);
    for (size_t worker = 0; worker < threads; worker++) {
        gk_buffer_release(&loop.scratch[worker].bytes);
        gk_buffer_release(&loop.scratch[worker].cell);
        gk_buffer_release(&loop.scratch[worker].numbers);
    }
    free(loop.scratch);
    free(loop.done);
}

gk_verdict gk_judge_value(const gk_table_storage *storage, const gk_role *role, double value) {
    gk_missing missing = storage->options->missing;
    if (isnan(value)) {
        bool allowed = missing == GK_MISSING_SKIP || (missing == GK_MISSING_MEAN && !role->weight);
        return allowed ? GK_VALUE_OK : GK_VALUE_MISSING;
    }
    if (isinf(value)) {
        return GK_VALUE_INFINITE;
    }
    if (role->weight && value < 0) {
        return GK_VALUE_NEGATIVE;
    }
    bool narrowed = role->feature != GK_NONE && gk_fits_float32(storage->type);
    return narrowed && isinf((float)value) ? GK_VALUE_BEYOND_FLOAT32 : GK_VALUE_OK;
}

const char *gk_verdict_problem(gk_verdict verdict, const gk_role *role) {
    switch (verdict) {
    case GK_VALUE_MISSING:
        return role->weight ? "is a missing weight; see --missing skip"
                            : "is a missing value; see --missing skip and --missing mean";
    case GK_VALUE_INFINITE:
        return "is infinite";
    case GK_VALUE_BEYOND_FLOAT32:
        return "is too large for --precision 32";
    case GK_VALUE_NEGATIVE:
        return "is a negative weight";
    case GK_VALUE_OK:
        break;
    }
    return NULL;
}

char *gk_cell_complaint(const gk_input *input, size_t line, size_t column, const char *text,
                        size_t length, const char *problem) {
    return gk_format_text("%s: column %s: %s %s%s", gk_input_place(input, line).text,
                          gk_quote(gk_name_at(&input->names, column)).text,
                          gk_quote_bytes(text, length).text, problem,
                          gk_encoding_hint(text, length));
}
