// Rows are read in rounds, which may span files. A round first fetches its batches, each column on
// any thread, and then takes them into the table in blocks of rows.
#include "table/arrow/arrow_reader.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "table/arrow/arrow_blocks.h"

#include <stdlib.h>

enum {
    FETCHED_BYTES_PER_THREAD = 16 << 20,
    ROUNDS_IN_BUDGET = 8,
    PAGES_IN_BUDGET = 8,
    STREAM_BYTES = 32 << 20,
    FLAT_BLOCK_ROWS = 512, // whose lines of the matrix stay in the cache from column to column
    LEAST_BLOCK_BYTES = 256 << 10,
    LIST_BLOCK_BYTES = 4 << 20,
    MOST_BATCHES = 4096,
    // A file's count of rows is believed at once if the matrix would be at most this many times its
    // size. Otherwise the matrix grows by this many bytes at a time, as rows are really found.
    LIKELY_EXPANSION = 64,
    DOUBTFUL_ROUND_BYTES = 256 << 20,
};

typedef struct {
    gk_input *input;
    gk_arrow_batch *batch;
} round_batch;

typedef struct {
    const round_batch *of;
    size_t part;
    gk_arrow_problem problem;
} fetch_task;

typedef struct {
    round_batch *batches; // with room for MOST_BATCHES
    size_t count;
    fetch_task *tasks;
    size_t task_count;
    size_t task_capacity;
    size_t rows;
    size_t bytes;
    gk_fault fault; // what stopped the round, after its `count` batches
} round_of_batches;

static gk_arrow_handle *handle_of(const gk_input *input) {
    return gk_arrow_input_of(input)->handle;
}

// Adds the input's next batch, or returns false.
static bool add_batch(round_of_batches *round, const gk_plan *plan, gk_input *input,
                      size_t max_rows, size_t max_bytes) {
    gk_arrow_input *state = gk_arrow_input_of(input);
    if (!state->uses) {
        gk_select_arrow_fields(plan, input);
    }
    gk_arrow_batch_size size = {0};
    gk_arrow_problem problem = {0};
    gk_arrow_batch *batch =
        state->handle->arrow->next_batch(state->handle->file, max_rows, max_bytes, &size, &problem);
    if (!batch) {
        round->fault =
            *problem.text ? gk_arrow_fault(state->handle, input->name, &problem) : round->fault;
        state->has_ended = true;
        return false;
    }
    round_batch *added = &round->batches[round->count++];
    *added = (round_batch){input, batch};
    round->tasks = gk_grow(round->tasks, &round->task_capacity, round->task_count + size.parts,
                           sizeof(fetch_task));
    for (size_t part = 0; part < size.parts; part++) {
        round->tasks[round->task_count++] = (fetch_task){.of = added, .part = part};
    }
    round->rows += size.rows;
    round->bytes += size.bytes;
    return true;
}

static void fetch_part(void *context, size_t task, size_t worker) {
    (void)worker;
    fetch_task *own = (fetch_task *)context + task;
    handle_of(own->of->input)->arrow->fetch(own->of->batch, own->part, &own->problem);
}

// A batch that fails ends the round, so that any fault in the rows before it is reported first.
static void fetch(round_of_batches *round) {
    gk_parallel_for(round->task_count, fetch_part, round->tasks);
    for (size_t at = 0; at < round->task_count; at++) {
        const fetch_task *task = &round->tasks[at];
        if (*task->problem.text) {
            const gk_input *input = task->of->input;
            round->fault = gk_arrow_fault(handle_of(input), input->name, &task->problem);
            round->count = (size_t)(task->of - round->batches);
            break;
        }
    }
    free(round->tasks);
}

// A block of lists is a number of whole pages, since two threads that shared a page would each
// decompress it.
static size_t rows_per_block(const gk_table_storage *storage, const gk_input *input, size_t rows) {
    const gk_arrow_input *state = gk_arrow_input_of(input);
    size_t row_bytes = gk_storage_row_bytes(storage) + sizeof(double);
    size_t page_rows = 0;
    for (size_t at = 0; at < state->use_count; at++) {
        page_rows = gk_most(page_rows, state->uses[at].page_rows);
    }
    if (page_rows <= 1) {
        return gk_most(LEAST_BLOCK_BYTES / row_bytes, page_rows == 0 ? FLAT_BLOCK_ROWS : 1);
    }
    size_t wanted = gk_least(LIST_BLOCK_BYTES / row_bytes, rows / gk_thread_count());
    return gk_most(wanted / page_rows, 1) * page_rows;
}

static void add_blocks(gk_block_list *list, const gk_table_storage *storage, round_batch from,
                       size_t first, size_t rows) {
    size_t step = rows_per_block(storage, from.input, storage->whole ? SIZE_MAX : rows);
    for (size_t done = 0; done < rows; done += step) {
        size_t count = gk_least(step, rows - done);
        gk_block_list_add(list, (gk_block){.input = from.input,
                                           .offset = first + done,
                                           .length = count * gk_storage_row_bytes(storage),
                                           .rows = count,
                                           .lines = count,
                                           .findings = from.batch});
    }
}

static void decode(gk_table_storage *storage, gk_block_list *list) {
    if (list->count > 0) {
        gk_decode_blocks(&(gk_decoding){storage, .list = list, .decode = gk_decode_arrow_block});
    }
    free(list->blocks);
}

static void close_if_ended(gk_input *input) {
    gk_arrow_input *state = gk_arrow_input_of(input);
    if (state->has_ended && !input->stays_open) {
        gk_arrow_close(state->handle);
        state->handle = NULL;
    }
}

static void take_round(gk_table_storage *storage, round_of_batches *round) {
    fetch(round);
    gk_block_list list = {0};
    for (const round_batch *from = round->batches; from < round->batches + round->count; from++) {
        add_blocks(&list, storage, *from, 0, handle_of(from->input)->arrow->rows_of(from->batch));
    }
    decode(storage, &list);
    gk_fault_raise(&round->fault);
    for (const round_batch *from = round->batches; from < round->batches + round->count; from++) {
        handle_of(from->input)->arrow->free_batch(from->batch);
    }
}

// The rows that the files say they have, or 0 if any does not say or the number is unlikely.
static size_t believed_rows(const gk_table_storage *storage, const gk_input *inputs, size_t count) {
    size_t rows = 0;
    size_t most_rows = 0;
    for (const gk_input *input = inputs; input < inputs + count; input++) {
        const gk_arrow_handle *handle = handle_of(input);
        if (handle->layout.rows == GK_ARROW_UNCOUNTED ||
            __builtin_add_overflow(rows, input->row_count, &rows)) {
            return 0;
        }
        most_rows +=
            handle->bytes.size * LIKELY_EXPANSION / gk_most(gk_storage_row_bytes(storage), 1);
    }
    return rows <= most_rows ? rows : 0;
}

// A thread holds a page of lists both compressed and not, and some writers' pages have 100 MB.
// Where the budget cannot afford that for every thread, a round is only a block for each that it
// can.
static size_t affordable_rows(const gk_table_storage *storage, const gk_input *input) {
    const gk_arrow_input *state = gk_arrow_input_of(input);
    size_t page_bytes = 1;
    for (const gk_arrow_use *use = state->uses; use < state->uses + state->use_count; use++) {
        page_bytes += use->page_rows * use->field.length *
                      state->handle->layout.columns[use->index].element.size;
    }
    size_t threads = gk_most(gk_budget_share(SIZE_MAX, PAGES_IN_BUDGET) / page_bytes, 1);
    return threads >= gk_thread_count() ? SIZE_MAX
                                        : threads * rows_per_block(storage, input, SIZE_MAX);
}

static void read_files(gk_table_storage *storage, gk_input *inputs, size_t count) {
    size_t promised = believed_rows(storage, inputs, count);
    storage->rows_are_final &= promised > 0;
    storage->promised_rows = storage->count + promised;
    gk_storage_expect(storage, promised);
    gk_storage_reserve(storage, promised);
    size_t max_rows =
        promised > 0 ? SIZE_MAX
                     : DOUBTFUL_ROUND_BYTES / (gk_storage_row_bytes(storage) + sizeof(double)) + 1;
    gk_select_arrow_fields(storage->plan, inputs);
    max_rows = gk_least(max_rows, affordable_rows(storage, inputs));
    size_t max_bytes =
        gk_budget_share(gk_thread_count() * FETCHED_BYTES_PER_THREAD, ROUNDS_IN_BUDGET);
    // Batches of an IPC file are decompressed whole, so each thread needs one, however large.
    size_t most_bytes = gk_budget_share(SIZE_MAX, ROUNDS_IN_BUDGET);
    round_batch *batches = gk_alloc(MOST_BATCHES, sizeof *batches);
    for (gk_input *input = inputs, *closed = inputs; input < inputs + count;) {
        round_of_batches round = {.batches = batches};
        while (input < inputs + count && !round.fault.message && round.count < MOST_BATCHES &&
               round.rows < max_rows) {
            bool feeds_a_thread = handle_of(input)->bytes.form == GK_ARROW_IPC_FILE &&
                                  round.count < gk_thread_count();
            if (round.bytes >= (feeds_a_thread ? most_bytes : max_bytes)) {
                break;
            }
            input += !add_batch(&round, storage->plan, input, max_rows - round.rows, max_bytes);
        }
        take_round(storage, &round);
        while (closed < input) {
            close_if_ended(closed++);
        }
    }
    free(batches);
    if (promised > 0 && storage->count != storage->promised_rows) {
        gk_fail(GK_EXIT_DATA, "%s does not have the number of rows that it says", inputs->name);
    }
}

// Waits for a batch that has rows left. False at the end of the file.
static bool await_batch(const gk_table_storage *storage, gk_input *input) {
    gk_arrow_input *state = gk_arrow_input_of(input);
    const gk_arrow *arrow = state->handle->arrow;
    while (!state->batch || state->batch_rows_taken == arrow->rows_of(state->batch)) {
        arrow->free_batch(state->batch);
        round_batch next = {0};
        round_of_batches round = {.batches = &next};
        add_batch(&round, storage->plan, input, SIZE_MAX, gk_batch_bytes(storage, STREAM_BYTES));
        fetch(&round);
        state->batch = next.batch;
        state->batch_rows_taken = 0;
        gk_fault_raise(&round.fault);
        if (state->has_ended) {
            close_if_ended(input);
            return false;
        }
    }
    return true;
}

static bool read_batch(gk_table_storage *storage, gk_input *input, size_t max_rows) {
    if (!await_batch(storage, input)) {
        return false;
    }
    gk_arrow_input *state = gk_arrow_input_of(input);
    size_t rows =
        gk_least(max_rows, state->handle->arrow->rows_of(state->batch) - state->batch_rows_taken);
    rows = gk_least(rows, gk_batch_bytes(storage, STREAM_BYTES) /
                                  (gk_storage_row_bytes(storage) + sizeof(double)) +
                              1);
    gk_block_list list = {0};
    add_blocks(&list, storage, (round_batch){input, state->batch}, state->batch_rows_taken, rows);
    decode(storage, &list);
    state->batch_rows_taken += rows;
    return true;
}

static bool narrow_to_piece(gk_input *input, gk_share share) {
    gk_arrow_handle *handle = handle_of(input);
    if (handle->bytes.form == GK_ARROW_IPC_STREAM) {
        return false;
    }
    gk_arrow_problem problem = {0};
    if (!handle->arrow->narrow(handle->file, share.piece, share.pieces, &input->line,
                               &input->row_count, &problem)) {
        gk_arrow_fail(handle, &problem);
    }
    return true;
}

static void close_input(gk_input *input) {
    gk_arrow_input *state = gk_arrow_input_of(input);
    if (state->batch) {
        state->handle->arrow->free_batch(state->batch);
    }
    gk_arrow_close(state->handle);
    gk_names_release(&state->fields);
    free(state->spans);
    free(state->own_fields);
    free(state->uses);
    free(state);
}

const gk_format_ops gk_arrow_ops = {
    .kind = "Parquet or Arrow",
    .open = gk_open_arrow_input,
    .peek = gk_peek_arrow_input,
    .prepare = gk_prepare_arrow_input,
    .narrow_to_piece = narrow_to_piece,
    .read_files = read_files,
    .read_batch = read_batch,
    .close = close_input,
    .has_arrow_columns = true,
};
