// Completes the distances of a query that has values in columns which the reference lacks. Those
// values leave the order of its neighbours as it is, so the search runs without them.
#ifndef GK_ALGO_KNN_SURPLUS_H
#define GK_ALGO_KNN_SURPLUS_H

#include "algo/knn/neighbour_lists.h"
#include "table/table.h"

// For a row of a table that has a `surplus`. `shift` and `scale` are those of the search, or NULL.
// Neighbours that turn out to lie beyond the radius are dropped.
void gk_add_surplus(const gk_search_options *options, const gk_table *table, size_t row,
                    const double *shift, const double *scale, gk_neighbour_list *list);

#endif
