// Checks a sample of a search's answers with the plain reference code. The number of queries need
// not be known: the sample is kept up to date as they pass, and checked after the last.
#ifndef GK_ALGO_KNN_SEARCH_VERIFY_H
#define GK_ALGO_KNN_SEARCH_VERIFY_H

#include "algo/knn/neighbour_lists.h"
#include "model/feature_space.h"

// Set the first four, and zero the rest.
typedef struct {
    const gk_feature_space *space;
    const gk_search_options *options;
    size_t wanted;
    uint64_t seed;

    struct gk_sampled_query *sample;
    size_t capacity;
    size_t offered;
} gk_verifier;

// Takes row `row` of the unscaled queries or, under `self`, of the whole reference. `number`
// names it to the caller.
void gk_verifier_offer(gk_verifier *verifier, const gk_rows *queries, size_t row, size_t number,
                       gk_neighbour_list answer);

// Whether the whole sample agrees; if not, gives the number of a query that does not. Frees it.
// If the reference is spread every rank must call it, and rank 0 gets the verdict.
bool gk_verifier_finish(gk_verifier *verifier, size_t *wrong_number);

#endif
