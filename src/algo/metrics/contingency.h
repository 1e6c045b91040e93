// How often each true class met each answer (a prediction or a cluster), stored sparsely.
#ifndef GK_ALGO_METRICS_CONTINGENCY_H
#define GK_ALGO_METRICS_CONTINGENCY_H

#include "algo/metrics/pair_counts.h"

// Holds the product of two row counts, and the difference of two such products.
__extension__ typedef __int128 gk_wide_count;

typedef struct {
    uint64_t rows;
    size_t class_count;
    size_t answer_count;
    uint64_t *class_rows; // the margins, where a class or an answer may have 0
    uint64_t *answer_rows;
    gk_pair_count *cells; // (class, answer), sorted; none is 0
    size_t cell_count;
} gk_contingency;

gk_contingency gk_contingency_of(const gk_pair_counts *counts, size_t class_count,
                                 size_t answer_count);
void gk_contingency_release(gk_contingency *table);

// How many of a margin's entries are above 0.
size_t gk_margin_used(const uint64_t *margin, size_t count);

gk_wide_count gk_margin_squares(const uint64_t *margin, size_t count);

#endif
