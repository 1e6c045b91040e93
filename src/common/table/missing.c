#include "common/table/missing.h"

#include "common/exact_sum.h"
#include "common/memory.h"
#include "common/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { COLUMN_GRAIN = 8, ROW_GRAIN = 4096 };

typedef struct {
    const gk_table_storage *storage;
    double *means;
} fitting;

typedef struct {
    gk_table_storage *storage;
    const double *means;
} imputation;

static bool is_complete(const gk_table_storage *storage, size_t row) {
    const double *weights = storage->weights.start;
    bool complete = !weights || !isnan(weights[row]);
    for (size_t column = 0; column < storage->width; column++) {
        complete &= !isnan(gk_storage_get(storage, row, column));
    }
    return complete;
}

void gk_skip_incomplete_rows(gk_table_storage *storage) {
    double *weights = storage->weights.start;
    storage->input_rows = gk_alloc(storage->count, sizeof(size_t));
    size_t kept = 0;
    for (size_t row = 0; row < storage->count; row++) {
        if (is_complete(storage, row)) {
            memmove(gk_storage_row(storage, kept), gk_storage_row(storage, row),
                    gk_storage_row_bytes(storage));
            if (weights) {
                weights[kept] = weights[row];
            }
            storage->input_rows[kept++] = row;
        }
    }
    storage->count = kept;
}

// Each column is summed in row order, so that the thread count cannot change a mean. `scale` is a
// power of two.
static void average(const fitting *fit, size_t first, size_t end, double scale) {
    gk_wide sums[COLUMN_GRAIN] = {0};
    double counts[COLUMN_GRAIN] = {0};
    for (size_t row = 0; row < fit->storage->count; row++) {
        for (size_t column = first; column < end; column++) {
            double value = gk_storage_get(fit->storage, row, column);
            if (!isnan(value)) {
                sums[column - first] = gk_wide_add(sums[column - first], value * scale);
                counts[column - first]++;
            }
        }
    }
    for (size_t column = first; column < end; column++) {
        gk_wide count = {counts[column - first], 0};
        fit->means[column] = gk_wide_divide(sums[column - first], count) / scale;
    }
}

static void fit_columns(void *context, size_t task, size_t worker) {
    (void)worker;
    const fitting *fit = context;
    size_t first = task * COLUMN_GRAIN;
    size_t end =
        first + COLUMN_GRAIN < fit->storage->width ? first + COLUMN_GRAIN : fit->storage->width;
    average(fit, first, end, 1);
    for (size_t column = first; column < end; column++) {
        if (!isfinite(fit->means[column])) { // the sum may have overflowed
            average(fit, column, column + 1, 0x1p-64);
        }
    }
}

void gk_fit_means(const gk_table_storage *storage, gk_schema *schema) {
    schema->means = gk_alloc(storage->width, sizeof(double));
    gk_parallel_for((storage->width + COLUMN_GRAIN - 1) / COLUMN_GRAIN, fit_columns,
                    &(fitting){storage, schema->means});
    size_t feature = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        if (isnan(schema->means[feature])) {
            gk_fail(GK_EXIT_DATA, "%s: column %s has no values to take the mean of; see --ignore",
                    storage->plan->names->file, gk_quote(schema->columns[i].name).text);
        }
        feature += gk_column_width(&schema->columns[i]);
    }
}

static void impute_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const imputation *job = context;
    for (size_t row = begin; row < end; row++) {
        for (size_t column = 0; column < job->storage->width; column++) {
            if (isnan(gk_storage_get(job->storage, row, column))) {
                gk_storage_set(job->storage, row, column, job->means[column]);
            }
        }
    }
}

void gk_impute(gk_table_storage *storage, const double *means) {
    for (size_t column = 0; column < storage->width; column++) {
        if (storage->type == GK_FLOAT32 && isinf((float)means[column])) {
            gk_storage_convert(storage, GK_FLOAT64); // the means came from a float64 table
        }
    }
    gk_parallel_ranges(storage->count, ROW_GRAIN, impute_rows, &(imputation){storage, means});
}
