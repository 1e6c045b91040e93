// Turns what a kernel found into answers: it converts distances to the metric's units, drops the
// query's own row under `self`, and merges in the zero vectors, which the kernel is not given under
// the cosine metric.
#ifndef GK_ALGO_KNN_SEARCH_ANSWERS_H
#define GK_ALGO_KNN_SEARCH_ANSWERS_H

#include "algo/knn/metric.h"

// Answers with the memory that holds them. Zero it to start.
typedef struct {
    gk_answers answers; // `first` counts from the start of the batch
    gk_neighbour_list *lists;
    size_t list_capacity;
    gk_neighbour *items;
    size_t item_capacity;
} gk_answer_buffer;

// Makes room for the lists of `count` queries from `first`, and for their items.
void gk_answer_buffer_reserve(gk_answer_buffer *buffer, size_t first, size_t count, size_t items);
void gk_answer_buffer_free(gk_answer_buffer *buffer);

// Receives answers in query order. To keep them past the call, it swaps *buffer for another buffer.
typedef void gk_answer_sink(void *context, gk_answer_buffer *buffer);

typedef enum {
    GK_QUERY_SEARCHED,    // by the kernel
    GK_QUERY_ZERO_VECTOR, // at GK_ZERO_VECTOR_DISTANCE from every row
    GK_QUERY_LEFT_OUT,    // the caller wants no neighbours for it
} gk_query_kind;

typedef struct {
    // For the whole search.
    gk_search_options options;
    double limit;            // the largest kernel value within the radius
    size_t rows;             // of the reference
    const size_t *searched;  // the rows that the kernel has; NULL for all
    const size_t *zero_rows; // the rows that it lacks
    size_t zero_count;

    // For one batch.
    const gk_query_kind *kinds;
    size_t queries;
    size_t first_row; // under `self`, the row that is the first query
    size_t next_query;
    bool found_in_order; // whether the kernel's lists come sorted
    gk_answer_sink *sink;
    void *sink_context;
    double sink_seconds;

    gk_neighbour_list *found; // room for a batch
    gk_answer_buffer buffer;
} gk_answerer;

// A gk_neighbour_sink whose context is a gk_answerer. It also answers the adjacent queries that the
// kernel was not given, so call it with 0 queries for a batch in which the kernel had none.
void gk_answer_found(void *context, size_t first, size_t queries, const size_t *ends,
                     gk_neighbour *found);

#endif
