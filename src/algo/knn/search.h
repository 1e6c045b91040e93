// Exact neighbour search in batches, on whichever device suits the job.
#ifndef GK_ALGO_KNN_SEARCH_H
#define GK_ALGO_KNN_SEARCH_H

#include "algo/knn/engine/search_costs.h"
#include "algo/knn/search_answers.h"
#include "common/clock.h"
#include "kernels/forest.h"
#include "model/feature_space.h"

typedef struct {
    const gk_feature_space *space;
    char *const *names; // of the features, for messages
    // Under `self`, the rows that need no neighbours; may be NULL. Only rank 0's is read.
    const bool *left_out;
    // Under GK_CONNECTIONS, rank 0's forest gets the links that the lists leave out.
    const gk_forest *groups;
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

const gk_search_options *gk_search_options_of(const gk_search *search);

// The most queries in a batch.
size_t gk_search_batch_limit(const gk_search *search);

// Whether these unscaled queries can be searched for: no distance can overflow, and under the
// haversine metric they are places. If not, gives the cell at fault. Any thread may call it.
bool gk_search_admits(const gk_search *search, const gk_rows *queries, size_t *row, size_t *column);

typedef struct {
    gk_rows queries; // at least one, as they were read
    bool is_last;    // false if that is not known
} gk_search_batch;

// Gives the sink each query's neighbours in turn. Under `self`, the batches are the reference's
// rows in order, and only their counts are read. If the reference is spread, every rank must call
// it with the same batch, and only the sink of rank 0 is called.
void gk_search_run(gk_search *search, const gk_search_batch *batch, gk_answer_sink *sink,
                   void *context);

// Under GK_NEAREST_KEPT, rank 0's flag for each row that has been answered. Otherwise NULL.
const bool *gk_search_duplicates(const gk_search *search);

gk_search_totals gk_search_totals_of(const gk_search *search);

#endif
