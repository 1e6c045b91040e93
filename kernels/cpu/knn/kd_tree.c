// While the tree is built, each row is a record of its values and its number. Records are compared
// by one column and then by number, so no two are equal. Duplicates then split as evenly as any
// other rows, with the earlier ones on the left, where a search finds them first.
#include "kernels/cpu/knn/kd_tree.h"

#include "common/random.h"
#include "common/sizes.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_WORDS = GK_MOST_TREE_WIDTH + 1,
    ROWS_PER_TASK = 1 << 12,
    MOST_SAMPLED = 127,
    PIECES = 32,
    LEAST_SHARED = 1 << 15,
};

// Consecutive records.
typedef struct {
    double *start;
    size_t count;
} run;

static size_t scattered_place(size_t count, size_t draw, size_t draws) {
    size_t stratum = count / draws;
    return draw * stratum + (size_t)((gk_scramble(count + draw) >> 40) * stratum >> 24);
}

// The column in which a scattered sample of the records is widest, or `width` if they are all one
// point.
static size_t widest_in_sample(run records, size_t draws, size_t width) {
    double lows[GK_MOST_TREE_WIDTH];
    double highs[GK_MOST_TREE_WIDTH];
    memcpy(lows, records.start, width * sizeof *lows);
    memcpy(highs, records.start, width * sizeof *highs);
    for (size_t draw = 0; draw < draws; draw++) {
        const double *record =
            records.start + scattered_place(records.count, draw, draws) * (width + 1);
        for (size_t column = 0; column < width; column++) {
            lows[column] = record[column] < lows[column] ? record[column] : lows[column];
            highs[column] = record[column] > highs[column] ? record[column] : highs[column];
        }
    }
    size_t widest = width;
    double greatest = 0;
    for (size_t column = 0; column < width; column++) {
        widest = highs[column] - lows[column] > greatest ? column : widest;
        greatest =
            highs[column] - lows[column] > greatest ? highs[column] - lows[column] : greatest;
    }
    return widest;
}

static size_t widest_column(run records, size_t width) {
    size_t widest = widest_in_sample(records, records.count > 1024 ? 64 : 8, width);
    widest = widest < width ? widest : widest_in_sample(records, records.count, width);
    return widest < width ? widest : 0;
}

static inline __attribute__((always_inline)) void swap(double *a, double *b, size_t words) {
    _Pragma("GCC unroll 4") for (size_t word = 0; word < words; word++) {
        double held = a[word];
        a[word] = b[word];
        b[word] = held;
    }
}

static inline bool precedes(const double *a, const double *b, size_t column, size_t width) {
    if (__builtin_expect(a[column] == b[column], 0)) {
        return a[width] < b[width];
    }
    return a[column] < b[column];
}

// The record of a sample that is likeliest to have rank `wanted` (Floyd and Rivest, 1975), moved a
// little towards the middle so that the part which is left to search is the small one.
static double *choose_pivot(run records, size_t wanted, size_t column, size_t width) {
    size_t draws = records.count < 12     ? 1
                   : records.count < 200  ? 3
                   : records.count < 4000 ? 15
                                          : MOST_SAMPLED;
    double *sample[MOST_SAMPLED];
    for (size_t draw = 0; draw < draws; draw++) {
        double *next = records.start + scattered_place(records.count, draw, draws) * (width + 1);
        size_t at = draw;
        for (; at > 0 && precedes(next, sample[at - 1], column, width); at--) {
            sample[at] = sample[at - 1];
        }
        sample[at] = next;
    }
    size_t rank = wanted * draws / records.count;
    size_t margin = draws > 3 ? draws / 32 + 1 : 0;
    return sample[rank < draws / 2 ? rank + margin : rank - margin];
}

// Lomuto's partition without branches, about a pivot that lies elsewhere.
static inline __attribute__((always_inline)) size_t
partition_words(run records, const double *pivot, size_t column, size_t width) {
    size_t words = width + 1;
    const double *end = records.start + records.count * words;
    double *boundary = records.start;
    size_t before = 0;
    for (double *next = records.start; next < end; next += words) {
        size_t is_before = precedes(next, pivot, column, width);
        swap(next, boundary, words);
        before += is_before;
        boundary = records.start + before * words;
    }
    return before;
}

// Returns how many records precede the pivot.
static inline size_t partition(run records, const double *pivot, size_t column, size_t width) {
    return width == 2   ? partition_words(records, pivot, column, 2)
           : width == 3 ? partition_words(records, pivot, column, 3)
                        : partition_words(records, pivot, column, width);
}

// A partition on several threads. Each partitions a piece, and then the stretches that lie on the
// wrong side of the whole's boundary change places.
typedef struct {
    run records;
    const double *pivot;
    size_t column;
    size_t width;
    size_t boundaries[PIECES]; // of each piece, among all the records
    struct {
        size_t places[2];
        size_t count;
    } exchanges[2 * PIECES];
} sharing;

static size_t piece_start(const sharing *job, size_t piece) {
    return job->records.count * piece / PIECES;
}

static void partition_piece(void *context, size_t piece, size_t worker) {
    (void)worker;
    sharing *job = context;
    size_t first = piece_start(job, piece);
    run own = {job->records.start + first * (job->width + 1), piece_start(job, piece + 1) - first};
    job->boundaries[piece] = first + partition(own, job->pivot, job->column, job->width);
}

static void exchange(void *context, size_t task, size_t worker) {
    (void)worker;
    const sharing *job = context;
    size_t words = job->width + 1;
    const size_t *places = job->exchanges[task].places;
    swap(job->records.start + places[0] * words, job->records.start + places[1] * words,
         job->exchanges[task].count * words);
}

static size_t partition_on_threads(run records, const double *pivot, size_t column, size_t width) {
    sharing job = {records, pivot, column, .width = width};
    gk_parallel_for(PIECES, partition_piece, &job);
    size_t before = 0;
    for (size_t piece = 0; piece < PIECES; piece++) {
        before += job.boundaries[piece] - piece_start(&job, piece);
    }
    // `high` rises through the records that follow the pivot, and `low` falls through the others.
    size_t exchanges = 0;
    size_t left = 0;
    size_t right = PIECES - 1;
    for (size_t high = job.boundaries[left], low = job.boundaries[right]; high < before;) {
        size_t highs = gk_least(piece_start(&job, left + 1), before) - high;
        size_t lows = low - piece_start(&job, right);
        if (highs == 0) {
            high = job.boundaries[++left];
        } else if (lows == 0) {
            low = job.boundaries[--right];
        } else {
            size_t count = gk_least(highs, lows);
            low -= count;
            job.exchanges[exchanges].places[0] = high;
            job.exchanges[exchanges].places[1] = low;
            job.exchanges[exchanges++].count = count;
            high += count;
        }
    }
    gk_parallel_for(exchanges, exchange, &job);
    return before;
}

// Quickselect: puts the lowest `left` records first.
static void select_records(run records, size_t left, size_t column, size_t width, bool shares) {
    size_t words = width + 1;
    while (left > 0 && left < records.count) {
        double *pivot = records.start + (records.count - 1) * words;
        swap(choose_pivot(records, left, column, width), pivot, words);
        run others = {records.start, records.count - 1};
        size_t before = shares && records.count >= LEAST_SHARED
                            ? partition_on_threads(others, pivot, column, width)
                            : partition(others, pivot, column, width);
        swap(records.start + before * words, pivot, words);
        if (before >= left) {
            records.count = before;
        } else {
            records = (run){records.start + (before + 1) * words, records.count - before - 1};
            left -= before + 1;
        }
    }
}

// One level of splits, of each run of `size` records in `records`. All runs but the last are full,
// so every split is at the median except on the tree's right edge.
static void split_runs(run records, size_t size, size_t width, bool shares) {
    for (size_t first = 0; first + size / 2 < records.count; first += size) {
        run own = {records.start + first * (width + 1), gk_least(size, records.count - first)};
        select_records(own, size / 2, widest_column(own, width), width, shares);
    }
}

typedef struct {
    gk_kd_tree *tree;
    const gk_rows *rows;
    size_t run_size;
    size_t level;
} building;

static run run_of(const building *job, size_t task) {
    size_t first = task * job->run_size;
    return (run){job->tree->leaves + first * (job->tree->width + 1),
                 gk_least(job->run_size, job->rows->count - first)};
}

static void load_records(void *context, size_t begin, size_t end, size_t worker) {
    enum { AT_ONCE = 64 };
    (void)worker;
    const building *job = context;
    size_t width = job->tree->width;
    double scratch[AT_ONCE * GK_MOST_TREE_WIDTH];
    double *record = job->tree->leaves + begin * (width + 1);
    for (size_t first = begin; first < end; first += AT_ONCE) {
        size_t count = gk_least(AT_ONCE, end - first);
        const double *values = gk_rows_view(job->rows, first, count, scratch);
        for (size_t row = first; row < first + count; row++) {
            for (size_t column = 0; column < width; column++) {
                *record++ = *values++;
            }
            *record++ = (double)row;
        }
    }
}

static void split_once(void *context, size_t task, size_t worker) {
    (void)worker;
    const building *job = context;
    bool has_idle_threads = 2 * job->rows->count <= job->run_size * gk_thread_count();
    split_runs(run_of(job, task), job->run_size, job->tree->width, has_idle_threads);
}

static void split_to_leaves(void *context, size_t task, size_t worker) {
    (void)worker;
    const building *job = context;
    for (size_t size = job->run_size; size > GK_LEAF_ROWS; size /= 2) {
        split_runs(run_of(job, task), size, job->tree->width, false);
    }
}

// Turns a leaf's records into its columns, and returns how many rows it has.
static size_t transpose_leaf(const building *job, size_t leaf) {
    size_t words = job->tree->width + 1;
    size_t count = gk_least(GK_LEAF_ROWS, job->rows->count - leaf * GK_LEAF_ROWS);
    double *columns = gk_kd_leaf(job->tree, leaf);
    double records[GK_LEAF_ROWS * MOST_WORDS];
    memcpy(records, columns, count * words * sizeof *records);
    for (size_t word = 0; word < words; word++) {
        for (size_t place = 0; place < GK_LEAF_ROWS; place++) {
            *columns++ = place < count ? records[place * words + word] : INFINITY;
        }
    }
    return count;
}

static double least_of(const double *values, size_t count, double sign) {
    double least = INFINITY;
    for (size_t at = 0; at < count; at++) {
        least = sign * values[at] < least ? sign * values[at] : least;
    }
    return sign * least;
}

// A box of level 0 bounds a leaf's rows, and any other the boxes of a node.
static void bound_boxes(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const building *job = context;
    const gk_kd_tree *tree = job->tree;
    size_t width = tree->width;
    size_t level = job->level;
    size_t pitch = level == 0 ? GK_LEAF_ROWS : GK_NODE_BOXES;
    for (size_t box = begin; box < end; box++) {
        size_t inside = box < tree->boxes[level] ? box : 0;
        size_t count = box != inside ? 0 : level == 0 ? transpose_leaf(job, box) : GK_NODE_BOXES;
        const double *lows =
            level == 0 ? gk_kd_leaf(tree, inside) : gk_kd_node(tree, level - 1, inside);
        const double *highs = level == 0 ? lows : lows + width * pitch;
        double *own = gk_kd_node(tree, level, box / GK_NODE_BOXES) + box % GK_NODE_BOXES;
        for (size_t column = 0; column < width; column++) {
            own[column * GK_NODE_BOXES] = least_of(lows + column * pitch, count, 1);
            own[(width + column) * GK_NODE_BOXES] = least_of(highs + column * pitch, count, -1);
        }
        own[2 * width * GK_NODE_BOXES] = least_of(highs + width * pitch, count, 1);
    }
}

gk_kd_tree gk_kd_tree_build(const gk_rows *rows, gk_measure measure) {
    size_t width = rows->width;
    size_t leaves = gk_ceil_div(rows->count, GK_LEAF_ROWS);
    gk_kd_tree tree = {width, measure,
                       .leaves = gk_alloc_big(leaves * GK_LEAF_ROWS, (width + 1) * sizeof(double))};
    building job = {&tree, rows, .run_size = GK_LEAF_ROWS};
    gk_parallel_ranges(rows->count, ROWS_PER_TASK, load_records, &job);
    while (job.run_size < rows->count) {
        job.run_size *= 2;
    }
    for (; job.run_size > ROWS_PER_TASK; job.run_size /= 2) {
        gk_parallel_for(gk_ceil_div(rows->count, job.run_size), split_once, &job);
    }
    gk_parallel_for(gk_ceil_div(rows->count, job.run_size), split_to_leaves, &job);
    for (size_t boxes = leaves; tree.levels == 0 || boxes > 1; tree.levels++) {
        size_t nodes = gk_ceil_div(boxes, GK_NODE_BOXES);
        job.level = tree.levels;
        tree.boxes[job.level] = boxes;
        tree.nodes[job.level] =
            gk_alloc_big(nodes * GK_NODE_BOXES, (2 * width + 1) * sizeof(double));
        gk_parallel_ranges(nodes * GK_NODE_BOXES, ROWS_PER_TASK / GK_LEAF_ROWS, bound_boxes, &job);
        boxes = nodes;
    }
    return tree;
}

void gk_kd_tree_free(gk_kd_tree *tree) {
    gk_free_big(tree->leaves);
    for (size_t level = 0; level < tree->levels; level++) {
        gk_free_big(tree->nodes[level]);
    }
    *tree = (gk_kd_tree){0};
}
