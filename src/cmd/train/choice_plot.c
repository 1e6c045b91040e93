#include "cmd/train/choice_plot.h"

#include "cmd/plot/chart.h"
#include "common/memory.h"

#include <stdlib.h>

enum { WIDTH = 860, PANEL_HEIGHT = 300 };

typedef enum { MEAN, BELOW, ABOVE, NONZEROS, CURVES } curve_kind;

static void mark_best(gk_chart *chart, const gk_choice *choice) {
    double x = log10(choice->best->c);
    gk_chart_guide(chart, (gk_point){x, chart->y.low}, (gk_point){x, chart->y.high});
    gk_chart_legend(chart, GK_GUIDE_PEN, "chosen C", gk_caption_of("%g", choice->best->c).text);
}

static void draw_scores(gk_chart chart, const gk_choice *choice, const gk_point *points) {
    const gk_cross_validation *job = &choice->job;
    gk_pen band = {GK_GREY, GK_NO_MARK, GK_THIN};
    gk_extent extent = GK_NO_EXTENT;
    gk_extend(&extent, points, NONZEROS * job->count);
    chart.title = "Held-out score";
    chart.y_title = gk_cv_metric_names[job->metric];
    chart.y = gk_axis_over(extent.low.y, extent.high.y);
    gk_chart_begin(&chart);
    gk_chart_line(&chart, band, points + BELOW * job->count, job->count);
    gk_chart_line(&chart, band, points + ABOVE * job->count, job->count);
    gk_chart_line(&chart, gk_series_line(0), points, job->count);
    gk_chart_legend(&chart, gk_series_line(0), "mean of the folds",
                    gk_caption_of("%.4g", choice->best->means[job->metric]).text);
    gk_chart_legend(&chart, band, "one standard deviation", NULL);
    mark_best(&chart, choice);
}

static void draw_sizes(gk_chart chart, const gk_choice *choice, const gk_point *points) {
    gk_extent extent = GK_NO_EXTENT;
    gk_extend(&extent, points, choice->job.count);
    chart.title = "Size of the model";
    chart.y_title = "Coefficients that are not zero";
    chart.y = gk_axis_over(0, fmax(extent.high.y, 1));
    gk_chart_begin(&chart);
    gk_chart_line(&chart, gk_series_line(0), points, choice->job.count);
    gk_chart_legend(&chart, gk_series_line(0), "mean of the folds",
                    gk_caption_of("%.0f", choice->best->nonzeros).text);
    mark_best(&chart, choice);
}

void gk_write_choice_plot(const char *path, const gk_choice *choice) {
    const gk_cross_validation *job = &choice->job;
    size_t count = job->count;
    gk_point *points = gk_alloc(CURVES * count, sizeof *points);
    for (size_t at = 0; at < count; at++) {
        const gk_candidate *each = &job->candidates[at];
        double mean = each->means[job->metric];
        double deviation = each->deviations[job->metric];
        const double figures[CURVES] = {mean, mean - deviation, mean + deviation, each->nonzeros};
        for (curve_kind kind = 0; kind < CURVES; kind++) {
            points[kind * count + at] = (gk_point){log10(each->c), figures[kind]};
        }
    }
    bool has_sizes = job->options.l1_ratio > 0; // which are otherwise all the same
    gk_caption subtitle =
        gk_caption_of("%s, %zu folds, %zu values of C",
                      gk_counted(gk_total_rows(&job->split.input->rows), "row", "rows").text,
                      job->fold_count, count);
    gk_chart chart = {
        gk_svg_open(path, (gk_point){WIDTH, GK_SVG_HEADING + (1 + has_sizes) * PANEL_HEIGHT + 20},
                    "Cross-validation", subtitle.text),
        {GK_SVG_MARGIN, GK_SVG_HEADING, WIDTH - 2 * GK_SVG_MARGIN - GK_LEGEND_WIDTH, PANEL_HEIGHT},
        .x_title = "log10 of C",
        .x = gk_axis_around(points[0].x, points[count - 1].x),
    };
    draw_scores(chart, choice, points);
    if (has_sizes) {
        chart.box.top += PANEL_HEIGHT + 8;
        draw_sizes(chart, choice, points + NONZEROS * count);
    }
    gk_svg_close(chart.svg);
    free(points);
}
