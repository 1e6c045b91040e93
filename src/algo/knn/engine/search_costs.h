// The cost model of a search: what each method would take, in seconds on all threads. It counts
// work and never times it, and whatever it chooses the answers are the same.
#ifndef GK_ALGO_KNN_ENGINE_SEARCH_COSTS_H
#define GK_ALGO_KNN_ENGINE_SEARCH_COSTS_H

#include "algo/knn/neighbour_lists.h"
#include "device/device.h"

// What is known of the work ahead. The caller starts it; the search keeps it up to date.
typedef struct {
    const gk_search_options *options;
    double query_bytes;   // in the files that hold them; 0 if unknown
    size_t queries;       // 0 until some have arrived
    double seconds_spent; // CPU time so far that a GPU or a tree would have saved
    double tree_pairs;    // that a trial of the tree measured for each query; 0 if there was none
} gk_search_forecast;

// A gk_cost_estimate, on a gk_search_forecast. The CPU's time is that of its faster method.
gk_job_cost gk_search_cost(const void *forecast, size_t rows, size_t width);

// How many queries the files' size suggests.
double gk_queries_in_files(const gk_search_forecast *forecast, size_t width);

// A search of this many rows, on the CPU or else on a card with these rates.
typedef struct {
    const gk_search_forecast *forecast;
    size_t rows;
    size_t width;
    const gk_gpu_rates *card;
} gk_search_shape;

// To look at every pair, on the shape's device.
double gk_scan_seconds(gk_search_shape shape);

// To build a k-d tree, and also to search it. INFINITY if there can be none.
double gk_tree_building_seconds(gk_search_shape shape);
double gk_tree_seconds(gk_search_shape shape);

// To look at every pair in projections of this width, and measure the share that passes.
double gk_projected_seconds(gk_search_shape shape, size_t width, double pass_rate);

// Whether the CPU's join_nearest beats searching for every row in turn. The shape is one rank's.
bool gk_join_pays(gk_search_shape shape, size_t k, size_t ranks);

// In how many stages a self-search by radius should drop the rows that it has finished with.
size_t gk_stage_count(gk_search_shape shape, bool stays_open);

#endif
