#include "algo/metrics/recall.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/sizes.h"
#include "runtime/budget.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SEARCHED = 1, FOUND_SOME = 2, LEFT_OUT = 4, IN_TRUTH = 8 };
enum { SLOTS_PER_PAIR = 2 };

// Each query has a hash table of its own. Lists mostly come query by query, so the table stays in
// the cache, where one table of all the pairs would miss it at every step.
struct gk_recall_query {
    unsigned flags;
    uint64_t expected;
    uint64_t matched;
    double last_distance; // of the true neighbours up to rank k
    size_t first_slot;
    size_t slot_count;
};

// A neighbour that was found for a query. The first of several equal pairs stands for them all.
typedef struct gk_recall_pair {
    uint64_t neighbour; // its key
    gk_symbol query;
    uint32_t unmatched; // how often it was found, less how often it was expected
    double distance;
    double true_distance; // infinite unless the truth gives one, and NaN once the pair is a hit
} pair;

static bool is_query(const gk_recall *recall, size_t query, const char *name) {
    const gk_texts *names = &recall->queries.texts;
    return query < names->count && strcmp(gk_texts_at(names, query), name) == 0;
}

// It is usually the query of the entry before, or the next one.
static gk_symbol add_query(gk_recall *recall, const char *name) {
    if (is_query(recall, recall->last_query, name) ||
        is_query(recall, ++recall->last_query, name)) {
        return recall->last_query;
    }
    size_t known = recall->queries.texts.count;
    gk_symbol query = gk_symbols_add(&recall->queries, name, strlen(name));
    if (query == known) {
        recall->tallies =
            gk_grow(recall->tallies, &recall->tally_capacity, known + 1, sizeof *recall->tallies);
        recall->tallies[query] = (struct gk_recall_query){.last_distance = NAN};
    }
    return recall->last_query = query;
}

// A row number is its own key, which saves looking it up. Any other name, such as 007, has its
// symbol above those numbers, or a key that no pair has if it is unknown and not `is_found`.
static uint64_t key_of(gk_recall *recall, const char *name, bool is_found) {
    enum { MOST_DIGITS = 18 };
    uint64_t number = 0;
    size_t digits = 0;
    for (; digits < MOST_DIGITS && name[digits] >= '0' && name[digits] <= '9'; digits++) {
        number = 10 * number + (uint64_t)(name[digits] - '0');
    }
    if (!name[digits] && (digits == 1 || name[0] > '0')) {
        return number;
    }
    gk_symbol symbol = is_found ? gk_symbols_add(&recall->neighbours, name, strlen(name))
                                : gk_symbols_find(&recall->neighbours, name, strlen(name));
    return (uint64_t)1 << 63 | symbol;
}

// The slot that points to the pair, or the empty one where it belongs. The query must have slots.
static pair **slot_of(const gk_recall *recall, gk_symbol query, uint64_t neighbour) {
    const struct gk_recall_query *tally = &recall->tallies[query];
    pair **slots = recall->slots + tally->first_slot;
    size_t at = gk_scramble(neighbour) % tally->slot_count;
    while (slots[at] && slots[at]->neighbour != neighbour) {
        at = at + 1 < tally->slot_count ? at + 1 : 0;
    }
    return &slots[at];
}

static void index_pairs(gk_recall *recall) {
    size_t total = 0;
    for (size_t query = 0; query < recall->queries.texts.count; query++) {
        recall->tallies[query].first_slot = total;
        total += recall->tallies[query].slot_count;
    }
    recall->slots = (pair **)gk_alloc_zeroed(total + 1, sizeof(pair *));
    for (size_t at = 0; at < recall->pair_count; at++) {
        pair *found = &recall->pairs[at];
        pair **slot = slot_of(recall, found->query, found->neighbour);
        *slot = *slot ? *slot : found;
        (*slot)->unmatched += (*slot)->unmatched < UINT32_MAX;
        (*slot)->distance = isnan(found->distance) ? (*slot)->distance : found->distance;
    }
}

// The tolerance is for a distance that was computed or printed as a float32.
static bool are_tied(double a, double b) {
    return fabs(a - b) <= 2.5e-7 * fabs(a);
}

void gk_recall_add_found(gk_recall *recall, gk_neighbour_entry entry) {
    if (recall->depth > 0 && entry.rank > recall->depth) {
        return;
    }
    gk_symbol query = add_query(recall, entry.query);
    recall->found_depth = gk_most(recall->found_depth, entry.rank);
    if (!entry.neighbour) {
        recall->tallies[query].flags |= entry.rank == 0 ? LEFT_OUT : SEARCHED;
        return;
    }
    recall->last_found = gk_most(recall->last_found, entry.rank);
    recall->tallies[query].flags |= SEARCHED | FOUND_SOME;
    recall->tallies[query].slot_count += SLOTS_PER_PAIR;
    if (recall->pair_count == 0) {
        recall->first_neighbour = gk_copy_text(entry.neighbour);
    }
    if (recall->pair_count == recall->pair_capacity) {
        gk_require_memory_so_far(2 * recall->pair_count *
                                 (sizeof(pair) + SLOTS_PER_PAIR * sizeof(pair *)));
        recall->pairs =
            gk_grow(recall->pairs, &recall->pair_capacity, recall->pair_count + 1, sizeof(pair));
    }
    recall->pairs[recall->pair_count++] =
        (pair){key_of(recall, entry.neighbour, true), query, 0, entry.distance, INFINITY};
}

static bool was_left_out(const struct gk_recall_query *tally) {
    return (tally->flags & (LEFT_OUT | SEARCHED)) == LEFT_OUT;
}

// Matches a true neighbour, which is `expected` if its rank is within k, with those found.
static void match(gk_recall *recall, gk_symbol query, gk_neighbour_entry entry, bool expected) {
    pair *found = recall->tallies[query].slot_count > 0
                      ? *slot_of(recall, query, key_of(recall, entry.neighbour, false))
                      : NULL;
    if (!found || found->unmatched == 0) {
        return;
    }
    if (!isnan(entry.distance)) {
        const double agreement = 1e-4;
        recall->distances_differ |=
            fabs(found->distance - entry.distance) > agreement * fabs(entry.distance);
        found->true_distance = expected ? NAN : entry.distance;
    }
    found->unmatched -= expected;
    recall->tallies[query].matched += expected;
}

void gk_recall_add_truth(gk_recall *recall, gk_neighbour_entry entry) {
    if (!recall->slots) {
        index_pairs(recall);
    }
    recall->truth_depth = gk_most(recall->truth_depth, entry.rank);
    bool expected = entry.rank <= gk_most(recall->depth ? recall->depth : recall->found_depth, 1);
    if (!expected && isnan(entry.distance)) {
        return;
    }
    gk_symbol query = add_query(recall, entry.query);
    struct gk_recall_query *tally = &recall->tallies[query];
    tally->flags |= IN_TRUTH;
    if (!entry.neighbour) {
        return;
    }
    if (expected) {
        tally->expected++;
        tally->last_distance = fmax(tally->last_distance, entry.distance);
    }
    match(recall, query, entry, expected);
}

static void count_ties(gk_recall *recall) {
    for (size_t at = 0; at < recall->pair_count; at++) {
        const pair *found = &recall->pairs[at];
        bool trusts_search = isinf(found->true_distance) && !recall->distances_differ;
        double distance = trusts_search ? found->distance : found->true_distance;
        struct gk_recall_query *tally = &recall->tallies[found->query];
        tally->matched += found->unmatched > 0 && tally->matched < tally->expected &&
                          are_tied(tally->last_distance, distance);
    }
}

gk_recall_result gk_recall_finish(gk_recall *recall) {
    gk_recall_result result = {0};
    for (size_t query = 0; query < recall->queries.texts.count; query++) {
        result.matched += recall->tallies[query].matched;
    }
    count_ties(recall);
    uint64_t hits = 0;
    uint64_t expected = 0;
    for (size_t query = 0; query < recall->queries.texts.count; query++) {
        const struct gk_recall_query *tally = &recall->tallies[query];
        if (tally->expected > 0 && !was_left_out(tally)) {
            result.scored++;
            result.absent += !(tally->flags & SEARCHED);
            hits += tally->matched;
            expected += tally->expected;
        } else {
            result.skipped++;
            result.left_out += tally->expected > 0;
        }
        if (!result.stray && (tally->flags & (FOUND_SOME | IN_TRUTH)) == FOUND_SOME) {
            result.stray = gk_texts_at(&recall->queries.texts, query);
        }
    }
    result.recall = (double)hits / (double)expected;
    return result;
}

void gk_recall_release(gk_recall *recall) {
    gk_symbols_release(&recall->queries);
    gk_symbols_release(&recall->neighbours);
    free(recall->first_neighbour);
    free(recall->pairs);
    free((void *)recall->slots);
    free(recall->tallies);
    *recall = (gk_recall){0};
}
