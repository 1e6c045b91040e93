// Searches a table against itself, looking at each pair once where that pays. There are two ways.
//
// A back end's self-join gives each pair to both of its rows. It serves the k nearest, and groups.
//
// Any back end can search by radius in stages, each of which drops the rows that have been
// answered. The pairs that a later row will need are kept for it.
#ifndef GK_ALGO_KNN_SELF_SELF_SEARCH_H
#define GK_ALGO_KNN_SELF_SELF_SEARCH_H

#include "algo/knn/engine/searcher.h"

typedef struct gk_self_search gk_self_search;

// Rows are numbered as in the searcher's reference. Under GK_CONNECTIONS, rank 0 gives the forest
// that is to have the links, and `table_rows` is NULL or each row's number there. If it
// `skips_rows`, some may never be queries.
gk_self_search *gk_self_search_open(gk_searcher *searcher, const gk_forest *groups,
                                    const size_t *table_rows, bool skips_rows);
void gk_self_search_close(gk_self_search *search); // accepts NULL

// Gives the sink the neighbours of these rows, which must rise from one call to the next. A row may
// be among its own. They are in order if gk_searcher_finds_nearest. Every rank must call it.
void gk_self_search_run(gk_self_search *search, const size_t *rows, size_t count, bool is_last,
                        gk_neighbour_sink *sink, void *context);

#endif
