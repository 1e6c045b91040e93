// The state of a scan, which knn_scan.c shares with knn_join.c.
#ifndef GK_KERNELS_CPU_KNN_SCAN_TASK_H
#define GK_KERNELS_CPU_KNN_SCAN_TASK_H

#include "kernels/cpu/knn/scanner.h"
#include "kernels/cpu/knn/shortlist.h"
#include "rows/row_access.h"

#include <stdatomic.h>

enum { GK_MOST_BLOCK_ROWS = 512, GK_MOST_GROUP_PANELS = 12 };

// A task takes a group of queries through every `parts`-th block of the reference.
typedef struct {
    const gk_scanner *scanner;
    const gk_rows *queries;
    gk_scan_goal goal;
    gk_scan_result result;
    size_t group_size;
    size_t groups;
    size_t group_stride; // scatters the groups of a self-join
    size_t block_rows;
    size_t blocks;

    gk_screen_copy query_copy; // empty for a direct scan
    int score_exponent;        // a distance times 2 to this power is in the units of a score

    double most_false_positives; // for each query, before the screen is replaced by a finer one

    atomic_bool is_abandoned; // for passing that
    atomic_size_t begun;      // queries, counted once for each part
    atomic_size_t false_positives;
    atomic_size_t allocated;
    atomic_size_t exact_pairs;
} gk_scan_job;

typedef struct {
    gk_scan_job *scan;
    size_t part;
    size_t first_query;
    size_t query_count;
    const double *queries;
    double *scratch;      // for a block of rows
    const double *viewed; // the row that gk_scan_measure last loaded, or NULL
    size_t viewed_row;
    size_t first_row;
    size_t exact_pairs;
    size_t false_positives;

    float *panels;
    gk_shortlist *shortlists; // NULL unless the k nearest are wanted
    size_t panel_start;       // among the task's queries
    float limits[GK_MOST_GROUP_PANELS * GK_MOST_ROW_LANES];
} gk_scan_task;

// The highest score of a row that is within this distance of one of the task's queries. A score
// plus the query's own bias is a lower bound on the distance in the same units, and rounding to
// float32 keeps that order.
static inline float gk_scan_limit(const gk_scan_task *task, size_t query, double distance) {
    const gk_scan_job *scan = task->scan;
    return (float)(ldexp(distance, scan->score_exponent) -
                   scan->query_copy.biases[task->first_query + query]);
}

// The exact distance from one of the task's queries to a row of the reference.
static inline double gk_scan_measure(gk_scan_task *task, size_t query, size_t row) {
    const gk_scanner *scanner = task->scan->scanner;
    size_t width = scanner->reference.width;
    if (!task->viewed || task->viewed_row != row) {
        task->viewed = gk_rows_view(&scanner->reference, row, 1, task->scratch);
        task->viewed_row = row;
    }
    double distance = 0;
    scanner->ops->distances(scanner->measure, task->viewed, 1, task->queries + query * width, width,
                            &distance);
    task->exact_pairs++;
    return distance;
}

// The screen's copy of the task's current block.
static inline gk_screen_copy gk_scan_block(const gk_scan_task *task, size_t rows) {
    gk_screen_copy block = task->scan->scanner->copy;
    block.count = rows;
    block.words = gk_screen_words(&block, task->first_row);
    block.biases += task->first_row;
    return block;
}

// Does a self-join's work on the task's current block.
void gk_join_block(gk_scan_task *task, size_t rows);

#endif
