// Recall at k: the share of the true k nearest neighbours that a search found. Queries and
// neighbours are named by text, and may come in any order: first all that was found, then the
// truth. Rows that share a name cannot be told apart, so their lists are pooled.
#ifndef GK_ALGO_METRICS_RECALL_H
#define GK_ALGO_METRICS_RECALL_H

#include "algo/metrics/pair_counts.h"
#include "table/columns/symbols.h"

typedef struct {
    const char *query;
    const char *neighbour; // NULL where there is none at this rank
    uint64_t rank;         // from 1; 0, with no neighbour, for a query left out of the search
} gk_neighbour_entry;

// Zero it to start.
typedef struct {
    uint64_t found_depth; // k: the highest rank among those found
    uint64_t truth_depth;
    gk_symbols queries;
    gk_symbols neighbours;
    gk_pair_counts unmatched; // (query, neighbour) pairs that were found
    uint8_t *query_flags;
    size_t query_capacity;
    uint64_t expected;
    uint64_t matched;
} gk_recall;

typedef struct {
    double recall;       // NaN when no neighbour was expected
    uint64_t scored;     // queries with true neighbours that were not left out
    uint64_t skipped;    // left out by either side, or with no true neighbours
    uint64_t unanswered; // scored though the search never named them
    const char *stray;   // the first query with neighbours that the truth does not name, or NULL
} gk_recall_result;

void gk_recall_add_found(gk_recall *recall, gk_neighbour_entry entry);
void gk_recall_add_truth(gk_recall *recall, gk_neighbour_entry entry);
gk_recall_result gk_recall_finish(const gk_recall *recall);
void gk_recall_release(gk_recall *recall);

#endif
