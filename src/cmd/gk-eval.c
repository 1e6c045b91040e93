// gk-eval: scores predictions, clusters and neighbour lists against the truth.
#include "cmd/cli/report.h"
#include "cmd/eval/class_tables.h"
#include "cmd/eval/decision.h"
#include "cmd/eval/measures/measure.h"
#include "cmd/eval/measures/neighbours.h"
#include "cmd/eval/plots/score_plot.h"
#include "common/error.h"

typedef struct {
    gk_eval_flags flags;
    gk_scorer scorer;     // under --model
    gk_labelled labelled; // unless --truth
    gk_decision decision;
    gk_metric_list metrics;
    gk_stage_times seconds;
    double mark;
} command;

static void require_input(bool holds, const char *flag, const char *needed) {
    if (!holds) {
        gk_fail(GK_EXIT_USAGE, "%s needs %s", flag, needed);
    }
}

// Before reading, so as to fail early, and again after, since p_ columns may prove to be something
// other than probabilities.
static void check_flags_against_input(const gk_eval_flags *flags, const gk_labelled *labelled) {
    const char *labels = "the true classes; see --label and --labels";
    const char *scores = "a classifier as --model, the columns of gk-predict --proba, or --score";
    unsigned input = labelled->input;
    require_input(!flags->shared.decision.has_threshold || (input & GK_EVAL_RANKING), "--threshold",
                  scores);
    require_input(flags->view != GK_SHOW_THRESHOLDS || (input & GK_EVAL_RANKING), "--thresholds",
                  scores);
    require_input(!flags->shared.decision.positive ||
                      (input & (GK_EVAL_PREDICTIONS | GK_EVAL_RANKING)),
                  "--positive", "predictions or scores, not clusters");
    gk_require_gate_metrics(&flags->gates, input);
    if (flags->view == GK_SHOW_CONFUSION || flags->view == GK_SHOW_PER_CLASS) {
        require_input(!flags->score || flags->shared.decision.has_threshold, flags->view_flag,
                      "predictions, which --threshold makes of scores");
    }
    require_input(flags->view != GK_SHOW_PER_CLASS || (input & GK_EVAL_PREDICTIONS), "--per-class",
                  "predictions; for clusters there is --confusion");
    require_input(flags->view != GK_SHOW_CONFUSION || labelled->columns.has_labels, "--confusion",
                  labels);
    require_input(!flags->shared.plot || labelled->columns.has_labels, "--plot", labels);
}

// Probabilities take memory for every row, so they are kept only if something uses them.
static bool uses_probabilities(const gk_eval_flags *flags, const gk_scorer *scorer) {
    return (flags->view != GK_SHOW_CONFUSION && flags->view != GK_SHOW_PER_CLASS) ||
           flags->shared.plot || flags->shared.report || flags->shared.decision.positive ||
           gk_has_threshold(flags, scorer) ||
           gk_gates_use(&flags->gates, GK_EVAL_PROBABILITIES | GK_EVAL_RANKING | GK_EVAL_POSITIVE |
                                           GK_EVAL_NEIGHBOURS);
}

static void evaluate_labelled(command *run) {
    gk_eval_flags *flags = &run->flags;
    gk_labelled *labelled = &run->labelled;
    gk_scorer *scorer = flags->model ? &run->scorer : NULL;
    if (scorer) {
        gk_scorer_open(scorer, &flags->shared, flags->model);
    }
    if (scorer && scorer->model.kind == GK_MODEL_LOGISTIC && flags->shared.decision.has_threshold) {
        gk_set_decision(&scorer->model, flags->shared.decision);
    }
    gk_labelled_open(labelled, flags, scorer);
    check_flags_against_input(flags, labelled);
    gk_labelled_read(labelled, uses_probabilities(flags, scorer));
    check_flags_against_input(flags, labelled);
    run->seconds.read = gk_lap(&run->mark);
    run->decision = gk_decide(labelled, flags);
    run->metrics = gk_measure_labelled(labelled, flags, run->decision.positive);
}

static void write_report(const command *run) {
    gk_report report = {.device = "cpu",
                        .kernel = "cpu",
                        .rows = (size_t)run->metrics.values[GK_EVAL_ROWS],
                        .skipped = (size_t)run->metrics.values[GK_EVAL_SKIPPED],
                        .features = run->labelled.features,
                        .seconds = run->seconds};
    if (run->flags.model) {
        gk_scoring_totals scoring = gk_scorer_totals(&run->scorer);
        report.device = scoring.gpu ? gk_gpu_name(scoring.gpu) : "cpu";
        report.kernel = scoring.kernel;
        report.scored = run->labelled.columns.reader;
        report.gpu_peak_bytes = scoring.gpu_peak_bytes;
        report.seconds = gk_add_stage_times(report.seconds, scoring.seconds);
    }
    gk_json json = gk_report_open(&run->flags.shared, &report);
    gk_json_count(&json, "unanswered", run->metrics.unanswered);
    if (run->decision.positive) {
        gk_json_text(&json, "positive", run->decision.positive);
    }
    if (run->decision.has_threshold) {
        gk_json_number(&json, "threshold", run->decision.threshold);
    }
    gk_json_object(&json, "metrics");
    gk_add_metrics(&json, &run->metrics);
    gk_json_end(&json);
    gk_report_gates(&json, &run->flags.gates, &run->metrics);
    gk_report_close(&json);
}

static void write_view(const command *run) {
    bool escapes = run->flags.shared.write.escape_formulas;
    gk_output *output = gk_output_open(run->flags.shared.output);
    switch (run->flags.view) {
    case GK_SHOW_METRICS:
        gk_write_metrics_csv(output, &run->metrics);
        break;
    case GK_SHOW_JSON:
        gk_write_metrics_json(output, &run->metrics);
        break;
    case GK_SHOW_CONFUSION:
        gk_write_confusion(output, &run->labelled, escapes);
        break;
    case GK_SHOW_PER_CLASS:
        gk_write_per_class(output, &run->labelled, escapes);
        break;
    case GK_SHOW_THRESHOLDS:
        gk_write_thresholds(output, &run->labelled, run->decision.positive);
        break;
    }
    gk_output_close(output);
}

// The view goes after the files, because a closed pipe ends the process.
static void write_results(command *run) {
    const gk_options *options = &run->flags.shared;
    if (run->metrics.values[GK_EVAL_ROWS] == 0) {
        gk_warn("no row could be scored, so the metrics are undefined");
    }
    gk_output_hold();
    if (options->plot) {
        gk_write_score_plot(options->plot, &run->labelled, &run->metrics, &run->decision);
    }
    run->seconds.write = gk_lap(&run->mark);
    if (options->report) {
        write_report(run);
    }
    write_view(run);
    gk_output_commit();
}

int main(int argc, char **argv) {
    command run = {.flags = gk_parse_eval_flags(argc, argv)};
    run.mark = run.flags.shared.started;
    if (run.flags.truth) {
        gk_require_gate_metrics(&run.flags.gates, GK_EVAL_NEIGHBOURS);
        run.metrics = gk_measure_neighbours(&run.flags);
        run.seconds.read = gk_lap(&run.mark);
    } else {
        evaluate_labelled(&run);
    }
    gk_read_gates(&run.flags.gates, &run.metrics);
    run.seconds.compute = gk_lap(&run.mark);
    write_results(&run);
    gk_explain_gates(&run.flags.gates, &run.metrics);
    gk_exit status = gk_gates_pass(&run.flags.gates, &run.metrics) ? GK_EXIT_OK : GK_EXIT_GATE;
    gk_gates_release(&run.flags.gates);
    if (!run.flags.truth) {
        gk_labelled_close(&run.labelled);
    }
    if (run.flags.model) {
        gk_scorer_close(&run.scorer);
        gk_end_tool(status);
    }
    return (int)status;
}
