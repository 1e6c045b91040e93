#include "algo/metrics/recall.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

enum { SEARCHED = 1, FOUND_SOME = 2, LEFT_OUT = 4, IN_TRUTH = 8, SCORED = 16 };

static gk_symbol add_query(gk_recall *recall, const char *name) {
    size_t known = recall->queries.texts.count;
    gk_symbol query = gk_symbols_add(&recall->queries, name, strlen(name));
    if (query == known) {
        recall->query_flags = gk_grow(recall->query_flags, &recall->query_capacity, known + 1, 1);
        recall->query_flags[query] = 0;
    }
    return query;
}

void gk_recall_add_found(gk_recall *recall, gk_neighbour_entry entry) {
    gk_symbol query = add_query(recall, entry.query);
    if (!entry.neighbour) {
        recall->query_flags[query] |= entry.rank == 0 ? LEFT_OUT : SEARCHED;
    } else {
        recall->query_flags[query] |= SEARCHED | FOUND_SOME;
        gk_symbol neighbour =
            gk_symbols_add(&recall->neighbours, entry.neighbour, strlen(entry.neighbour));
        gk_pair_counts_add(&recall->unmatched, query, neighbour, 1);
    }
    if (entry.rank > recall->found_depth) {
        recall->found_depth = entry.rank;
    }
}

void gk_recall_add_truth(gk_recall *recall, gk_neighbour_entry entry) {
    if (entry.rank > recall->truth_depth) {
        recall->truth_depth = entry.rank;
    }
    if (entry.rank > recall->found_depth && entry.rank > 1) {
        return;
    }
    gk_symbol query = add_query(recall, entry.query);
    uint8_t *flags = &recall->query_flags[query];
    *flags |= IN_TRUTH;
    if (!entry.neighbour || (*flags & (LEFT_OUT | SEARCHED)) == LEFT_OUT) {
        return;
    }
    *flags |= SCORED;
    recall->expected++;
    gk_symbol neighbour =
        gk_symbols_find(&recall->neighbours, entry.neighbour, strlen(entry.neighbour));
    uint64_t *unmatched = gk_pair_counts_find(&recall->unmatched, query, neighbour);
    if (unmatched && *unmatched > 0) {
        (*unmatched)--;
        recall->matched++;
    }
}

gk_recall_result gk_recall_finish(const gk_recall *recall) {
    gk_recall_result result = {.recall = (double)recall->matched / (double)recall->expected};
    for (size_t query = 0; query < recall->queries.texts.count; query++) {
        unsigned flags = recall->query_flags[query];
        result.scored += (flags & SCORED) != 0;
        result.skipped += (flags & SCORED) == 0;
        result.unanswered += (flags & (SCORED | SEARCHED)) == SCORED;
        if (!result.stray && (flags & (FOUND_SOME | IN_TRUTH)) == FOUND_SOME) {
            result.stray = gk_texts_at(&recall->queries.texts, query);
        }
    }
    return result;
}

void gk_recall_release(gk_recall *recall) {
    gk_symbols_release(&recall->queries);
    gk_symbols_release(&recall->neighbours);
    gk_pair_counts_release(&recall->unmatched);
    free(recall->query_flags);
    *recall = (gk_recall){0};
}
