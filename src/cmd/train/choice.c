#include "cmd/train/choice.h"

#include "algo/train/cross_validation/folds.h"
#include "common/error.h"
#include "common/memory.h"
#include "table/columns/strings/classes.h"

#include <stdlib.h>

const char *const gk_cv_metric_names[GK_CV_METRICS] = {"log_loss", "accuracy", "balanced_accuracy",
                                                       "f1_macro", "roc_auc"};

// Those of the rows that have labels, on all the ranks.
static gk_texts group_names(const gk_train_flags *flags, const gk_table *table) {
    gk_texts own = {0};
    for (size_t row = 0; row < table->rows.count; row++) {
        size_t input_row = gk_table_input_row(table, row);
        size_t length = gk_texts_length(table->texts[0], input_row);
        if (gk_texts_length(table->labels, input_row) == 0) {
            continue;
        }
        if (length == 0) {
            gk_fail(GK_EXIT_DATA, "%s: column %s: the group is empty",
                    gk_table_place(table, input_row).text, gk_quote(flags->cv_group).text);
        }
        gk_texts_add(&own, gk_texts_at(table->texts[0], input_row), length);
    }
    if (!table->rows.spread) {
        return own;
    }
    gk_texts all = gk_texts_joined(&own, gk_join_everywhere);
    gk_texts_release(&own);
    return all;
}

// Two groups are the same by the rule for labels.
static uint32_t *number_groups(const gk_train_flags *flags, const gk_table *table, size_t *count) {
    gk_texts names = group_names(flags, table);
    gk_symbols symbols = {0};
    uint32_t *groups = gk_alloc_big(names.count, sizeof *groups);
    for (size_t row = 0; row < names.count; row++) {
        groups[row] =
            gk_symbols_add(&symbols, gk_texts_at(&names, row), gk_texts_length(&names, row));
    }
    gk_classes distinct = gk_classes_of(&symbols);
    for (size_t row = 0; row < names.count; row++) {
        groups[row] = distinct.of_symbol[groups[row]];
    }
    *count = distinct.count;
    gk_classes_release(&distinct);
    gk_symbols_release(&symbols);
    gk_texts_release(&names);
    return groups;
}

// For the rows of all the ranks, so that their number does not change the folds.
static uint32_t *assign_folds(const gk_train_flags *flags, const gk_table *table,
                              const gk_train_input *input) {
    size_t rows = input->rows.count;
    uint32_t *joined =
        input->rows.spread ? gk_join_everywhere(input->labels, rows, sizeof *joined, &rows) : NULL;
    size_t group_count = rows;
    uint32_t *groups = flags->cv_group ? number_groups(flags, table, &group_count) : NULL;
    if (group_count < flags->folds) {
        gk_fail(GK_EXIT_DATA, "%zu folds need as many %s, but there are %zu; see --cv",
                flags->folds, groups ? "groups" : "rows", group_count);
    }
    uint32_t *folds = gk_assign_folds(&(gk_fold_request){
        rows, joined ? joined : input->labels, input->model->logistic.class_count, groups,
        group_count, flags->folds, flags->train.seed});
    gk_free_big(groups);
    gk_free_big(joined);
    return folds;
}

// `has_rows` is [fold][class], and counts those with any weight.
static void check_fold(const gk_train_flags *flags, const gk_model *model, const size_t *has_rows,
                       size_t fold, bool *warned) {
    size_t classes = model->logistic.class_count;
    const size_t *totals = has_rows + flags->folds * classes;
    size_t trained = 0;
    size_t held_out = 0;
    const char *lost = NULL;
    for (size_t label = 0; label < classes; label++) {
        size_t own = has_rows[fold * classes + label];
        trained += own < totals[label];
        held_out += own > 0;
        lost = own > 0 && own == totals[label] ? model->logistic.classes[label] : lost;
    }
    if (lost && trained < 2) {
        gk_fail(GK_EXIT_DATA,
                "cannot cross-validate: every row of class %s is in one fold, which leaves one "
                "class to train on",
                gk_quote(lost).text);
    }
    if (held_out < (flags->cv_metric == GK_CV_ROC_AUC ? 2U : 1U)) {
        gk_fail(GK_EXIT_DATA, "a fold has %s; lower --cv from %zu",
                held_out ? "only one class, so it has no roc_auc" : "no row with any weight",
                flags->folds);
    }
    if (lost && !*warned) {
        gk_warn("every row of class %s is in one fold, whose model cannot learn that class",
                gk_quote(lost).text);
        *warned = true;
    }
}

static void check_folds(const gk_train_flags *flags, const gk_split *split) {
    const gk_train_input *input = split->input;
    size_t classes = input->model->logistic.class_count;
    size_t *has_rows =
        gk_alloc_zeroed(flags->folds + 1, classes * sizeof *has_rows); // the last are totals
    for (size_t row = 0; row < input->rows.count; row++) {
        bool counts = !input->weights || input->weights[row] > 0;
        has_rows[split->fold_of_row[row] * classes + input->labels[row]] += counts;
        has_rows[flags->folds * classes + input->labels[row]] += counts;
    }
    gk_reduce_across(input->rows.spread, has_rows, (flags->folds + 1) * classes, GK_ADD_INTEGERS);
    bool warned = false;
    for (size_t fold = 0; fold < flags->folds; fold++) {
        check_fold(flags, input->model, has_rows, fold, &warned);
    }
    free(has_rows);
}

typedef struct {
    const gk_train_flags *flags;
    const gk_cross_validation *job;
} watching;

static void show_candidate(const void *context, const gk_candidate *candidate) {
    const watching *run = context;
    size_t done = (size_t)(candidate - run->job->candidates) + 1;
    gk_cv_metric other = run->job->metric == GK_CV_LOG_LOSS ? GK_CV_ACCURACY : run->job->metric;
    if (run->flags->shared.verbose && done == 1) {
        gk_note("%10s %11s %9s %17s %9s %10s", "C", "log_loss", "sd", gk_cv_metric_names[other],
                "sd", "nonzero");
    }
    if (run->flags->shared.verbose) {
        gk_note("%10g %11.6f %9.6f %17.6f %9.6f %10.0f%s", candidate->c,
                candidate->means[GK_CV_LOG_LOSS], candidate->deviations[GK_CV_LOG_LOSS],
                candidate->means[other], candidate->deviations[other], candidate->nonzeros,
                candidate->converged ? "" : "  not converged");
    }
}

static void judge_choice(const gk_train_flags *flags, const gk_choice *choice) {
    const gk_cross_validation *job = &choice->job;
    const gk_candidate *best = choice->best;
    if (!best) {
        gk_fail(GK_EXIT_NOT_CONVERGED, "no value of C converged in every fold, so nothing was "
                                       "written; train without cross-validation to see why");
    }
    for (const gk_candidate *each = job->candidates; each < job->candidates + job->count; each++) {
        if (each->has_failed) {
            gk_warn("C = %g did not converge in every fold, so it could not be chosen", each->c);
        }
    }
    bool is_first = best == job->candidates;
    // -C auto stops only where larger values gain next to nothing.
    bool is_last_given = flags->c_count > 0 && best == job->candidates + job->count - 1;
    if (job->count > 1 && (is_first || is_last_given)) {
        gk_warn("the best C, %g, is the %s that was tried, so a %s one may be better", best->c,
                is_first ? "least" : "greatest", is_first ? "smaller" : "larger");
    }
    if (job->count > 1 && flags->shared.verbose) {
        gk_note("C = %g has the best %s", best->c, gk_cv_metric_names[job->metric]);
    }
}

gk_choice gk_choose_penalty(const gk_train_flags *flags, const gk_table *table,
                            const gk_train_input *input, gk_device *device) {
    uint32_t *folds = assign_folds(flags, table, input);
    gk_choice choice = {.job = {.split = {input, folds + gk_first_row(&input->rows), table->imputed,
                                          table->imputed_count, device, .ranks_rows = false},
                                .fold_count = flags->folds,
                                .options = flags->train,
                                .metric = flags->cv_metric,
                                .strict = flags->shared.strict,
                                .count = flags->c_count,
                                .report = show_candidate}};
    check_folds(flags, &choice.job.split);
    watching run = {flags, &choice.job};
    choice.job.context = &run;
    choice.job.candidates = flags->c_count ? gk_alloc(flags->c_count, sizeof(gk_candidate)) : NULL;
    for (size_t at = 0; at < flags->c_count; at++) {
        double c = flags->c_values[at];
        choice.job.candidates[at] = (gk_candidate){.c = c, .l2 = at == 0 ? flags->train.l2 : 1 / c};
    }
    choice.best = gk_cross_validate(&choice.job);
    choice.job.context = NULL;
    choice.job.split.fold_of_row = NULL;
    gk_free_big(folds);
    judge_choice(flags, &choice);
    return choice;
}

void gk_write_choice(const gk_choice *choice, gk_json *json) {
    const gk_cross_validation *job = &choice->job;
    gk_json_count(json, "folds", job->fold_count);
    gk_json_text(json, "cv_metric", gk_cv_metric_names[job->metric]);
    gk_json_array(json, "candidates");
    for (const gk_candidate *each = job->candidates; each < job->candidates + job->count; each++) {
        gk_json_object(json, NULL);
        gk_json_number(json, "C", each->c);
        for (gk_cv_metric metric = 0; metric < GK_CV_ROC_AUC || metric == job->metric; metric++) {
            char *key = gk_format_text("%s_sd", gk_cv_metric_names[metric]);
            gk_json_number(json, gk_cv_metric_names[metric], each->means[metric]);
            gk_json_number(json, key, each->deviations[metric]);
            free(key);
        }
        gk_json_number(json, "nonzero_coefficients", each->nonzeros);
        gk_json_count(json, "evaluations", each->evaluations);
        gk_json_bool(json, "converged", each->converged);
        gk_json_end(json);
    }
    gk_json_end(json);
}
