#include "algo/train/row_copies.h"

#include "common/memory.h"
#include "rows/spread.h"
#include "runtime/region.h"

#include <stdlib.h>

static gk_rows own_rows_of(const gk_logreg_problem *problem) {
    gk_rows own = problem->rows;
    own.spread = NULL;
    return own;
}

gk_row_copies gk_row_copies_of_labels(const gk_logreg_problem *problem, const size_t *chosen,
                                      size_t count) {
    gk_rows own = own_rows_of(problem);
    gk_row_copies copies = {.subset.rows = {.count = count, .width = own.width},
                            .labels = gk_alloc_big(count, sizeof(uint32_t))};
    gk_collect(&own, problem->labels, sizeof(uint32_t), chosen, count, copies.labels);
    if (problem->weights) {
        copies.weights = gk_alloc_big(count, sizeof(double));
        gk_collect(&own, problem->weights, sizeof(double), chosen, count, copies.weights);
    }
    return copies;
}

gk_row_copies gk_row_copies_gather(const gk_logreg_problem *problem, const size_t *chosen,
                                   size_t count) {
    gk_rows own = own_rows_of(problem);
    gk_row_copies copies = gk_row_copies_of_labels(problem, chosen, count);
    if (problem->sparse) {
        copies.sparse = gk_sparse_gather(problem->sparse, chosen, count);
    } else {
        copies.subset = gk_row_subset_gather(&own, chosen, count);
    }
    return copies;
}

void gk_row_copies_free(gk_row_copies *copies) {
    gk_row_subset_free(&copies->subset);
    gk_sparse_free(&copies->sparse);
    gk_free_big(copies->labels);
    gk_free_big(copies->weights);
    gk_spread_free(copies->spread);
    *copies = (gk_row_copies){0};
}

gk_logreg_problem gk_problem_on(const gk_logreg_problem *problem, const gk_row_copies *copies) {
    gk_logreg_problem part = *problem;
    part.rows = copies->subset.rows;
    part.rows.spread = copies->spread;
    part.sparse = problem->sparse ? &copies->sparse : NULL;
    part.labels = copies->labels;
    part.weights = copies->weights;
    return part;
}

size_t *gk_own_rows_among(const gk_rows *rows, gk_shuffle order, size_t count, size_t *own) {
    size_t *found = gk_alloc_big(gk_least(count, rows->count) + 1, sizeof *found);
    *own = 0;
    for (size_t place = 0; place < count; place++) {
        *own += gk_holds_row(rows, gk_shuffled(&order, place), &found[*own]);
    }
    return found;
}

static size_t rank_for(const gk_rows *rows, size_t row) {
    return gk_scramble(gk_first_row(rows) + row) % gk_rank_count();
}

static gk_row_copies copies_for(const gk_logreg_problem *problem, size_t rank) {
    size_t *chosen = gk_alloc_big(problem->rows.count + 1, sizeof *chosen);
    size_t count = 0;
    for (size_t row = 0; row < problem->rows.count; row++) {
        chosen[count] = row;
        count += rank_for(&problem->rows, row) == rank;
    }
    gk_row_copies copies = gk_row_copies_gather(problem, chosen, count);
    gk_free_big(chosen);
    return copies;
}

// Of two ranks that wait for each other, the lower sends first.
static void exchange(size_t partner, const void *given, size_t given_bytes, void *taken,
                     size_t taken_bytes) {
    if (partner == gk_rank()) {
        gk_copy_big(taken, given, given_bytes);
        return;
    }
    if (gk_rank() < partner) {
        gk_rank_send(partner, given, given_bytes);
    }
    gk_rank_receive(partner, taken, taken_bytes);
    if (gk_rank() > partner) {
        gk_rank_send(partner, given, given_bytes);
    }
}

static void exchange_sparse(size_t partner, const gk_sparse_rows *given, gk_sparse_rows taken) {
    size_t first = taken.starts[0];
    size_t entries = gk_sparse_entries(given);
    exchange(partner, given->starts + 1, given->count * sizeof(size_t), taken.starts + 1,
             taken.count * sizeof(size_t));
    for (size_t row = 1; row <= taken.count; row++) {
        taken.starts[row] += first;
    }
    exchange(partner, given->columns, entries * sizeof(uint32_t), taken.columns + first,
             gk_sparse_entries(&taken) * sizeof(uint32_t));
    exchange(partner, given->values, entries * sizeof(double), taken.values + first,
             gk_sparse_entries(&taken) * sizeof(double));
}

static void trade_with(size_t partner, const gk_logreg_problem *problem, gk_row_copies *dealt) {
    gk_row_copies given = copies_for(problem, partner);
    size_t count = given.subset.rows.count;
    size_t taken = 0;
    exchange(partner, &count, sizeof count, &taken, sizeof taken);
    size_t held = dealt->subset.rows.count;
    size_t size = problem->rows.width * gk_value_size(problem->rows.type);
    if (problem->sparse) {
        exchange_sparse(partner, &given.sparse, gk_sparse_slice(&dealt->sparse, held, taken));
    } else {
        exchange(partner, given.subset.values, count * size, dealt->subset.values + held * size,
                 taken * size);
    }
    size = sizeof *given.labels;
    exchange(partner, given.labels, count * size, dealt->labels + held, taken * size);
    if (given.weights) {
        size = sizeof *given.weights;
        exchange(partner, given.weights, count * size, dealt->weights + held, taken * size);
    }
    dealt->subset.rows.count += taken;
    gk_row_copies_free(&given);
}

gk_row_copies gk_row_copies_deal(const gk_logreg_problem *problem) {
    const gk_rows *rows = &problem->rows;
    size_t ranks = gk_rank_count();
    const size_t *starts = problem->sparse ? problem->sparse->starts : NULL;
    size_t *counts = gk_alloc_zeroed(2 * ranks, sizeof *counts); // of rows, then of sparse entries
    for (size_t row = 0; row < rows->count; row++) {
        counts[rank_for(rows, row)]++;
        counts[ranks + rank_for(rows, row)] += starts ? starts[row + 1] - starts[row] : 0;
    }
    gk_ranks_reduce(counts, 2 * ranks, GK_ADD_INTEGERS);
    size_t count = counts[gk_rank()];
    gk_row_copies dealt = {.subset.rows = {.type = rows->type, .width = rows->width},
                           .labels = gk_alloc_big(count, sizeof(uint32_t)),
                           .weights = problem->weights ? gk_alloc_big(count, sizeof(double)) : NULL,
                           .spread = gk_spread_of(count)};
    if (problem->sparse) {
        dealt.sparse = gk_sparse_alloc(count, rows->width, counts[ranks + gk_rank()]);
    } else {
        dealt.subset.rows.values = dealt.subset.values =
            gk_alloc_big(count, rows->width * gk_value_size(rows->type));
    }
    free(counts);
    // In each round the ranks pair off by the sum of their numbers.
    for (size_t round = 0; round < ranks; round++) {
        trade_with((round + ranks - gk_rank()) % ranks, problem, &dealt);
    }
    return dealt;
}
