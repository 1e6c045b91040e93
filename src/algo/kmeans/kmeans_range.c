#include "algo/kmeans/kmeans_range.h"

#include "algo/kmeans/kmeans_effort.h"
#include "algo/metrics/internal/internal_metrics.h"
#include "algo/metrics/internal/silhouette.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "device/costs.h"
#include "io/progress.h"
#include "rows/spread.h"
#include "runtime/region.h"

#include <stdlib.h>

static size_t k_at(const gk_kmeans_range *range, size_t at) {
    return range->listed ? range->listed[at] : range->options->k + at;
}

// How many of the range's values are at most `limit`, which is at least the first.
static size_t count_up_to(const gk_kmeans_range *range, size_t limit) {
    limit = gk_least(limit, range->last_k);
    if (!range->listed) {
        return limit - range->options->k + 1;
    }
    size_t at = 0;
    while (range->listed[at] < limit) {
        at++;
    }
    return at + (range->listed[at] == limit);
}

gk_job_cost gk_kmeans_range_cost(const void *context, size_t rows, size_t width) {
    enum { MOST_PROBES = 32 };
    const gk_kmeans_range *range = context;
    gk_kmeans_options options = *range->options;
    size_t first_k = options.k;
    size_t last_k = gk_least(range->last_k, rows);
    if (last_k <= first_k) {
        return gk_kmeans_cost(&options, rows, width);
    }
    size_t count = count_up_to(range, last_k);
    size_t probes = gk_least(count, MOST_PROBES);
    gk_job_cost cost = {0};
    for (size_t probe = 0; probe < probes; probe++) {
        options.k = k_at(range, (2 * probe + 1) * count / (2 * probes));
        cost = gk_job_cost_add(cost, gk_kmeans_cost(&options, rows, width),
                               (double)count / (double)probes);
    }
    // The caller allows for filling a card once, but each k fills it anew.
    cost.cpu_seconds -= (double)(count - 1) * gk_gpu_overhead_seconds(rows * width, true, INFINITY);
    return cost;
}

// Smaller than gk-eval's sample, because it is measured for every k and only has to rank them.
static size_t silhouette_sample_size(size_t width) {
    const size_t most = 10000;
    const size_t least = 2500;
    return gk_clamp(gk_silhouette_rows_within(0x1p33, width), least, most);
}

static double silhouette_of(const gk_kmeans_input *input, const gk_kmeans_result *result,
                            uint64_t seed) {
    gk_clustering clustering = {.rows = input->space.rows, .is_zero = input->space.norms.is_zero};
    // The silhouette needs clusters numbered without gaps, so empty ones are left out.
    uint32_t *numbers = gk_alloc(result->k, sizeof *numbers);
    for (size_t cluster = 0; cluster < result->k; cluster++) {
        numbers[cluster] = (uint32_t)clustering.cluster_count;
        clustering.cluster_count += result->sizes[cluster] > 0;
    }
    double silhouette = NAN;
    if (gk_has_internal_metrics(&clustering)) {
        uint32_t *clusters = gk_alloc_big(clustering.rows.count, sizeof *clusters);
        for (size_t row = 0; row < clustering.rows.count; row++) {
            clusters[row] = numbers[result->labels[row]];
        }
        clustering.clusters = clusters;
        gk_cluster_members members = gk_cluster_members_of(&clustering, seed);
        silhouette =
            gk_silhouette(&clustering, &members, silhouette_sample_size(clustering.rows.width));
        gk_cluster_members_free(&members);
        gk_free_big(clusters);
    }
    free(numbers);
    return silhouette;
}

// Too few distinct rows for even the first k is for gk_kmeans to report.
static size_t last_possible_k(const gk_kmeans_input *input, gk_kmeans_range range) {
    size_t first_k = range.options->k;
    size_t distinct = gk_kmeans_distinct_rows(input, range.last_k);
    if (distinct >= first_k && distinct < range.last_k) {
        gk_warn("only %zu distinct rows, so the range of k ends there instead of at %zu", distinct,
                range.last_k);
    }
    return gk_most(distinct, first_k);
}

static size_t memory_for(const gk_rows *rows, gk_kmeans_range range) {
    size_t count = gk_total_rows(rows);
    if (range.options->k > count) { // gk_kmeans has a better reason to refuse it
        return 0;
    }
    size_t bytes = gk_kmeans_memory(gk_clamp(range.last_k, range.options->k, count), rows->width);
    if (range.last_k == 0) {
        return bytes;
    }
    size_t sampled = gk_least(silhouette_sample_size(rows->width) + 8 * range.last_k, count);
    return bytes + 2 * count * sizeof(gk_member) + sampled * rows->width * sizeof(double);
}

gk_kmeans_result gk_kmeans_best_in_range(const gk_kmeans_input *input, gk_kmeans_range range,
                                         gk_device *device, gk_kmeans_candidates *candidates) {
    *candidates = (gk_kmeans_candidates){0};
    gk_device_require_memory(device, memory_for(&input->space.rows, range));
    if (range.last_k == 0) {
        return gk_kmeans(input, range.options, device);
    }
    gk_kmeans_options options = *range.options;
    double mark = gk_seconds();
    size_t tries = count_up_to(&range, last_possible_k(input, range));
    gk_stage_times seconds = {.init = gk_lap(&mark)};
    candidates->items = gk_alloc(tries, sizeof *candidates->items);

    gk_kmeans_result best = {0};
    double best_silhouette = NAN;
    gk_progress(GK_PHASE_CHOOSING, 0, tries);
    for (size_t at = 0; at < tries; at++) {
        options.k = k_at(&range, at);
        gk_kmeans_result result = gk_kmeans(input, &options, device);
        seconds = gk_add_stage_times(seconds, result.seconds);
        mark = gk_seconds();
        gk_kmeans_result_close(&result); // a card may have room for only one job
        seconds.upload += gk_lap(&mark);
        double silhouette = silhouette_of(input, &result, options.seed);
        seconds.compute += gk_lap(&mark);

        candidates->items[candidates->count++] = (gk_kmeans_candidate){
            result.k, result.inertia, silhouette, result.iterations, result.converged};
        gk_progress(GK_PHASE_CHOOSING, candidates->count, tries);
        if (options.verbose) {
            gk_note("k = %zu: inertia %.12g, silhouette %.9g", result.k, result.inertia,
                    silhouette);
        }
        if (candidates->count == 1 || silhouette > best_silhouette ||
            (isnan(best_silhouette) && !isnan(silhouette))) {
            gk_kmeans_result_free(&best);
            best = result;
            best_silhouette = silhouette;
        } else {
            gk_kmeans_result_free(&result);
        }
    }
    best.seconds = seconds;
    return best;
}
