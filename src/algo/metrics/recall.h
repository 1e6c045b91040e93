// Recall at k: the share of the true k nearest neighbours that a search found. Queries and
// neighbours are named by text, and may come in any order: first all that was found, then the
// truth. Rows that share a name cannot be told apart, so their lists are pooled.
//
// As in ANN-Benchmarks (Aumueller, Bernhardsson and Faithfull, 2020), a neighbour that ties with
// the true k-th is a hit. Its distance is the truth's, if the truth goes deep enough to list it.
// Else it is the search's own, provided that the two sides agree wherever both give one: an index
// may well report squared or approximate distances.
#ifndef GK_ALGO_METRICS_RECALL_H
#define GK_ALGO_METRICS_RECALL_H

#include "table/columns/strings/symbols.h"

#include <stdbool.h>

typedef struct {
    const char *query;
    const char *neighbour; // NULL where there is none at this rank
    uint64_t rank;         // from 1; 0, with no neighbour, for a query left out of the search
    double distance;       // NaN where none is given
} gk_neighbour_entry;

// Zero it to start, apart from `depth`.
typedef struct {
    uint64_t depth;       // k; if it is 0, k is `found_depth`
    uint64_t found_depth; // the highest rank of the search, padding included
    uint64_t last_found;  // the highest at which it has a neighbour
    uint64_t truth_depth;
    gk_symbols queries;
    gk_symbol last_query;
    struct gk_recall_query *tallies; // for each query
    size_t tally_capacity;
    gk_symbols neighbours;        // those whose names are not row numbers
    char *first_neighbour;        // NULL if none was found
    struct gk_recall_pair *pairs; // of a query and a neighbour, as they were found
    size_t pair_count;
    size_t pair_capacity;
    struct gk_recall_pair **slots; // the queries' hash tables, made when the truth begins
    bool distances_differ;         // between the two sides, for some pair that both have
} gk_recall;

typedef struct {
    double recall;     // NaN when no neighbour was expected
    uint64_t matched;  // hits by name, as opposed to ties
    uint64_t scored;   // queries with true neighbours that were not left out
    uint64_t skipped;  // left out by either side, or with no true neighbours
    uint64_t left_out; // of those, the ones that have true neighbours
    uint64_t absent;   // scored though the search never named them
    const char *stray; // the first query with neighbours that the truth does not name, or NULL
} gk_recall_result;

void gk_recall_add_found(gk_recall *recall, gk_neighbour_entry entry);
void gk_recall_add_truth(gk_recall *recall, gk_neighbour_entry entry);
gk_recall_result gk_recall_finish(gk_recall *recall); // once
void gk_recall_release(gk_recall *recall);

#endif
