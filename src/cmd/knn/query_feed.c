#include "cmd/knn/query_feed.h"

#include "cmd/knn/features.h"
#include "common/error.h"
#include "common/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct gk_query_feed {
    gk_reader *reader;
    const gk_search *search;
    bool may_pause;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    gk_query_batch pending;
    bool is_full;
};

static void check_magnitudes(const gk_query_feed *feed, const gk_table *table) {
    size_t row = 0;
    size_t column = 0;
    if (!gk_search_admits(feed->search, &table->rows, &row, &column)) {
        gk_fail_unsearchable(table, row, column, gk_search_options_of(feed->search));
    }
}

static void await_empty_batch(gk_query_feed *feed) {
    feed->is_full = true;
    pthread_cond_broadcast(&feed->changed);
    while (feed->is_full) {
        pthread_cond_wait(&feed->changed, &feed->lock);
    }
}

// Returns how many more rows the batch has room for.
static size_t add_table(gk_query_feed *feed, gk_table *table) {
    size_t limit = gk_search_batch_limit(feed->search);
    gk_query_batch *pending = &feed->pending;
    pthread_mutex_lock(&feed->lock);
    if (pending->table_count > 0 && pending->tables[0]->rows.type != table->rows.type) {
        await_empty_batch(feed);
    }
    pending->tables[pending->table_count++] = table;
    pending->input_count += table->input_count;
    pthread_cond_broadcast(&feed->changed);
    if (pending->input_count == limit || pending->table_count == GK_MOST_BATCH_TABLES) {
        await_empty_batch(feed);
    }
    size_t room = limit - pending->input_count;
    pthread_mutex_unlock(&feed->lock);
    return room;
}

static void *read_queries(void *context) {
    gk_query_feed *feed = context;
    size_t room = gk_search_batch_limit(feed->search);
    for (gk_table *table; (table = gk_reader_next(feed->reader, room));) {
        check_magnitudes(feed, table);
        room = add_table(feed, table);
    }
    pthread_mutex_lock(&feed->lock);
    feed->pending.is_last = true;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    return NULL;
}

gk_query_feed *gk_query_feed_start(gk_reader *reader, const gk_search *search, bool may_pause) {
    gk_query_feed *feed = gk_alloc(1, sizeof *feed);
    *feed = (gk_query_feed){.reader = reader,
                            .search = search,
                            .may_pause = may_pause,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    int error = pthread_create(&feed->thread, NULL, read_queries, feed);
    if (error) {
        gk_fail(GK_EXIT_DEVICE, "cannot start a thread: %s", strerror(error));
    }
    return feed;
}

bool gk_query_feed_next(gk_query_feed *feed, gk_query_batch *batch) {
    gk_query_batch *pending = &feed->pending;
    pthread_mutex_lock(&feed->lock);
    while (!pending->is_last && !feed->is_full && !(feed->may_pause && pending->table_count > 0)) {
        pthread_cond_wait(&feed->changed, &feed->lock);
    }
    *batch = *pending;
    pending->table_count = pending->input_count = 0;
    feed->is_full = false;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    if (batch->table_count > 0) {
        return true;
    }
    pthread_join(feed->thread, NULL);
    free(feed);
    return false;
}
