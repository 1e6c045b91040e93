#include "algo/metrics/internal/silhouette.h"

#include "common/memory.h"
#include "io/progress.h"
#include "kernels/cpu/simd/ops.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { LEAST_PER_CLUSTER = 8, TASK_ROWS = GK_PANEL_ROWS };

// The sampled rows, in order of cluster.
typedef struct {
    const gk_cpu_ops *ops;
    size_t width;
    bool cosine;
    size_t cluster_count;
    size_t *starts;
    size_t count;
    double *values;
    bool *is_zero;
    double *silhouettes;
    atomic_size_t rows_done;
} sample;

size_t gk_silhouette_rows_within(double terms, size_t width) {
    const double overhead_of_a_pair = 40; // in columns
    return (size_t)sqrt(terms / ((double)width + overhead_of_a_pair));
}

static sample draw_sample(const gk_clustering *clustering, const gk_cluster_members *members,
                          size_t wanted) {
    const gk_rows *rows = &clustering->rows;
    sample drawn = {.ops = gk_cpu_ops_for(gk_isa_best()),
                    .width = rows->width,
                    .cosine = rows->norms != NULL,
                    .cluster_count = clustering->cluster_count,
                    .starts = gk_alloc_zeroed(clustering->cluster_count + 1, sizeof(size_t))};
    double share = (double)wanted / (double)gk_total_rows(rows);
    for (size_t cluster = 0; cluster < drawn.cluster_count; cluster++) {
        size_t size = gk_cluster_size(members, cluster);
        drawn.count +=
            gk_least(size, gk_most((size_t)ceil(share * (double)size), LEAST_PER_CLUSTER));
        drawn.starts[cluster + 1] = drawn.count;
    }
    drawn.values = gk_alloc(drawn.count, rows->width * sizeof(double));
    drawn.is_zero = gk_alloc(drawn.count, sizeof(bool));
    drawn.silhouettes = gk_alloc(drawn.count, sizeof(double));
    size_t *chosen = gk_alloc_zeroed(drawn.count, sizeof *chosen);
    for (size_t cluster = 0; members->members && cluster < drawn.cluster_count; cluster++) {
        size_t first = drawn.starts[cluster];
        size_t taken = drawn.starts[cluster + 1] - first;
        // Systematic sampling. Equal rows are adjacent, so each value is taken in proportion.
        for (size_t at = 0; at < taken; at++) {
            size_t place = (2 * at + 1) * gk_cluster_size(members, cluster) / (2 * taken);
            chosen[first + at] = members->members[members->starts[cluster] + place].row;
        }
    }
    gk_reduce_across(rows->spread, chosen, drawn.count, GK_ADD_INTEGERS);
    gk_row_subset subset = gk_row_subset_collect(rows, chosen, 0, drawn.count);
    gk_rows_load(&subset.rows, 0, drawn.count, drawn.values);
    gk_collect(rows, clustering->is_zero, sizeof(bool), chosen, drawn.count, drawn.is_zero);
    gk_row_subset_free(&subset);
    free(chosen);
    return drawn;
}

// Adds the distances from the row `other` to those of the panel, which start at `begin`.
static void add_distances(const sample *drawn, const double *panel, size_t begin, size_t other,
                          double *restrict sums) {
    double squares[TASK_ROWS];
    drawn->ops->panel_distances(panel, drawn->values + other * drawn->width, drawn->width, squares);
    if (!drawn->cosine) {
        for (size_t at = 0; at < TASK_ROWS; at++) {
            sums[at] += sqrt(squares[at]);
        }
        return;
    }
    for (size_t at = 0; at < gk_least(drawn->count - begin, TASK_ROWS); at++) {
        bool has_zero = drawn->is_zero[other] || drawn->is_zero[begin + at];
        sums[at] += has_zero ? begin + at != other : squares[at] / 2;
    }
}

static void measure_rows(void *context, size_t task, size_t worker) {
    (void)worker;
    sample *drawn = context;
    size_t begin = task * TASK_ROWS;
    size_t rows = gk_least(drawn->count - begin, TASK_ROWS);
    double *panel = gk_alloc_aligned(drawn->width, TASK_ROWS * sizeof *panel);
    for (size_t at = 0; at < TASK_ROWS; at++) { // the last row fills a panel that is short
        const double *row = drawn->values + (begin + gk_least(at, rows - 1)) * drawn->width;
        for (size_t column = 0; column < drawn->width; column++) {
            panel[column * TASK_ROWS + at] = row[column];
        }
    }
    double within[TASK_ROWS];
    double nearest[TASK_ROWS];
    for (size_t at = 0; at < rows; at++) {
        within[at] = nearest[at] = INFINITY;
    }
    for (size_t cluster = 0; cluster < drawn->cluster_count; cluster++) {
        size_t start = drawn->starts[cluster];
        size_t end = drawn->starts[cluster + 1];
        double sums[TASK_ROWS] = {0};
        for (size_t other = start; other < end; other++) {
            add_distances(drawn, panel, begin, other, sums);
        }
        for (size_t at = 0; at < rows; at++) {
            if (begin + at < start || begin + at >= end) {
                nearest[at] = fmin(nearest[at], sums[at] / (double)(end - start));
            } else if (end - start > 1) {
                within[at] = sums[at] / (double)(end - start - 1);
            }
        }
    }
    free(panel);
    // A row that is alone in its cluster, or at 0 from both clusters, counts as 0.
    for (size_t at = 0; at < rows; at++) {
        double larger = fmax(within[at], nearest[at]);
        drawn->silhouettes[begin + at] =
            larger > 0 && isfinite(larger) ? (nearest[at] - within[at]) / larger : 0;
    }
    gk_progress(GK_PHASE_SILHOUETTE, atomic_fetch_add(&drawn->rows_done, rows) + rows,
                drawn->count);
}

double gk_silhouette(const gk_clustering *clustering, const gk_cluster_members *members,
                     size_t sample_size) {
    sample drawn = draw_sample(clustering, members, sample_size);
    gk_parallel_for(gk_ceil_div(drawn.count, TASK_ROWS), measure_rows, &drawn);
    double total = 0; // not long double, which differs between processors: this can decide k
    for (size_t cluster = 0; cluster < drawn.cluster_count; cluster++) {
        double sum = 0;
        for (size_t at = drawn.starts[cluster]; at < drawn.starts[cluster + 1]; at++) {
            sum += drawn.silhouettes[at];
        }
        total += sum * (double)gk_cluster_size(members, cluster) /
                 (double)(drawn.starts[cluster + 1] - drawn.starts[cluster]);
    }
    free(drawn.starts);
    free(drawn.values);
    free(drawn.is_zero);
    free(drawn.silhouettes);
    return total / (double)gk_total_rows(&clustering->rows);
}
