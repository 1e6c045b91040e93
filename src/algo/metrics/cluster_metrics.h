// How well clusters agree with true classes. Each is NaN for a table of no rows.
#ifndef GK_ALGO_METRICS_CLUSTER_METRICS_H
#define GK_ALGO_METRICS_CLUSTER_METRICS_H

#include "algo/metrics/contingency.h"

// The share of rows that belong to their cluster's commonest class.
double gk_purity(const gk_contingency *table);

// Hubert and Arabie (1985).
double gk_adjusted_rand_index(const gk_contingency *table);

// Mutual information over the arithmetic mean of the two entropies (Vinh, Epps and Bailey, 2010).
double gk_normalized_mutual_information(const gk_contingency *table);

#endif
