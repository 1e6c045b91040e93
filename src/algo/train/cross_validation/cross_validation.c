#include "algo/train/cross_validation/cross_validation.h"

#include "common/memory.h"
#include "common/sorting.h"
#include "io/progress.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_OWN_VALUES = 60, PATIENCE = 2 };

// Each fold fits a run of the candidates in turn, so that its rows are copied once for them all.
typedef struct {
    const gk_cross_validation *job;
    gk_fold *folds;
    size_t first;
    size_t count;
    gk_fold_result *results; // [candidate][fold]
    atomic_size_t fits_done;
} round_of_fits;

static void fit_path(void *context, size_t fold, size_t worker) {
    (void)worker;
    round_of_fits *round = context;
    const gk_cross_validation *job = round->job;
    gk_train_options options = job->options;
    options.is_for_fold = true;
    for (size_t at = 0; at < round->count; at++) {
        options.l2 = job->candidates[round->first + at].l2;
        round->results[at * job->fold_count + fold] = gk_fit_fold(&round->folds[fold], &options);
        gk_progress(GK_PHASE_VALIDATING, round->first * job->fold_count + ++round->fits_done,
                    job->count * job->fold_count);
    }
    gk_fold_drop_rows(&round->folds[fold]);
}

// One small fit cannot keep the threads busy, but a copy of large rows for each would be too much.
// Sparse rows get less room, since their folds seldom need a copy if they take turns.
static bool fits_side_by_side(const gk_cross_validation *job) {
    const gk_train_input *input = job->split.input;
    const size_t most_bytes = (size_t)1 << (input->sparse ? 26 : 29);
    const size_t bytes_per_parameter = 100;
    size_t each = 2 * gk_stored_bytes(&input->rows, input->sparse) +
                  bytes_per_parameter * input->rows.width *
                      gk_score_count(input->model->logistic.class_count);
    size_t at_once = gk_least(job->fold_count, gk_thread_count());
    return at_once > 1 && !job->split.gpu && !input->rows.spread && !gk_memory_budget_is_given() &&
           each <= gk_budget_share(most_bytes, 4) / at_once;
}

static void summarise(const gk_cross_validation *job, const gk_fold_result *folds,
                      gk_candidate *candidate) {
    double count = (double)job->fold_count;
    candidate->converged = true;
    for (const gk_fold_result *fold = folds; fold < folds + job->fold_count; fold++) {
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
        for (const gk_fold_result *fold = folds; fold < folds + job->fold_count; fold++) {
            candidate->deviations[metric] +=
                (fold->metrics[metric] - mean) * (fold->metrics[metric] - mean);
        }
        candidate->deviations[metric] = sqrt(candidate->deviations[metric] / count);
    }
    candidate->has_failed |=
        isnan(candidate->means[job->metric]) || (job->strict && !candidate->converged);
    job->report(job->context, candidate);
}

// Takes the candidates from `first` on.
static void evaluate(const gk_cross_validation *job, gk_fold *folds, size_t first) {
    size_t count = job->count - first;
    round_of_fits round = {job, folds, first, count,
                           .results = gk_alloc(count, job->fold_count * sizeof(gk_fold_result))};
    if (!job->split.takes_turns) {
        gk_parallel_for(job->fold_count, fit_path, &round);
    } else {
        for (size_t fold = 0; fold < job->fold_count; fold++) {
            fit_path(&round, fold, 0);
        }
    }
    for (size_t at = 0; at < count; at++) {
        summarise(job, round.results + at * job->fold_count, &job->candidates[first + at]);
    }
    free(round.results);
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
    gk_sort_numbers(sizes, count);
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
    int step = plan.first;
    do {
        size_t first = job->count;
        do {
            job->candidates[job->count++] =
                (gk_candidate){.c = value_at(step), .l2 = 1 / value_at(step)};
        } while (step++ < plan.least_last && job->count < MOST_OWN_VALUES);
        evaluate(job, folds, first);
    } while (job->count < MOST_OWN_VALUES && !has_stopped_improving(job));
}

const gk_candidate *gk_cross_validate(gk_cross_validation *job) {
    // A limit must be named, or give way to the CPU, for all the rows and not for a fold's.
    if (job->split.device->card.memory > 0 &&
        gk_choose_training_device(job->split.device, job->split.input)) {
        gk_training_close(gk_training_open(job->split.input, &job->options, job->split.device));
    }
    job->split.gpu = gk_choose_training_device(job->split.device, job->split.input);
    job->split.ranks_rows = job->metric == GK_CV_ROC_AUC;
    job->split.takes_turns = !fits_side_by_side(job);
    gk_fold *folds = gk_alloc(job->fold_count, sizeof *folds);
    for (size_t fold = 0; fold < job->fold_count; fold++) {
        folds[fold] = (gk_fold){&job->split, .number = fold};
    }
    if (job->count > 0) {
        evaluate(job, folds, 0);
    } else {
        search_range(job, folds);
    }
    for (size_t fold = 0; fold < job->fold_count; fold++) {
        gk_fold_release(&folds[fold]);
    }
    free(folds);
    return best_by(job, job->metric, 0);
}
