#include "kernels/cpu/nearest.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "common/row_access.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

// Rows that the screen left in doubt, gathered into a panel of their own. Scoring them again finds
// their candidates, however many, at a cost in proportion to the doubt.
typedef struct {
    const gk_nearest_search *search;
    uint32_t *nearest;
    float *panel; // allocated, like `scratch`, for the first such row
    double *scratch;
    size_t count;
    size_t rows[GK_MOST_ROW_LANES];
    const double *values[GK_MOST_ROW_LANES];
    float limits[GK_MOST_ROW_LANES];
    double distances[GK_MOST_ROW_LANES];
} doubtful_rows;

typedef struct {
    const gk_nearest_search *search;
    uint32_t *nearest;
    doubtful_rows *doubts; // one for each worker
    atomic_size_t rechecked;
} search_job;

static void weigh_candidate(void *context, size_t lane, size_t target) {
    doubtful_rows *doubts = context;
    const gk_nearest_search *search = doubts->search;
    size_t width = search->rows->width;
    double distance = search->ops->squared_distance(doubts->values[lane],
                                                    search->targets + target * width, width);
    if (distance < doubts->distances[lane]) {
        doubts->distances[lane] = distance;
        doubts->nearest[doubts->rows[lane]] = (uint32_t)target;
    }
}

static void decide(doubtful_rows *doubts) {
    const gk_nearest_search *search = doubts->search;
    if (doubts->count > 0) {
        search->ops->candidates(doubts->panel, doubts->count, doubts->limits, search->target_copy,
                                weigh_candidate, doubts);
        doubts->count = 0;
    }
}

static void add_doubt(doubtful_rows *doubts, size_t row, const float *copied, float limit) {
    const gk_rows *rows = doubts->search->rows;
    size_t lanes = doubts->search->ops->row_lanes;
    if (!doubts->panel) {
        doubts->panel = gk_alloc_zeroed(lanes, rows->width * sizeof(float));
        doubts->scratch = gk_alloc(lanes, rows->width * sizeof(double));
    }
    size_t lane = doubts->count++;
    for (size_t column = 0; column < rows->width; column++) {
        doubts->panel[column * lanes + lane] = copied[column * lanes];
    }
    doubts->rows[lane] = row;
    doubts->values[lane] = gk_rows_view(rows, row, 1, doubts->scratch + lane * rows->width);
    doubts->limits[lane] = limit;
    doubts->distances[lane] = INFINITY;
    if (doubts->count == lanes) {
        decide(doubts);
    }
}

static void search_panels(void *context, size_t begin, size_t end, size_t worker) {
    search_job *job = context;
    const gk_nearest_search *search = job->search;
    const gk_screen_copy *copy = search->row_copy;
    const float *target_slacks = search->target_copy->slacks;
    size_t rechecked = 0;
    for (size_t index = begin; index < end; index++) {
        const float *panel = gk_screen_panel(copy, index);
        gk_top_two top;
        search->ops->top_two(panel, search->target_copy, &top);
        size_t first = index * copy->lanes;
        size_t count = copy->count - first < copy->lanes ? copy->count - first : copy->lanes;
        const float *row_slacks = copy->slacks + first;
        uint32_t *nearest = job->nearest + first;
        for (size_t lane = 0; lane < count; lane++) {
            nearest[lane] = top.target[lane];
            float limit =
                gk_screen_limit(top.best[lane], row_slacks[lane], target_slacks[top.target[lane]]);
            if (!(top.second[lane] > limit)) {
                add_doubt(&job->doubts[worker], first + lane, panel + lane, limit);
                rechecked++;
            }
        }
    }
    job->rechecked += rechecked;
}

static void finish_doubts(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    search_job *job = context;
    for (doubtful_rows *doubts = job->doubts + begin; doubts < job->doubts + end; doubts++) {
        decide(doubts);
        free(doubts->panel);
        free(doubts->scratch);
    }
}

size_t gk_find_nearest(const gk_nearest_search *search, uint32_t *nearest) {
    enum { PRODUCTS_PER_TASK = 1 << 21 };
    size_t per_panel =
        search->ops->row_lanes * (search->target_copy->count + 8) * (search->rows->width + 8);
    size_t grain = PRODUCTS_PER_TASK / per_panel + 1;
    size_t panels = gk_screen_panels(search->row_copy);
    size_t workers = panels > grain ? gk_thread_count() : 1;

    search_job job = {.search = search, .doubts = gk_alloc(workers, sizeof(doubtful_rows))};
    job.nearest = nearest;
    for (size_t worker = 0; worker < workers; worker++) {
        job.doubts[worker] = (doubtful_rows){.search = search, .nearest = nearest};
    }
    if (workers == 1) {
        search_panels(&job, 0, panels, 0);
    } else {
        gk_parallel_ranges(panels, grain, search_panels, &job);
    }
    gk_parallel_ranges(workers, grain, finish_doubts, &job);
    free(job.doubts);
    return job.rechecked;
}
