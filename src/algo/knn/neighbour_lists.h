// What a search is asked for, and what it answers.
#ifndef GK_ALGO_KNN_NEIGHBOUR_LISTS_H
#define GK_ALGO_KNN_NEIGHBOUR_LISTS_H

#include "kernels/knn.h"

typedef enum { GK_EUCLIDEAN, GK_COSINE, GK_DOT, GK_CITY_BLOCK } gk_metric;

typedef struct {
    gk_metric metric;
    size_t k;          // the most neighbours of a query; SIZE_MAX for all within the radius
    double radius;     // INFINITY for none
    bool self;         // the queries are the reference's rows, and none is its own neighbour
    bool unordered;    // with no `k`: the neighbours may come in any order
    int magnification; // from gk_magnify_tiny_values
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
