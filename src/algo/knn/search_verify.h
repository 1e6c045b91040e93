// Checks a sample of a search's answers with the plain reference code. The number of queries need
// not be known: the sample is kept up to date as they pass, and checked after the last.
#ifndef GK_ALGO_KNN_SEARCH_VERIFY_H
#define GK_ALGO_KNN_SEARCH_VERIFY_H

#include "algo/knn/neighbour_lists.h"
#include "kernels/forest.h"
#include "model/feature_space.h"

// Initialise the public fields by name, which leaves the private ones zero.
typedef struct {
    const gk_feature_space *space;
    const gk_search_options *options;
    size_t wanted; // the size of the sample
    uint64_t seed;

    // Rank 0's, as they will be at the end. Under GK_NEAREST_KEPT, an answer must be the nearest
    // earlier row that is no duplicate. Under GK_CONNECTIONS, a row's neighbours must all be in its
    // group, and it must have one unless it is the group's first.
    const bool *is_duplicate;
    const gk_forest *groups;

    // Private.
    struct gk_sampled_query *sample;
    size_t capacity;
    size_t offered;
} gk_verifier;

// Offers a query and its answer for the sample. The query is row `row` of the unscaled queries or,
// under `self`, of the whole reference. gk_verifier_finish reports it by `number`.
void gk_verifier_offer(gk_verifier *verifier, const gk_rows *queries, size_t row, size_t number,
                       gk_neighbour_list answer);

// Whether the whole sample agrees; if not, gives the number of a query that does not. Frees it.
// If the reference is spread every rank must call it, and rank 0 gets the verdict.
bool gk_verifier_finish(gk_verifier *verifier, size_t *wrong_number);

#endif
