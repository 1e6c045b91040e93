// What a search is asked for, and what it answers.
#ifndef GK_ALGO_KNN_NEIGHBOUR_LISTS_H
#define GK_ALGO_KNN_NEIGHBOUR_LISTS_H

#include "kernels/knn.h"

typedef enum { GK_EUCLIDEAN, GK_COSINE, GK_DOT, GK_CITY_BLOCK } gk_metric;

typedef struct {
    gk_metric metric;
    size_t k;       // the most neighbours of a query; SIZE_MAX for all within the radius
    double radius;  // INFINITY for none
    bool self;      // the queries are the reference's rows, and none is its own neighbour
    bool unordered; // with no `k`: the neighbours may come in any order
} gk_search_options;

// Under the cosine metric a zero vector is at distance 1 from every row. This is that distance as
// the kernels would give it, which is twice as much.
#define GK_ZERO_VECTOR_DISTANCE 2.0

static inline gk_measure gk_measure_of(gk_metric metric) {
    return metric == GK_DOT ? GK_NEGATED_DOT : metric == GK_CITY_BLOCK ? GK_MANHATTAN : GK_SQUARED;
}

// Converts a kernel's value to the metric's distance. Neighbours are ordered by the kernel's value,
// since two different ones may round to the same distance.
static inline double gk_reported_distance(gk_metric metric, double value) {
    return metric == GK_EUCLIDEAN ? sqrt(value) : metric == GK_COSINE ? value / 2 : value;
}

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
