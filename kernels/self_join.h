// What the self-join operations of kernels/knn.h work on. The queries and the reference are rows of
// one table, and a pair that is measured serves both of its rows, so each is measured only once.
#ifndef GK_KERNELS_SELF_JOIN_H
#define GK_KERNELS_SELF_JOIN_H

#include "kernels/forest.h"
#include "kernels/knn.h"

GK_BEGIN_C

struct gk_join_plan {
    size_t k; // of the lists; 0 for a forest
    double limit;
    bool is_forced; // by a test, though it would not pay
};

// Rows are named by their numbers in the whole table.
struct gk_self_join {
    const size_t *query_rows; // of the loaded queries, in rising order
    size_t first_row;         // of the reference
    size_t band;              // for gk_join_takes
    double limit;             // no farther pair matters

    // If this is not NULL, `join_linked` links a pair within the limit only when it returns true.
    // It is given places in the batch and in the reference, from any thread.
    bool (*confirm)(void *context, size_t query, size_t row);
    void *context;

    // Under several bands, this is set for the last batch, after which every list is complete.
    bool is_last GK_ZERO_IF_OMITTED;
};

// Of the two ways round that a pair can come, exactly one is taken. The table is cut into bands of
// rows. Within a band, and between every other pair of bands, the earlier row is the query; between
// the rest, the later. Any batch then has half of its work in any long run of the reference, which
// keeps ranks equally busy. With a single band, a query meets only the rows after it.
GK_INLINE bool gk_join_takes(const gk_self_join *join, size_t query_row, size_t row) {
    bool is_first_band = query_row < join->band && row < join->band; // which saves two divisions
    bool is_reversed = !is_first_band && (query_row / join->band + row / join->band) % 2;
    return is_reversed ? row < query_row : query_row < row;
}

// Links a pair that is within the limit, if it is confirmed.
static inline void gk_join_link(const gk_self_join *join, const gk_forest *forest, size_t query,
                                size_t row) {
    uint32_t a = gk_forest_root(forest, (uint32_t)join->query_rows[query]);
    uint32_t b = gk_forest_root(forest, (uint32_t)(join->first_row + row));
    if (a != b && (!join->confirm || join->confirm(join->context, query, row))) {
        gk_forest_link(forest, a, b);
    }
}

// The k nearest so far of every row in the table. Any number of threads may add to them.
struct gk_shared_lists {
    size_t k;
    gk_neighbour *items; // k for each row, in order; the places that are not yet taken are last
    double *thresholds;  // at least each row's final k-th distance, or else the limit
    bool *locks;
};

#define GK_NO_NEIGHBOUR ((gk_neighbour){INFINITY, UINT64_MAX})

gk_shared_lists gk_shared_lists_open(size_t rows, size_t k, double limit);
void gk_shared_lists_free(gk_shared_lists *lists);

static inline double gk_shared_threshold(const gk_shared_lists *lists, size_t row) {
    double threshold = 0;
    __atomic_load(&lists->thresholds[row], &threshold, __ATOMIC_RELAXED);
    return threshold;
}

// The row's k-th neighbour, or GK_NO_NEIGHBOUR.
gk_neighbour gk_shared_last(const gk_shared_lists *lists, size_t row);

// Adds the neighbour if it is among the row's k nearest. Offering it again changes nothing.
void gk_shared_offer(const gk_shared_lists *lists, size_t row, gk_neighbour neighbour);

GK_END_C

#endif
