#include "cmd/eval/plots/score_plot.h"

#include "cmd/eval/plots/confusion_plot.h"
#include "cmd/eval/plots/decision_plot.h"
#include "cmd/eval/plots/roc_plot.h"

enum { LEAST_WIDTH = 520, MOST_WIDTH = 1400, GAP = 12 };

static gk_caption summarise(const gk_metric_list *metrics, bool has_roc) {
    const double *values = metrics->values;
    gk_caption rows = gk_counted((uint64_t)values[GK_EVAL_ROWS], "row", "rows");
    if (values[GK_EVAL_ROWS] == 0) {
        return gk_caption_of("No row could be scored");
    }
    if (!(metrics->input & (GK_EVAL_PREDICTIONS | GK_EVAL_CLUSTERS))) {
        return gk_caption_of("%s; ROC AUC %.3f", rows.text, values[GK_EVAL_ROC_AUC]);
    }
    if (!(metrics->input & GK_EVAL_PREDICTIONS)) {
        return gk_caption_of("%s; purity %.3f, ARI %.3f, NMI %.3f", rows.text,
                             values[GK_EVAL_PURITY], values[GK_EVAL_ARI], values[GK_EVAL_NMI]);
    }
    return gk_caption_of("%s; accuracy %.3f, macro F1 %.3f%s", rows.text, values[GK_EVAL_ACCURACY],
                         values[GK_EVAL_F1_MACRO],
                         has_roc ? gk_caption_of(", ROC AUC %.3f", values[GK_EVAL_ROC_AUC]).text
                                 : "");
}

// Panels go from left to right, and to a new row when one would be too wide.
typedef struct {
    gk_point next;
    gk_point end;
} layout;

static gk_point place_panel(layout *page, gk_point size) {
    if (page->next.x > GK_SVG_MARGIN && page->next.x + size.x > MOST_WIDTH) {
        page->next = (gk_point){GK_SVG_MARGIN, page->end.y + GAP};
    }
    gk_point corner = page->next;
    page->next.x += size.x + GAP;
    page->end =
        (gk_point){fmax(page->end.x, corner.x + size.x), fmax(page->end.y, corner.y + size.y)};
    return corner;
}

static gk_box chart_at(gk_point corner) {
    return (gk_box){corner.x, corner.y, GK_ROC_WIDTH - GK_LEGEND_WIDTH, GK_ROC_HEIGHT};
}

void gk_write_score_plot(const char *path, gk_labelled *labelled, const gk_metric_list *metrics,
                         const gk_decision *decision) {
    bool has_confusion = labelled->input & (GK_EVAL_PREDICTIONS | GK_EVAL_CLUSTERS);
    bool has_roc = labelled->probabilities.curve_count > 0;
    bool has_precision = has_roc && decision->positive;
    bool has_calibration = has_precision && (labelled->input & GK_EVAL_PROBABILITIES);
    gk_confusion_plot confusion = gk_lay_out_confusion(labelled);

    const gk_point start = {GK_SVG_MARGIN, GK_SVG_HEADING};
    const gk_point chart = {GK_ROC_WIDTH, GK_ROC_HEIGHT};
    layout page = {start, start};
    if (has_confusion) { // as wide as a chart if there are two rows, so that the columns line up
        place_panel(&page, (gk_point){fmax(confusion.size.x, has_precision ? chart.x : 0),
                                      confusion.size.y});
    }
    gk_point roc = has_roc ? place_panel(&page, chart) : start;
    gk_point precision = has_precision ? place_panel(&page, chart) : start;
    gk_point calibration = has_calibration ? place_panel(&page, chart) : start;

    const char *title = !has_confusion ? "Scores against the true classes"
                        : labelled->input & GK_EVAL_PREDICTIONS
                            ? "Predictions against the true classes"
                            : "Clusters against the true classes";
    gk_output *svg = gk_svg_open(
        path, (gk_point){fmax(page.end.x + GK_SVG_MARGIN, LEAST_WIDTH), page.end.y + GAP}, title,
        summarise(metrics, has_roc).text);
    if (has_confusion && labelled->table.rows > 0) {
        gk_draw_confusion(svg, &confusion, start);
    }
    if (has_roc) {
        gk_draw_roc(svg, &labelled->probabilities, roc);
    }
    if (has_precision) {
        gk_class_column column = gk_class_column_of(&labelled->probabilities.table,
                                                    labelled->probabilities.curves->positive);
        gk_draw_precision_recall(svg, chart_at(precision), &column, decision,
                                 metrics->values[GK_EVAL_AVERAGE_PRECISION]);
        if (has_calibration) {
            gk_draw_calibration(svg, chart_at(calibration), &column, decision,
                                metrics->values[GK_EVAL_BRIER]);
        }
    }
    gk_svg_close(svg);
}
