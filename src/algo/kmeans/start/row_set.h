// A set of rows that differ in value, kept in the order in which they were added.
#ifndef GK_ALGO_KMEANS_START_ROW_SET_H
#define GK_ALGO_KMEANS_START_ROW_SET_H

#include "rows/rows.h"

#include <stdbool.h>

typedef struct {
    const gk_rows *rows;
    double *values; // count * width, as `rows` shows them
    size_t count;
    size_t *slots; // an open-addressed table of positions in `values`, from 1
    size_t slot_count;
    const void *last_offered;
} gk_row_set;

gk_row_set gk_row_set_open(const gk_rows *rows, size_t capacity);

// Both return whether the row's values were new. The set must be below its capacity. The first
// takes one of this rank's rows; the second takes any row's number, and every rank must call it.
bool gk_row_set_add(gk_row_set *set, size_t row);
bool gk_row_set_collect(gk_row_set *set, size_t number);

// Copies one rank's set to all. No other rank may have added rows since the sets were last equal.
void gk_row_set_copy_from(gk_row_set *set, size_t rank);

// Frees the set but for its values, which the caller frees.
double *gk_row_set_finish(gk_row_set *set);

#endif
