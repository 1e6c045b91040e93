#include "algo/train/cross_validation/cross_validation.h"

#include "common/memory.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"

#include <stdlib.h>

enum { MOST_OWN_VALUES = 60, PATIENCE = 2 };

typedef struct {
    gk_fold *folds;
    gk_train_options options;
} round_of_fits;

static void fit_one(void *context, size_t fold, size_t worker) {
    (void)worker;
    const round_of_fits *round = context;
    gk_fit_fold(&round->folds[fold], &round->options);
}

// One small fit cannot keep the threads busy, but a copy of large rows for each would be too much.
static bool fits_side_by_side(const gk_cross_validation *job) {
    const size_t most_bytes = (size_t)1 << 29;
    const size_t bytes_per_parameter = 100;
    const gk_train_input *input = job->split.input;
    size_t each = 2 * gk_stored_bytes(&input->rows, input->sparse) +
                  bytes_per_parameter * input->rows.width *
                      gk_score_count(input->model->logistic.class_count);
    return !input->rows.spread && !gk_memory_budget_is_given() &&
           each <= gk_budget_share(most_bytes, 4) / gk_clamp(job->fold_count, 1, gk_thread_count());
}

static void evaluate(const gk_cross_validation *job, gk_fold *folds, gk_candidate *candidate) {
    round_of_fits round = {folds, job->options};
    round.options.l2 = candidate->l2;
    round.options.is_for_fold = true;
    if (fits_side_by_side(job)) {
        gk_parallel_for(job->fold_count, fit_one, &round);
    } else {
        for (size_t fold = 0; fold < job->fold_count; fold++) {
            fit_one(&round, fold, 0);
        }
    }
    double count = (double)job->fold_count;
    candidate->converged = true;
    for (const gk_fold *fold = folds; fold < folds + job->fold_count; fold++) {
        candidate->converged &= fold->state == GK_CONVERGED;
        candidate->has_failed |= !gk_ended_as_asked(fold->state, &job->options);
        candidate->nonzeros += (double)fold->nonzeros;
        candidate->evaluations += fold->evaluations;
        for (size_t metric = 0; metric < GK_CV_METRICS; metric++) {
            candidate->means[metric] += fold->metrics[metric];
        }
    }
    candidate->nonzeros /= count;
    for (size_t metric = 0; metric < GK_CV_METRICS; metric++) {
        double mean = candidate->means[metric] /= count;
        for (const gk_fold *fold = folds; fold < folds + job->fold_count; fold++) {
            candidate->deviations[metric] +=
                (fold->metrics[metric] - mean) * (fold->metrics[metric] - mean);
        }
        candidate->deviations[metric] = sqrt(candidate->deviations[metric] / count);
    }
    candidate->has_failed |=
        isnan(candidate->means[job->metric]) || (job->strict && !candidate->converged);
    job->report(job->context, candidate);
}

// Of those that have not failed. A later one must beat it by `margin`, as a share.
static const gk_candidate *best_by(const gk_cross_validation *job, gk_cv_metric metric,
                                   double margin) {
    double sign = metric == GK_CV_LOG_LOSS ? -1 : 1;
    const gk_candidate *best = NULL;
    for (const gk_candidate *each = job->candidates; each < job->candidates + job->count; each++) {
        if (!each->has_failed && (!best || sign * (each->means[metric] - best->means[metric]) >
                                               margin * best->means[metric])) {
            best = each;
        }
    }
    return best;
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

// As twice the logarithms of C. Below the first, every coefficient is all but zero. From the
// second, the penalty no longer hides even the smaller columns, so a score that has stopped
// improving is not on a plateau between columns of different units.
typedef struct {
    int first;
    int least_last;
} steps;

static steps plan_steps(const gk_cross_validation *job) {
    const gk_train_input *input = job->split.input;
    double weight = input->weights ? 0 : (double)input->rows.count;
    for (size_t row = 0; input->weights && row < input->rows.count; row++) {
        weight += input->weights[row];
    }
    gk_reduce_across(input->rows.spread, &weight, 1, GK_ADD_NUMBERS);
    double *sizes = gk_alloc_zeroed(input->rows.width, sizeof *sizes);
    size_t count = 0;
    for (size_t column = 0; column < input->rows.width; column++) {
        double size = input->columns[column].deviation /
                      (input->model->scale ? input->model->scale[column] : 1);
        if (size > 0) {
            sizes[count++] = log10(size);
        }
    }
    qsort(sizes, count, sizeof *sizes, by_value);
    double largest = sizes[count > 0 ? count - 1 : 0];
    double small = sizes[count / 10];
    free(sizes);

    // A column's curvature is up to weight * size^2 / 4, and its slope up to weight * size / 2.
    double ratio = job->options.l1_ratio;
    double log_weight = log10(weight);
    double first =
        fmax(log10(1 - ratio) - log_weight - 2 * largest, log10(ratio) - log_weight - largest);
    double last =
        fmax(log10(1 - ratio) - log_weight - 2 * small, log10(ratio) - log_weight / 2 - small);
    const double most_exponent = 250;
    return (steps){(int)floor(2 * fmin(fmax(first, -most_exponent), most_exponent)),
                   (int)ceil(2 * fmin(fmax(last, -most_exponent), most_exponent))};
}

// 1, 3, 10, 30 and so on, each the nearest double to that decimal where the power is exact.
static double value_at(int step) {
    int exponent = (int)floor(step / 2.0);
    double digit = step == 2 * exponent ? 1 : 3;
    return exponent < 0 ? digit / pow(10, -exponent) : digit * pow(10, exponent);
}

static bool has_stopped_improving(const gk_cross_validation *job) {
    const double margin = 1e-3;
    const double vanished_loss = 1e-4;
    const gk_candidate *last = &job->candidates[job->count - 1];
    const gk_candidate *by_loss = best_by(job, GK_CV_LOG_LOSS, margin);
    return !by_loss || last->means[GK_CV_LOG_LOSS] < vanished_loss ||
           (last - by_loss >= PATIENCE && last - best_by(job, job->metric, margin) >= PATIENCE);
}

static void search_range(gk_cross_validation *job, gk_fold *folds) {
    steps plan = plan_steps(job);
    job->candidates = gk_alloc_zeroed(MOST_OWN_VALUES, sizeof *job->candidates);
    for (int step = plan.first; job->count < MOST_OWN_VALUES; step++) {
        gk_candidate *candidate = &job->candidates[job->count++];
        *candidate = (gk_candidate){.c = value_at(step), .l2 = 1 / value_at(step)};
        evaluate(job, folds, candidate);
        if (step >= plan.least_last && has_stopped_improving(job)) {
            break;
        }
    }
}

const gk_candidate *gk_cross_validate(gk_cross_validation *job) {
    job->split.ranks_rows = job->metric == GK_CV_ROC_AUC;
    gk_fold *folds = gk_alloc(job->fold_count, sizeof *folds);
    for (size_t fold = 0; fold < job->fold_count; fold++) {
        folds[fold] = (gk_fold){&job->split, .number = fold};
    }
    for (size_t at = 0; at < job->count; at++) {
        evaluate(job, folds, &job->candidates[at]);
    }
    if (job->count == 0) {
        search_range(job, folds);
    }
    for (size_t fold = 0; fold < job->fold_count; fold++) {
        gk_fold_release(&folds[fold]);
    }
    free(folds);
    return best_by(job, job->metric, 0);
}
