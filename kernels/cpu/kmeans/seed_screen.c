#include "kernels/cpu/kmeans/seed_screen.h"

#include "common/memory.h"
#include "rows/prefetch.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

static size_t span_words(const gk_seed_screen *screen) {
    return gk_ceil_div(GK_SEED_SPAN, screen->ops->row_lanes) *
           gk_screen_panel_words(&screen->candidates);
}

typedef struct {
    const gk_seed_screen *screen;
    gk_screen_copy *copies; // of one span, for each worker
} gathering;

static void gather_spans(void *context, size_t begin, size_t end, size_t worker) {
    const gathering *job = context;
    const gk_seed_screen *screen = job->screen;
    size_t lanes = screen->ops->row_lanes;
    gk_screen_copy *copy = &job->copies[worker];
    if (!copy->ops) {
        *copy = gk_screen_copy_alloc(screen->ops, GK_SEED_SPAN, screen->rows.width, GK_SCREEN_ROWS);
    }
    for (size_t span = begin; span < end; span++) {
        size_t first = span * GK_SEED_SPAN;
        gk_rows rows =
            gk_rows_slice(&screen->rows, first, gk_least(GK_SEED_SPAN, screen->rows.count - first));
        gk_screen_copy_refill(copy, &screen->frame, &rows);
        memcpy(screen->biases + first, copy->biases, rows.count * sizeof(float));
        float *panel = screen->panels + span * span_words(screen);
        for (size_t at = 0; at < rows.count; at += lanes, panel += gk_screen_panel_words(copy)) {
            gk_screen_gather_run(copy, at, gk_least(lanes, rows.count - at), panel);
        }
    }
}

gk_seed_screen gk_seed_screen_open(const gk_screen_ops *ops, const gk_rows *rows,
                                   size_t most_trials) {
    size_t spans = gk_ceil_div(rows->count, GK_SEED_SPAN);
    gk_seed_screen screen = {
        .ops = ops,
        .rows = *rows,
        .frame = gk_frame_fit(rows, true, 0),
        .candidates = gk_screen_copy_alloc(ops, most_trials, rows->width, GK_SCREEN_TARGETS),
        .biases = gk_alloc_big(rows->count, sizeof(float)),
        .limits = gk_alloc_big(rows->count + GK_MOST_ROW_LANES, sizeof(float)),
    };
    screen.panels = gk_alloc_big(spans, span_words(&screen) * sizeof(float));
    gathering job = {&screen, gk_alloc_zeroed(gk_thread_count(), sizeof *job.copies)};
    gk_parallel_ranges(spans, gk_rows_per_task(GK_SEED_SPAN * rows->width), gather_spans, &job);
    for (size_t worker = 0; worker < gk_thread_count(); worker++) {
        gk_screen_copy_free(&job.copies[worker]);
    }
    free(job.copies);
    return screen;
}

void gk_seed_screen_close(gk_seed_screen *screen) {
    gk_frame_free(&screen->frame);
    gk_screen_copy_free(&screen->candidates);
    gk_free_big(screen->panels);
    gk_free_big(screen->biases);
    gk_free_big(screen->limits);
    *screen = (gk_seed_screen){0};
}

void gk_seed_screen_set_candidates(gk_seed_screen *screen, const double *values, size_t trials) {
    gk_rows rows = {
        .values = values, .type = GK_FLOAT64, .count = trials, .width = screen->rows.width};
    gk_screen_copy_refill(&screen->candidates, &screen->frame, &rows);
}

typedef struct {
    const gk_rows *rows;
    size_t first; // of the panel
    gk_trial_set *trials;
} listing;

static void list_pair(void *context, size_t lane, size_t trial, float score) {
    (void)score;
    const listing *panel = context;
    gk_prefetch_row(panel->rows, panel->first + lane);
    panel->trials[lane] |= (gk_trial_set)1 << trial;
}

void gk_seed_screen_list(const gk_seed_screen *screen, size_t span, gk_trial_set *trials) {
    size_t lanes = screen->ops->row_lanes;
    size_t first = span * GK_SEED_SPAN;
    size_t count = gk_least(GK_SEED_SPAN, screen->rows.count - first);
    size_t panel_words = gk_screen_panel_words(&screen->candidates);
    const float *panel = screen->panels + span * span_words(screen);
    for (size_t at = 0; at < count; at += lanes, panel += panel_words) {
        listing list = {.rows = &screen->rows, .first = first + at};
        list.trials = trials + at;
        screen->ops->candidates(panel, gk_least(lanes, count - at), screen->limits + first + at,
                                &screen->candidates, list_pair, &list);
    }
}
