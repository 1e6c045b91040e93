#include "cmd/train/history.h"

#include "common/error.h"
#include "common/memory.h"

static const char *iteration_word(const gk_history *history) {
    return history->training->options.solver == GK_SOLVER_SGD ? "epoch" : "iteration";
}

static void take_figures(const gk_training *training, gk_history_entry *entry) {
    entry->iteration = training->iterate.iterations;
    entry->objective = gk_training_objective(training);
    entry->log_loss = gk_training_log_loss(training);
    entry->errors = (size_t)training->value.fit.errors;
}

static void test(const gk_history *history, gk_history_entry *entry) {
    gk_training_update_model(history->training);
    entry->test = gk_held_out_score(history->held_out, history->training->input->model);
    entry->is_tested = true;
    if (history->verbose) {
        gk_note("%s %zu: test log loss %.6g, top-1 %.6g, top-5 %.6g", iteration_word(history),
                entry->iteration, entry->test.log_loss, entry->test.accuracy,
                entry->test.top5_accuracy);
    }
}

void gk_history_add(gk_history *history) {
    const gk_training *training = history->training;
    history->entries =
        gk_grow(history->entries, &history->capacity, history->count + 1, sizeof *history->entries);
    gk_history_entry *entry = &history->entries[history->count++];
    *entry = (gk_history_entry){.seconds = training->seconds.compute - history->seconds_before};
    take_figures(training, entry);
    double passes = (double)(training->objective.evaluations - history->evaluations_before);
    history->seconds_before = training->seconds.compute;
    history->evaluations_before = training->objective.evaluations;
    if (history->verbose) {
        double bytes =
            passes * (double)gk_stored_bytes(&training->input->rows, training->input->sparse);
        gk_note("%s %zu: objective %.9g, log loss %.6g, %zu errors, %.3f ms, %.2f GB/s",
                iteration_word(history), entry->iteration, entry->objective, entry->log_loss,
                entry->errors, 1e3 * entry->seconds, bytes / entry->seconds / 1e9);
    }
    if (history->held_out && entry->iteration % history->test_every == 0) {
        test(history, entry);
    }
}

void gk_history_finish(gk_history *history) {
    if (history->count == 0) {
        gk_history_add(history);
    }
    gk_history_entry *last = &history->entries[history->count - 1];
    take_figures(history->training, last);
    if (history->held_out && !last->is_tested) {
        test(history, last);
    }
}

void gk_history_write(const gk_history *history, gk_json *json) {
    gk_json_array(json, "history");
    for (const gk_history_entry *entry = history->entries;
         entry < history->entries + history->count; entry++) {
        gk_json_object(json, NULL);
        gk_json_count(json, "iteration", entry->iteration);
        gk_json_number(json, "objective", entry->objective);
        gk_json_number(json, "log_loss", entry->log_loss);
        gk_json_count(json, "errors", entry->errors);
        gk_json_number(json, "seconds", entry->seconds);
        if (entry->is_tested) {
            gk_json_number(json, "test_log_loss", entry->test.log_loss);
            gk_json_number(json, "test_accuracy", entry->test.accuracy);
            gk_json_number(json, "test_top5_accuracy", entry->test.top5_accuracy);
        }
        gk_json_end(json);
    }
    gk_json_end(json);
}
