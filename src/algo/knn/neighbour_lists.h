// What a search is asked for, and what it answers.
#ifndef GK_ALGO_KNN_NEIGHBOUR_LISTS_H
#define GK_ALGO_KNN_NEIGHBOUR_LISTS_H

#include "kernels/knn.h"

typedef enum { GK_EUCLIDEAN, GK_COSINE, GK_DOT, GK_CITY_BLOCK, GK_HAVERSINE } gk_metric;

// What each query's list holds. All but the first are for `self` with a radius and no k.
typedef enum {
    GK_ALL_NEIGHBOURS,
    GK_CONNECTIONS,  // some neighbours; with the links that the search makes, they give the groups
    GK_NEAREST_KEPT, // the kept row that makes it a duplicate, if there is one (self/duplicates.h)
} gk_wanted;

// For tests, which force on small tables the methods that pay only on large ones. Zero leaves each
// to the cost model.
typedef struct {
    bool joins;
    bool int8;
    size_t stages;
    size_t projected_width;
    size_t most_found; // matches held at once
} gk_search_shortcuts;

typedef struct {
    gk_metric metric;
    size_t k;       // the most neighbours of a query; SIZE_MAX for all within the radius
    double radius;  // INFINITY for none
    bool self;      // the queries are the reference's rows, and none is its own neighbour
    bool unordered; // with no `k`: the neighbours may come in any order
    gk_wanted wanted;
    int magnification;    // from gk_magnify_tiny_values
    bool longitude_first; // for GK_HAVERSINE
    gk_search_shortcuts shortcuts;
} gk_search_options;

typedef struct {
    gk_neighbour *items; // nearest first, at their reported distances
    size_t count;
} gk_neighbour_list;

// The lists of `count` consecutive queries, from `first`.
typedef struct {
    size_t first;
    size_t count;
    const gk_neighbour_list *lists;
} gk_answers;

#endif
