#include "table/columns/missing.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "rows/exact_sum.h"
#include "runtime/parallel.h"
#include "runtime/region.h"
#include "table/blocks.h"

#include <math.h>
#include <stdlib.h>

enum { COLUMN_GRAIN = 8, ROW_GRAIN = 4096 };

// `shrunk` sums the values times `shrinkage`, and is used only if the plain sum overflows.
typedef struct {
    gk_wide plain;
    gk_wide shrunk;
    double count;
} column_sum;

static const double shrinkage = 0x1p-64;

typedef struct {
    const gk_table_storage *storage;
    column_sum *sums;
    bool shrinks;
} fitting;

typedef struct {
    gk_table_storage *storage;
    const double *means;
} imputation;

static bool is_among(double value, const double *numbers, size_t count, gk_value_type type) {
    for (size_t at = 0; at < count; at++) {
        if (value == (type == GK_FLOAT64 ? numbers[at] : (double)(float)numbers[at])) {
            return true;
        }
    }
    return false;
}

static void allow_missing(gk_table_storage *storage, size_t row, size_t column, double value) {
    const gk_role *role = &storage->plan->roles[column];
    if (gk_judge_value(storage, role, NAN) != GK_VALUE_OK) {
        gk_fail(GK_EXIT_DATA, "%s: column %s: \"%.9g\" %s", gk_storage_place(storage, row).text,
                gk_quote(gk_name_at(storage->plan->names, column)).text, value,
                gk_verdict_problem(GK_VALUE_MISSING, role));
    }
    storage->has_missing = true;
    gk_storage_stop_mapping(storage);
}

void gk_blank_na_numbers(gk_table_storage *storage) {
    const gk_plan *plan = storage->plan;
    double *weights = storage->weights.start;
    size_t count = 0;
    double *numbers = gk_na_numbers(plan->na_values, &count);
    for (size_t row = 0; count > 0 && row < storage->count; row++) {
        gk_will_touch(gk_storage_address(storage, row));
        for (size_t feature = 0; feature < storage->width; feature++) {
            size_t column = plan->feature_columns[feature];
            double value = gk_storage_get(storage, row, feature);
            if (is_among(value, numbers, count, storage->type) &&
                plan->roles[column].category_slot == GK_NONE) {
                allow_missing(storage, row, column, value);
                gk_storage_set(storage, row, feature, NAN);
            }
        }
        if (weights && is_among(weights[row], numbers, count, GK_FLOAT64)) {
            allow_missing(storage, row, plan->weight_column, weights[row]);
            weights[row] = NAN;
        }
    }
    free(numbers);
}

static bool lacks_label(const gk_table_storage *storage, size_t row) {
    return storage->options->needs_labels &&
           gk_texts_length(&storage->slots[GK_LABEL_SLOT], row) == 0;
}

void gk_note_missing_labels(gk_table_storage *storage) {
    for (size_t row = 0; row < storage->slots[GK_LABEL_SLOT].count; row++) {
        storage->has_missing |= lacks_label(storage, row);
    }
}

static bool is_complete(const gk_table_storage *storage, size_t row) {
    const double *weights = storage->weights.start;
    bool complete = (!weights || !isnan(weights[row])) && !lacks_label(storage, row);
    for (size_t column = 0; column < storage->width; column++) {
        complete &= !isnan(gk_storage_get(storage, row, column));
    }
    return complete;
}

void gk_leave_rows_out(gk_table_storage *storage) {
    double *weights = storage->weights.start;
    storage->input_rows = gk_alloc_big(storage->count, sizeof(size_t));
    size_t kept = 0;
    bool skips = storage->options->missing == GK_MISSING_SKIP;
    for (size_t row = 0, total = 0; row < storage->count; row++) {
        if (weights && isnan(weights[row]) && storage->options->missing_weight_is_zero) {
            weights[row] = 0;
        }
        if (total < storage->total_count && storage->totals[total] == row) {
            total++;
        } else if (!skips || is_complete(storage, row)) {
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

// Each column is summed in row order, so that the number of threads or ranks cannot change a mean.
static void sum_columns(void *context, size_t task, size_t worker) {
    (void)worker;
    const fitting *fit = context;
    size_t first = task * COLUMN_GRAIN;
    size_t count = gk_least(fit->storage->width - first, COLUMN_GRAIN);
    column_sum sums[COLUMN_GRAIN];
    memcpy(sums, fit->sums + first, count * sizeof *sums);
    for (size_t row = 0; row < fit->storage->count; row++) {
        gk_will_touch(gk_storage_address(fit->storage, row));
        for (size_t at = 0; at < count; at++) {
            double value = gk_storage_get(fit->storage, row, first + at);
            if (!isnan(value) && fit->shrinks) {
                sums[at].shrunk = gk_wide_add(sums[at].shrunk, value * shrinkage);
            } else if (!isnan(value)) {
                sums[at].plain = gk_wide_add(sums[at].plain, value);
                sums[at].count++;
            }
        }
    }
    memcpy(fit->sums + first, sums, count * sizeof *sums);
}

static void sum_in_turn(fitting *fit) {
    const gk_table_storage *storage = fit->storage;
    gk_take_turn(storage->spread, fit->sums, storage->width * sizeof *fit->sums);
    gk_parallel_for(gk_ceil_div(storage->width, COLUMN_GRAIN), sum_columns, fit);
    gk_pass_turn(storage->spread, fit->sums, storage->width * sizeof *fit->sums);
}

static double *means_of(const gk_table_storage *storage) {
    if (storage->sparse.rows.starts) {
        return gk_sparse_means(&storage->sparse.rows, storage->spread);
    }
    double *means = gk_alloc(storage->width, sizeof *means);
    fitting fit = {storage, gk_alloc_zeroed(storage->width, sizeof(column_sum)), false};
    sum_in_turn(&fit);
    for (size_t column = 0; column < storage->width; column++) {
        const column_sum *sum = &fit.sums[column];
        means[column] = gk_wide_divide(sum->plain, (gk_wide){sum->count, 0});
        if (!isfinite(means[column]) && !fit.shrinks) {
            fit.shrinks = true;
            sum_in_turn(&fit);
        }
        if (!isfinite(means[column])) {
            means[column] = gk_wide_divide(sum->shrunk, (gk_wide){sum->count, 0}) / shrinkage;
        }
    }
    free(fit.sums);
    return means;
}

void gk_fit_means(const gk_table_storage *storage, gk_schema *schema) {
    schema->means = means_of(storage);
    for (size_t at = 0; gk_fits_float32(storage->type) && at < storage->width; at++) {
        schema->means[at] = (float)schema->means[at];
    }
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
        gk_will_touch(gk_storage_row(job->storage, row));
        for (size_t column = 0; column < job->storage->width; column++) {
            if (isnan(gk_storage_get(job->storage, row, column))) {
                gk_storage_set(job->storage, row, column, job->means[column]);
            }
        }
    }
}

static void list_imputed(gk_table_storage *storage, size_t row, size_t column) {
    if (storage->options->lists_imputed) {
        gk_region_reserve(&storage->imputed, (storage->imputed_count + 1) * sizeof(gk_cell_place));
        ((gk_cell_place *)storage->imputed.start)[storage->imputed_count++] =
            (gk_cell_place){row, column};
    }
}

static void impute_sparse(gk_table_storage *storage, const double *means) {
    const gk_sparse_rows *rows = &storage->sparse.rows;
    for (size_t row = 0; row < rows->count; row++) {
        for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++) {
            if (isnan(rows->values[at])) {
                double mean = means[rows->columns[at]];
                rows->values[at] = storage->options->precision == 32 ? (float)mean : mean;
                list_imputed(storage, row, rows->columns[at]);
            }
        }
    }
}

void gk_impute(gk_table_storage *storage, const gk_schema *schema) {
    if (storage->sparse.rows.starts) {
        impute_sparse(storage, schema->means);
        return;
    }
    for (size_t row = 0; storage->options->lists_imputed && row < storage->count; row++) {
        for (size_t column = 0; column < storage->width; column++) {
            if (isnan(gk_storage_get(storage, row, column))) {
                list_imputed(storage, row, column);
            }
        }
    }
    const double *means = schema->means;
    // A model of format 1 holds unrounded means even of float32 values, and they were rounded here.
    bool rounds = storage->options->precision == 32 || schema->is_format_1;
    for (size_t column = 0; column < storage->width; column++) {
        float rounded = (float)means[column];
        if (gk_fits_float32(storage->type) &&
            (rounds ? isinf(rounded) : rounded != means[column])) {
            gk_storage_convert(storage, GK_FLOAT64);
        }
    }
    gk_parallel_ranges(storage->count, ROW_GRAIN, impute_rows, &(imputation){storage, means});
}
