#include "cmd/eval/plots/confusion_plot.h"

#include "cmd/plot/chart.h"
#include "common/memory.h"
#include "common/sizes.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST = GK_MOST_CONFUSION_SIDE, LABEL_ROOM = 260, KEY_WIDTH = 110, KEY_STEPS = 20 };

static bool is_pool(const gk_confusion_side *side, size_t place) {
    return side->pooled > 0 && place == side->count - 1;
}

static gk_caption label_of(const gk_confusion_side *side, size_t place) {
    return is_pool(side, place) ? gk_caption_of("%s others", gk_grouped(side->pooled).text)
                                : gk_caption_of("%s", side->all->names[side->shown[place]]);
}

static size_t place_of(const gk_confusion_side *side, size_t index) {
    size_t place = 0;
    while (place < side->count - 1 && side->shown[place] != index) {
        place++;
    }
    return place;
}

static gk_confusion_side choose_lines(const gk_classes *all, const double *interest, size_t count) {
    size_t named = count > MOST ? MOST - 1 : count;
    gk_confusion_side side = {gk_least(count, MOST), count - named, .all = all};
    for (size_t index = 0; index < count; index++) {
        if (index < named) {
            side.shown[index] = index;
            continue;
        }
        size_t least = 0;
        for (size_t place = 1; place < named; place++) {
            least = interest[side.shown[place]] <= interest[side.shown[least]] ? place : least;
        }
        if (interest[index] > interest[side.shown[least]]) {
            for (size_t place = least; place + 1 < named; place++) {
                side.shown[place] = side.shown[place + 1];
            }
            side.shown[named - 1] = index;
        }
    }
    for (size_t place = 0; place < side.count; place++) {
        double width = gk_svg_text_width(label_of(&side, place).text, GK_SVG_FONT);
        side.label_width = fmin(fmax(side.label_width, ceil(width)), LABEL_ROOM);
    }
    return side;
}

// The classes that take part in the most mistakes, and of those that tie, the largest.
static gk_confusion_side choose_classes(const gk_labelled *labelled) {
    const gk_contingency *table = &labelled->table;
    double *interest = gk_alloc(table->class_count, sizeof *interest);
    for (size_t at = 0; at < table->class_count; at++) {
        interest[at] = (double)table->class_rows[at] / (double)(table->rows + 1);
    }
    for (size_t at = 0; at < table->cell_count; at++) {
        const gk_pair_count *cell = &table->cells[at];
        if ((labelled->input & GK_EVAL_PREDICTIONS) && cell->first != cell->second) {
            interest[cell->first] += (double)cell->count;
            interest[cell->second] += (double)cell->count;
        }
    }
    gk_confusion_side side = choose_lines(&labelled->classes, interest, table->class_count);
    free(interest);
    return side;
}

static int by_home(const void *left, const void *right, void *context) {
    const size_t *homes = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    return homes[a] != homes[b] ? (homes[a] > homes[b]) - (homes[a] < homes[b]) : (a > b) - (a < b);
}

// The clusters that hold the most of one shown class, their home. If some are left out, the rest
// go in the order of their homes, so that a good clustering makes a diagonal.
static gk_confusion_side choose_clusters(const gk_labelled *labelled,
                                         const gk_confusion_side *classes) {
    const gk_contingency *table = &labelled->table;
    double *interest = gk_alloc_zeroed(table->answer_count, sizeof *interest);
    size_t *homes = gk_alloc_zeroed(table->answer_count, sizeof *homes);
    for (size_t at = 0; at < table->cell_count; at++) {
        const gk_pair_count *cell = &table->cells[at];
        size_t place = place_of(classes, cell->first);
        if (!is_pool(classes, place) && (double)cell->count > interest[cell->second]) {
            interest[cell->second] = (double)cell->count;
            homes[cell->second] = place;
        }
    }
    gk_confusion_side side = choose_lines(&labelled->answers, interest, table->answer_count);
    if (side.pooled > 0) {
        qsort_r(side.shown, side.count - 1, sizeof *side.shown, by_home, homes);
    }
    free(interest);
    free(homes);
    return side;
}

gk_confusion_plot gk_lay_out_confusion(const gk_labelled *labelled) {
    gk_confusion_plot plot = {labelled, .classes = choose_classes(labelled)};
    plot.answers = labelled->input & GK_EVAL_PREDICTIONS ? plot.classes
                                                         : choose_clusters(labelled, &plot.classes);
    size_t longer_side = gk_clamp(gk_most(plot.classes.count, plot.answers.count), 1, MOST);
    plot.cell = (double)gk_clamp(360 / longer_side, 28, 120);
    plot.slants_answers = plot.answers.label_width > plot.cell - 4;
    double slant = plot.slants_answers ? ceil(0.71 * plot.answers.label_width) : 0;
    plot.grid =
        (gk_box){30 + fmax(plot.classes.label_width, slant - plot.cell / 2), GK_PANEL_HEADING,
                 plot.cell * (double)plot.answers.count, plot.cell * (double)plot.classes.count};
    plot.size = (gk_point){plot.grid.left + fmax(plot.grid.width + KEY_WIDTH, 240),
                           plot.grid.top + fmax(plot.grid.height + slant + 48, 180)};
    return plot;
}

// From near white to dark blue, so that lightness alone tells the share.
static void shade(gk_output *svg, gk_box box, double share) {
    static const double stops[3][3] = {{244, 248, 252}, {106, 174, 214}, {6, 62, 120}};
    size_t from = share > 0.5;
    double along = 2 * share - (double)from;
    unsigned colour = 0;
    for (size_t channel = 0; channel < 3; channel++) {
        double level = stops[from][channel] * (1 - along) + stops[from + 1][channel] * along;
        colour = colour << 8 | (unsigned)lround(level);
    }
    gk_output_printf(
        svg, "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\" fill=\"#%06x\"/>\n",
        box.left, box.top, box.width, box.height, colour);
}

static gk_caption fit_count(uint64_t count, int font, double room) {
    gk_caption text = gk_grouped(count);
    if (gk_svg_text_width(text.text, font) <= room || count < 1000) {
        return text;
    }
    const char *unit = "kMGTPE";
    double value = (double)count / 1000;
    for (; value >= 999.5; unit++) {
        value /= 1000;
    }
    return gk_caption_of("%.*f%c", value < 9.95, value, *unit);
}

static void draw_cell(gk_output *svg, gk_box box, uint64_t count, double share) {
    int font = box.width > 60 ? 14 : box.width > 32 ? GK_SVG_FONT : 10;
    gk_output_printf(svg, "<g class=\"cell\"><title>%" PRIu64 "</title>\n", count);
    shade(svg, box, share);
    if (count > 0) {
        gk_svg_text(
            svg, (gk_point){box.left + box.width / 2, box.top + box.height / 2},
            (gk_text_style){GK_TEXT_MIDDLE, font, .colour = share > 0.68 ? "#ffffff" : NULL},
            fit_count(count, font, box.width - 2).text);
    }
    gk_output_text(svg, "</g>\n");
}

static void draw_cells(gk_output *svg, const gk_confusion_plot *plot, gk_box grid) {
    const gk_contingency *table = &plot->labelled->table;
    uint64_t counts[MOST][MOST] = {{0}};
    uint64_t totals[MOST] = {0};
    for (size_t at = 0; at < table->cell_count; at++) {
        const gk_pair_count *cell = &table->cells[at];
        size_t row = place_of(&plot->classes, cell->first);
        counts[row][place_of(&plot->answers, cell->second)] += cell->count;
        totals[row] += cell->count;
    }
    for (size_t row = 0; row < plot->classes.count; row++) {
        for (size_t column = 0; column < plot->answers.count; column++) {
            uint64_t count = counts[row][column];
            // Shaded, a pool of answers would pass for one answer that many rows got.
            bool is_shaded = count > 0 && !is_pool(&plot->answers, column);
            gk_box box = {grid.left + plot->cell * (double)column,
                          grid.top + plot->cell * (double)row, plot->cell - 1, plot->cell - 1};
            draw_cell(svg, box, count, is_shaded ? (double)count / (double)totals[row] : 0);
        }
    }
}

static void draw_labels(gk_output *svg, const gk_confusion_plot *plot, gk_box grid) {
    for (size_t row = 0; row < plot->classes.count; row++) {
        gk_svg_text(svg, (gk_point){grid.left - 7, grid.top + plot->cell * ((double)row + 0.5)},
                    (gk_text_style){GK_TEXT_END, .room = LABEL_ROOM},
                    label_of(&plot->classes, row).text);
    }
    gk_text_style style = {plot->slants_answers ? GK_TEXT_END : GK_TEXT_MIDDLE,
                           .angle = plot->slants_answers ? -45 : 0, .room = LABEL_ROOM};
    double below = grid.top + grid.height + (plot->slants_answers ? 8 : 14);
    for (size_t column = 0; column < plot->answers.count; column++) {
        gk_svg_text(svg, (gk_point){grid.left + plot->cell * ((double)column + 0.5), below}, style,
                    label_of(&plot->answers, column).text);
    }
}

static void draw_key(gk_output *svg, gk_point corner) {
    enum { STEP = 6 };
    gk_text_style faint = {.colour = GK_FAINT_INK};
    gk_svg_text(svg, (gk_point){corner.x, corner.y + 8}, faint, "Share of the");
    gk_svg_text(svg, (gk_point){corner.x, corner.y + 23}, faint, "true class");
    for (int step = 0; step <= KEY_STEPS; step++) {
        gk_box box = {corner.x, corner.y + 40 + STEP * step, 14, STEP};
        int percent = 100 - 100 * step / KEY_STEPS;
        shade(svg, box, percent / 100.0);
        if (percent % 50 == 0) {
            gk_svg_text(svg, (gk_point){box.left + 20, box.top + STEP / 2.0}, faint,
                        gk_caption_of("%d%%", percent).text);
        }
    }
}

void gk_draw_confusion(gk_output *svg, const gk_confusion_plot *plot, gk_point corner) {
    bool predicts = plot->labelled->input & GK_EVAL_PREDICTIONS;
    const char *label = plot->labelled->columns.label_name;
    gk_box grid = plot->grid;
    grid.left += corner.x;
    grid.top += corner.y;
    gk_svg_text(svg, (gk_point){grid.left, corner.y + 10},
                (gk_text_style){.size = 14, .bold = true},
                predicts ? "Confusion matrix" : "Rows of each class and cluster");
    draw_cells(svg, plot, grid);
    draw_labels(svg, plot, grid);
    draw_key(svg, (gk_point){grid.left + grid.width + 16, grid.top});
    gk_svg_text(svg, (gk_point){grid.left + grid.width / 2, corner.y + plot->size.y - 11},
                (gk_text_style){GK_TEXT_MIDDLE, .size = 13},
                predicts ? "Predicted class" : "Cluster");
    gk_svg_text(svg, (gk_point){corner.x + 7, grid.top + grid.height / 2},
                (gk_text_style){GK_TEXT_MIDDLE, 13, .angle = -90, .room = fmax(grid.height, 80)},
                label && grid.height >= 200 ? gk_caption_of("True class (%s)", label).text
                                            : "True class");
}
