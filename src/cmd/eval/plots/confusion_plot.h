// The table of true classes against answers, as a panel of shaded cells.
#ifndef GK_CMD_EVAL_PLOTS_CONFUSION_PLOT_H
#define GK_CMD_EVAL_PLOTS_CONFUSION_PLOT_H

#include "cmd/eval/labelled.h"
#include "cmd/plot/svg.h"

enum { GK_MOST_CONFUSION_SIDE = 30 };

// The matrix's rows, or its columns. When there are too many, the most telling are shown and
// the last one pools the rest.
typedef struct {
    size_t count;
    size_t pooled; // how many the last one stands for, or 0
    size_t shown[GK_MOST_CONFUSION_SIDE];
    const gk_classes *all;
    double label_width;
} gk_confusion_side;

typedef struct {
    const gk_labelled *labelled;
    gk_confusion_side classes;
    gk_confusion_side answers;
    double cell;
    bool slants_answers;
    gk_box grid; // within the panel
    gk_point size;
} gk_confusion_plot;

gk_confusion_plot gk_lay_out_confusion(const gk_labelled *labelled);
void gk_draw_confusion(gk_output *svg, const gk_confusion_plot *plot, gk_point corner);

#endif
