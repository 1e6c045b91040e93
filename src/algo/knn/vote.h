// The k-nearest-neighbour classifier (Fix and Hodges, 1951): a query gets the class that has the
// most votes among its neighbours.
#ifndef GK_ALGO_KNN_VOTE_H
#define GK_ALGO_KNN_VOTE_H

#include "algo/knn/neighbour_lists.h"
#include "table/columns/strings/classes.h"
#include "table/table.h"

// By distance, a neighbour counts 1 / distance; if any are at 0, they alone count, equally.
typedef enum { GK_VOTE_UNIFORM, GK_VOTE_DISTANCE } gk_vote_weights;

// The reference's rows as voters: the class of each, and room to count votes.
typedef struct {
    gk_vote_weights weights;
    gk_symbols labels;
    gk_classes classes;
    uint32_t *class_of_row;
    double *tallies; // for each class and thread; zero between votes
    size_t tally_stride;
} gk_electorate;

// Ends the process if one of the reference's labels is empty.
void gk_check_voters(const gk_table *reference);

// For a reference that has passed gk_check_voters.
gk_electorate gk_electorate_of(const gk_table *reference, gk_vote_weights weights);
void gk_electorate_free(gk_electorate *electorate);

// Gives each query the class with the most weight, and that class's share. A tie goes to the class
// with the nearest member. With no neighbours, the class is "" and its share 0.
void gk_vote(const gk_electorate *electorate, const gk_answers *answers, const char **predictions,
             double *confidences);

#endif
