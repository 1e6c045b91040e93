// Exact neighbour search in batches, on whichever device suits the job.
#ifndef GK_ALGO_KNN_SEARCH_H
#define GK_ALGO_KNN_SEARCH_H

#include "algo/knn/search_answers.h"
#include "common/clock.h"
#include "device/device.h"
#include "model/feature_space.h"

// What is known of the work ahead. The caller starts it; the search keeps it up to date.
typedef struct {
    const gk_search_options *options;
    double query_bytes;   // in the files that hold them; 0 if unknown
    size_t queries;       // 0 until some have arrived
    double seconds_spent; // CPU time so far that a GPU would have saved
} gk_search_forecast;

// A gk_cost_estimate, on a gk_search_forecast.
gk_job_cost gk_search_cost(const void *forecast, size_t rows, size_t width);

typedef struct {
    const gk_feature_space *space;
    char *const *names; // of the features, for messages
    // Under `self`, the rows that need no neighbours; may be NULL. Only rank 0's is read.
    const bool *left_out;
} gk_search_reference;

typedef struct {
    const char *kernel;
    const gk_gpu *gpu; // NULL on the CPU
    size_t gpu_peak_bytes;
    size_t streamed_rows;
    size_t queries;
    double pairs;
    double exact_pairs;
    gk_stage_times seconds;
} gk_search_totals;

// What a search needs, for gk_device_require_memory.
size_t gk_search_memory(const gk_search_options *options, size_t rows, size_t width);

typedef struct gk_search gk_search;

// Everything given must outlive the search. Ends the process if a distance could overflow.
gk_search *gk_search_open(const gk_search_reference *reference, gk_search_forecast *forecast,
                          gk_device *device);
void gk_search_close(gk_search *search);

// The most queries in a batch.
size_t gk_search_batch_limit(const gk_search *search);

// Whether no distance from these unscaled queries can overflow. If one can, gives the cell at
// fault. Any thread may call it.
bool gk_search_admits(const gk_search *search, const gk_rows *queries, size_t *row, size_t *column);

typedef struct {
    gk_rows queries; // at least one, to be seen through gk_feature_space_apply
    bool is_last;    // false if that is not known
} gk_search_batch;

// Gives the sink each query's neighbours in turn. Under `self`, the batches are the reference's
// rows in order, and only their counts are read. If the reference is spread, every rank must call
// it with the same batch, and only the sink of rank 0 is called.
void gk_search_run(gk_search *search, const gk_search_batch *batch, gk_answer_sink *sink,
                   void *context);

gk_search_totals gk_search_totals_of(const gk_search *search);

#endif
