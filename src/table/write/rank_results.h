// Results on their way between rank 0, which writes, and the ranks that hold the rows.
#ifndef GK_TABLE_WRITE_RANK_RESULTS_H
#define GK_TABLE_WRITE_RANK_RESULTS_H

#include "rows/rows.h"
#include "table/write/result.h"

// Rank 0 writes the bytes that each other rank gives, in their order.
void gk_write_in_rank_order(const char *bytes, size_t length,
                            void (*write)(void *context, const char *bytes, size_t length),
                            void *context);

typedef struct {
    gk_result *columns;
    size_t count;
    void **memory;
} gk_dealt_results;

// Scatters results. Rank 0 passes columns for the rows of all the ranks, with a stride of 1, and
// the others pass NULL. Each rank gets the results for its own rows.
gk_dealt_results gk_deal_results(const gk_rows *rows, const gk_result *results, size_t count);
void gk_dealt_results_free(gk_dealt_results *dealt);

#endif
