#include "algo/knn/engine/projection.h"

#include "kernels/cpu/knn/knn_scan.h"
#include "kernels/cpu/simd/product.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLED_ROWS = 2048, ITERATIONS = 3, ROWS_AT_ONCE = 48 };

// Far beyond any radius that is projected, and within float32.
static const double farthest = 0x1p40;

// Evenly spaced rows. Those of different `half`s are different, if there are enough.
static gk_row_subset sample_of(const gk_rows *rows, size_t half) {
    size_t count = gk_least(SAMPLED_ROWS, rows->count);
    size_t chosen[SAMPLED_ROWS];
    for (size_t at = 0; at < count; at++) {
        chosen[at] = (2 * at + half) * rows->count / (2 * count);
    }
    return gk_row_subset_gather(rows, chosen, count);
}

// Four sums, so that an addition need not wait for the one before.
static double dot(const double *a, const double *b, size_t count) {
    double sums[4] = {0};
    size_t at = 0;
    for (; at + 4 <= count; at += 4) {
        for (size_t lane = 0; lane < 4; lane++) {
            sums[lane] += a[at + lane] * b[at + lane];
        }
    }
    return sums[0] + sums[1] + sums[2] + sums[3] + gk_host_dot(a + at, b + at, count - at);
}

static void load_centred(const gk_projection *projection, const gk_rows *rows, size_t row,
                         double *restrict values) {
    const double *restrict centre = projection->centre;
    double scale = projection->scale;
    gk_rows_load(rows, row, 1, values);
    for (size_t column = 0; column < rows->width; column++) {
        values[column] = (values[column] - centre[column]) * scale;
    }
}

// Modified Gram-Schmidt on the rows of a matrix. One that depends on those before becomes zero.
static void orthonormalise(double *vectors, size_t count, size_t width, size_t pitch) {
    for (double *own = vectors; own < vectors + count * pitch; own += pitch) {
        double before = dot(own, own, width);
        for (const double *other = vectors; other < own; other += pitch) {
            double along = dot(own, other, width);
            for (size_t column = 0; column < width; column++) {
                own[column] -= along * other[column];
            }
        }
        double after = dot(own, own, width);
        double factor = after > 0x1p-60 * before + 0x1p-900 ? 1 / sqrt(after) : 0;
        for (size_t column = 0; column < width; column++) {
            own[column] *= factor;
        }
    }
}

// The bound in gk_projected_limit rests on this check, not on how the axes were found.
static bool are_orthonormal(const double *vectors, size_t count, size_t width, size_t pitch) {
    bool is_so = true;
    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; b <= a; b++) {
            double product = dot(vectors + a * pitch, vectors + b * pitch, width);
            is_so &= fabs(product - (a == b && product != 0)) <= 0x1p-44;
        }
    }
    return is_so;
}

// Subspace iteration (Rutishauser, 1970), starting from some of the sample's own rows. It leaves
// the axes roughly in order of their variance, so that the first few of them serve as well.
static bool find_axes(gk_projection *projection, const gk_rows *sample) {
    size_t width = projection->width;
    size_t count = projection->most_width - 1;
    size_t row_pitch = gk_pitch_for(width);
    size_t pitch = gk_pitch_for(projection->most_width);
    double *rows = gk_alloc_zeroed(sample->count, row_pitch * sizeof *rows);
    double *scores = gk_alloc(sample->count, pitch * sizeof *scores);
    double *axes = gk_alloc(count, row_pitch * sizeof *axes); // one to a row
    for (size_t row = 0; row < sample->count; row++) {
        load_centred(projection, sample, row, rows + row * row_pitch);
    }
    for (size_t axis = 0; axis < count; axis++) {
        memcpy(axes + axis * row_pitch, rows + axis * sample->count / count * row_pitch,
               row_pitch * sizeof *axes);
    }
    for (size_t iteration = 0; iteration < ITERATIONS; iteration++) {
        gk_transpose(axes, count, width, row_pitch, projection->axes, pitch);
        memset(scores, 0, sample->count * pitch * sizeof *scores);
        gk_add_product(gk_isa_best(), &(gk_product){sample->count, count, width, rows, row_pitch, 1,
                                                    projection->axes, pitch, scores, pitch});
        memset(axes, 0, count * row_pitch * sizeof *axes);
        gk_add_product(gk_isa_best(), &(gk_product){count, width, sample->count, scores, 1, pitch,
                                                    rows, row_pitch, axes, row_pitch});
        orthonormalise(axes, count, width, row_pitch);
    }
    orthonormalise(axes, count, width, row_pitch); // a second pass removes the first's rounding
    gk_transpose(axes, count, width, row_pitch, projection->axes, pitch);
    bool is_sound = are_orthonormal(axes, count, width, row_pitch);
    free(axes);
    free(scores);
    free(rows);
    return is_sound;
}

bool gk_projection_fit(gk_projection *projection, const gk_rows *rows,
                       const gk_column_stats *columns, size_t most_width) {
    size_t width = rows->width;
    *projection =
        (gk_projection){width, most_width, gk_alloc_zeroed(width, sizeof(double)), 1,
                        gk_alloc_zeroed(width, gk_pitch_for(most_width) * sizeof(double))};
    gk_row_subset sample = sample_of(rows, 0);
    double *values = gk_alloc(width, sizeof *values);
    for (size_t row = 0; row < sample.rows.count; row++) {
        gk_rows_load(&sample.rows, row, 1, values);
        for (size_t column = 0; column < width; column++) {
            projection->centre[column] += values[column] / (double)sample.rows.count;
        }
    }
    for (size_t column = 0; column < width; column++) {
        double centre = projection->centre[column];
        values[column] = fmax(columns[column].max - centre, centre - columns[column].min);
    }
    double reach = 1.001 * sqrt(dot(values, values, width));
    bool is_fitted = reach > 0x1p-400 && reach < 0x1p400;
    if (is_fitted) {
        projection->scale = ldexp(1, -ilogb(reach) - 1);
        is_fitted = find_axes(projection, &sample.rows);
    }
    free(values);
    gk_row_subset_free(&sample);
    if (!is_fitted) {
        gk_projection_free(projection);
    }
    return is_fitted;
}

void gk_projection_free(gk_projection *projection) {
    free(projection->centre);
    free(projection->axes);
    *projection = (gk_projection){0};
}

typedef struct {
    const gk_projection *projection;
    const gk_rows *rows;
    size_t width;
    float *values;
} projecting;

// A query too far out for float32 is put at a point that is near no row either.
static void store_row(const double *scores, double square, size_t width, float *values) {
    bool is_far = !(square < farthest * farthest);
    for (size_t axis = 0; axis < width - 1; axis++) {
        values[axis] = is_far ? 0 : (float)scores[axis];
    }
    double rest = square - dot(scores, scores, width - 1);
    values[width - 1] = (float)(is_far ? farthest : rest > 0 ? sqrt(rest) : 0);
}

static void project_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const projecting *job = context;
    const gk_projection *projection = job->projection;
    size_t width = projection->width;
    size_t pitch = gk_pitch_for(job->width);
    double *rows = gk_alloc_aligned(ROWS_AT_ONCE, width * sizeof *rows);
    double *scores = gk_alloc_aligned(ROWS_AT_ONCE, pitch * sizeof *scores);
    const gk_cpu_ops *ops = gk_cpu_ops_for(gk_isa_best());
    for (size_t first = begin; first < end; first += ROWS_AT_ONCE) {
        size_t count = gk_least(ROWS_AT_ONCE, end - first);
        double negated_squares[ROWS_AT_ONCE];
        for (size_t at = 0; at < count; at++) {
            double *row = rows + at * width;
            load_centred(projection, job->rows, first + at, row);
            ops->distances(GK_NEGATED_DOT, row, 1, row, width, &negated_squares[at]);
        }
        memset(scores, 0, count * pitch * sizeof *scores);
        ops->add_product(&(gk_product){count, job->width - 1, width, rows, width, 1,
                                       projection->axes, gk_pitch_for(projection->most_width),
                                       scores, pitch});
        for (size_t at = 0; at < count; at++) {
            store_row(scores + at * pitch, -negated_squares[at], job->width,
                      job->values + (first + at) * job->width);
        }
    }
    free(scores);
    free(rows);
}

gk_rows gk_project(const gk_projection *projection, const gk_rows *rows, size_t width,
                   float *values) {
    projecting job = {projection, rows, width, NULL};
    job.values = values;
    gk_parallel_ranges(rows->count, gk_rows_per_task(rows->width), project_range, &job);
    return (gk_rows){values, GK_FLOAT32, rows->count, width, .spread = rows->spread};
}

// With u = 2^-53, d columns and m axes, the axes are within m (2^-44 + d u) of orthonormal ones.
// Centring and multiplying add at most sqrt(m) (d + 2) u |x|, so a vector's scores err by less than
// h |x|, where h = 2 m (d + 512) u. The square of the rest is a difference, and errs by less than
// 5 h |x|^2, so its root errs by less than sqrt(5 h) |x|. Float32 adds 2^-24 |x|. In all, a
// projection is within e |x| of the exact one, where e = sqrt(8 h) + 2^-23.
//
// A row has |x| <= 1, and a query within r of it has |x| <= 1 + r. So their projections are within
// r + e (2 + r). A factor of 1 + 2^-20 covers the rounding of both distances. Underflow, at a scale
// of at most 2^400, is far below what e has to spare.
double gk_projected_limit(const gk_projection *projection, double limit) {
    double h = 2 * (double)projection->most_width * ((double)projection->width + 512) * 0x1p-53;
    double error = sqrt(8 * h) + 0x1p-23;
    double radius = sqrt(fmax(limit, 0)) * projection->scale;
    radius = (radius + error * (2 + radius)) * (1 + 0x1p-20);
    return radius < farthest / 4 ? radius * radius : 8 * farthest * farthest;
}

gk_row_subset gk_projection_trial_rows(const gk_rows *rows, bool leaves_out_crowds, double limit) {
    enum { PROBES = 16, CROWDS_IN_SAMPLE = 32 };
    gk_row_subset sample = sample_of(rows, 1);
    if (!leaves_out_crowds) {
        return sample;
    }
    size_t count = sample.rows.count;
    size_t width = rows->width;
    double *values = gk_alloc(count, width * sizeof *values);
    gk_rows_load(&sample.rows, 0, count, values);
    bool is_in_crowd[SAMPLED_ROWS] = {0};
    for (size_t probe = 0; probe < count; probe += count / PROBES + 1) {
        double distances[SAMPLED_ROWS];
        gk_cpu_ops_for(gk_isa_best())
            ->distances(GK_SQUARED, values, count, values + probe * width, width, distances);
        size_t near = 0;
        for (size_t row = 0; row < count; row++) {
            near += distances[row] <= limit;
        }
        for (size_t row = 1; near > count / CROWDS_IN_SAMPLE && row < count; row++) {
            is_in_crowd[row] |= distances[row] <= limit;
        }
    }
    size_t chosen[SAMPLED_ROWS];
    size_t kept = 0;
    for (size_t row = 0; row < count; row++) {
        chosen[kept] = row;
        kept += !is_in_crowd[row];
    }
    gk_row_subset rest = gk_row_subset_gather(&sample.rows, chosen, kept);
    free(values);
    gk_row_subset_free(&sample);
    return rest;
}

double gk_projection_pass_rate(const gk_projection *projection, const gk_rows *sample,
                               const gk_rows *queries, size_t width, double limit) {
    size_t count = queries ? queries->count : sample->count;
    float *values = gk_alloc(sample->count + count, width * sizeof *values);
    const gk_cpu_ops *ops = gk_cpu_ops_for(gk_isa_best());
    gk_scanner scanner = {.ops = ops,
                          .screen = &ops->screen,
                          .reference = gk_project(projection, sample, width, values),
                          .measure = GK_SQUARED};
    gk_rows projected = queries
                            ? gk_project(projection, queries, width, values + sample->count * width)
                            : scanner.reference;
    gk_scan_goal goal = {.limit = gk_projected_limit(projection, limit), .most_found = 256 * count};
    gk_scan_result result = gk_scan(&scanner, &projected, goal);
    size_t passed = 1; // which allows for what a sample of this size misses
    for (size_t at = 0; at < result.queries * result.parts; at++) {
        passed += result.matches[at].list.count;
    }
    double others = (double)passed - (queries ? 0 : (double)count); // as each row finds itself
    double rate = result.gave_up ? 1 : others / (double)(count * sample->count);
    gk_scan_result_free(&result);
    gk_scanner_free(&scanner);
    free(values);
    return rate;
}
