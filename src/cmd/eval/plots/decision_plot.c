#include "cmd/eval/plots/decision_plot.h"

#include "common/sizes.h"

#include <stdlib.h>

enum { RESOLUTION = 512, MARKS = 9, BINS = 10 };

static gk_point place_of(const gk_ranking *ranking, gk_operating_point point) {
    double hits = (double)point.true_positives;
    return (gk_point){hits / (double)ranking->positives,
                      hits / (hits + (double)point.false_positives)};
}

// Where a threshold lies on the curve. It is not finite if nothing is flagged.
static gk_point place_at(const gk_ranking *ranking, double threshold) {
    gk_operating_point last = {0};
    for (gk_operating_point next = {0};
         gk_lower_threshold(ranking, &next) && next.threshold >= threshold;) {
        last = next;
    }
    return place_of(ranking, last);
}

// Keeps the first and the last point in each narrow band of recall.
static void draw_curve(const gk_chart *chart, const gk_ranking *ranking) {
    gk_point points[2 * RESOLUTION + 2];
    size_t count = 0;
    double band = -1;
    for (gk_operating_point point = {0}; gk_lower_threshold(ranking, &point);) {
        gk_point place = place_of(ranking, point);
        if (floor(place.x * RESOLUTION) > band) {
            band = floor(place.x * RESOLUTION);
            points[count] = place;
            count += 2;
        }
        points[count - 1] = place;
    }
    gk_chart_line(chart, (gk_pen){gk_series_line(0).colour, GK_NO_MARK, GK_SOLID}, points, count);
}

// Tenths for probabilities. Scores have no set range, so they get the ticks of an axis over theirs.
static gk_axis round_thresholds(const gk_class_column *column) {
    if (!column->table->are_scores) {
        return (gk_axis){0, 1, 1, 0.1, MARKS};
    }
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t row = 0; row < column->table->rows; row++) {
        low = fmin(low, gk_class_score(column, row));
        high = fmax(high, gk_class_score(column, row));
    }
    return gk_axis_around(low, high);
}

// A threshold whose label would run into the one before is left out.
static void mark_thresholds(const gk_chart *chart, const gk_ranking *ranking, gk_axis thresholds,
                            gk_pen pen) {
    const double least_gap = 24;
    gk_point last = {INFINITY, INFINITY};
    for (size_t tick = 0; tick < thresholds.ticks; tick++) {
        gk_caption label = gk_axis_label(&thresholds, tick);
        gk_point value = place_at(ranking, strtod(label.text, NULL));
        gk_point at = gk_chart_place(chart, value);
        if (isnan(value.y) || hypot(at.x - last.x, at.y - last.y) < least_gap) {
            continue;
        }
        last = at;
        gk_chart_mark(chart, pen, value, 3);
        bool has_room = value.x > 0.15; // to its left
        gk_svg_text(
            chart->svg, (gk_point){at.x + (has_room ? -6 : 6), at.y + (has_room ? 10 : -8)},
            (gk_text_style){has_room ? GK_TEXT_END : GK_TEXT_START, 11, .colour = GK_FAINT_INK},
            label.text);
    }
}

static gk_chart unit_chart(gk_output *svg, gk_box box, const char *title, const char *x_title,
                           const char *y_title) {
    gk_chart chart = {
        svg, box, title, x_title, y_title, gk_axis_around(0, 1), .y = gk_axis_around(0, 1)};
    gk_chart_begin(&chart);
    return chart;
}

void gk_draw_precision_recall(gk_output *svg, gk_box box, const gk_class_column *column,
                              const gk_decision *decision, double average_precision) {
    const gk_pen round = {GK_INK, GK_CIRCLE, GK_NO_LINE};
    const gk_pen chosen = {gk_series_marks(5).colour, GK_DIAMOND, GK_NO_LINE};
    gk_ranking ranking = gk_rank_by_class_score(column);
    gk_chart chart = unit_chart(svg, box, "Precision against recall", "Recall", "Precision");
    double share = (double)ranking.positives / (double)column->table->rows;
    gk_chart_guide(&chart, (gk_point){0, share}, (gk_point){1, share});
    draw_curve(&chart, &ranking);
    mark_thresholds(&chart, &ranking, round_thresholds(column), round);
    gk_chart_legend(&chart, (gk_pen){0}, "Class", "average precision");
    gk_chart_legend(&chart, (gk_pen){gk_series_line(0).colour, GK_NO_MARK, GK_SOLID},
                    decision->positive, gk_caption_of("%.3f", average_precision).text);
    gk_chart_legend(&chart, GK_GUIDE_PEN, "chance", gk_caption_of("%.3f", share).text);
    gk_chart_legend(&chart, round, "threshold", NULL);
    gk_point in_use = place_at(&ranking, decision->threshold);
    if (decision->has_threshold && !isnan(in_use.y)) {
        gk_chart_mark(&chart, chosen, in_use, 5);
        gk_chart_legend(&chart, chosen, "in use", gk_caption_of("%.4g", decision->threshold).text);
    }
    gk_ranking_release(&ranking);
}

void gk_draw_calibration(gk_output *svg, gk_box box, const gk_class_column *column,
                         const gk_decision *decision, double brier) {
    const gk_class_probabilities *table = column->table;
    gk_point points[BINS] = {{0}};
    size_t rows[BINS] = {0};
    for (size_t row = 0; row < table->rows; row++) {
        double probability = gk_class_score(column, row);
        size_t bin = gk_least((size_t)(probability * BINS), BINS - 1);
        points[bin].x += probability;
        points[bin].y += table->class_of_row[row] == column->positive;
        rows[bin]++;
    }
    for (size_t bin = 0; bin < BINS; bin++) { // an empty bin becomes NaN, which is not drawn
        points[bin] =
            (gk_point){points[bin].x / (double)rows[bin], points[bin].y / (double)rows[bin]};
    }
    gk_chart chart =
        unit_chart(svg, box, "Calibration", "Mean probability", "Share that is positive");
    gk_chart_guide(&chart, (gk_point){0, 0}, (gk_point){1, 1});
    gk_chart_line(&chart, gk_series_line(0), points, BINS);
    gk_chart_legend(&chart, (gk_pen){0}, "Class", "Brier score");
    gk_chart_legend(&chart, gk_series_line(0), decision->positive,
                    gk_caption_of("%.3f", brier).text);
    gk_chart_legend(&chart, GK_GUIDE_PEN, "calibrated", NULL);
    gk_chart_legend(&chart, (gk_pen){0}, "Probability", "rows");
    for (size_t bin = 0; bin < BINS; bin++) {
        gk_caption range =
            gk_caption_of("%.1f to %.1f", (double)bin / BINS, (double)(bin + 1) / BINS);
        gk_chart_legend(&chart, (gk_pen){0}, range.text, gk_grouped(rows[bin]).text);
    }
}
