#include "algo/knn/self/duplicates.h"

#include "common/random.h"
#include "kernels/cpu/simd/ops.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/parallel.h"

#include <stdlib.h>

enum { LEAST_WINDOW = 256, DENSELY_PROBED = 512, PROBE_STRIDE = 16, MOST_NEAR_PROBES = 2 };

size_t gk_duplicates_memory(size_t rows) {
    return rows * (sizeof(bool) + sizeof(gk_neighbour));
}

gk_duplicates gk_duplicates_open(const gk_rows *rows, const gk_search_options *options) {
    size_t count = gk_rank() == 0 ? gk_total_rows(rows) : 0;
    return (gk_duplicates){gk_alloc_zeroed(count, sizeof(bool)),
                           gk_alloc(count, sizeof(gk_neighbour)), rows, options,
                           .window = SIZE_MAX};
}

void gk_duplicates_free(gk_duplicates *duplicates) {
    free(duplicates->is_duplicate);
    free(duplicates->nearest);
    gk_answer_buffer_free(&duplicates->buffer);
    *duplicates = (gk_duplicates){0};
}

// Pairs of rows that are to be measured.
typedef struct {
    gk_rows rows;
    const size_t *pairs; // NULL if `rows` is the pairs themselves, one after another
    gk_measure measure;
    double *distances;
} probing;

static void measure_probes(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const probing *job = context;
    size_t width = job->rows.width;
    double *values = gk_alloc(2 * width, sizeof *values);
    for (size_t probe = begin; probe < end; probe++) {
        for (size_t at = 2 * probe; at < 2 * probe + 2; at++) {
            gk_rows_load(&job->rows, job->pairs ? job->pairs[at] : at, 1, values + at % 2 * width);
        }
        gk_cpu_ops_for(gk_isa_best())
            ->distances(job->measure, values, 1, values + width, width, &job->distances[probe]);
    }
    free(values);
}

// Pairs some of the unmarked rows each with a random earlier one. Returns the number of pairs.
static size_t choose_probes(const gk_duplicates *duplicates, size_t first, size_t count,
                            size_t *pairs) {
    size_t *unmarked = gk_alloc(count, sizeof *unmarked);
    size_t probes = 0;
    for (size_t row = first, seen = 0; row < first + count; row++) {
        if (duplicates->is_duplicate[row]) {
            continue;
        }
        if (seen > 0 && (seen < DENSELY_PROBED || seen % PROBE_STRIDE == 0)) {
            pairs[2 * probes] = row;
            pairs[2 * probes++ + 1] = unmarked[gk_scramble(row) % seen];
        }
        unmarked[seen++] = row;
    }
    free(unmarked);
    return probes;
}

// A row is marked only after its batch has been searched, so b rows of a crowd of m in one batch
// would find b * m pairs in vain. The batch therefore ends where random pairs of its rows begin to
// be neighbours. Where it ends changes nothing but the time.
size_t gk_duplicates_next_batch(gk_duplicates *duplicates, size_t first, size_t count) {
    const gk_rows *rows = duplicates->rows;
    count = gk_least(count, duplicates->window);
    size_t *pairs = gk_alloc(DENSELY_PROBED + count / PROBE_STRIDE, 2 * sizeof *pairs);
    size_t probes = gk_rank() == 0 ? choose_probes(duplicates, first, count, pairs) : 0;
    probing job = {*rows, pairs, gk_measure_of(duplicates->options->metric), NULL};
    gk_row_subset collected = {0};
    if (rows->spread) {
        gk_ranks_broadcast(&probes, sizeof probes, 0);
        gk_ranks_broadcast(pairs, 2 * probes * sizeof *pairs, 0);
        collected = gk_row_subset_collect(rows, pairs, 0, 2 * probes);
        job.rows = collected.rows;
        job.pairs = NULL;
    }
    job.distances = gk_alloc(probes, sizeof(double));
    gk_parallel_ranges(probes, gk_rows_per_task(4 * rows->width), measure_probes, &job);
    double limit = gk_kernel_limit(duplicates->options);
    for (size_t probe = 0, near = 0; probe < probes && near < MOST_NEAR_PROBES; probe++) {
        near += job.distances[probe] <= limit;
        count = near == MOST_NEAR_PROBES ? pairs[2 * probe] + 1 - first : count;
    }
    free(job.distances);
    gk_row_subset_free(&collected);
    free(pairs);
    duplicates->window = gk_most(8 * count, LEAST_WINDOW);
    duplicates->first_query = first;
    return count;
}

void gk_duplicates_mark(void *context, gk_answer_buffer *buffer) {
    gk_duplicates *duplicates = context;
    const gk_answers *answers = &buffer->answers;
    for (size_t at = 0; at < answers->count; at++) {
        size_t row = duplicates->first_query + answers->first + at;
        gk_neighbour_list list = answers->lists[at];
        for (size_t rank = 0; !duplicates->is_duplicate[row] && rank < list.count; rank++) {
            size_t other = list.items[rank].row;
            gk_neighbour kept = {list.items[rank].distance, row};
            if (other > row && (!duplicates->is_duplicate[other] ||
                                gk_is_nearer(kept, duplicates->nearest[other]))) {
                duplicates->is_duplicate[other] = true;
                duplicates->nearest[other] = kept;
            }
        }
    }
}

void gk_duplicates_answer(gk_duplicates *duplicates, size_t first, size_t count,
                          gk_answer_sink *sink, void *context) {
    gk_answer_buffer *buffer = &duplicates->buffer;
    gk_answer_buffer_reserve(buffer, 0, count, count);
    for (size_t at = 0; at < count; at++) {
        buffer->lists[at] =
            (gk_neighbour_list){buffer->items + at, duplicates->is_duplicate[first + at]};
        if (buffer->lists[at].count > 0) {
            gk_neighbour kept = duplicates->nearest[first + at];
            buffer->items[at] =
                (gk_neighbour){gk_reported_distance(duplicates->options, kept.distance), kept.row};
        }
    }
    sink(context, buffer);
}
