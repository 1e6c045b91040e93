#include "cmd/eval/score_plot.h"

#include "cmd/eval/confusion_plot.h"
#include "cmd/eval/roc_plot.h"

enum { LEAST_WIDTH = 520, MOST_WIDTH = 1400, GAP = 12 };

static gk_caption summarise(const gk_metric_list *metrics, bool has_roc) {
    const double *values = metrics->values;
    gk_caption rows = gk_counted((uint64_t)values[GK_EVAL_ROWS], "row", "rows");
    if (values[GK_EVAL_ROWS] == 0) {
        return gk_caption_of("No row could be scored");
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

void gk_write_score_plot(const char *path, gk_labelled *labelled, const gk_metric_list *metrics) {
    gk_confusion_plot confusion = gk_lay_out_confusion(labelled);
    bool has_roc = labelled->probabilities.curve_count > 0;
    gk_point corner = {GK_SVG_MARGIN, GK_SVG_HEADING};
    gk_point end = {corner.x + confusion.size.x, corner.y + confusion.size.y};
    gk_point roc = end.x + GK_ROC_WIDTH <= MOST_WIDTH ? (gk_point){end.x + GAP, corner.y}
                                                      : (gk_point){corner.x, end.y + GAP};
    if (has_roc) {
        end = (gk_point){fmax(end.x, roc.x + GK_ROC_WIDTH), fmax(end.y, roc.y + GK_ROC_HEIGHT)};
    }
    gk_output *svg =
        gk_svg_open(path, (gk_point){fmax(end.x + GK_SVG_MARGIN, LEAST_WIDTH), end.y + GAP},
                    labelled->input & GK_EVAL_PREDICTIONS ? "Predictions against the true classes"
                                                          : "Clusters against the true classes",
                    summarise(metrics, has_roc).text);
    if (labelled->table.rows > 0) {
        gk_draw_confusion(svg, &confusion, corner);
    }
    if (has_roc) {
        gk_draw_roc(svg, &labelled->probabilities, roc);
    }
    gk_svg_close(svg);
}
