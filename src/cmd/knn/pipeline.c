#include "cmd/knn/pipeline.h"

#include "algo/knn/surplus.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "io/progress.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/relay.h"

#include <stdlib.h>
#include <string.h>

// Part of a batch's answers, on its way to the writing thread.
typedef struct {
    gk_answer_buffer buffer;
    gk_query_batch batch;
    size_t first_row; // of the batch, in its first table
    gk_search_totals search;
    double read_seconds;
} parcel;

typedef struct {
    gk_pipeline *pipeline;
    parcel next; // the searching thread's
    char *joined;
    size_t joined_capacity;
    size_t batches;
    gk_relay *writing;

    size_t table; // the writing thread's place in the batch
    size_t row;
} relay;

static void sample_answers(const gk_pipeline *pipeline, const gk_table *table,
                           const gk_answers *answers) {
    for (size_t at = 0; pipeline->verifier->wanted > 0 && at < answers->count; at++) {
        size_t row = answers->first + at;
        if (!pipeline->left_out || !pipeline->left_out[row]) {
            gk_verifier_offer(pipeline->verifier, &table->rows, row,
                              table->first_input_row + gk_table_input_row(table, row),
                              answers->lists[at]);
        }
    }
}

// The lists belong to the parcel, which only this thread is using.
static void add_surplus(const gk_pipeline *pipeline, const gk_table *table,
                        const gk_answers *answers) {
    for (size_t at = 0; table->surplus && at < answers->count; at++) {
        gk_add_surplus(pipeline->options, table, answers->first + at, pipeline->space->shift,
                       pipeline->space->scale, (gk_neighbour_list *)&answers->lists[at]);
    }
}

static void plot_answers(const gk_pipeline *pipeline, const gk_answers *answers) {
    for (size_t at = 0; pipeline->plot && at < answers->count; at++) {
        gk_distance_plot_add(pipeline->plot, answers->lists[at],
                             pipeline->left_out && pipeline->left_out[answers->first + at]);
    }
}

// Deals the answers out to the tables that their queries came in.
static void write_parcel(relay *relay, const parcel *parcel) {
    gk_pipeline *pipeline = relay->pipeline;
    gk_answers rest = parcel->buffer.answers;
    if (rest.first == 0) {
        relay->table = 0;
        relay->row = parcel->first_row;
    }
    for (; relay->table < parcel->batch.table_count; relay->table++, relay->row = 0) {
        gk_table *table = parcel->batch.tables[relay->table];
        size_t left = table->rows.count - relay->row;
        gk_answers answers = {relay->row, rest.count < left ? rest.count : left, rest.lists};
        if (answers.count > 0) {
            sample_answers(pipeline, table, &answers);
            add_surplus(pipeline, table, &answers);
            plot_answers(pipeline, &answers);
            pipeline->writer->take(pipeline->writer, table, &answers);
            rest.count -= answers.count;
            rest.lists += answers.count;
            relay->row += answers.count;
        }
        if (relay->row < table->rows.count) {
            break;
        }
        pipeline->totals.skipped += table->input_count - table->rows.count;
        pipeline->writer->end_table(pipeline->writer, table);
        if (pipeline->feed) {
            gk_table_free(table);
        }
    }
    gk_output_flush(pipeline->output);
}

static void take_parcel(void *context, void *taken) {
    relay *relay = context;
    const parcel *own = taken;
    gk_pipeline_totals *totals = &relay->pipeline->totals;
    double start = gk_seconds();
    totals->search = own->search;
    totals->seconds.read = own->read_seconds;
    write_parcel(relay, own);
    totals->seconds.write += gk_seconds() - start;
}

static void release_parcel(void *context, void *spent) {
    (void)context;
    gk_answer_buffer_free(&((parcel *)spent)->buffer);
}

static void post_answers(void *context, gk_answer_buffer *buffer) {
    relay *relay = context;
    parcel posted = relay->next;
    posted.buffer = *buffer;
    gk_relay_post(relay->writing, &posted);
    *buffer = posted.buffer;
}

static void note_batch(relay *relay, const gk_search_totals *before,
                       const gk_search_totals *after) {
    double seconds = after->seconds.compute - before->seconds.compute;
    double pairs = after->pairs - before->pairs;
    gk_note("batch %zu: %zu queries, %.3f ms on %s, %.3g pairs/s, %.3g%% rechecked",
            ++relay->batches, after->queries - before->queries, 1e3 * seconds, after->kernel,
            pairs > 0 ? pairs / seconds : 0,
            pairs > 0 ? 100 * (after->exact_pairs - before->exact_pairs) / pairs : 0);
}

// A batch of no queries ends the stream.
static void send_batch(const gk_search_batch *batch) {
    gk_search_batch sent = *batch;
    gk_ranks_broadcast(&sent, sizeof sent, 0);
    gk_ranks_broadcast((void *)sent.queries.values, gk_rows_bytes(&sent.queries), 0);
}

static gk_search_batch batch_of_reference(const gk_search *search, const gk_rows *rows,
                                          size_t first) {
    size_t left = gk_total_rows(rows) - first;
    size_t count = gk_least(left, gk_search_batch_limit(search));
    return (gk_search_batch){{.count = count, .width = rows->width}, count == left};
}

static void search_batch(relay *relay, const gk_search_batch *batch) {
    const gk_pipeline *pipeline = relay->pipeline;
    if (batch->queries.count == 0) { // every row was skipped
        gk_answer_buffer nothing = {0};
        post_answers(relay, &nothing);
        gk_answer_buffer_free(&nothing);
        return;
    }
    // The writer frees the tables as their answers arrive.
    const gk_query_batch *read = &relay->next.batch;
    size_t expected = pipeline->feed ? read->tables[read->table_count - 1]->expected_count
                                     : pipeline->reference->rows.count;
    gk_progress(GK_PHASE_SEARCHING, relay->next.search.queries, expected);
    if (pipeline->feed) {
        send_batch(batch);
    }
    gk_search_run(pipeline->search, batch, post_answers, relay);
    gk_search_totals totals = gk_search_totals_of(pipeline->search);
    if (pipeline->verbose) {
        note_batch(relay, &relay->next.search, &totals);
    }
    relay->next.search = totals;
    gk_progress(GK_PHASE_SEARCHING, totals.queries, expected);
}

static void search_reference(relay *relay) {
    const gk_pipeline *pipeline = relay->pipeline;
    const gk_rows *rows = &pipeline->reference->rows;
    size_t limit = gk_search_batch_limit(pipeline->search);
    relay->next.batch = (gk_query_batch){{(gk_table *)pipeline->reference}, .table_count = 1};
    for (size_t first = 0; first < rows->count; first += limit) {
        gk_search_batch batch = batch_of_reference(pipeline->search, rows, first);
        relay->next.first_row = first;
        search_batch(relay, &batch);
    }
}

// A batch of several tables is copied together.
static gk_rows rows_of(relay *relay, const gk_query_batch *batch) {
    gk_rows rows = batch->tables[0]->rows;
    if (batch->table_count == 1) {
        return rows;
    }
    rows.count = 0;
    for (size_t at = 0; at < batch->table_count; at++) {
        const gk_rows *more = &batch->tables[at]->rows;
        size_t held = gk_rows_bytes(&rows);
        relay->joined =
            gk_grow(relay->joined, &relay->joined_capacity, held + gk_rows_bytes(more) + 1, 1);
        if (more->count > 0) {
            memcpy(relay->joined + held, more->values, gk_rows_bytes(more));
        }
        rows.count += more->count;
    }
    rows.values = relay->joined;
    return rows;
}

static void search_stream(relay *relay) {
    double start = gk_seconds();
    while (gk_query_feed_next(relay->pipeline->feed, &relay->next.batch)) {
        gk_search_batch batch = {rows_of(relay, &relay->next.batch), relay->next.batch.is_last};
        relay->next.read_seconds += gk_seconds() - start;
        search_batch(relay, &batch);
        start = gk_seconds();
    }
    send_batch(&(gk_search_batch){0});
}

void gk_pipeline_run(gk_pipeline *pipeline) {
    relay relay = {.pipeline = pipeline, .next.search = gk_search_totals_of(pipeline->search)};
    relay.writing = gk_relay_start(sizeof(parcel), take_parcel, &relay);
    if (pipeline->feed) {
        search_stream(&relay);
    } else {
        search_reference(&relay);
    }
    gk_relay_finish(relay.writing, release_parcel);
    pipeline->totals.search = relay.next.search;
    free(relay.joined);
}

void gk_pipeline_follow(gk_search *search, const gk_rows *own_queries) {
    size_t limit = gk_search_batch_limit(search);
    for (size_t first = 0; own_queries && first < gk_total_rows(own_queries); first += limit) {
        gk_search_batch batch = batch_of_reference(search, own_queries, first);
        gk_search_run(search, &batch, NULL, NULL);
    }
    for (bool more = !own_queries; more;) {
        gk_search_batch batch;
        gk_ranks_broadcast(&batch, sizeof batch, 0);
        more = batch.queries.count > 0;
        void *values = gk_alloc(gk_rows_bytes(&batch.queries), 1);
        gk_ranks_broadcast(values, gk_rows_bytes(&batch.queries), 0);
        batch.queries.values = values;
        if (more) {
            gk_search_run(search, &batch, NULL, NULL);
        }
        free(values);
    }
}
