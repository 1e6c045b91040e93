#include "algo/knn/engine/search_blocks.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "kernels/cpu/simd/ops.h"
#include "kernels/self_join.h"
#include "rows/prefetch.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gk_neighbour neighbour;
    size_t query;
} match;

typedef struct {
    gk_knn_problem problem;
    const gk_knn_kernel *back_end;
    gk_row_blocks blocks;
    gk_refinement *refinement;
    gk_rows queries;
    double streamed_pairs; // measured in float64

    gk_neighbour *nearest; // k for each query, so far
    gk_neighbour *more;    // from one block, or another rank

    size_t chunk; // how many queries `within` searches at once
    match *matches;
    size_t match_count;
    size_t match_capacity;
    size_t most_matches;
    size_t first_row;   // of the block that is being searched, among this rank's
    size_t first_query; // of the chunk that is being searched
} search;

static void *open_block(void *context, size_t first, size_t count) {
    const search *self = context;
    gk_knn_problem block = self->problem;
    block.reference = gk_rows_slice(&self->problem.reference, first, count);
    block.k = gk_least(block.k, count);
    return self->back_end->open(&block);
}

static void close_search(void *state) {
    search *self = state;
    gk_row_blocks_close(&self->blocks);
    free(self->nearest);
    free(self->more);
    free(self->matches);
    free(self);
}

static void load(void *state, const gk_rows *queries) {
    ((search *)state)->queries = *queries;
}

static void count_pairs(search *self, const gk_row_block *block) {
    self->streamed_pairs += block->is_resident ? 0 : self->back_end->exact_pairs(block->state);
}

static double exact_pairs(void *state) {
    const search *self = state;
    void *resident = self->blocks.resident;
    return self->streamed_pairs + (resident ? self->back_end->exact_pairs(resident) : 0);
}

typedef struct {
    const search *self;
    size_t length;    // of each list in `more`
    size_t first_row; // to add to the row numbers in those lists
} merging;

// Merges the sorted list `more` into the sorted list `kept`, keeping the k nearest. It counts how
// many come from `more`, and then fills `kept` from the back, so it needs no other memory.
static void merge_list(const merging *job, gk_neighbour *kept, gk_neighbour *more) {
    size_t k = job->self->problem.k;
    size_t taken = 0;
    for (size_t at = 0; at < job->length; at++) {
        more[at].row += job->first_row;
        taken += taken == at && gk_is_nearer(more[at], kept[k - 1 - at]);
    }
    for (size_t own = k - taken; taken > 0;) {
        size_t place = own + taken - 1;
        kept[place] =
            own > 0 && gk_is_nearer(more[taken - 1], kept[own - 1]) ? kept[--own] : more[--taken];
    }
}

static void merge_lists(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const merging *job = context;
    for (size_t query = begin; query < end; query++) {
        merge_list(job, job->self->nearest + query * job->self->problem.k,
                   job->self->more + query * job->length);
    }
}

static void merge(const search *self, size_t length, size_t first_row) {
    gk_parallel_ranges(self->queries.count, gk_rows_per_task(16 * length), merge_lists,
                       &(merging){self, length, first_row});
}

// A binomial-tree reduction: in each round, half of the remaining ranks send their lists to the
// other half, until rank 0 has merged them all.
static void merge_ranks(const search *self) {
    size_t bytes = self->queries.count * self->problem.k * sizeof(gk_neighbour);
    size_t rank = gk_rank();
    for (size_t gap = 1; gap < gk_rank_count(); gap *= 2) {
        if (rank & gap) {
            gk_rank_send(rank - gap, self->nearest, bytes);
            return;
        }
        if (rank + gap < gk_rank_count()) {
            gk_rank_receive(rank + gap, self->more, bytes);
            merge(self, self->problem.k, 0);
        }
    }
}

static void find_nearest(void *state) {
    search *self = state;
    const gk_rows *reference = &self->problem.reference;
    for (size_t at = 0; at < self->queries.count * self->problem.k; at++) {
        self->nearest[at] = (gk_neighbour){INFINITY, UINT64_MAX};
    }
    for (gk_row_block block = {0}; gk_next_block(&self->blocks, &block);) {
        self->back_end->load(block.state, &self->queries);
        self->back_end->nearest(block.state);
        self->back_end->fetch(block.state, self->more);
        count_pairs(self, &block);
        merge(self, gk_least(self->problem.k, block.count), gk_first_row(reference) + block.first);
    }
    if (reference->spread) {
        merge_ranks(self);
    }
}

static void fetch(void *state, gk_neighbour *neighbours) {
    const search *self = state;
    memcpy(neighbours, self->nearest, self->queries.count * self->problem.k * sizeof *neighbours);
}

static double measure_originals(const search *self, const double *query, size_t row,
                                double *scratch) {
    const gk_rows *reference = &self->refinement->reference;
    const double *values = gk_rows_view(reference, self->first_row + row, 1, scratch);
    return gk_cpu_ops_for(gk_isa_best())->squared_distance(values, query, reference->width);
}

typedef struct {
    const search *self;
    size_t first_query;
    const size_t *ends;
    gk_neighbour *found;
} refining;

static void refine_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const refining *job = context;
    const gk_refinement *originals = job->self->refinement;
    size_t width = originals->reference.width;
    double *values = gk_alloc_aligned(2 * width, sizeof *values);
    size_t last = job->ends[end - 1];
    for (size_t query = begin, at = begin ? job->ends[begin - 1] : 0; query < end; query++) {
        if (at < job->ends[query]) {
            gk_rows_load(&originals->queries, job->first_query + query, 1, values);
        }
        for (; at < job->ends[query]; at++) {
            gk_prefetch_row(&originals->reference,
                            job->self->first_row + job->found[gk_least(at + 1, last - 1)].row);
            job->found[at].distance =
                measure_originals(job->self, values, job->found[at].row, values + width);
        }
    }
    free(values);
}

// A gk_neighbour_sink that stores one block's matches. Beyond `most_matches` it only counts them.
static void keep_matches(void *context, size_t first, size_t queries, const size_t *ends,
                         gk_neighbour *found) {
    search *self = context;
    size_t count = queries > 0 ? ends[queries - 1] : 0;
    if (self->match_count + count > self->most_matches) {
        self->match_count += count;
        return;
    }
    if (self->refinement) {
        gk_parallel_ranges(queries, 256 * queries / (count + 1) + 1, refine_range,
                           &(refining){self, self->first_query + first, ends, found});
        self->refinement->measured += count;
    }
    self->matches =
        gk_grow(self->matches, &self->match_capacity, self->match_count + count, sizeof(match));
    size_t first_row = gk_first_row(&self->problem.reference) + self->first_row;
    for (size_t query = 0, at = 0; query < queries; query++) {
        for (; at < ends[query]; at++) {
            if (!self->refinement || found[at].distance <= self->refinement->limit) {
                self->matches[self->match_count++] =
                    (match){{found[at].distance, first_row + found[at].row}, first + query};
            }
        }
    }
}

// Searches every block for `count` queries from `first`. Returns the matches on all ranks.
static size_t search_chunk(search *self, size_t first, size_t count, double limit) {
    const gk_rows *reference = &self->problem.reference;
    gk_rows chunk = gk_rows_slice(&self->queries, first, count);
    self->match_count = 0;
    self->first_query = first;
    for (gk_row_block block = {0}; gk_next_block(&self->blocks, &block);) {
        self->first_row = block.first;
        self->back_end->load(block.state, &chunk);
        self->back_end->within(block.state, limit, keep_matches, self);
        count_pairs(self, &block);
    }
    return gk_count_across(reference->spread, self->match_count);
}

static void deliver(const match *matches, size_t count, size_t first, size_t queries,
                    gk_neighbour_sink *sink, void *context) {
    // A counting sort by query. Each cursor starts at its query's first neighbour and stops past
    // its last, which is the form that the sink takes.
    size_t *cursors = gk_alloc_zeroed(queries + 1, sizeof *cursors);
    for (size_t at = 0; at < count; at++) {
        cursors[matches[at].query + 1]++;
    }
    for (size_t query = 1; query < queries; query++) {
        cursors[query] += cursors[query - 1];
    }
    gk_neighbour *by_query = gk_alloc(count, sizeof *by_query);
    for (size_t at = 0; at < count; at++) {
        by_query[cursors[matches[at].query]++] = matches[at].neighbour;
    }
    sink(context, first, queries, cursors, by_query);
    free(by_query);
    free(cursors);
}

static void deliver_chunk(const search *self, size_t first, size_t queries, gk_neighbour_sink *sink,
                          void *context) {
    if (!self->problem.reference.spread) {
        deliver(self->matches, self->match_count, first, queries, sink, context);
        return;
    }
    size_t count = 0;
    match *matches =
        gk_join_at_first_rank(self->matches, self->match_count, sizeof *matches, &count);
    if (matches) {
        deliver(matches, count, first, queries, sink, context);
    }
    gk_free_big(matches);
}

// The number of matches is not known beforehand, so queries go in chunks. A chunk with more matches
// than may be held is repeated with fewer queries, chosen to fill half of the room.
static void find_within(void *state, double limit, gk_neighbour_sink *sink, void *context) {
    search *self = state;
    size_t most = gk_knn_most_found(&self->problem);
    for (size_t first = 0; first < self->queries.count;) {
        size_t count = gk_least(self->chunk, self->queries.count - first);
        self->most_matches = count > 1 ? most : SIZE_MAX;
        size_t found = search_chunk(self, first, count, limit);
        if (found <= self->most_matches) {
            deliver_chunk(self, first, count, sink, context);
            first += count;
        }
        self->chunk = gk_most(count * most / (2 * found + 1), 1);
    }
}

static bool confirm_pair(void *context, size_t query, size_t row) {
    const search *self = context;
    gk_refinement *originals = self->refinement;
    size_t width = originals->reference.width;
    double *values = gk_alloc(2 * width, sizeof *values);
    gk_rows_load(&originals->queries, query, 1, values);
    bool is_within = measure_originals(self, values, row, values + width) <= originals->limit;
    free(values);
    return is_within;
}

// Each rank adds to its own lists or forest, so nothing passes between them here.
static void join_blocks(search *self, gk_self_join join, const gk_shared_lists *lists,
                        const gk_forest *forest) {
    if (self->refinement) {
        join.confirm = confirm_pair;
        join.context = self;
    }
    size_t first_row = join.first_row + gk_first_row(&self->problem.reference);
    for (gk_row_block block = {0}; gk_next_block(&self->blocks, &block);) {
        self->first_row = block.first;
        join.first_row = first_row + block.first;
        self->back_end->load(block.state, &self->queries);
        if (lists) {
            self->back_end->join_nearest(block.state, &join, lists);
        } else {
            self->back_end->join_linked(block.state, &join, forest);
        }
        count_pairs(self, &block);
    }
}

static void join_nearest(void *state, const gk_self_join *join, const gk_shared_lists *lists) {
    join_blocks(state, *join, lists, NULL);
}

static void join_linked(void *state, const gk_self_join *join, const gk_forest *forest) {
    join_blocks(state, *join, NULL, forest);
}

static bool prepare_join(void *state, const gk_join_plan *plan) {
    const search *self = state;
    return self->back_end->prepare_join(self->blocks.resident, plan);
}

static void start_at(void *state, size_t first_row) {
    const search *self = state;
    self->back_end->start_at(self->blocks.resident, first_row);
}

// Its last four operations may be used only if the back end has them, and the last two only if no
// rows are streamed.
static const gk_knn_kernel over_blocks = {
    .close = close_search,
    .load = load,
    .nearest = find_nearest,
    .fetch = fetch,
    .within = find_within,
    .exact_pairs = exact_pairs,
    .join_nearest = join_nearest,
    .join_linked = join_linked,
    .prepare_join = prepare_join,
    .start_at = start_at,
};

bool gk_knn_engine_open(gk_knn_engine *engine, const gk_knn_problem *problem,
                        const gk_knn_kernel *back_end, gk_block_limits limits,
                        gk_refinement *refinement, size_t *needed) {
    search *self = gk_alloc(1, sizeof *self);
    *self = (search){
        *problem, back_end,
        .blocks = {problem->reference, limits, open_block, back_end->close, .context = self},
        .refinement = refinement, .chunk = problem->most_queries};
    if (!gk_row_blocks_open(&self->blocks)) {
        *needed = gk_row_blocks_least_memory(&self->blocks);
        free(self);
        return false;
    }
    *engine = (gk_knn_engine){&over_blocks, self, gk_streamed_rows(&self->blocks)};
    if (engine->streamed_rows == 0 && !problem->reference.spread && !refinement) {
        *engine = (gk_knn_engine){back_end, self->blocks.resident, 0};
        free(self);
    } else {
        self->nearest = gk_alloc(problem->most_queries, problem->k * sizeof(gk_neighbour));
        self->more = gk_alloc(problem->most_queries, problem->k * sizeof(gk_neighbour));
    }
    return true;
}
