#include "algo/knn/engine/search_costs.h"

#include "algo/knn/metric.h"
#include "common/sizes.h"
#include "kernels/cpu/knn/kd_tree.h"
#include "kernels/cpu/knn/knn.h"
#include "kernels/cpu/knn/top_k.h"

// For one thread.
static const double seconds_per_direct_term = 1.5e-10;
static const double seconds_per_copied_value = 4e-9;

// To fetch a row from anywhere in the table and measure it.
static double seconds_per_candidate(size_t width) {
    return 8e-8 + 5e-10 * (double)width;
}

double gk_queries_in_files(const gk_search_forecast *forecast, size_t width) {
    const double usual_bytes_per_value = 6;
    return forecast->query_bytes / (usual_bytes_per_value * (double)width);
}

static double queries_of(gk_search_shape shape) {
    const gk_search_forecast *known = shape.forecast;
    return known->options->self ? (double)shape.rows
           : known->queries     ? (double)known->queries
                                : gk_queries_in_files(known, shape.width);
}

// A self-search by radius looks at little more than half of them, on any device.
static double pairs_of(gk_search_shape shape) {
    const gk_search_options *options = shape.forecast->options;
    return queries_of(shape) * (double)shape.rows *
           (options->self && options->k == SIZE_MAX ? 0.6 : 1);
}

static bool is_screened(gk_search_shape shape) {
    return gk_measure_of(shape.forecast->options->metric) != GK_MANHATTAN;
}

// A term takes about a quarter of the time in int8.
static double screened_pair_seconds(gk_search_shape shape) {
    size_t k = shape.forecast->options->k;
    bool is_int8 = gk_int8_pays(gk_isa_best(), shape.rows, shape.width, k == SIZE_MAX ? 0 : k);
    return gk_screened_pair_seconds(is_int8 ? shape.width / 4 : shape.width);
}

// Selecting from a pair's score costs a card about as much as 64 columns of its product.
static gk_job_cost card_work(gk_search_shape shape) {
    double values = (double)shape.rows * (double)(shape.width + 4);
    double pairs = pairs_of(shape);
    return (gk_job_cost){.float16 = is_screened(shape) ? 2 * pairs * (double)(shape.width + 64) : 0,
                         .float64 = 4 * (is_screened(shape) ? values : pairs * (double)shape.width),
                         .memory = values * sizeof(float)};
}

double gk_scan_seconds(gk_search_shape shape) {
    if (shape.card) {
        return gk_gpu_compute_seconds(card_work(shape), *shape.card);
    }
    double pairs = pairs_of(shape);
    double terms = (double)(shape.width + 4);
    double seconds = (pairs + 2 * (double)shape.rows) * terms * seconds_per_direct_term;
    if (is_screened(shape)) {
        seconds = fmin(seconds, pairs * screened_pair_seconds(shape) +
                                    (double)shape.rows * terms * seconds_per_copied_value);
    }
    double k = fmin((double)shape.forecast->options->k, (double)shape.rows);
    if (shape.forecast->options->k < SIZE_MAX) { // rows that enter the lists
        double each = k > GK_MOST_KEPT_SORTED ? 2e-8 : 6e-8;
        seconds += queries_of(shape) * k * (1 + log((double)shape.rows / k)) * each;
    }
    return shape.forecast->seconds_spent + seconds / gk_thread_speed_up();
}

double gk_tree_building_seconds(gk_search_shape shape) {
    if (shape.width > GK_MOST_TREE_WIDTH || shape.forecast->options->metric == GK_DOT) {
        return INFINITY;
    }
    double levels = log2((double)shape.rows / GK_LEAF_ROWS + 2);
    return (double)shape.rows * levels * (4e-9 + 1e-9 * (double)shape.width) / gk_thread_speed_up();
}

// The rows in the leaves that a query's ball meets, for rows that fill a cube evenly, which is the
// hard case: real rows lie in clumps or near a surface, and a trial then finds fewer. A radius is
// taken to hold as many rows as a usual k, since more would slow a scan as much.
static double modelled_tree_pairs(gk_search_shape shape) {
    const gk_search_options *options = shape.forecast->options;
    double k = options->k == SIZE_MAX ? 10 : (double)options->k;
    double growth = options->metric == GK_CITY_BLOCK ? 2.1 : 1.9;
    double pairs = 2 * k + 5 * pow(k + GK_LEAF_ROWS, 0.5) * pow(growth, (double)shape.width);
    return fmin(pairs, (double)shape.rows);
}

double gk_tree_seconds(gk_search_shape shape) {
    double pairs = modelled_tree_pairs(shape);
    if (shape.forecast->tree_pairs > 0) {
        pairs = fmin(pairs, shape.forecast->tree_pairs);
    }
    double each_query = 3e-7 + pairs * (2e-9 + 4e-10 * (double)shape.width);
    return gk_tree_building_seconds(shape) + queries_of(shape) * each_query / gk_thread_speed_up();
}

gk_job_cost gk_search_cost(const void *forecast, size_t rows, size_t width) {
    gk_search_shape shape = {forecast, rows, width, NULL};
    if (shape.forecast->options->metric == GK_HAVERSINE) { // while reading, it is still 2
        shape.width = GK_SPHERE_WIDTH;
    }
    gk_job_cost cost = card_work(shape);
    cost.cpu_seconds = fmin(gk_scan_seconds(shape), gk_tree_seconds(shape));
    return cost;
}

double gk_projected_seconds(gk_search_shape shape, size_t width, double pass_rate) {
    const double seconds_to_hand_over = 3e-8; // a candidate, which one thread does
    double projected = (double)shape.rows + (shape.forecast->options->self ? 0 : queries_of(shape));
    double projecting = projected * (double)shape.width * (1.5e-9 + 5e-11 * (double)width);
    double candidates = pass_rate * pairs_of(shape);
    double measuring = candidates * seconds_per_candidate(shape.width);
    gk_search_forecast narrow = *shape.forecast;
    narrow.queries = (size_t)queries_of(shape);
    narrow.seconds_spent *= (double)width / (double)shape.width;
    return gk_scan_seconds((gk_search_shape){&narrow, shape.rows, width, shape.card}) +
           (projecting + measuring) / gk_thread_speed_up() + candidates * seconds_to_hand_over;
}

// A join saves half of the pairs. But it measures a candidate at once, where a search can wait for
// a better one, and a row in random order enters a list of k about k ln(n / k) times. That
// work is shared by the ranks of a join, but each rank of a search has a list of its own to fill.
bool gk_join_pays(gk_search_shape shape, size_t k, size_t ranks) {
    double rows = (double)(shape.rows * ranks);
    double entries = (double)k * log(rows / (double)k + 1);
    double pair = is_screened(shape) ? screened_pair_seconds(shape)
                                     : (double)(shape.width + 4) * seconds_per_direct_term;
    double candidate = seconds_per_candidate(is_screened(shape) ? shape.width : 0);
    double saved = 0.4 * rows * pair + 0.5 * (double)ranks * entries * candidate;
    return saved > 1.5 * entries * (candidate + 1e-9 * (double)k);
}

// With s stages a search looks at (s + 1) / 2s of the pairs, and opens its back end on (s + 1) / 2
// times the rows, unless that stays open.
size_t gk_stage_count(gk_search_shape shape, bool stays_open) {
    enum { MOST_STAGES = 16 };
    double values = (double)shape.rows * (double)(shape.width + 4);
    double opening = stays_open   ? 1e-3
                     : shape.card ? 0.02 + values / 3e9
                                  : 2e-3 + values * seconds_per_copied_value / gk_thread_speed_up();
    return (size_t)fmax(1, fmin(sqrt(gk_scan_seconds(shape) / 0.6 / opening), MOST_STAGES));
}
