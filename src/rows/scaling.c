#include "rows/scaling.h"

#include "common/error.h"
#include "common/memory.h"
#include "rows/mirror.h"
#include "rows/row_access.h"
#include "rows/simd.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

void gk_scaling_fit(gk_scale kind, const gk_column_stats *columns, size_t width,
                    const bool *one_hot, char *const *names, double *shift, double *scale) {
    for (size_t column = 0; column < width; column++) {
        const gk_column_stats *stats = &columns[column];
        double range = stats->max - stats->min;
        if (isinf(range)) {
            gk_fail(GK_EXIT_DATA, "column %s: the range from %g to %g overflows float64",
                    gk_quote(names[column]).text, stats->min, stats->max);
        }
        double unit = kind == GK_SCALE_STANDARD ? stats->deviation : range;
        shift[column] = kind == GK_SCALE_STANDARD ? stats->mean : stats->min;
        scale[column] = unit == 0 || (one_hot && one_hot[column]) ? 1 : unit;
    }
}

void gk_warn_of_dominant_column(const gk_column_stats *columns, size_t width, char *const *names) {
    size_t widest = 0;
    for (size_t column = 1; column < width; column++) {
        if (columns[column].deviation > columns[widest].deviation) {
            widest = column;
        }
    }
    if (width < 2 || columns[widest].deviation == 0) {
        return;
    }
    double relative_total = 0;
    for (size_t column = 0; column < width; column++) {
        double ratio = columns[column].deviation / columns[widest].deviation;
        relative_total += ratio * ratio;
    }
    double share = 1 / relative_total;
    if (share > 0.95) {
        gk_warn("column %s holds %.1f%% of the variance, so the others hardly count; "
                "consider --scale standard",
                gk_quote(names[widest]).text, 100 * share);
    }
}

// Saved models depend on this order of additions.
GK_ALSO_FOR("avx") static double sum_squares(const double *values, size_t width, double factor) {
    gk_f64x4 lanes = {0};
    size_t column = 0;
    for (; column + 4 <= width; column += 4) {
        gk_f64x4 four = *(const gk_f64x4 *)(values + column) * factor;
        lanes += four * four;
    }
    double sum = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    for (; column < width; column++) {
        double value = values[column] * factor;
        sum += value * value;
    }
    return sum;
}

double gk_norm(const double *values, size_t width) {
    double sum = sum_squares(values, width, 1);
    if (gk_is_safe_square(sum)) {
        return sqrt(sum);
    }
    double factor = sum < 1 ? 0x1p600 : 0x1p-600;
    return sqrt(sum_squares(values, width, factor)) / factor;
}

typedef struct {
    const gk_rows *rows;
    double *norms;
    bool has_most; // all but those that are NaN
} norm_job;

static void find_norms(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const norm_job *job = context;
    double *scratch = gk_alloc(job->rows->width, sizeof *scratch);
    for (size_t row = begin; row < end; row++) {
        if (!job->has_most || isnan(job->norms[row])) {
            job->norms[row] = gk_norm(gk_rows_view(job->rows, row, 1, scratch), job->rows->width);
        }
    }
    free(scratch);
}

gk_row_norms gk_row_norms_of(const gk_rows *rows) {
    gk_row_norms result = {gk_alloc_big(rows->count, sizeof(double)), NULL};
    const gk_mirror *mirror = rows->mirror;
    norm_job job = {rows, result.norms,
                    mirror && mirror->find_norms(mirror->context, rows, result.norms)};
    gk_parallel_ranges(rows->count, gk_rows_per_task(rows->width), find_norms, &job);
    for (size_t row = 0; row < rows->count; row++) {
        if (isinf(result.norms[row])) {
            gk_fail(GK_EXIT_DATA, "row %zu: its length overflows float64; try --scale standard",
                    gk_first_row(rows) + row);
        }
        if (result.norms[row] == 0) {
            if (!result.is_zero) {
                result.is_zero = gk_alloc_big(rows->count, sizeof(bool));
            }
            result.is_zero[row] = true;
            result.norms[row] = 1;
        }
    }
    if (gk_any_across(rows->spread, result.is_zero) && !result.is_zero) {
        result.is_zero = gk_alloc_big(rows->count, sizeof(bool));
    }
    return result;
}

void gk_row_norms_free(gk_row_norms *norms) {
    gk_free_big(norms->norms);
    gk_free_big(norms->is_zero);
    *norms = (gk_row_norms){0};
}
