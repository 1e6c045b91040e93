#include "algo/kmeans/kmeans.h"

#include "algo/kmeans/centroid_order.h"
#include "algo/kmeans/kmeans_blocks.h"
#include "algo/kmeans/kmeans_effort.h"
#include "algo/kmeans/start/annealing.h"
#include "algo/kmeans/start/coreset.h"
#include "algo/kmeans/start/refine.h"
#include "algo/kmeans/start/seeding.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "io/progress.h"
#include "kernels/kmeans_problem.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

// What each random stream is for.
enum { FOR_SAMPLE, FOR_START, FOR_SWAPS };

typedef struct gk_kmeans_job {
    const gk_kmeans_input *input;
    gk_kmeans_options options; // with the defaults filled in
    gk_device *device;
    gk_gpu *gpu; // for engines that are yet to open
    gk_kmeans_result result;
    double mark; // when time was last added to a stage

    double *weights;        // under cosine: the input's, with 0 for rows that are zero vectors
    double zero_weight;     // the total weight that those rows had
    double *distinct_start; // every distinct row, when there are fewer than the k asked for
    gk_kmeans_engine full;
    bool is_prepared; // whether that engine is ready to assign

    // Seeding and refinement need all their rows open in one back end, so they may have an engine
    // of their own: on a sample of a large input, or on all of a small one that is streamed or
    // spread.
    gk_kmeans_engine gathered;
    bool is_sample;
    gk_row_subset gathered_rows;
    double *gathered_weights;
} job;

static void end_stage(job *job, double *stage) {
    *stage += gk_lap(&job->mark);
}

// A zero vector has no direction, so under the cosine metric it must not move any centroid.
static void exclude_zero_vectors(job *job) {
    const gk_kmeans_input *input = job->input;
    job->weights = gk_alloc_big(input->space.rows.count, sizeof *job->weights);
    gk_total total = {{0}};
    for (size_t row = 0; row < input->space.rows.count; row++) {
        job->weights[row] = input->weights ? input->weights[row] : 1;
        if (gk_is_zero_vector(input, row)) {
            gk_total_add(total.limbs, 1, job->weights[row]);
            gk_total_carry(total.limbs, 1);
            job->weights[row] = 0;
        }
    }
    gk_reduce_across(input->space.rows.spread, total.limbs, GK_TOTAL_LIMBS, GK_ADD_INTEGERS);
    job->zero_weight = gk_total_value(total);
    job->full.problem.weights = job->weights;
}

size_t gk_kmeans_distinct_rows(const gk_kmeans_input *input, size_t limit) {
    job counting = {.input = input,
                    .full.problem = {.rows = input->space.rows,
                                     .weights = input->weights,
                                     .k = gk_least(limit, gk_total_rows(&input->space.rows))}};
    if (input->space.norms.is_zero) {
        exclude_zero_vectors(&counting);
    }
    size_t found = 0;
    free(gk_first_distinct_rows(&counting.full.problem, &found));
    gk_free_big(counting.weights);
    return found;
}

// Where even the widest range is this narrow, squared distances lose their digits or become zero,
// and every row would seem to lie on every centroid.
static void refuse_underflow(const job *job, const gk_column_stats *ranges, size_t width) {
    const double narrowest = 1e-150;
    const gk_column_stats *widest = ranges;
    for (const gk_column_stats *range = ranges; range < ranges + width; range++) {
        widest = range->max - range->min > widest->max - widest->min ? range : widest;
    }
    if (widest->max > widest->min && widest->max - widest->min < narrowest) {
        gk_fail(GK_EXIT_DATA,
                "column %s: with values from %g to %g, and no wider range in any column, squared "
                "distances would underflow float64; try --scale standard",
                gk_quote(job->input->names[widest - ranges]).text, widest->min, widest->max);
    }
}

// Sizes the exact sums, or ends the process if the values are too large or small for float64.
static void lay_out(const job *job, gk_kmeans_problem *problem) {
    size_t width = problem->rows.width;
    gk_column_stats *ranges = gk_alloc(width, sizeof *ranges);
    memcpy(ranges, job->input->space.columns, width * sizeof *ranges);
    for (size_t at = 0; job->options.init == GK_INIT_GIVEN && at < problem->k * width; at++) {
        gk_column_stats *range = &ranges[at % width];
        range->min = fmin(range->min, job->options.given[at]);
        range->max = fmax(range->max, job->options.given[at]);
    }
    if (!problem->spherical) {
        refuse_underflow(job, ranges, width);
    }
    size_t culprit = 0;
    if (!gk_kmeans_lay_out(problem, ranges, &culprit)) {
        gk_fail(GK_EXIT_DATA,
                "column %s: with values from %g to %g%s, sums of squared distances would overflow "
                "float64; %s",
                gk_quote(job->input->names[culprit]).text, ranges[culprit].min, ranges[culprit].max,
                problem->weights ? " and these weights" : "",
                problem->rows.shift || problem->spherical ? "use smaller units"
                                                          : "try --scale standard");
    }
    free(ranges);
}

static void limit_k_to_distinct_rows(job *job) {
    gk_kmeans_problem *problem = &job->full.problem;
    if (gk_surely_has_distinct_rows(problem)) {
        return;
    }
    size_t found = 0;
    double *distinct = gk_first_distinct_rows(problem, &found);
    if (found == problem->k) {
        free(distinct);
        return;
    }
    if (found == 0) {
        gk_fail(GK_EXIT_DATA, "nothing to cluster: every row %s",
                job->weights ? "is a zero vector or has weight 0" : "has weight 0");
    }
    gk_warn("only %zu distinct %s, so there %s %zu %s instead of %zu", found,
            found == 1 ? "row" : "rows", found == 1 ? "is" : "are", found,
            found == 1 ? "cluster" : "clusters", problem->k);
    job->distinct_start = distinct;
    job->options.k = problem->k = found;
    job->options.restarts = 1;
    job->options.swaps = 0;
}

static void draw_sample(job *job) {
    const gk_kmeans_problem *full = &job->full.problem;
    size_t count = gk_total_rows(&full->rows);
    size_t size = gk_sample_size(count, full->rows.width, full->k);
    bool seeds = job->options.init == GK_INIT_PLUS_PLUS && !job->distinct_start;
    gk_kmeans_problem *seeded = &job->full.problem;
    job->is_sample = size < count && (seeds || job->options.swaps > 0);
    if (job->is_sample) {
        job->gathered_rows =
            gk_sample_rows(full, size, gk_random_stream(job->options.seed, FOR_SAMPLE, 0));
        seeded = &job->gathered.problem;
        *seeded = (gk_kmeans_problem){
            .rows = job->gathered_rows.rows, .k = full->k, .spherical = full->spherical};
        lay_out(job, seeded);
    }
    seeded->seed_trials = seeds ? gk_seed_trials(full->k) : 0;
}

static void gather_all_rows(job *job) {
    const gk_kmeans_problem *full = &job->full.problem;
    gk_kmeans_problem *whole = &job->gathered.problem;
    *whole = *full;
    if (!full->rows.spread) {
        return;
    }
    size_t count = gk_total_rows(&full->rows);
    job->gathered_rows = gk_row_subset_collect(&full->rows, NULL, 0, count);
    whole->rows = job->gathered_rows.rows;
    if (full->weights) {
        whole->weights = job->gathered_weights =
            gk_join_everywhere(full->weights, full->rows.count, sizeof(double), &count);
    }
}

static const gk_back_end *choose_back_end(const job *job, const gk_kmeans_problem *problem) {
    const gk_back_end *back_end = gk_back_end_for_kmeans(problem, job->device->forced);
    if (!back_end) {
        gk_fail(GK_EXIT_DEVICE, "GK_KERNEL=%s takes at most %d features, not %zu",
                job->device->forced->name, GK_NARROW_WIDTH, problem->rows.width);
    }
    return back_end;
}

static bool open_full_engine(void *context, gk_gpu *gpu, size_t *needed) {
    job *job = context;
    job->full.problem.gpu = gpu;
    const gk_back_end *back_end = choose_back_end(job, &job->full.problem);
    job->result.kernel = back_end->name;
    return gk_kmeans_engine_open(&job->full, back_end->kmeans,
                                 gk_device_block_limits(job->device, gpu), needed);
}

// Engines open when they are first needed, so that the sample is seeded while the rest is copied.
static gk_kmeans_engine *full_engine(job *job) {
    gk_kmeans_engine *full = &job->full;
    if (!full->state) {
        job->gpu = gk_device_place(job->device, job->gpu, open_full_engine, job);
    }
    end_stage(job, &job->result.seconds.upload);
    return full;
}

// The engine for seeding and refinement. If the card has no room for the gathered rows it opens on
// the CPU, which gives the same answer.
static gk_kmeans_engine *whole_engine(job *job) {
    if (!job->is_sample && gk_kmeans_engine_is_whole(full_engine(job))) {
        return &job->full;
    }
    gk_kmeans_engine *engine = &job->gathered;
    if (engine->problem.k == 0) {
        gather_all_rows(job);
    }
    bool is_streaming = job->full.streamed_rows > 0;
    for (gk_gpu *gpu = is_streaming ? NULL : job->gpu; !engine->state; gpu = NULL) {
        engine->problem.gpu = gpu;
        engine->kernel = choose_back_end(job, &engine->problem)->kmeans;
        engine->state = engine->kernel->open(&engine->problem);
    }
    end_stage(job, &job->result.seconds.upload);
    return engine;
}

static void close_engine(gk_kmeans_engine *engine) {
    if (engine->state) {
        engine->kernel->close(engine->state);
        engine->state = NULL;
    }
}

static void close_gathered_engine(job *job) {
    close_engine(&job->gathered);
    gk_row_subset_free(&job->gathered_rows);
    gk_free_big(job->gathered_weights);
    job->gathered = (gk_kmeans_engine){0};
    job->gathered_weights = NULL;
}

// A card that holds all the rows lends them. One that streams them is full, so it is emptied first.
static bool anneal(job *job, gk_random stream, double *centroids) {
    gk_kmeans_engine *full = &job->full;
    gk_coreset coreset = gk_draw_coreset(&full->problem, stream.key);
    end_stage(job, &job->result.seconds.init);
    gk_kmeans_problem on_host = full->problem;
    on_host.gpu = NULL;
    gk_annealing_devices devices = {.on_host = choose_back_end(job, &on_host)->kmeans->minibatch};
    gk_card_loan loan;
    if (job->gpu && full_engine(job)->problem.gpu) {
        devices.on_card = full->back_end->minibatch;
        devices.gpu = job->gpu;
        if (gk_kmeans_engine_is_whole(full)) {
            loan = full->kernel->lend(full->state);
            devices.loan = &loan;
            job->is_prepared = false;
        } else if (full->streamed_rows > 0) {
            close_engine(full);
            job->is_prepared = false;
        }
    }
    bool is_seeded = gk_seed_by_annealing(&full->problem, job->input->space.columns, &coreset,
                                          &devices, centroids);
    gk_coreset_free(&coreset);
    return is_seeded;
}

// The engines close, because they were opened without room for its trials.
static void turn_to_plus_plus(job *job) {
    close_engine(&job->full);
    job->is_prepared = false;
    close_gathered_engine(job);
    job->options.init = GK_INIT_PLUS_PLUS;
    draw_sample(job);
}

static void choose_start(job *job, size_t number, double *centroids) {
    const gk_kmeans_problem *problem = &job->full.problem;
    gk_random stream = gk_random_stream(job->options.seed, FOR_START, number);
    if (job->distinct_start || job->options.init == GK_INIT_GIVEN) {
        memcpy(centroids, job->distinct_start ? job->distinct_start : job->options.given,
               problem->k * problem->rows.width * sizeof *centroids);
    } else if (job->options.init == GK_INIT_FIRST) {
        gk_seed_first(problem, centroids);
    } else if (job->options.init == GK_INIT_RANDOM) {
        gk_seed_random(problem, stream, centroids);
    } else if (job->options.init == GK_INIT_PLUS_PLUS) {
        gk_seed_plus_plus(whole_engine(job), stream, centroids);
    } else if (!anneal(job, stream, centroids)) {
        turn_to_plus_plus(job);
        gk_seed_plus_plus(whole_engine(job), stream, centroids);
    }
    end_stage(job, &job->result.seconds.init);
}

// The cosine distance between unit vectors is half of their squared distance.
static double inertia_in_metric(const job *job, double measured) {
    return job->full.problem.spherical ? measured / 2 + job->zero_weight : measured;
}

static void observe_iteration(void *context, size_t iteration, double inertia, size_t moved,
                              double seconds) {
    const job *job = context;
    gk_progress(GK_PHASE_CLUSTERING, iteration, job->options.max_iterations);
    if (job->options.verbose) {
        double gigabytes = (double)gk_rows_bytes(&job->full.problem.rows) * 1e-9;
        gk_note("iteration %zu: inertia %.12g, %zu moved, %.3f ms, %.1f GB/s", iteration,
                inertia_in_metric(job, inertia), moved, seconds * 1e3,
                gigabytes / fmax(seconds, 1e-9));
    }
}

static void observe_swap(void *context, size_t swap, bool kept, double inertia) {
    const job *job = context;
    gk_progress(GK_PHASE_REFINING, swap, job->options.swaps);
    if (job->options.verbose && kept) {
        gk_note("swap %zu of %zu: inertia %.12g%s", swap, job->options.swaps,
                inertia_in_metric(job, inertia), job->is_sample ? " on the sample" : "");
    }
}

// Swaps that were kept on a sample count only if a run on all the rows bears them out.
static void refine(job *job, const gk_lloyd_options *lloyd, gk_kmeans_solution *best) {
    gk_random stream = gk_random_stream(job->options.seed, FOR_SWAPS, 0);
    end_stage(job, &job->result.seconds.compute);
    gk_kmeans_engine *sample = whole_engine(job);
    if (sample != &job->full) {
        sample->kernel->prepare(sample->state);
    }
    if (!job->is_sample) {
        gk_refine(sample, lloyd, job->options.swaps, stream, observe_swap, best);
        return;
    }
    gk_kmeans_solution on_sample = {
        .centroids = gk_alloc(sample->problem.k * sample->problem.rows.width, sizeof(double)),
        .inertia = INFINITY};
    gk_lloyd_options unobserved = *lloyd;
    unobserved.observe = NULL;
    gk_try_start(sample, &unobserved, best->centroids, &on_sample);
    if (gk_refine(sample, lloyd, job->options.swaps, stream, observe_swap, &on_sample) > 0) {
        gk_try_start(&job->full, lloyd, on_sample.centroids, best);
    }
    free(on_sample.centroids);
}

static void start_full_engine(job *job) {
    if (job->options.restarts == 1 && job->options.swaps == 0) {
        close_engine(&job->gathered); // its memory may be needed
    }
    full_engine(job);
    if (!job->is_prepared) {
        job->full.kernel->prepare(job->full.state);
        job->is_prepared = true;
    }
}

// `centroids` holds the first start, and is left with the best solution.
static gk_lloyd_outcome try_starts_and_swaps(job *job, const gk_lloyd_options *lloyd,
                                             double *centroids) {
    const gk_kmeans_options *options = &job->options;
    size_t bytes = options->k * job->full.problem.rows.width * sizeof *centroids;
    gk_kmeans_solution best = {.centroids = gk_alloc(bytes, 1), .inertia = INFINITY};
    for (size_t number = 1; number <= options->restarts; number++) {
        if (number > 1) {
            choose_start(job, number, centroids);
            start_full_engine(job);
        }
        if (options->verbose) {
            gk_note("start %zu of %zu", number, options->restarts);
        }
        gk_try_start(&job->full, lloyd, centroids, &best);
        end_stage(job, &job->result.seconds.compute);
    }
    if (options->swaps > 0) {
        refine(job, lloyd, &best);
    }
    memcpy(centroids, best.centroids, bytes);
    free(best.centroids);
    return best.outcome;
}

// Runs every start and swap, and leaves the best centroids in the full engine. The inertia of a
// single run is not measured here, since there is nothing to compare it with.
static gk_lloyd_outcome search(job *job) {
    const gk_kmeans_options *options = &job->options;
    gk_kmeans_engine *full = &job->full;
    size_t width = full->problem.rows.width;
    double *start = gk_alloc_big(options->k * width, sizeof *start);
    choose_start(job, 1, start);
    start_full_engine(job);
    gk_lloyd_options lloyd = {
        .max_iterations = options->max_iterations,
        .tol = options->tol,
        .variance = gk_mean_variance(job->input->space.columns, width),
        .loss_tol = options->loss_tol,
        .least_gain = gk_least_gain(options),
        .observe = observe_iteration,
        .context = job,
        .wants_inertia = options->verbose,
    };
    gk_lloyd_outcome outcome = {0};
    if (options->restarts > 1 || options->swaps > 0) {
        outcome = try_starts_and_swaps(job, &lloyd, start);
    } else if (options->max_iterations > 0 || gk_is_plain_run(options)) {
        full->kernel->set_centroids(full->state, start);
        outcome = gk_lloyd(full, &lloyd);
        if (!gk_is_plain_run(options)) {
            full->kernel->get_centroids(full->state, start);
        }
    }
    if (!gk_is_plain_run(options)) {
        gk_set_sorted_centroids(full, start);
    }
    gk_free_big(start);
    return outcome;
}

static void finish_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    job *job = context;
    for (size_t row = begin; row < end; row++) {
        gk_finish_row(job->input, row, &job->result.labels[row], &job->result.distances[row]);
    }
}

static void collect(job *job) {
    gk_kmeans_result *result = &job->result;
    const gk_kmeans_engine *full = &job->full;
    size_t count = full->problem.rows.count;
    result->k = full->problem.k;
    result->restarts = job->options.restarts;
    result->swaps = job->options.swaps;
    result->gpu = full->problem.gpu;
    result->streamed_rows = gk_count_across(full->problem.rows.spread, full->streamed_rows);
    result->rechecked = full->rechecked / (double)full->assignments;
    result->centroids = gk_alloc_big(result->k * full->problem.rows.width, sizeof(double));
    result->labels = gk_alloc_big(count, sizeof *result->labels);
    result->distances = gk_alloc_big(count, sizeof *result->distances);
    full->kernel->get_centroids(full->state, result->centroids);
    full->kernel->fetch(full->state, result->labels, result->distances);
    gk_parallel_ranges(count, gk_rows_per_task(1), finish_rows, job);

    result->sizes = gk_alloc_zeroed(result->k, sizeof *result->sizes);
    for (size_t row = 0; row < count; row++) {
        result->sizes[result->labels[row]]++;
    }
    gk_reduce_across(full->problem.rows.spread, result->sizes, result->k, GK_ADD_INTEGERS);
    end_stage(job, &result->seconds.write);
}

gk_kmeans_result gk_kmeans(const gk_kmeans_input *input, const gk_kmeans_options *options,
                           gk_device *device) {
    const gk_rows *rows = &input->space.rows;
    size_t count = gk_total_rows(rows);
    if (count < options->k) {
        gk_fail(GK_EXIT_DATA, "cannot make %zu clusters of %zu %s", options->k, count,
                count == 1 ? "row" : "rows");
    }
    job *job = gk_alloc_zeroed(1, sizeof *job);
    job->input = input;
    job->options = gk_kmeans_with_defaults(*options, count, rows->width);
    job->device = device;
    job->mark = gk_seconds();
    job->result.job = job;
    job->full.problem = (gk_kmeans_problem){.rows = *rows,
                                            .weights = input->weights,
                                            .k = options->k,
                                            .spherical = rows->norms != NULL,
                                            .columns = input->space.columns};
    if (input->space.norms.is_zero) {
        exclude_zero_vectors(job);
    }
    lay_out(job, &job->full.problem);
    end_stage(job, &job->result.seconds.read);

    limit_k_to_distinct_rows(job);
    draw_sample(job);
    end_stage(job, &job->result.seconds.init);

    job->gpu = gk_device_choose(device, rows->count, rows->width);
    end_stage(job, &job->result.seconds.upload);

    gk_lloyd_outcome outcome = search(job);
    double measured = gk_lloyd_score(&job->full, gk_is_plain_run(options) ? &outcome : NULL);
    job->result.inertia = inertia_in_metric(job, measured);
    job->result.iterations = outcome.iterations;
    job->result.converged = outcome.converged;
    end_stage(job, &job->result.seconds.compute);

    collect(job);
    return job->result;
}

void gk_kmeans_result_close(gk_kmeans_result *result) {
    job *job = result->job;
    if (!job) {
        return;
    }
    close_gathered_engine(job);
    close_engine(&job->full);
    free(job->distinct_start);
    gk_free_big(job->weights);
    free(job);
    result->job = NULL;
}

void gk_kmeans_result_free(gk_kmeans_result *result) {
    gk_kmeans_result_close(result);
    gk_free_big(result->centroids);
    gk_free_big(result->labels);
    gk_free_big(result->distances);
    free(result->sizes);
    *result = (gk_kmeans_result){0};
}
