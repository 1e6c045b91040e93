#include "algo/kmeans/kmeans_effort.h"

#include "algo/kmeans/start/coreset.h"
#include "algo/kmeans/start/seeding.h"
#include "common/memory.h"
#include "device/costs.h"
#include "runtime/parallel.h"

// In proportion to the time of one iteration.
static double iteration_work(size_t rows, size_t width, size_t k) {
    return (double)rows * ((double)k + 8) * ((double)width + 8);
}

gk_kmeans_options gk_kmeans_with_defaults(gk_kmeans_options options, size_t rows, size_t width) {
    const double work_budget = 1.5e8;
    const double most_restarts = 10;
    const double most_swaps = 20 * (double)options.k * (double)options.k;
    double runs = work_budget / iteration_work(rows, width, options.k);
    if (gk_is_plain_run(&options) || options.k == 1) {
        runs = 1;
    }
    if (options.init == GK_INIT_AUTO && (runs >= 3 || options.k == 1)) {
        options.init = GK_INIT_PLUS_PLUS;
    }
    if (options.restarts == GK_BY_JOB_SIZE) {
        options.restarts = (size_t)fmax(1, fmin(runs / 3, most_restarts));
    }
    if (options.swaps == GK_BY_JOB_SIZE) {
        options.swaps = (size_t)fmin(runs * 2 / 3, most_swaps);
        options.swaps = options.swaps < 2 ? 0 : options.swaps;
    }
    return options;
}

gk_job_cost gk_kmeans_cost(const void *context, size_t rows, size_t width) {
    const double seconds_per_seeding_term = 6e-11;
    const double seconds_per_prepared_value = 4e-9;
    const double seconds_per_row = 6e-8;
    const double seconds_per_moved_value = 6e-10;
    const double seconds_per_point = 1e-6;
    const double annealing_iterations = 4; // what that start costs, beside the time for each point
    // A run costs about this many full iterations, since later ones skip most rows.
    const double usual_iterations = 10;
    gk_kmeans_options options = *(const gk_kmeans_options *)context;
    if (options.k == 0 || rows == 0 || width == 0) {
        return (gk_job_cost){0};
    }
    // The runs that a small job gets by default are too short to gain from a GPU.
    double restarts = options.restarts == GK_BY_JOB_SIZE ? 1 : (double)options.restarts;
    double swaps = options.swaps == GK_BY_JOB_SIZE ? 0 : (double)options.swaps;
    size_t sample = gk_sample_size(rows, width, options.k);
    double iterations = fmin((double)options.max_iterations + 1, usual_iterations);
    double per_row = seconds_per_row + (double)width * seconds_per_moved_value +
                     (double)options.k * gk_screened_pair_seconds(width);
    double assigned = iterations * (restarts * (double)rows + swaps * (double)sample);
    double seconds = assigned * per_row + (double)rows * (double)width * seconds_per_prepared_value;
    gk_kmeans_init init = gk_kmeans_with_defaults(options, rows, width).init;
    if (init == GK_INIT_AUTO) {
        double points = (double)gk_coreset_size(rows, options.k);
        seconds += restarts * points * (seconds_per_point + annealing_iterations * per_row);
    }
    if (init == GK_INIT_PLUS_PLUS) {
        seconds += restarts * iteration_work(sample, width, options.k) *
                   (double)gk_seed_trials(options.k) * seconds_per_seeding_term;
    }
    double values = assigned * (double)width;
    return (gk_job_cost){.cpu_seconds = seconds / gk_thread_speed_up(),
                         .float16 = 2 * values * (double)options.k,
                         .float64 = 3 * values,
                         .memory = values * sizeof(float)};
}

size_t gk_kmeans_memory(size_t k, size_t width) {
    const size_t copies_of_centroids = 10;
    const size_t rows_for_each_thread = 96;
    const size_t bytes_per_cluster = 640; // for its part of the sample
    size_t vectors = copies_of_centroids * k + rows_for_each_thread * gk_threads_in_ample_memory();
    return gk_size_product(vectors, width * sizeof(double)) + k * bytes_per_cluster;
}
