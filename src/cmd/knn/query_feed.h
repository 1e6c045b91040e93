// Reads queries on a thread of its own, gathering the next batch while the last is searched.
#ifndef GK_CMD_KNN_QUERY_FEED_H
#define GK_CMD_KNN_QUERY_FEED_H

#include "algo/knn/search.h"
#include "table/table.h"

// A pipe gives a table for each of its reads, which is often far less than a batch.
enum { GK_MOST_BATCH_TABLES = 128 };

typedef struct {
    gk_table *tables[GK_MOST_BATCH_TABLES];
    size_t table_count;
    size_t input_count;
    bool is_last; // false if that is not yet known
} gk_query_batch;

typedef struct gk_query_feed gk_query_feed;

// Input that `may_pause` is handed over as it comes. Files are handed over in full batches.
gk_query_feed *gk_query_feed_start(gk_reader *reader, const gk_search *search, bool may_pause);

// Waits for a batch, whose tables the caller frees. After the last, frees the feed and returns
// false.
bool gk_query_feed_next(gk_query_feed *feed, gk_query_batch *batch);

#endif
