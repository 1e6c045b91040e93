#include "algo/knn/self/stages.h"

#include "common/sizes.h"
#include "rows/spread.h"
#include "runtime/budget.h"

#include <stdlib.h>
#include <string.h>

typedef struct gk_kept_pair {
    gk_neighbour earlier;
    size_t row;
} kept_pair;

gk_stages gk_stages_open(size_t rows, size_t parts, bool keeps_pairs, size_t most_found) {
    enum { PAIRS_PER_ROW = 8, BYTES_PER_PAIR = 4 * sizeof(kept_pair), PARTS_OF_BUDGET = 8 };
    size_t most =
        gk_budget_share(rows * PAIRS_PER_ROW * BYTES_PER_PAIR, PARTS_OF_BUDGET) / BYTES_PER_PAIR;
    return (gk_stages){.length = gk_ceil_div(rows, parts),
                       .keeps_pairs = keeps_pairs && parts > 1,
                       .most_kept = gk_most(most, most_found / 4)};
}

static void free_earlier(gk_stages *stages) {
    gk_free_big(stages->earlier);
    gk_free_big(stages->earlier_ends);
    stages->earlier = NULL;
    stages->earlier_ends = NULL;
}

void gk_stages_free(gk_stages *stages) {
    free_earlier(stages);
    free(stages->kept);
    stages->kept = NULL;
}

// Takes this stage's pairs out of those kept, with a counting sort by row. Each row's cursor starts
// at its first neighbour and stops past its last.
static void sort_out_pairs(gk_stages *stages) {
    size_t *cursors = stages->earlier_ends = gk_alloc_big(stages->length + 1, sizeof *cursors);
    for (size_t at = 0; at < stages->kept_count; at++) {
        if (stages->kept[at].row < stages->end) {
            cursors[stages->kept[at].row - stages->start + 1]++;
        }
    }
    for (size_t row = 1; row <= stages->length; row++) {
        cursors[row] += cursors[row - 1];
    }
    stages->earlier = gk_alloc_big(cursors[stages->length], sizeof *stages->earlier);
    size_t left = 0;
    for (size_t at = 0; at < stages->kept_count; at++) {
        kept_pair pair = stages->kept[at];
        if (pair.row < stages->end) {
            stages->earlier[cursors[pair.row - stages->start]++] = pair.earlier;
        } else {
            stages->kept[left++] = pair;
        }
    }
    stages->kept_count = left;
}

static void begin_stage(gk_stages *stages, const gk_spread *spread, size_t row) {
    free_earlier(stages);
    if (gk_any_across(spread, stages->has_overflowed)) {
        gk_stages_free(stages);
        stages->keeps_pairs = false;
        stages->first_searched = 0;
        stages->end = SIZE_MAX;
        return;
    }
    stages->first_searched = stages->start = row - row % stages->length;
    stages->end = stages->start + stages->length;
    if (stages->keeps_pairs) {
        sort_out_pairs(stages);
    }
}

size_t gk_stages_take(gk_stages *stages, const gk_spread *spread, const size_t *rows, size_t count,
                      size_t first_query) {
    if (rows[0] >= stages->end) {
        begin_stage(stages, spread, rows[0]);
    }
    stages->rows = rows;
    stages->first_query = first_query;
    while (rows[count - 1] >= stages->end) {
        count--;
    }
    return count;
}

static void keep_pair(gk_stages *stages, size_t row, gk_neighbour later) {
    stages->has_overflowed |= stages->kept_count == stages->most_kept;
    if (!stages->has_overflowed) {
        stages->kept = gk_grow(stages->kept, &stages->kept_capacity, stages->kept_count + 1,
                               sizeof(kept_pair));
        stages->kept[stages->kept_count++] = (kept_pair){{later.distance, row}, later.row};
    }
}

static size_t earlier_before(const gk_stages *stages, size_t row) {
    return row > stages->start ? stages->earlier_ends[row - stages->start - 1] : 0;
}

// Every measure gives the same bits with its two rows exchanged.
void gk_stages_complete(void *context, size_t first, size_t queries, const size_t *ends,
                        gk_neighbour *found) {
    gk_stages *stages = context;
    size_t count = queries > 0 ? ends[queries - 1] : 0;
    for (size_t at = 0; stages->first_searched > 0 && at < count; at++) {
        found[at].row += stages->first_searched;
    }
    if (!stages->keeps_pairs || queries == 0) {
        stages->sink(stages->sink_context, stages->first_query + first, queries, ends, found);
        return;
    }
    const size_t *rows = stages->rows + first;
    count += earlier_before(stages, rows[queries - 1] + 1) - earlier_before(stages, rows[0]);
    gk_neighbour *whole = gk_alloc(count, sizeof *whole);
    size_t *whole_ends = gk_alloc(queries, sizeof *whole_ends);
    for (size_t query = 0, at = 0, end = 0; query < queries; query++) {
        size_t row = rows[query];
        for (size_t kept = earlier_before(stages, row); kept < earlier_before(stages, row + 1);
             kept++) {
            whole[end++] = stages->earlier[kept];
        }
        for (; at < ends[query]; at++) {
            whole[end++] = found[at];
            if (found[at].row >= stages->end) {
                keep_pair(stages, row, found[at]);
            }
        }
        whole_ends[query] = end;
    }
    stages->sink(stages->sink_context, stages->first_query + first, queries, whole_ends, whole);
    free(whole_ends);
    free(whole);
}
