#include "algo/metrics/internal/internal_metrics.h"

#include "algo/metrics/internal/silhouette.h"
#include "common/error.h"
#include "common/memory.h"
#include "kernels/cpu/simd/ops.h"
#include "rows/row_access.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"

#include <float.h>
#include <stdlib.h>

typedef struct {
    const gk_cpu_ops *ops;
    const gk_clustering *clustering;
    gk_cluster_members members;
    double *centroids;

    // For each cluster.
    double *mean_distances; // of its rows from its centroid
    long double *squares;   // the sum of those distances' squares
    double *worst_ratios;
} dispersion;

// Sums differences from one member, so that a large offset costs no digits.
static void find_centroid(const gk_rows *rows, const gk_member *members, size_t count,
                          double *scratch, double *centroid) {
    double *sums = gk_alloc_zeroed(rows->width, sizeof *sums);
    gk_rows_load(rows, members[0].row, 1, centroid);
    for (size_t at = 1; at < count; at++) {
        const double *values = gk_rows_view(rows, members[at].row, 1, scratch);
        for (size_t column = 0; column < rows->width; column++) {
            sums[column] += values[column] - centroid[column];
        }
    }
    for (size_t column = 0; column < rows->width; column++) {
        centroid[column] += sums[column] / (double)count;
    }
    free(sums);
}

static void measure_cluster(void *context, size_t cluster, size_t worker) {
    (void)worker;
    const dispersion *job = context;
    const gk_rows *rows = &job->clustering->rows;
    const gk_member *members = job->members.members + job->members.starts[cluster];
    size_t count = gk_cluster_size(&job->members, cluster);
    double *centroid = job->centroids + cluster * rows->width;
    double *scratch = gk_alloc(rows->width, sizeof *scratch);
    find_centroid(rows, members, count, scratch, centroid);
    long double distances = 0;
    long double squares = 0;
    for (size_t at = 0; at < count; at++) {
        double square = job->ops->squared_distance(gk_rows_view(rows, members[at].row, 1, scratch),
                                                   centroid, rows->width);
        distances += sqrt(square);
        squares += square;
    }
    job->mean_distances[cluster] = (double)(distances / count);
    job->squares[cluster] = squares;
    free(scratch);
}

// The between-cluster sum of squares: each centroid's squared distance from the overall mean, times
// its cluster's size.
static long double squares_between(const dispersion *job) {
    const gk_clustering *clustering = job->clustering;
    size_t width = clustering->rows.width;
    long double squares = 0;
    for (size_t column = 0; column < width; column++) {
        const double *values = job->centroids + column;
        long double mean = 0;
        for (size_t cluster = 0; cluster < clustering->cluster_count; cluster++) {
            mean += (long double)(values[cluster * width] - values[0]) *
                    gk_cluster_size(&job->members, cluster);
        }
        mean /= clustering->rows.count;
        for (size_t cluster = 0; cluster < clustering->cluster_count; cluster++) {
            long double gap = (values[cluster * width] - values[0]) - mean;
            squares += gap * gap * gk_cluster_size(&job->members, cluster);
        }
    }
    return squares;
}

// Two means that are equal in exact arithmetic differ by rounding: that of each value, and that of
// summing the members' differences, which are on the scale of `radii`.
static bool centroids_coincide(const double *a, const double *b, size_t width, double radii) {
    size_t column = 0;
    while (column < width &&
           fabs(a[column] - b[column]) <= 2 * DBL_EPSILON * fabs(a[column]) + 1e-12 * radii) {
        column++;
    }
    return column == width;
}

// The cluster's term of the Davies-Bouldin index: the greatest ratio, over the other clusters, of
// the two mean radii to the distance between the centroids. As in scikit-learn, a centroid that
// coincides with this one is passed over.
static void find_worst_ratio(void *context, size_t cluster, size_t worker) {
    (void)worker;
    const dispersion *job = context;
    size_t width = job->clustering->rows.width;
    double worst = 0;
    for (size_t other = 0; other < job->clustering->cluster_count; other++) {
        const double *own = job->centroids + cluster * width;
        const double *theirs = job->centroids + other * width;
        double gap = sqrt(job->ops->squared_distance(own, theirs, width));
        double radii = job->mean_distances[cluster] + job->mean_distances[other];
        if (gap > 0 && !centroids_coincide(own, theirs, width, radii)) {
            worst = fmax(worst, radii / gap);
        }
    }
    job->worst_ratios[cluster] = worst;
}

size_t gk_silhouette_sample_size(size_t rows, size_t width) {
    const size_t least = 10000;
    return gk_least(rows, gk_most(gk_silhouette_rows_within(0x1p35, width), least));
}

gk_internal_metrics gk_score_clustering(const gk_clustering *clustering, size_t sample_size,
                                        uint64_t seed) {
    size_t k = clustering->cluster_count;
    size_t rows = clustering->rows.count;
    if (!gk_has_internal_metrics(clustering)) {
        return (gk_internal_metrics){NAN, NAN, NAN};
    }
    // Rows are visited in random order, which would thrash if they had to be paged in.
    gk_require_memory(gk_rows_bytes(&clustering->rows) + 2 * rows * sizeof(gk_member));
    dispersion job = {gk_cpu_ops_for(gk_isa_best()),
                      clustering,
                      gk_cluster_members_of(clustering, seed),
                      gk_alloc(k, clustering->rows.width * sizeof(double)),
                      gk_alloc(k, sizeof(double)),
                      gk_alloc(k, sizeof(long double)),
                      gk_alloc(k, sizeof(double))};
    gk_parallel_for(k, measure_cluster, &job);
    gk_parallel_for(k, find_worst_ratio, &job);
    long double within = 0;
    long double ratios = 0;
    for (size_t cluster = 0; cluster < k; cluster++) {
        within += job.squares[cluster];
        ratios += job.worst_ratios[cluster];
    }
    long double between = squares_between(&job);
    // No squared distance between two rows is above twice the sum of these.
    if (!(within + between < DBL_MAX / 4)) {
        gk_fail(GK_EXIT_DATA, "the features are so large that distances overflow float64; try "
                              "--scale standard");
    }
    gk_internal_metrics metrics = {
        .silhouette = gk_silhouette(clustering, &job.members, sample_size),
        .davies_bouldin = (double)(ratios / k),
        .calinski_harabasz = within > 0 ? (double)(between * (rows - k) / (within * (k - 1))) : 1,
    };
    gk_cluster_members_free(&job.members);
    free(job.centroids);
    free(job.mean_distances);
    free(job.squares);
    free(job.worst_ratios);
    return metrics;
}
