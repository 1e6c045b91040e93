#include "cmd/eval/plots/roc_plot.h"

#include "common/sizes.h"

#include <stdlib.h>

enum { MOST_CURVES = 50 };

static int compare_areas(const void *a, const void *b) {
    const gk_roc_curve *first = a;
    const gk_roc_curve *second = b;
    if (first->area != second->area) {
        return first->area < second->area ? -1 : 1;
    }
    return (first->positive > second->positive) - (first->positive < second->positive);
}

// Marks at even distances along the curve tell it from the others without its colour.
static void draw_curve(const gk_chart *chart, gk_pen pen, const gk_roc_curve *curve) {
    const double mark_spacing = 0.25;
    gk_point points[GK_MOST_ROC_POINTS];
    double next_mark = mark_spacing;
    for (size_t at = 0; at < curve->count; at++) {
        points[at] = (gk_point){curve->false_rates[at], curve->true_rates[at]};
        if (pen.mark && points[at].x + points[at].y >= next_mark) {
            gk_chart_mark(chart, pen, points[at], 3);
            next_mark = points[at].x + points[at].y + mark_spacing;
        }
    }
    pen.mark = GK_NO_MARK;
    gk_chart_line(chart, pen, points, curve->count);
}

void gk_draw_roc(gk_output *svg, gk_probability_store *store, gk_point corner) {
    gk_roc_curve *curves = store->curves;
    size_t count = store->curve_count;
    size_t named = gk_least(count, GK_COLOURS);
    size_t drawn = gk_least(count, MOST_CURVES);
    if (count > named) {
        qsort(curves, count, sizeof *curves, compare_areas);
    }
    gk_chart chart = {svg,
                      {corner.x, corner.y, GK_ROC_WIDTH - GK_LEGEND_WIDTH, GK_ROC_HEIGHT},
                      count > 1 ? "ROC, each class against the rest" : "ROC",
                      "False positive rate",
                      "True positive rate",
                      gk_axis_around(0, 1),
                      .y = gk_axis_around(0, 1)};
    gk_chart_begin(&chart);
    gk_chart_guide(&chart, (gk_point){0, 0}, (gk_point){1, 1});
    const gk_pen grey = {GK_GREY, GK_NO_MARK, GK_THIN};
    for (size_t at = drawn; at-- > 0;) {
        draw_curve(&chart, at < named ? gk_series_line(at) : grey, &curves[at]);
    }
    gk_chart_legend(&chart, (gk_pen){0}, count > named ? "Weakest classes" : "Class", "AUC");
    for (size_t at = 0; at < named; at++) {
        gk_chart_legend(&chart, gk_series_line(at), store->classes.names[curves[at].positive],
                        gk_caption_of("%.3f", curves[at].area).text);
    }
    if (count > named) {
        gk_caption others = count > drawn ? gk_caption_of("next %zu of %s", drawn - named,
                                                          gk_grouped(count - named).text)
                                          : gk_counted(count - named, "other", "others");
        gk_chart_legend(&chart, grey, others.text, NULL);
    }
    gk_chart_legend(&chart, GK_GUIDE_PEN, "chance", "0.500");
}
