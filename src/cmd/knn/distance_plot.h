// The picture of --plot: each query's distance to its k-th neighbour, sorted.
#ifndef GK_CMD_KNN_DISTANCE_PLOT_H
#define GK_CMD_KNN_DISTANCE_PLOT_H

#include "algo/knn/neighbour_lists.h"
#include "common/random.h"

// Its memory does not grow with the queries.
typedef struct {
    gk_search_options search;
    size_t rank; // of the neighbour that is drawn
    uint64_t queries;
    uint64_t reached; // queries that have such a neighbour
    double least;
    double greatest;
    double *sample; // of those queries' distances
    gk_random random;
} gk_distance_plot;

gk_distance_plot gk_distance_plot_open(const gk_search_options *search, size_t reference_rows,
                                       uint64_t seed);

// For each query in turn. One that `is_copy` of another row was not searched for.
void gk_distance_plot_add(gk_distance_plot *plot, gk_neighbour_list neighbours, bool is_copy);

void gk_distance_plot_write(gk_distance_plot *plot, const char *path);

#endif
