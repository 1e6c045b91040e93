#include "algo/kmeans/start/annealing.h"

#include "algo/kmeans/start/coreset.h"
#include "algo/kmeans/start/relocation.h"
#include "common/memory.h"
#include "common/shuffle.h"
#include "common/sizes.h"
#include "io/progress.h"
#include "kernels/ref/distance.h"
#include "kernels/ref/minibatch.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/parallel.h"

#include <float.h>
#include <stdlib.h>

// The passes over the points, each kind of which includes the one before: after the last relocation
// every point needs a sweep to meet the new centroids, and a pass without one costs little.
enum { RELOCATING_PASSES = 3, SWEEPING_PASSES = 4, AVERAGING_PASSES = 5 };
enum { MOST_REPEATS = 4, MOST_CALM_PASSES = 6, HARTIGAN_PASSES = 3 };

enum { FOR_PLACES, FOR_DEALS }; // what each random stream is for

typedef struct {
    gk_minibatch_problem problem;
    const gk_minibatch_kernel *kernel;
    void *state;
    gk_random deals;
    gk_cluster_summary *summaries;
    bool is_calm; // a round is then a whole pass, and a mean remembers as much
} annealing;

// A round ends with relocations, and only then does a card wait for the host.
static size_t rounds_per_pass(const annealing *run) {
    return run->is_calm ? 1 : gk_least(4, run->problem.coreset.batches);
}

static void open_back_end(annealing *run, const gk_rows *rows,
                          const gk_annealing_devices *devices) {
    gk_minibatch_problem *problem = &run->problem;
    problem->spread = gk_any_across(rows->spread, devices->on_card != NULL) ? NULL : rows->spread;
    problem->gpu = devices->gpu;
    problem->loan = devices->loan;
    problem->points =
        devices->loan ? NULL : gk_make_points(rows, &problem->coreset, &problem->format);
    run->kernel = devices->on_card;
    run->state = run->kernel ? run->kernel->open(problem) : NULL;
    if (!run->state) {
        if (!problem->points) {
            problem->points = gk_make_points(rows, &problem->coreset, &problem->format);
        }
        run->kernel = devices->on_host;
        run->state = run->kernel->open(problem);
    }
}

static void place_at_random(const annealing *run) {
    const gk_minibatch_problem *problem = &run->problem;
    gk_shuffle shuffle = gk_shuffle_of(gk_random_stream(problem->coreset.key, FOR_PLACES, 0).key,
                                       problem->coreset.count);
    gk_relocation *places = gk_alloc(problem->k, sizeof *places);
    for (uint32_t cluster = 0; cluster < problem->k; cluster++) {
        places[cluster] =
            (gk_relocation){cluster, GK_NOBODY, (uint32_t)gk_shuffled(&shuffle, cluster)};
    }
    run->kernel->relocate(run->state, places, problem->k);
    free(places);
}

static void step_on_batch(const annealing *run, gk_minibatch_step step, size_t batch) {
    step.first = gk_batch_start(&run->problem.coreset, batch);
    step.count = gk_batch_start(&run->problem.coreset, batch + 1) - step.first;
    run->kernel->step(run->state, &step);
}

// The share of each moving average that one batch replaces, `progress` of the way through. At first
// a mean remembers at most 16 or so of its members, and at last about a pass.
static double learning_rate(const annealing *run, double progress) {
    const gk_coreset *coreset = &run->problem.coreset;
    double members = (double)coreset->count / (double)coreset->batches / (double)run->problem.k;
    double first = fmin(0.9, fmax(sqrt(members) / 6, members / 16));
    double last = 1 / (double)coreset->batches;
    return run->is_calm ? last : first + (last - first) * progress * progress * (3 - 2 * progress);
}

static void average_batches(annealing *run, size_t pass, size_t begin, size_t end) {
    const gk_coreset *coreset = &run->problem.coreset;
    for (size_t batch = begin; batch < end; batch++) {
        double progress =
            ((double)pass + (double)batch / (double)coreset->batches) / AVERAGING_PASSES;
        step_on_batch(run,
                      (gk_minibatch_step){.kind = GK_STEP_AVERAGE,
                                          .sweeps = pass < SWEEPING_PASSES,
                                          .deal = gk_random_bits(&run->deals),
                                          .decay = 1 - learning_rate(run, progress)},
                      batch);
        gk_progress(GK_PHASE_SEEDING, (size_t)(progress * (double)run->problem.k), run->problem.k);
    }
}

// Returns the cost of the steps since the last call.
static double summarise(const annealing *run, double *weight) {
    run->kernel->summarise(run->state, run->summaries);
    double cost = 0;
    *weight = 0;
    for (size_t cluster = 0; cluster < run->problem.k; cluster++) {
        *weight += run->summaries[cluster].weight;
        cost += run->summaries[cluster].cost;
    }
    return cost;
}

typedef enum { SETTLED, UNSETTLED, TOO_COARSE } pass_outcome;

// Rounding to int8 adds a twelfth of a squared step to each column's variance. That does no harm
// while it is under a hundredth of the variance within clusters.
static pass_outcome relocating_pass(annealing *run, gk_relocation_planner *planner, size_t pass) {
    const double least_squared_steps = 12;
    const double large_gain = 0.01; // as a share of the cost
    const gk_point_format *format = &run->problem.format;
    size_t batches = run->problem.coreset.batches;
    size_t rounds = rounds_per_pass(run);
    double pass_cost = 0;
    double gain = 0;
    for (size_t round = 0; round < rounds; round++) {
        average_batches(run, pass, batches * round / rounds, batches * (round + 1) / rounds);
        double weight = 0;
        double cost = summarise(run, &weight);
        if (format->levels && cost < least_squared_steps * weight * (double)format->width) {
            return TOO_COARSE;
        }
        gk_relocation_plan plan = gk_plan_relocations(planner, run->summaries);
        run->kernel->relocate(run->state, plan.relocations, plan.count);
        pass_cost += cost;
        gain += plan.gain;
    }
    return gain > large_gain * pass_cost ? UNSETTLED : SETTLED;
}

// Goes on beyond `fewest` passes while relocations gain much, as when many far rows or groups still
// wait for a centroid: a cluster gets only one new one in a round.
static pass_outcome relocate(annealing *run, size_t fewest, size_t most) {
    gk_relocation_planner *planner = gk_relocation_planner_open(
        run->problem.k, run->problem.coreset.count, rounds_per_pass(run));
    pass_outcome outcome = UNSETTLED;
    for (size_t pass = 0; outcome != TOO_COARSE && pass < (outcome == SETTLED ? fewest : most);
         pass++) {
        outcome = relocating_pass(run, planner, gk_least(pass, RELOCATING_PASSES - 1));
    }
    gk_relocation_planner_close(planner);
    return outcome;
}

// Returns false if int8 is too coarse. Under heavy tails the costly clusters have only a few rows
// each, so a part of a pass misjudges them, and relocations settle only once the run is calm.
static bool anneal(annealing *run) {
    size_t batches = run->problem.coreset.batches;
    pass_outcome outcome = relocate(run, RELOCATING_PASSES, RELOCATING_PASSES + MOST_REPEATS);
    if (outcome == UNSETTLED) {
        run->is_calm = true;
        outcome = relocate(run, 1, MOST_CALM_PASSES);
    }
    if (outcome == TOO_COARSE) {
        return false;
    }
    for (size_t pass = RELOCATING_PASSES; pass < AVERAGING_PASSES; pass++) {
        average_batches(run, pass, 0, batches);
    }
    for (size_t batch = 0; batch < batches; batch++) {
        step_on_batch(run, (gk_minibatch_step){.kind = GK_STEP_RECOUNT, .decay = batch > 0}, batch);
    }
    for (size_t step = 0; step < HARTIGAN_PASSES * batches; step++) {
        step_on_batch(run, (gk_minibatch_step){.kind = GK_STEP_HARTIGAN, .decay = 1},
                      step % batches);
    }
    return true;
}

// Float32's steps grow with the distance from the centre. A group of rows that they blur has too
// few centroids, and so heavy clusters; a light one far out is only an outlier.
static bool is_blurred_by_float32(const annealing *run, const float *means) {
    const gk_minibatch_problem *problem = &run->problem;
    size_t pitch = gk_point_pitch(&problem->format);
    double weight = 0;
    double cost = summarise(run, &weight);
    double squared_steps = 0;
    for (size_t cluster = 0; cluster < problem->k; cluster++) {
        double own = run->summaries[cluster].weight;
        for (size_t column = 0; own * (double)problem->k >= weight && column < pitch; column++) {
            double step = means[cluster * pitch + column] * (double)FLT_EPSILON;
            squared_steps += own * step * step;
        }
    }
    return squared_steps > cost;
}

typedef struct {
    const gk_minibatch_problem *problem;
    const gk_column_stats *columns;
    const float *means;
    double *centroids;
} widening;

// The exact sums are sized for centroids within the columns' ranges.
static void widen_means(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const widening *job = context;
    const gk_point_format *format = &job->problem->format;
    double step = 1 / format->scale;
    for (size_t cluster = begin; cluster < end; cluster++) {
        const float *mean = job->means + cluster * gk_point_pitch(format);
        double *centroid = job->centroids + cluster * format->width;
        for (size_t column = 0; column < format->width; column++) {
            const gk_column_stats *range = &job->columns[column];
            double value = format->centre[column] + mean[column] * step;
            centroid[column] = value < range->min   ? range->min
                               : value > range->max ? range->max
                                                    : value;
        }
        if (job->problem->spherical) {
            double norm = sqrt(-gk_distance(GK_NEGATED_DOT, centroid, centroid, format->width));
            for (size_t column = 0; column < format->width; column++) {
                centroid[column] = norm > 0 ? centroid[column] / norm : column == 0;
            }
        }
    }
}

// Returns false if the format is too coarse for these rows.
static bool seed_in_format(const gk_kmeans_problem *problem, const gk_column_stats *columns,
                           const gk_coreset *coreset, gk_point_format format,
                           const gk_annealing_devices *devices, double *centroids) {
    annealing run = {
        .problem = {*coreset, format, .k = problem->k, .spherical = problem->spherical},
        .deals = gk_random_stream(coreset->key, FOR_DEALS, 0),
        .summaries = gk_alloc(problem->k, sizeof(gk_cluster_summary))};
    open_back_end(&run, &problem->rows, devices);
    place_at_random(&run);
    bool is_fine = anneal(&run);
    if (is_fine) {
        size_t pitch = gk_point_pitch(&format);
        float *means = gk_alloc_big(problem->k, pitch * sizeof *means);
        run.kernel->get_means(run.state, means);
        is_fine = format.levels || !is_blurred_by_float32(&run, means);
        widening job = {&run.problem, columns, means, NULL};
        job.centroids = centroids;
        gk_parallel_ranges(problem->k, gk_rows_per_task(pitch), widen_means, &job);
        gk_free_big(means);
    }
    run.kernel->close(run.state);
    gk_free_big((void *)run.problem.points);
    free(run.summaries);
    return is_fine;
}

// Narrow rows gain nothing from int8, and its 255 values seldom tell their clusters apart.
bool gk_seed_by_annealing(const gk_kmeans_problem *problem, const gk_column_stats *columns,
                          const gk_coreset *coreset, const gk_annealing_devices *devices,
                          double *centroids) {
    size_t width = problem->rows.width;
    bool is_seeded = false;
    if (width > GK_NARROW_WIDTH && width <= GK_MOST_INT8_WIDTH) {
        double *centre = gk_alloc(width, sizeof *centre);
        is_seeded = seed_in_format(problem, columns, coreset,
                                   gk_int8_format(columns, width, centre), devices, centroids);
        free(centre);
    }
    if (!is_seeded) {
        gk_bulk bulk = gk_bulk_of(&problem->rows);
        is_seeded = seed_in_format(problem, columns, coreset,
                                   gk_float32_format(columns, width, &bulk), devices, centroids);
        free(bulk.medians);
    }
    return is_seeded;
}
