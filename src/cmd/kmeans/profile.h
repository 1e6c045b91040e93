// The file of --profile, which says what sets each cluster apart.
#ifndef GK_CMD_KMEANS_PROFILE_H
#define GK_CMD_KMEANS_PROFILE_H

#include "algo/kmeans/kmeans.h"

// The means are those of the clusters' rows in the input's units, which differ from the centroids
// under the cosine metric. Every rank must call it.
void gk_write_profile(const char *path, const gk_kmeans_input *input,
                      const gk_kmeans_result *result, bool escape_formulas);

#endif
