// The reference neighbour search: the definition of the answer, written for reading.
#ifndef GK_KERNELS_REF_KNN_H
#define GK_KERNELS_REF_KNN_H

#include "kernels/knn.h"

GK_BEGIN_C

extern const gk_knn_kernel gk_knn_ref_kernel;

// Fills distances[row] for every row of the reference.
void gk_ref_measure_all(const gk_rows *reference, gk_measure measure, const gk_rows *queries,
                        size_t query, double *distances);

// gk_is_nearer, for qsort.
int gk_ref_compare_neighbours(const void *left, const void *right);

GK_END_C

#endif
