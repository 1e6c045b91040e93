#include "kernels/cpu/kmeans/seed_trials.h"

#include "common/memory.h"
#include "kernels/cpu/kmeans/seed_screen.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t row_set; // a bit for each row of a block

_Static_assert(GK_SEED_BLOCK == 8 * sizeof(row_set), "a set holds a block");
_Static_assert(GK_SEED_MAX_TRIALS <= 8 * sizeof(gk_trial_set), "a set holds every trial");
_Static_assert(GK_SEED_SPAN % GK_SEED_BLOCK == 0, "a span is whole blocks");

// What a trial does to a block.
typedef struct {
    row_set nearer;
    double sum;
} outcome;

// A potential is a row's weight times its least distance, as rounding keeps products in order.
struct gk_seed_trials_state {
    const gk_kmeans_problem *problem;
    const gk_cpu_ops *ops;
    size_t blocks;

    double *distances;
    double *potentials; // the same array if there are no weights
    double *sums;       // of blocks

    double *candidates;      // their values
    double *trial_distances; // [trial][row], only for the rows that are nearer
    outcome *outcomes;       // [block][trial]

    const gk_screen_ops *wanted_screen; // NULL if none would repay its copy
    gk_seed_screen screen;
    size_t excess_waste; // pairs measured in vain, beyond what a finer screen would cost
};

gk_seed_trials_state *gk_seed_trials_open(const gk_kmeans_problem *problem, const gk_cpu_ops *ops,
                                          const gk_screen_ops *screen) {
    enum { FEWEST_STEPS_TO_SCREEN = 16 };
    size_t count = problem->rows.count;
    size_t blocks = gk_ceil_div(count, GK_SEED_BLOCK);
    bool screens = problem->k >= FEWEST_STEPS_TO_SCREEN && count >= GK_SEED_SPAN;
    gk_seed_trials_state *self = gk_alloc(1, sizeof *self);
    *self = (gk_seed_trials_state){
        .problem = problem,
        .ops = ops,
        .blocks = blocks,
        .distances = gk_alloc_big(count, sizeof(double)),
        .sums = gk_alloc_zeroed(blocks, sizeof(double)),
        .candidates = gk_alloc_aligned(problem->seed_trials, problem->rows.width * sizeof(double)),
        .trial_distances = gk_alloc_big(count, problem->seed_trials * sizeof(double)),
        .outcomes = gk_alloc_aligned(blocks, problem->seed_trials * sizeof(outcome)),
        .wanted_screen = screens ? screen : NULL,
    };
    self->potentials = problem->weights ? gk_alloc_big(count, sizeof(double)) : self->distances;
    return self;
}

void gk_seed_trials_close(gk_seed_trials_state *self) {
    if (!self) {
        return;
    }
    if (self->potentials != self->distances) {
        gk_free_big(self->potentials);
    }
    gk_free_big(self->distances);
    free(self->sums);
    free(self->candidates);
    gk_free_big(self->trial_distances);
    free(self->outcomes);
    gk_seed_screen_close(&self->screen);
    free(self);
}

// No candidate can help a row whose potential is zero, even if that is only by its weight.
static void set_limit(const gk_seed_trials_state *self, size_t row) {
    gk_seed_screen_limit(&self->screen, row, self->potentials[row] > 0 ? self->distances[row] : 0);
}

typedef struct {
    const gk_seed_trials_state *self;
    size_t trials;
    bool first;
    bool screened;
    double *block_sums;
    atomic_size_t waste;
} step;

// One thread's view of a block.
typedef struct {
    size_t first;
    size_t count;
    double *scratch; // for its rows
    size_t waste;
    row_set nearer[GK_SEED_MAX_TRIALS];
    double potentials[GK_SEED_MAX_TRIALS][GK_SEED_BLOCK];
} block_work;

// Returns whether the candidate is nearer than any centroid.
static inline bool note_distance(const step *job, block_work *work, size_t at, size_t trial,
                                 double distance) {
    const gk_seed_trials_state *self = job->self;
    const gk_kmeans_problem *problem = self->problem;
    size_t row = work->first + at;
    double kept = job->first ? INFINITY : self->distances[row];
    double least = distance < kept ? distance : kept;
    self->trial_distances[trial * problem->rows.count + row] = distance;
    work->potentials[trial][at] = problem->weights ? problem->weights[row] * least : least;
    return distance < kept;
}

// As many as stay in the nearest cache while every candidate meets them.
static size_t rows_at_once(const gk_rows *rows) {
    enum { VALUES = 512 };
    return gk_least(gk_ceil_div(VALUES, rows->width), GK_SEED_BLOCK);
}

static void measure_all(const step *job, block_work *work) {
    const gk_seed_trials_state *self = job->self;
    const gk_rows *rows = &self->problem->rows;
    size_t stride = rows_at_once(rows);
    for (size_t at = 0; at < work->count; at += stride) {
        size_t count = gk_least(stride, work->count - at);
        const double *values = gk_rows_view(rows, work->first + at, count, work->scratch);
        for (size_t trial = 0; trial < job->trials; trial++) {
            self->ops->distances(GK_SQUARED, values, count, self->candidates + trial * rows->width,
                                 rows->width, work->potentials[trial] + at);
        }
    }
    for (size_t trial = 0; trial < job->trials; trial++) {
        row_set nearer = 0;
        for (size_t at = 0; at < work->count; at++) {
            double distance = work->potentials[trial][at];
            nearer |= (row_set)note_distance(job, work, at, trial, distance) << at;
        }
        work->nearer[trial] = nearer;
    }
}

static void measure_listed(const step *job, block_work *work, const gk_trial_set *listed) {
    const gk_seed_trials_state *self = job->self;
    const gk_rows *rows = &self->problem->rows;
    row_set unsure = 0;
    gk_trial_set touched = 0;
    for (size_t at = 0; at < GK_SEED_BLOCK; at++) {
        unsure |= (row_set)(listed[at] != 0) << at;
        touched |= listed[at];
    }
    for (; touched; touched &= touched - 1) {
        memcpy(work->potentials[__builtin_ctz(touched)], self->potentials + work->first,
               work->count * sizeof(double));
    }
    for (; unsure; unsure &= unsure - 1) {
        size_t at = (size_t)__builtin_ctzll(unsure);
        const double *values = gk_rows_view(rows, work->first + at, 1, work->scratch);
        for (gk_trial_set left = listed[at]; left; left &= left - 1) {
            size_t trial = (size_t)__builtin_ctz(left);
            double distance = self->ops->squared_distance(
                values, self->candidates + trial * rows->width, rows->width);
            bool nearer = note_distance(job, work, at, trial, distance);
            work->nearer[trial] |= (row_set)nearer << at;
            work->waste += !nearer;
        }
    }
}

// Trials are summed side by side, so that no sum waits for its own last addition.
static void sum_block(const step *job, const block_work *work) {
    enum { ABREAST = 4 };
    const gk_seed_trials_state *self = job->self;
    size_t block = work->first / GK_SEED_BLOCK;
    outcome *outcomes = self->outcomes + block * self->problem->seed_trials;
    size_t changed[GK_SEED_MAX_TRIALS];
    size_t changes = 0;
    for (size_t trial = 0; trial < job->trials; trial++) {
        outcomes[trial] = (outcome){work->nearer[trial], self->sums[block]};
        changed[changes] = trial;
        changes += work->nearer[trial] != 0;
    }
    for (size_t done = 0; done < changes; done += ABREAST) {
        size_t trials[ABREAST];
        double sums[ABREAST] = {0};
        for (size_t side = 0; side < ABREAST; side++) {
            trials[side] = changed[gk_least(done + side, changes - 1)];
        }
        for (size_t at = 0; at < work->count; at++) {
#pragma GCC unroll 4
            for (size_t side = 0; side < ABREAST; side++) {
                sums[side] += work->potentials[trials[side]][at];
            }
        }
        for (size_t side = 0; side < ABREAST; side++) {
            outcomes[trials[side]].sum = sums[side];
        }
    }
    for (size_t trial = 0; trial < job->trials; trial++) {
        job->block_sums[trial * self->blocks + block] = outcomes[trial].sum;
    }
}

static void try_spans(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    step *job = context;
    const gk_rows *rows = &job->self->problem->rows;
    block_work work;
    work.scratch = gk_alloc_aligned(rows_at_once(rows), rows->width * sizeof(double));
    work.waste = 0;
    for (size_t span = begin; span < end; span++) {
        gk_trial_set listed[GK_SEED_SPAN] = {0};
        if (job->screened) {
            gk_seed_screen_list(&job->self->screen, span, listed);
        }
        size_t first = span * GK_SEED_SPAN;
        for (size_t at = 0; at < GK_SEED_SPAN && first + at < rows->count; at += GK_SEED_BLOCK) {
            work.first = first + at;
            work.count = gk_least(GK_SEED_BLOCK, rows->count - work.first);
            memset(work.nearer, 0, sizeof work.nearer);
            if (job->screened) {
                measure_listed(job, &work, listed + at);
            } else {
                measure_all(job, &work);
            }
            sum_block(job, &work);
        }
    }
    free(work.scratch);
    job->waste += work.waste;
}

static void ready_screen(gk_seed_trials_state *self, size_t trials) {
    const gk_kmeans_problem *problem = self->problem;
    if (self->screen.ops != self->wanted_screen) {
        gk_seed_screen_close(&self->screen);
        self->screen =
            gk_seed_screen_open(self->wanted_screen, &problem->rows, problem->seed_trials);
        for (size_t row = 0; row < problem->rows.count; row++) {
            set_limit(self, row);
        }
    }
    gk_seed_screen_set_candidates(&self->screen, self->candidates, trials);
}

// Measuring a pair costs about what the float32 screen of 16 does, and a new copy two pairs a row.
static void judge_screen(gk_seed_trials_state *self, size_t trials, size_t waste) {
    size_t count = self->problem->rows.count;
    self->excess_waste += waste;
    self->excess_waste -= gk_least(self->excess_waste, count * trials / 16);
    if (self->excess_waste > 2 * count) {
        self->wanted_screen = &self->ops->screen;
    }
}

void gk_seed_trials_try(gk_seed_trials_state *self, const size_t *candidates, size_t trials,
                        bool first, double *block_sums) {
    const gk_rows *rows = &self->problem->rows;
    for (size_t trial = 0; trial < trials; trial++) {
        gk_rows_load(rows, candidates[trial], 1, self->candidates + trial * rows->width);
    }
    step job = {
        .self = self, .trials = trials, .first = first, .screened = !first && self->wanted_screen};
    job.block_sums = block_sums;
    if (job.screened) {
        ready_screen(self, trials);
    }
    gk_parallel_ranges(gk_ceil_div(rows->count, GK_SEED_SPAN),
                       gk_rows_per_task(GK_SEED_SPAN * rows->width), try_spans, &job);
    judge_screen(self, trials, job.waste);
}

const double *gk_seed_trials_keep(gk_seed_trials_state *self, size_t trial) {
    const gk_kmeans_problem *problem = self->problem;
    const double *distances = self->trial_distances + trial * problem->rows.count;
    for (size_t block = 0; block < self->blocks; block++) {
        outcome kept = self->outcomes[block * problem->seed_trials + trial];
        if (kept.nearer) {
            self->sums[block] = kept.sum;
        }
        for (; kept.nearer; kept.nearer &= kept.nearer - 1) {
            size_t row = block * GK_SEED_BLOCK + (size_t)__builtin_ctzll(kept.nearer);
            self->distances[row] = distances[row];
            if (problem->weights) {
                self->potentials[row] = problem->weights[row] * distances[row];
            }
            if (self->screen.ops) {
                set_limit(self, row);
            }
        }
    }
    return self->potentials;
}
