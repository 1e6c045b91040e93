// --verify, for k-means.
#ifndef GK_ALGO_KMEANS_KMEANS_VERIFY_H
#define GK_ALGO_KMEANS_KMEANS_VERIFY_H

#include "algo/kmeans/kmeans.h"

// Recomputes `count` sampled rows with the reference code. Returns false, with the row, at the
// first whose cluster or distance differs.
bool gk_kmeans_verify(const gk_kmeans_input *input, const gk_kmeans_result *result, size_t count,
                      uint64_t seed, size_t *wrong_row);

#endif
