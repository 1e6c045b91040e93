#include "kernels/cpu/kmeans/nearest.h"

#include "common/memory.h"
#include "rows/prefetch.h"
#include "rows/row_access.h"
#include "rows/simd.h"
#include "runtime/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// One thread's part in a search. Rows that the screen left in doubt wait here until they fill a
// panel. Scoring them again finds their candidates, however many, at a cost in proportion to the
// doubt.
typedef struct {
    _Alignas(64) const gk_nearest_search *search;
    const double *targets;
    uint32_t *nearest;
    float greatest_slack; // of a target
    float *panel;         // allocated, like `scratch`, when it is first needed
    double *scratch;

    size_t doubts;
    size_t rows[GK_MOST_ROW_LANES];
    const double *values[GK_MOST_ROW_LANES];
    float limits[GK_MOST_ROW_LANES];
    double distances[GK_MOST_ROW_LANES];

    size_t screened;
    size_t rechecked;
    size_t measured;
} share;

static void make_copies(gk_nearest_search *search) {
    const gk_rows *rows = &search->rows;
    search->row_copy =
        gk_screen_copy_alloc(search->screen, rows->count, rows->width, GK_SCREEN_ROWS);
    search->target_copy =
        gk_screen_copy_alloc(search->screen, search->k, rows->width, GK_SCREEN_TARGETS);
    gk_screen_copy_fill(&search->row_copy, &search->frame, rows);
}

static void free_copies(gk_nearest_search *search) {
    gk_screen_copy_free(&search->row_copy);
    gk_screen_copy_free(&search->target_copy);
}

void gk_nearest_prepare(gk_nearest_search *search) {
    enum { WORK_WORTH_A_MARGIN = 512 };
    search->frame = gk_frame_fit(&search->rows, true, 0);
    make_copies(search);
    if ((search->k + 8) * (search->rows.width + 4) >= WORK_WORTH_A_MARGIN) {
        search->margins = gk_margins_open(&search->frame, search->rows.count, search->k);
    }
}

void gk_nearest_close(gk_nearest_search *search) {
    gk_margins_close(&search->margins);
    free_copies(search);
    gk_frame_free(&search->frame);
}

static void weigh_candidate(void *context, size_t lane, size_t target, float score) {
    (void)score;
    share *own = context;
    size_t width = own->search->rows.width;
    double distance =
        own->search->ops->squared_distance(own->values[lane], own->targets + target * width, width);
    own->measured++;
    if (distance < own->distances[lane]) {
        own->distances[lane] = distance;
        own->nearest[own->rows[lane]] = (uint32_t)target;
    }
}

static void decide_doubts(share *own) {
    const gk_nearest_search *search = own->search;
    size_t width = search->rows.width;
    if (!own->scratch) {
        own->scratch = gk_alloc_aligned(search->screen->row_lanes, width * sizeof(double));
    }
    for (size_t lane = 0; lane < own->doubts; lane++) {
        own->values[lane] =
            gk_rows_view(&search->rows, own->rows[lane], 1, own->scratch + lane * width);
        own->distances[lane] = INFINITY;
    }
    gk_screen_gather(&search->row_copy, own->rows, own->doubts, own->panel);
    search->screen->candidates(own->panel, own->doubts, own->limits, &search->target_copy,
                               weigh_candidate, own);
    own->rechecked += own->doubts;
    own->doubts = 0;
}

static inline void settle(share *own, const gk_top_two *top, size_t lane, size_t row) {
    const gk_nearest_search *search = own->search;
    uint32_t target = own->nearest[row] = top->target[lane];
    float limit = gk_screen_limit(top->best[lane], search->row_copy.slacks[row],
                                  search->target_copy.slacks[target]);
    if (search->margins.of_rows) {
        // A row in doubt gets none, as its bounds overlap.
        float bias = search->row_copy.biases[row];
        gk_margins_set(&search->margins, row, bias + limit, bias + top->second[lane]);
    }
    if (!(top->second[lane] > limit)) {
        gk_prefetch_row(&search->rows, row);
        own->rows[own->doubts] = row;
        own->limits[own->doubts] = limit;
        if (++own->doubts == search->screen->row_lanes) {
            decide_doubts(own);
        }
    }
}

// Whether the screen decided all of a whole panel, even at the greatest slack of any target.
GK_ALSO_FOR("avx2")
static bool is_clear(const gk_top_two *top, const float *row_slacks, size_t lanes, float slack) {
    gk_i32x4 clear = {-1, -1, -1, -1};
    for (size_t lane = 0; lane < lanes; lane += 4) {
        gk_f32x4 slacks = *(const gk_f32x4 *)(row_slacks + lane) + slack;
        clear &= *(const gk_f32x4 *)(top->second + lane) >
                 *(const gk_f32x4 *)(top->best + lane) + 2 * slacks;
    }
    return clear[0] & clear[1] & clear[2] & clear[3];
}

static void search_all(share *own, size_t begin, size_t end) {
    const gk_nearest_search *search = own->search;
    size_t lanes = search->screen->row_lanes;
    for (size_t first = begin; first < end; first += lanes) {
        size_t count = gk_least(lanes, end - first);
        gk_top_two top;
        gk_screen_gather_run(&search->row_copy, first, count, own->panel);
        if (first + 3 * lanes <= end) {
            gk_prefetch(gk_screen_words(&search->row_copy, first + 2 * lanes),
                        lanes * search->row_copy.pitch * sizeof(float));
        }
        search->screen->top_two(own->panel, &search->target_copy, &top);
        if (count == lanes &&
            is_clear(&top, search->row_copy.slacks + first, lanes, own->greatest_slack)) {
            memcpy(own->nearest + first, top.target, lanes * sizeof *own->nearest);
            continue;
        }
        for (size_t lane = 0; lane < count; lane++) {
            settle(own, &top, lane, first + lane);
        }
    }
    own->screened += end - begin;
}

// Searches one panel of the listed rows, and asks for the next from memory.
static size_t search_listed(share *own, const size_t *rows, size_t listed) {
    const gk_nearest_search *search = own->search;
    const gk_screen_copy *copy = &search->row_copy;
    size_t count = gk_least(listed, search->screen->row_lanes);
    gk_screen_gather(copy, rows, count, own->panel);
    for (size_t at = count; at < gk_least(listed, 2 * count); at++) {
        gk_prefetch(gk_screen_words(copy, rows[at]), copy->depth * sizeof(float));
    }
    gk_top_two top;
    search->screen->top_two(own->panel, &search->target_copy, &top);
    for (size_t lane = 0; lane < count; lane++) {
        settle(own, &top, lane, rows[lane]);
    }
    own->screened += count;
    return count;
}

static void search_unsure(share *own, size_t begin, size_t end) {
    enum { STRETCH = 512, KEPT_BACK = 2 * GK_MOST_ROW_LANES };
    size_t unsure[STRETCH + KEPT_BACK];
    size_t listed = 0;
    for (size_t first = begin; first < end; first += STRETCH) {
        size_t last = gk_least(first + STRETCH, end);
        listed += gk_margins_list_unsure(&own->search->margins, own->nearest, first, last,
                                         unsure + listed);
        size_t done = 0;
        while (listed - done > (last < end ? KEPT_BACK : 0)) {
            done += search_listed(own, unsure + done, listed - done);
        }
        listed -= done;
        memmove(unsure, unsure + done, listed * sizeof *unsure);
    }
}

static void search_range(void *shares, size_t begin, size_t end, size_t worker) {
    share *own = (share *)shares + worker;
    if (!own->panel) {
        own->panel = gk_screen_panels_alloc(&own->search->row_copy, 1);
    }
    (own->search->margins.of_rows ? search_unsure : search_all)(own, begin, end);
}

static void finish_share(void *shares, size_t worker, size_t finisher) {
    (void)finisher;
    share *own = (share *)shares + worker;
    if (own->doubts > 0) {
        decide_doubts(own);
    }
}

// Returns the counts of all the shares together.
static share search_rows(const share *blank) {
    enum { PRODUCTS_PER_TASK = 1 << 21 };
    const gk_nearest_search *search = blank->search;
    size_t lanes = search->screen->row_lanes;
    size_t per_panel = lanes * (search->k + 8) * (search->row_copy.depth + 8);
    size_t grain = (PRODUCTS_PER_TASK / per_panel + 1) * lanes;
    size_t workers = search->rows.count > grain ? gk_thread_count() : 1;
    share *shares = gk_alloc_aligned(workers, sizeof *shares);
    for (size_t worker = 0; worker < workers; worker++) {
        shares[worker] = *blank;
    }
    if (workers == 1) {
        search_range(shares, 0, search->rows.count, 0);
    } else {
        gk_parallel_ranges(search->rows.count, grain, search_range, shares);
    }
    gk_parallel_for(workers, finish_share, shares);
    share total = *blank;
    for (share *own = shares; own < shares + workers; own++) {
        total.screened += own->screened;
        total.rechecked += own->rechecked;
        total.measured += own->measured;
        free(own->panel);
        free(own->scratch);
    }
    free(shares);
    return total;
}

size_t gk_find_nearest(gk_nearest_search *search, const double *targets, uint32_t *nearest) {
    if (search->row_copy.ops != search->screen) {
        free_copies(search);
        make_copies(search);
    }
    gk_rows target_rows = {
        .values = targets, .type = GK_FLOAT64, .count = search->k, .width = search->rows.width};
    gk_screen_copy_fill(&search->target_copy, &search->frame, &target_rows);
    if (search->margins.of_rows) {
        gk_margins_move(&search->margins, search->ops, &search->frame, targets);
    }
    share blank = {.search = search, .targets = targets};
    blank.nearest = nearest;
    for (size_t target = 0; target < search->k; target++) {
        blank.greatest_slack = fmaxf(blank.greatest_slack, search->target_copy.slacks[target]);
    }
    share total = search_rows(&blank);
    search->screened = total.screened;

    // Measuring a pair costs about what the float32 screen of some dozens does.
    if (total.measured > search->rows.count * (search->k + 16) / 32) {
        search->screen = &search->ops->screen;
    }
    return total.rechecked;
}
