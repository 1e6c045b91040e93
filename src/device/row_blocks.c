#include "device/row_blocks.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "rows/row_access.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdint.h>

enum {
    MIB = 1 << 20,
    MOST_BLOCK_BYTES = 256 * MIB, // takes long enough to copy that opening it hardly counts
    BLOCKS_IN_ROOM = 6,           // two are copies; the rest is for the back end's own arrays
    FEWEST_ROWS = 64,
    WORKING_BYTES = 8 * MIB,
};

static size_t row_bytes(const gk_row_blocks *blocks) {
    return blocks->rows.width * gk_value_size(blocks->rows.type);
}

static bool prefetch(const gk_row_blocks *blocks, size_t first, size_t count) {
    gk_rows block = gk_rows_slice(&blocks->rows, first, count);
    const char *pinned = blocks->pinned;
    return gk_gpu_prefetch(blocks->limits.gpu, &block,
                           pinned ? pinned + (first - blocks->resident_rows) * row_bytes(blocks)
                                  : NULL);
}

// What a stream holds at once, and how much of it the open block takes.
typedef struct {
    void *state;
    size_t bytes;
} trial;

static trial try_block(const gk_row_blocks *blocks, size_t count) {
    gk_gpu *gpu = blocks->limits.gpu;
    size_t before = gk_gpu_held_bytes(gpu);
    void *state = blocks->open(blocks->context, 0, count);
    trial tried = {state, gk_gpu_held_bytes(gpu) - before};
    if (state && !prefetch(blocks, blocks->rows.count - count, count)) {
        blocks->close(state);
        tried.state = NULL;
    }
    return tried;
}

static void end_trial(const gk_row_blocks *blocks, trial tried) {
    gk_gpu_cancel_prefetches(blocks->limits.gpu);
    if (tried.state) {
        blocks->close(tried.state);
    }
}

// How many rows the room beside a stream would hold, going by two sizes of block.
static size_t rows_beside(const gk_row_blocks *blocks, trial whole, size_t half_bytes) {
    size_t more_rows = blocks->block_rows - blocks->block_rows / 2;
    double each = (double)(whole.bytes - gk_least(half_bytes, whole.bytes)) / (double)more_rows;
    each = each > (double)row_bytes(blocks) ? each : (double)row_bytes(blocks);
    double fixed = (double)whole.bytes - each * (double)blocks->block_rows;
    double rows = ((double)gk_gpu_room(blocks->limits.gpu) - fixed) / each;
    return rows > 0 ? (size_t)rows : 0;
}

// The streamed rows are whole blocks, so that each takes over the memory of the one before.
static void open_resident(gk_row_blocks *blocks, size_t most_rows) {
    size_t count = blocks->rows.count;
    size_t step = blocks->block_rows;
    for (size_t rows = gk_least(most_rows, count - 1); !blocks->resident; rows -= rows / 10 + 1) {
        size_t streamed = gk_ceil_div(count - rows, step) * step;
        if (streamed >= count) {
            return;
        }
        rows = count - streamed;
        blocks->resident = blocks->open(blocks->context, 0, rows);
        blocks->resident_rows = blocks->resident ? rows : 0;
    }
}

static bool open_stream(gk_row_blocks *blocks) {
    gk_gpu *gpu = blocks->limits.gpu;
    size_t half = gk_most(blocks->rows.count / 2, 1);
    size_t fewest =
        gk_least(gk_most(blocks->limits.least_bytes / row_bytes(blocks), FEWEST_ROWS), half);
    size_t bytes = gk_least(gk_gpu_room(gpu) / BLOCKS_IN_ROOM, MOST_BLOCK_BYTES);
    for (size_t rows = gk_clamp(gk_least(bytes / row_bytes(blocks), half), fewest, half);;
         rows = gk_most(rows / 2, fewest)) {
        trial smaller = try_block(blocks, gk_most(rows / 2, 1));
        end_trial(blocks, smaller);
        trial tried = smaller.state ? try_block(blocks, rows) : smaller;
        if (tried.state) {
            blocks->block_rows = rows;
            open_resident(blocks, rows_beside(blocks, tried, smaller.bytes));
            gk_gpu_recycle_memory(gpu, true);
            end_trial(blocks, tried);
            return true;
        }
        if (rows == fewest) {
            return false;
        }
    }
}

bool gk_row_blocks_open(gk_row_blocks *blocks) {
    gk_gpu *gpu = blocks->limits.gpu;
    size_t count = blocks->rows.count;
    size_t host_rows = blocks->limits.host_rows;
    if (count == 0 || (!gpu && host_rows > 0 && host_rows < count)) {
        blocks->block_rows = gpu ? 0 : host_rows;
        return true;
    }
    blocks->resident = blocks->open(blocks->context, 0, count);
    if (blocks->resident) {
        blocks->resident_rows = count;
        return true;
    }
    const gk_rows *rows = &blocks->rows;
    bool is_pinned = gk_gpu_withdraw_but_keep_pinned(gpu, rows->values, gk_rows_bytes(rows));
    bool is_open = open_stream(blocks);
    if (is_pinned && is_open) {
        blocks->pinned = gk_rows_stored(rows, blocks->resident_rows);
    } else if (is_pinned) {
        gk_gpu_pin(gpu, NULL, 0);
    }
    return is_open;
}

size_t gk_row_blocks_least_memory(gk_row_blocks *blocks) {
    gk_gpu *gpu = blocks->limits.gpu;
    gk_gpu_limit_memory(gpu, SIZE_MAX);
    trial tried = try_block(blocks, gk_clamp(blocks->rows.count / 2, 1, FEWEST_ROWS));
    size_t held = tried.state ? gk_gpu_held_bytes(gpu) : 0;
    end_trial(blocks, tried);
    return held > 0 ? 2 * held + WORKING_BYTES : 0; // working space grows with the limit
}

void gk_row_blocks_close(gk_row_blocks *blocks) {
    gk_gpu *gpu = blocks->limits.gpu;
    if (gpu && blocks->block_rows > 0) {
        gk_gpu_cancel_prefetches(gpu);
        gk_gpu_pin(gpu, NULL, 0);
        gk_gpu_recycle_memory(gpu, false);
        gk_free_big(blocks->copy);
    }
    if (blocks->resident) {
        blocks->close(blocks->resident);
    }
    *blocks = (gk_row_blocks){0};
}

void gk_require_room(bool is_open) {
    if (!is_open) {
        gk_fail(GK_EXIT_DEVICE,
                "another process has taken GPU memory that this job was using; try --device cpu");
    }
}

void *gk_require_block(void *state) {
    gk_require_room(state != NULL);
    return state;
}

static size_t rows_from(const gk_row_blocks *blocks, size_t first) {
    return gk_least(blocks->block_rows, blocks->rows.count - first);
}

// After the last block comes the first of the next pass.
static void prefetch_from(const gk_row_blocks *blocks, size_t first) {
    for (int ahead = 0; ahead < GK_MOST_PREFETCHES; ahead++) {
        first = first < blocks->rows.count ? first : blocks->resident_rows;
        prefetch(blocks, first, rows_from(blocks, first));
        first += blocks->block_rows;
    }
}

static void copy_streamed_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const gk_row_blocks *blocks = context;
    gk_rows_copy_bytes(&blocks->rows, blocks->resident_rows * row_bytes(blocks) + begin,
                       end - begin, blocks->copy + begin);
}

// The pages of a file cannot be pinned, so they are copied if there is memory for that.
static void pin(gk_row_blocks *blocks) {
    const gk_rows *rows = &blocks->rows;
    gk_gpu *gpu = blocks->limits.gpu;
    size_t bytes = gk_streamed_rows(blocks) * row_bytes(blocks);
    if (!rows->parts && !gk_is_paged(rows->values)) {
        if (gk_gpu_pin(gpu, rows->values, gk_rows_bytes(rows))) {
            blocks->pinned = gk_rows_stored(rows, blocks->resident_rows);
        }
    } else if (gk_region_would_fit(bytes + GK_LEAST_PINNED_BYTES)) {
        blocks->copy = gk_alloc_big(bytes, 1);
        gk_parallel_ranges(bytes, 2 * (size_t)MIB, copy_streamed_rows, blocks);
        if (gk_gpu_pin(gpu, blocks->copy, bytes)) {
            blocks->pinned = blocks->copy;
        } else {
            gk_free_big(blocks->copy);
            blocks->copy = NULL;
        }
    }
}

bool gk_next_block(gk_row_blocks *blocks, gk_row_block *block) {
    size_t first = block->first + block->count;
    if (block->state && !block->is_resident) {
        blocks->close(block->state);
    }
    if (blocks->limits.gpu && gk_streamed_rows(blocks) > 0) {
        // Pinning costs more than it saves in one pass.
        if (first == 0 && blocks->passes++ == 1 && !blocks->pinned &&
            gk_rows_bytes(&blocks->rows) >= GK_LEAST_PINNED_BYTES) {
            pin(blocks);
        }
        prefetch_from(blocks, gk_most(first, blocks->resident_rows));
    }
    if (first == blocks->rows.count) {
        return false;
    }
    if (first < blocks->resident_rows) {
        *block = (gk_row_block){0, blocks->resident_rows, blocks->resident, true};
    } else {
        size_t count = rows_from(blocks, first);
        *block = (gk_row_block){
            first, count, gk_require_block(blocks->open(blocks->context, first, count)), false};
    }
    return true;
}
