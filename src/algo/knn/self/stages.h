// Cuts a self-search by radius into stages of consecutive rows. A stage's rows are searched for
// among themselves and the later rows only, since the earlier stages have met them already.
#ifndef GK_ALGO_KNN_SELF_STAGES_H
#define GK_ALGO_KNN_SELF_STAGES_H

#include "kernels/knn.h"

typedef struct {
    gk_neighbour_sink *sink; // for the whole lists
    void *sink_context;
    size_t first_searched; // the reference must begin at this row

    // Private.
    size_t length; // of a stage
    size_t start;  // of this one
    size_t end;
    bool keeps_pairs; // for later stages
    const size_t *rows;
    size_t first_query;

    struct gk_kept_pair *kept;
    size_t kept_count;
    size_t kept_capacity;
    size_t most_kept;
    bool has_overflowed;

    gk_neighbour *earlier; // the neighbours in earlier stages of this one's rows
    size_t *earlier_ends;
} gk_stages;

// Unless it `keeps_pairs`, a row's list lacks its neighbours in earlier stages. If they turn out
// too many to keep, the later stages search the whole table.
gk_stages gk_stages_open(size_t rows, size_t parts, bool keeps_pairs, size_t most_found);
void gk_stages_free(gk_stages *stages);

// Moves to the stage of the first of these rising rows, and returns how many of them are in it.
// They are the next queries, and the sink will know the first as `first_query`. Every rank must
// call it.
size_t gk_stages_take(gk_stages *stages, const gk_spread *spread, const size_t *rows, size_t count,
                      size_t first_query);

// A gk_neighbour_sink on a gk_stages, for what those queries find from `first_searched` on.
void gk_stages_complete(void *context, size_t first, size_t queries, const size_t *ends,
                        gk_neighbour *found);

#endif
