#include "algo/metrics/recall.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "rows/exact_sum.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SEARCHED = 1, FOUND_SOME = 2, LEFT_OUT = 4, IN_TRUTH = 8 };

struct gk_recall_query {
    unsigned flags;
    uint64_t expected;
    uint64_t matched;
    double last_distance; // of the true neighbours up to rank k
};

static gk_symbol add_query(gk_recall *recall, const char *name) {
    size_t known = recall->queries.texts.count;
    gk_symbol query = gk_symbols_add(&recall->queries, name, strlen(name));
    if (query == known) {
        recall->tallies =
            gk_grow(recall->tallies, &recall->tally_capacity, known + 1, sizeof *recall->tallies);
        recall->tallies[query] = (struct gk_recall_query){.last_distance = NAN};
    }
    return query;
}

static void set_distance(gk_pair_counts *distances, gk_symbol query, gk_symbol neighbour,
                         double distance) {
    gk_pair_counts_add(distances, query, neighbour, 0);
    *gk_pair_counts_find(distances, query, neighbour) = (uint64_t)gk_bits_of(distance);
}

static double distance_in(const uint64_t *bits) {
    return bits ? gk_double_of((int64_t)*bits) : NAN;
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
    gk_symbol neighbour =
        gk_symbols_add(&recall->neighbours, entry.neighbour, strlen(entry.neighbour));
    gk_pair_counts_add(&recall->unmatched, query, neighbour, 1);
    if (!isnan(entry.distance)) {
        set_distance(&recall->found_distances, query, neighbour, entry.distance);
    }
}

static bool was_left_out(const struct gk_recall_query *tally) {
    return (tally->flags & (LEFT_OUT | SEARCHED)) == LEFT_OUT;
}

// Matches a true neighbour, which is `expected` if its rank is within k, with those found.
static void match(gk_recall *recall, gk_symbol query, gk_neighbour_entry entry, bool expected) {
    gk_symbol neighbour =
        gk_symbols_find(&recall->neighbours, entry.neighbour, strlen(entry.neighbour));
    uint64_t *unmatched = gk_pair_counts_find(&recall->unmatched, query, neighbour);
    if (!unmatched || *unmatched == 0) {
        return;
    }
    if (!isnan(entry.distance)) {
        const double agreement = 1e-4;
        double found = distance_in(gk_pair_counts_find(&recall->found_distances, query, neighbour));
        recall->distances_differ |= fabs(found - entry.distance) > agreement * fabs(entry.distance);
        if (!expected || *unmatched > 1) { // otherwise nothing of the pair is left to tie
            set_distance(&recall->true_distances, query, neighbour,
                         expected ? NAN : entry.distance);
        }
    }
    *unmatched -= expected;
    recall->tallies[query].matched += expected;
}

void gk_recall_add_truth(gk_recall *recall, gk_neighbour_entry entry) {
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
    for (size_t at = 0; at < recall->unmatched.slot_count; at++) {
        gk_pair_count pair = recall->unmatched.slots[at];
        if (pair.first == UINT32_MAX || pair.count == 0) {
            continue;
        }
        const uint64_t *bits =
            gk_pair_counts_find(&recall->true_distances, pair.first, pair.second);
        if (!bits && !recall->distances_differ) {
            bits = gk_pair_counts_find(&recall->found_distances, pair.first, pair.second);
        }
        struct gk_recall_query *tally = &recall->tallies[pair.first];
        tally->matched +=
            tally->matched < tally->expected && are_tied(tally->last_distance, distance_in(bits));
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
    gk_pair_counts_release(&recall->unmatched);
    gk_pair_counts_release(&recall->found_distances);
    gk_pair_counts_release(&recall->true_distances);
    free(recall->tallies);
    *recall = (gk_recall){0};
}
