// De-duplication that does not chain: a row is kept unless an earlier kept row is within the
// radius. This is the leader algorithm (Hartigan, 1975), or the lexicographically first maximal
// independent set of the neighbour graph.
//
// Rows are searched for in order, and each one that is kept marks its later neighbours. A marked
// row needs no search, so a crowd of near copies costs one query.
#ifndef GK_ALGO_KNN_SELF_DUPLICATES_H
#define GK_ALGO_KNN_SELF_DUPLICATES_H

#include "algo/knn/search_answers.h"

typedef struct {
    bool *is_duplicate;    // these two are on rank 0 alone
    gk_neighbour *nearest; // for a duplicate, the nearest earlier kept row, at the kernel's value

    const gk_rows *rows;
    const gk_search_options *options;
    size_t first_query; // the row that is the first of the answers that come
    size_t window;      // how far gk_duplicates_next_batch looks
    gk_answer_buffer buffer;
} gk_duplicates;

size_t gk_duplicates_memory(size_t rows);

gk_duplicates gk_duplicates_open(const gk_rows *rows, const gk_search_options *options);
void gk_duplicates_free(gk_duplicates *duplicates);

// How many of `count` rows from `first` to search for together. Every rank must call it.
size_t gk_duplicates_next_batch(gk_duplicates *duplicates, size_t first, size_t count);

// A gk_answer_sink on a gk_duplicates, for that batch. It needs each row's later neighbours, at the
// kernel's values.
void gk_duplicates_mark(void *context, gk_answer_buffer *buffer);

// Gives the sink a list for each of these rows, which have been searched for. A duplicate's holds
// the nearest earlier kept row, and any other is empty.
void gk_duplicates_answer(gk_duplicates *duplicates, size_t first, size_t count,
                          gk_answer_sink *sink, void *context);

#endif
