#include "cmd/train/learning_plot.h"

#include "cmd/plot/chart.h"
#include "common/memory.h"

#include <stdlib.h>

enum { WIDTH = 860, PANEL_HEIGHT = 300 };

typedef enum { LOSS, TEST_LOSS, ACCURACY, TEST_ACCURACY, TEST_TOP5, CURVES } curve_kind;

typedef struct {
    gk_point *points;
    size_t count;
} curve;

// A row of no weight is never counted as an error.
static size_t count_weighted_rows(const gk_train_input *input) {
    size_t count = input->rows.count;
    for (size_t row = 0; input->weights && row < input->rows.count; row++) {
        count -= input->weights[row] == 0;
    }
    return gk_count_across(input->rows.spread, count);
}

static void trace(const gk_history *history, curve_kind kind, curve *traced) {
    double rows = (double)count_weighted_rows(history->training->input);
    *traced = (curve){gk_alloc(history->count, sizeof(gk_point)), 0};
    for (size_t at = 0; at < history->count; at++) {
        const gk_history_entry *entry = &history->entries[at];
        const double figures[CURVES] = {[LOSS] = entry->log_loss,
                                        [TEST_LOSS] = entry->test.log_loss,
                                        [ACCURACY] = 100 * (1 - (double)entry->errors / rows),
                                        [TEST_ACCURACY] = 100 * entry->test.accuracy,
                                        [TEST_TOP5] = 100 * entry->test.top5_accuracy};
        if (entry->is_tested || kind == LOSS || kind == ACCURACY) {
            traced->points[traced->count++] = (gk_point){(double)entry->iteration, figures[kind]};
        }
    }
}

// The curves are the training rows', the held-out rows' and their top 5, in that order.
static void draw_panel(gk_chart chart, const curve *curves, size_t count, bool is_loss) {
    static const char *const names[] = {"training", "held out", "held out, top 5"};
    gk_extent extent = GK_NO_EXTENT;
    for (size_t at = 0; at < count; at++) {
        gk_extend(&extent, curves[at].points, curves[at].count);
    }
    chart.title = is_loss ? "Loss" : "Accuracy";
    chart.y_title = is_loss ? "Mean log loss" : "Rows classed correctly (%)";
    chart.y = is_loss                        ? gk_axis_over(0, extent.high.y)
              : extent.low.y < extent.high.y ? gk_axis_over(extent.low.y, extent.high.y)
                                             : gk_axis_over(0, 100);
    gk_chart_begin(&chart);
    for (size_t at = 0; at < count && curves[at].count > 0; at++) {
        double last = curves[at].points[curves[at].count - 1].y;
        gk_chart_line(&chart, gk_series_line(at), curves[at].points, curves[at].count);
        gk_chart_legend(&chart, gk_series_line(at), names[at],
                        gk_caption_of(is_loss ? "%.4g" : "%.1f%%", last).text);
    }
}

void gk_write_learning_plot(const char *path, const gk_history *history) {
    const gk_training *training = history->training;
    size_t classes = training->input->model->logistic.class_count;
    size_t last = history->entries[history->count - 1].iteration;
    bool is_sgd = training->options.solver == GK_SOLVER_SGD;
    gk_caption subtitle = gk_caption_of(
        "%s, %s, %s; %s after %s",
        gk_counted(gk_total_rows(&training->input->rows), "row", "rows").text,
        gk_counted(training->input->rows.width, "feature", "features").text,
        gk_counted(classes, "class", "classes").text,
        training->state == GK_CONVERGED ? "converged" : "not converged",
        gk_counted(last, is_sgd ? "epoch" : "iteration", is_sgd ? "epochs" : "iterations").text);
    curve curves[CURVES];
    for (curve_kind kind = 0; kind < CURVES; kind++) {
        trace(history, kind, &curves[kind]);
    }
    gk_chart chart = {
        gk_svg_open(path, (gk_point){WIDTH, GK_SVG_HEADING + 2 * PANEL_HEIGHT + 20},
                    "Learning curves", subtitle.text),
        {GK_SVG_MARGIN, GK_SVG_HEADING, WIDTH - 2 * GK_SVG_MARGIN - GK_LEGEND_WIDTH, PANEL_HEIGHT},
        .x_title = is_sgd ? "Epoch" : "Iteration",
        .x = gk_axis_over_counts((double)history->entries[0].iteration, (double)last),
    };
    draw_panel(chart, &curves[LOSS], 2, true);
    chart.box.top += PANEL_HEIGHT + 8;
    draw_panel(chart, &curves[ACCURACY], classes > 5 ? 3 : 2, false);
    gk_svg_close(chart.svg);
    for (curve_kind kind = 0; kind < CURVES; kind++) {
        free(curves[kind].points);
    }
}
