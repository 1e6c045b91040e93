// Turns what a kernel found into answers. The kernels know nothing of square roots, of a row that
// is the query itself, or of zero vectors, which under the cosine metric are kept from them.
#ifndef GK_ALGO_KNN_SEARCH_ANSWERS_H
#define GK_ALGO_KNN_SEARCH_ANSWERS_H

#include "algo/knn/neighbour_lists.h"

// Answers with the memory that holds them. Zero it to start.
typedef struct {
    gk_answers answers; // `first` counts from the start of the batch
    gk_neighbour_list *lists;
    size_t list_capacity;
    gk_neighbour *items;
    size_t item_capacity;
} gk_answer_buffer;

void gk_answer_buffer_free(gk_answer_buffer *buffer);

// It may keep the answers by exchanging *buffer for another.
typedef void gk_answer_sink(void *context, gk_answer_buffer *buffer);

typedef enum {
    GK_QUERY_SEARCHED,      // by the kernel
    GK_QUERY_DIRECTIONLESS, // every row is at GK_DIRECTIONLESS
    GK_QUERY_LEFT_OUT,
} gk_query_kind;

typedef struct {
    // For the whole search.
    gk_search_options options;
    double limit;            // the largest kernel value within the radius
    bool found_in_order;     // by the kernel
    size_t rows;             // of the reference
    const size_t *searched;  // the rows that the kernel has; NULL for all
    const size_t *zero_rows; // the others
    size_t zero_count;

    // For one batch.
    const gk_query_kind *kinds;
    size_t queries;
    size_t first_row; // under `self`, the first query's
    size_t next_query;
    gk_answer_sink *sink;
    void *sink_context;
    double sink_seconds;

    gk_neighbour_list *found; // room for a batch
    gk_answer_buffer buffer;
} gk_answerer;

double gk_kernel_limit(gk_metric metric, double radius);

// A gk_neighbour_sink on a gk_answerer. It also answers the queries before and just after these
// that the kernel was not given, so a batch with none for the kernel needs a call with 0 queries.
void gk_answer_found(void *context, size_t first, size_t queries, const size_t *ends,
                     gk_neighbour *found);

#endif
