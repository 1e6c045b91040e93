#include "algo/knn/search_answers.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "kernels/cpu/knn/top_k.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

enum { ITEMS_PER_DELIVERY = 1 << 20, ITEMS_PER_TASK = 1 << 13 };

void gk_answer_buffer_reserve(gk_answer_buffer *buffer, size_t first, size_t count, size_t items) {
    buffer->lists = gk_grow(buffer->lists, &buffer->list_capacity, count, sizeof *buffer->lists);
    if (items >= buffer->item_capacity) {
        gk_free_big(buffer->items);
        buffer->item_capacity = gk_most(items + 1, 2 * buffer->item_capacity);
        buffer->items = gk_alloc_big(buffer->item_capacity, sizeof *buffer->items);
    }
    buffer->answers = (gk_answers){first, count, buffer->lists};
}

void gk_answer_buffer_free(gk_answer_buffer *buffer) {
    free(buffer->lists);
    gk_free_big(buffer->items);
    *buffer = (gk_answer_buffer){0};
}

// How many rows that the kernel did not see are within the radius of this query.
static size_t unsearched_matches(const gk_answerer *answerer, size_t query) {
    gk_query_kind kind = answerer->kinds[query];
    if (kind == GK_QUERY_LEFT_OUT || answerer->limit < GK_ZERO_VECTOR_DISTANCE) {
        return 0;
    }
    return kind == GK_QUERY_ZERO_VECTOR ? answerer->rows : answerer->zero_count;
}

// Merges the kernel's list with the zero vectors, and converts the distances.
static void answer_query(const gk_answerer *answerer, size_t query, gk_neighbour_list *answer) {
    const gk_search_options options = answerer->options;
    gk_neighbour_list found = answerer->found[query];
    for (size_t at = 0; answerer->searched && at < found.count; at++) {
        found.items[at].row = answerer->searched[found.items[at].row];
    }
    if (!answerer->found_in_order && !options.unordered && options.wanted == GK_ALL_NEIGHBOURS) {
        gk_sort_neighbours(found.items, found.count);
    }
    const size_t *zero_rows =
        answerer->kinds[query] == GK_QUERY_SEARCHED ? answerer->zero_rows : NULL;
    size_t zeros = unsearched_matches(answerer, query);
    size_t own_row = options.self ? answerer->first_row + query : SIZE_MAX;
    size_t count = 0;
    for (size_t at = 0, zero = 0; count < options.k && (at < found.count || zero < zeros);) {
        gk_neighbour next = {INFINITY, 0};
        if (zero < zeros) {
            next = (gk_neighbour){GK_ZERO_VECTOR_DISTANCE, zero_rows ? zero_rows[zero] : zero};
        }
        if (at < found.count && gk_is_nearer(found.items[at], next)) {
            next = found.items[at++];
        } else {
            zero++;
        }
        if (next.row != own_row && next.distance <= answerer->limit) {
            if (options.wanted != GK_NEAREST_KEPT) { // which has yet to choose among the values
                next.distance = gk_reported_distance(&options, next.distance);
            }
            answer->items[count++] = next;
        }
    }
    answer->count = count;
}

static void answer_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const gk_answerer *answerer = context;
    const gk_answer_buffer *buffer = &answerer->buffer;
    for (size_t at = begin; at < end; at++) {
        answer_query(answerer, buffer->answers.first + at, &buffer->lists[at]);
    }
}

static size_t most_answers(const gk_answerer *answerer, size_t query) {
    size_t most = answerer->found[query].count + unsearched_matches(answerer, query);
    return most < answerer->options.k ? most : answerer->options.k;
}

static void deliver(gk_answerer *answerer, size_t first, size_t count, size_t items) {
    gk_answer_buffer *buffer = &answerer->buffer;
    gk_answer_buffer_reserve(buffer, first, count, items);
    gk_neighbour *room = buffer->items;
    for (size_t at = 0; at < count; at++) {
        buffer->lists[at].items = room;
        room += most_answers(answerer, first + at);
    }
    gk_parallel_ranges(count, ITEMS_PER_TASK / (items / gk_most(count, 1) + 1) + 1, answer_range,
                       answerer);
    double start = gk_seconds();
    answerer->sink(answerer->sink_context, buffer);
    answerer->sink_seconds += gk_seconds() - start;
}

void gk_answer_found(void *context, size_t first, size_t queries, const size_t *ends,
                     gk_neighbour *found) {
    (void)first; // a kernel hands its queries over in order
    gk_answerer *answerer = context;
    size_t waiting = answerer->next_query;
    // Lists of k go in one piece, so that the next search need not wait while they are written.
    bool is_whole = queries > 0 && answerer->options.k < SIZE_MAX;
    size_t most_items = ITEMS_PER_DELIVERY + (is_whole ? ends[queries - 1] : 0);
    size_t items = 0;
    size_t query = waiting;
    for (size_t taken = 0; query < answerer->queries; query++) {
        gk_neighbour_list list = {0};
        if (answerer->kinds[query] == GK_QUERY_SEARCHED) {
            if (taken == queries) {
                break;
            }
            size_t start = taken ? ends[taken - 1] : 0;
            list.count = ends[taken++] - start;
            list.items = list.count ? found + start : NULL;
        }
        answerer->found[query] = list;
        if (items >= most_items) {
            deliver(answerer, waiting, query - waiting, items);
            waiting = query;
            items = 0;
        }
        items += most_answers(answerer, query);
    }
    if (query > waiting) {
        deliver(answerer, waiting, query - waiting, items);
    }
    answerer->next_query = query;
}
