// The loop over blocks, on a pretend card that only counts bytes.
#include "device/row_blocks.h"

#include "common/sizes.h"
#include "rows/row_access.h"
#include "runtime/paging.h"
#include "testing/testing.h"

enum { WIDTH = 64, ROW_BYTES = WIDTH * sizeof(float), MOST_ROWS = 300000 };

static float values[MOST_ROWS * WIDTH];

typedef struct {
    gk_rows rows;
    bool is_pinned;
} copy;

struct gk_gpu {
    size_t limit;
    size_t held;
    size_t fixed_bytes; // of an open block, which also takes as much again as its rows
    copy copies[GK_MOST_PREFETCHES];
    size_t copy_count;
    const char *pinned;
    size_t pinned_bytes;
    size_t open_blocks;
};

static bool take(gk_gpu *gpu, size_t bytes) {
    bool fits = bytes <= gpu->limit - gpu->held;
    gpu->held += fits ? bytes : 0;
    return fits;
}

static copy *copy_of(gk_gpu *gpu, const gk_rows *rows) {
    for (copy *at = gpu->copies; at < gpu->copies + gpu->copy_count; at++) {
        if (gk_rows_stored(&at->rows, 0) == gk_rows_stored(rows, 0) &&
            at->rows.count == rows->count) {
            return at;
        }
    }
    return NULL;
}

bool gk_gpu_prefetch(gk_gpu *gpu, const gk_rows *rows, const void *pinned) {
    if (pinned) {
        size_t offset = (size_t)((const char *)pinned - gpu->pinned);
        GK_CHECK(offset < gpu->pinned_bytes && offset + gk_rows_bytes(rows) <= gpu->pinned_bytes);
        GK_CHECK(memcmp(pinned, gk_rows_stored(rows, 0), gk_rows_bytes(rows)) == 0);
    }
    if (copy_of(gpu, rows)) {
        return true;
    }
    if (gpu->copy_count == GK_MOST_PREFETCHES || !take(gpu, gk_rows_bytes(rows))) {
        return false;
    }
    gpu->copies[gpu->copy_count++] = (copy){*rows, pinned != NULL};
    return true;
}

void gk_gpu_cancel_prefetches(gk_gpu *gpu) {
    while (gpu->copy_count > 0) {
        gpu->held -= gk_rows_bytes(&gpu->copies[--gpu->copy_count].rows);
    }
}

bool gk_gpu_pin(gk_gpu *gpu, const void *bytes, size_t length) {
    gpu->pinned = bytes;
    gpu->pinned_bytes = length;
    return bytes != NULL;
}

size_t gk_gpu_held_bytes(gk_gpu *gpu) {
    return gpu->held;
}

size_t gk_gpu_room(gk_gpu *gpu) {
    return gpu->limit - gpu->held;
}

void gk_gpu_limit_memory(gk_gpu *gpu, size_t bytes) {
    gpu->limit = bytes;
}

void gk_gpu_recycle_memory(gk_gpu *gpu, bool recycles) {
    (void)gpu, (void)recycles;
}

bool gk_gpu_withdraw_but_keep_pinned(gk_gpu *gpu, const void *bytes, size_t length) {
    return gpu->pinned && gpu->pinned == bytes && length <= gpu->pinned_bytes;
}

typedef struct {
    gk_gpu *gpu;
    size_t first;
    size_t count;
    bool was_prefetched;
    bool was_pinned;
} open_rows;

static size_t bytes_when_open(const gk_gpu *gpu, size_t rows) {
    return gpu->fixed_bytes + 2 * rows * ROW_BYTES;
}

static void *open_block(void *context, size_t first, size_t count) {
    const gk_row_blocks *blocks = context;
    gk_gpu *gpu = blocks->limits.gpu;
    gk_rows rows = gk_rows_slice(&blocks->rows, first, count);
    copy *adopted = copy_of(gpu, &rows);
    open_rows opened = {gpu, first, count, adopted != NULL, adopted && adopted->is_pinned};
    if (adopted) {
        gpu->held -= gk_rows_bytes(&rows);
        *adopted = gpu->copies[--gpu->copy_count];
    }
    open_rows *state = take(gpu, bytes_when_open(gpu, count)) ? malloc(sizeof *state) : NULL;
    if (state) {
        *state = opened;
        gpu->open_blocks++;
    }
    return state;
}

static void close_block(void *state) {
    open_rows *opened = state;
    opened->gpu->held -= bytes_when_open(opened->gpu, opened->count);
    opened->gpu->open_blocks--;
    free(opened);
}

static bool open_on(gk_row_blocks *blocks, gk_gpu *gpu, gk_rows rows) {
    *blocks = (gk_row_blocks){rows, {.gpu = gpu}, open_block, close_block, .context = blocks};
    return gk_row_blocks_open(blocks);
}

static gk_rows first_rows(size_t count) {
    return (gk_rows){.values = values, .type = GK_FLOAT32, .count = count, .width = WIDTH};
}

// Returns how many blocks came from pinned memory.
static size_t check_pass(gk_row_blocks *blocks) {
    size_t next = 0;
    size_t pinned = 0;
    for (gk_row_block block = {0}; gk_next_block(blocks, &block);) {
        const open_rows *opened = block.state;
        GK_CHECK(block.first == next && opened->first == next && opened->count == block.count);
        GK_CHECK(block.count > 0 && (block.is_resident || opened->was_prefetched));
        pinned += opened->was_pinned;
        next += block.count;
    }
    GK_CHECK_EQUAL(next, blocks->rows.count);
    return pinned;
}

static void check_closed(const gk_gpu *gpu) {
    GK_CHECK(gpu->held == 0 && gpu->open_blocks == 0 && !gpu->pinned);
}

static void every_row_comes_once_and_is_copied_ahead(void) {
    gk_test_random random = {7};
    for (int round = 0; round < 300; round++) {
        size_t count = 200 + gk_test_below(&random, 20000);
        gk_gpu gpu = {.fixed_bytes = gk_test_below(&random, 100000)};
        size_t whole = bytes_when_open(&gpu, count);
        gpu.limit = 2 * bytes_when_open(&gpu, 100) + gk_test_below(&random, whole);
        gk_test_context("%zu rows, limit %zu, fixed %zu", count, gpu.limit, gpu.fixed_bytes);
        gk_row_blocks blocks;
        if (GK_CHECK(open_on(&blocks, &gpu, first_rows(count)))) {
            GK_CHECK((gk_streamed_rows(&blocks) == 0) == (whole <= gpu.limit));
            check_pass(&blocks);
            check_pass(&blocks);
            gk_row_blocks_close(&blocks);
        }
        check_closed(&gpu);
    }
}

static void what_fits_stays_resident(void) {
    gk_gpu gpu = {.limit = (size_t)100000 * ROW_BYTES};
    gk_row_blocks blocks;
    GK_CHECK(open_on(&blocks, &gpu, first_rows(200000)));
    size_t stream = 3 * blocks.block_rows;
    GK_CHECK(2 * (blocks.resident_rows + blocks.block_rows) + stream >= 100000);
    gk_row_blocks_close(&blocks);
}

static void a_limit_that_is_too_small_gives_one_that_does(void) {
    gk_gpu gpu = {.limit = 30 << 20, .fixed_bytes = 30 << 20};
    gk_row_blocks blocks;
    GK_CHECK(!open_on(&blocks, &gpu, first_rows(MOST_ROWS)));
    gpu.limit = gk_row_blocks_least_memory(&blocks);
    check_closed(&gpu);
    if (GK_CHECK(open_on(&blocks, &gpu, first_rows(MOST_ROWS)))) {
        check_pass(&blocks);
        gk_row_blocks_close(&blocks);
    }
}

static void check_pinning(gk_rows rows, bool in_place) {
    gk_gpu gpu = {.limit = 40 << 20};
    gk_row_blocks blocks;
    GK_CHECK(open_on(&blocks, &gpu, rows));
    GK_CHECK_EQUAL(check_pass(&blocks), 0);
    check_pass(&blocks);
    GK_CHECK((gpu.pinned == (const char *)values) == in_place);
    GK_CHECK_EQUAL(check_pass(&blocks), gk_ceil_div(gk_streamed_rows(&blocks), blocks.block_rows));
    gk_row_blocks_close(&blocks);
    check_closed(&gpu);
}

static void later_passes_come_from_pinned_memory(void) {
    for (size_t row = 0; row < MOST_ROWS; row++) {
        values[row * WIDTH] = (float)row;
    }
    check_pinning(first_rows(MOST_ROWS), true);
    gk_paged_range *as_a_file = gk_paged_range_add(values, sizeof values, "the rows");
    check_pinning(first_rows(MOST_ROWS), false);
    gk_paged_range_remove(as_a_file);
}

static void rows_that_were_pinned_while_they_were_read_stay_so(void) {
    gk_gpu gpu = {.limit = 40 << 20};
    gk_row_blocks blocks;
    gk_gpu_pin(&gpu, values, sizeof values);
    GK_CHECK(open_on(&blocks, &gpu, first_rows(MOST_ROWS)));
    GK_CHECK_EQUAL(check_pass(&blocks), gk_ceil_div(gk_streamed_rows(&blocks), blocks.block_rows));
    gk_row_blocks_close(&blocks);
    check_closed(&gpu);

    gpu.limit = 1;
    gk_gpu_pin(&gpu, values, sizeof values);
    GK_CHECK(!open_on(&blocks, &gpu, first_rows(MOST_ROWS)));
    check_closed(&gpu);
}

int main(void) {
    GK_RUN(every_row_comes_once_and_is_copied_ahead);
    GK_RUN(what_fits_stays_resident);
    GK_RUN(a_limit_that_is_too_small_gives_one_that_does);
    GK_RUN(later_passes_come_from_pinned_memory);
    GK_RUN(rows_that_were_pinned_while_they_were_read_stay_so);
    return gk_test_finish();
}
