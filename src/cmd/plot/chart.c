#include "cmd/plot/chart.h"

enum { MOST_MARKED_POINTS = 30, LEGEND_LINE = 20 };

gk_pen gk_series_marks(size_t series) {
    // Okabe and Ito's, without the yellow, which is lost on white.
    static const char *const colours[GK_COLOURS] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                    "#56b4e9", "#d55e00", "#444444"};
    return (gk_pen){colours[series % GK_COLOURS], GK_CIRCLE + series % 4, GK_NO_LINE};
}

gk_pen gk_series_line(size_t series) {
    gk_pen pen = gk_series_marks(series);
    pen.line = GK_SOLID;
    return pen;
}

gk_point gk_chart_place(const gk_chart *chart, gk_point value) {
    const gk_box *frame = &chart->frame;
    return (gk_point){frame->left + frame->width * gk_axis_share(&chart->x, value.x),
                      frame->top + frame->height * (1 - gk_axis_share(&chart->y, value.y))};
}

static double widest_label(const gk_axis *axis) {
    double widest = 0;
    for (size_t tick = 0; tick < axis->ticks; tick++) {
        widest = fmax(widest, gk_svg_text_width(gk_axis_label(axis, tick).text, GK_SVG_FONT));
    }
    return widest;
}

static void draw_x_ticks(const gk_chart *chart) {
    const gk_axis *axis = &chart->x;
    double spacing = chart->frame.width * (axis->step / (axis->high - axis->low));
    size_t stride = (size_t)ceil((widest_label(axis) + 8) / spacing);
    gk_output_text(chart->svg, "<g class=\"x-axis\">\n");
    for (size_t tick = 0; tick < axis->ticks; tick++) {
        gk_point at = gk_chart_place(chart, (gk_point){gk_axis_tick(axis, tick), chart->y.low});
        gk_output_printf(chart->svg, "<path d=\"M%.1f %.1fV%.1f\" stroke=\"#e6e8eb\"/>\n", at.x,
                         at.y, chart->frame.top);
        if (tick % stride == 0) {
            gk_svg_text(chart->svg, (gk_point){at.x, at.y + 14},
                        (gk_text_style){GK_TEXT_MIDDLE, .colour = GK_FAINT_INK},
                        gk_axis_label(axis, tick).text);
        }
    }
    gk_output_text(chart->svg, "</g>\n");
}

static void draw_y_ticks(const gk_chart *chart) {
    const gk_axis *axis = &chart->y;
    gk_output_text(chart->svg, "<g class=\"y-axis\">\n");
    for (size_t tick = 0; tick < axis->ticks; tick++) {
        gk_point at = gk_chart_place(chart, (gk_point){chart->x.low, gk_axis_tick(axis, tick)});
        gk_output_printf(chart->svg, "<path d=\"M%.1f %.1fh%.1f\" stroke=\"#e6e8eb\"/>\n", at.x,
                         at.y, chart->frame.width);
        gk_svg_text(chart->svg, (gk_point){at.x - 7, at.y},
                    (gk_text_style){GK_TEXT_END, .colour = GK_FAINT_INK},
                    gk_axis_label(axis, tick).text);
    }
    gk_output_text(chart->svg, "</g>\n");
}

void gk_chart_begin(gk_chart *chart) {
    const gk_box *box = &chart->box;
    double left = 30 + fmax(30, ceil(widest_label(&chart->y)));
    double top = chart->title ? GK_PANEL_HEADING : 4;
    gk_box frame = {box->left + left, box->top + top, box->width - left, box->height - top - 48};
    chart->frame = frame;
    draw_x_ticks(chart);
    draw_y_ticks(chart);
    gk_output_printf(chart->svg,
                     "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"none\" "
                     "stroke=\"" GK_GREY "\"/>\n",
                     frame.left, frame.top, frame.width, frame.height);
    if (chart->title) {
        gk_svg_text(chart->svg, (gk_point){frame.left, box->top + 10},
                    (gk_text_style){.size = 14, .bold = true}, chart->title);
    }
    gk_svg_text(chart->svg, (gk_point){frame.left + frame.width / 2, frame.top + frame.height + 37},
                (gk_text_style){GK_TEXT_MIDDLE, 13, .room = frame.width}, chart->x_title);
    gk_svg_text(chart->svg, (gk_point){box->left + 7, frame.top + frame.height / 2},
                (gk_text_style){GK_TEXT_MIDDLE, 13, .angle = -90, .room = frame.height + 40},
                chart->y_title);
}

// The shapes have about the same area.
static void draw_mark(gk_output *svg, gk_pen pen, gk_point at, double r) {
    if (pen.mark == GK_CIRCLE) {
        gk_output_printf(svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.2g\" fill=\"%s\"/>\n", at.x,
                         at.y, r, pen.colour);
        return;
    }
    gk_output_printf(svg, "<path d=\"M%.1f %.1f", at.x, at.y);
    if (pen.mark == GK_SQUARE) {
        double s = 0.9 * r;
        gk_output_printf(svg, "m%.2g %.2gh%.2gv%.2gh%.2gz", -s, -s, 2 * s, 2 * s, -2 * s);
    } else if (pen.mark == GK_TRIANGLE) {
        double s = 1.25 * r;
        gk_output_printf(svg, "m0 %.2gl%.2g %.2gh%.2gz", -1.1 * s, s, 1.8 * s, -2 * s);
    } else if (pen.mark == GK_DIAMOND) {
        double s = 1.3 * r;
        gk_output_printf(svg, "m0 %.2gl%.2g %.2g %.2g %.2g %.2g %.2gz", -s, s, s, -s, s, -s, -s);
    } else {
        gk_output_printf(svg, "m%.2g 0h%.2gm%.2g %.2gv%.2g", -r, 2 * r, -r, -r, 2 * r);
    }
    gk_output_printf(svg, "\" %s=\"%s\"/>\n", pen.mark == GK_CROSS ? "stroke" : "fill", pen.colour);
}

void gk_chart_mark(const gk_chart *chart, gk_pen pen, gk_point value, double radius) {
    draw_mark(chart->svg, pen, gk_chart_place(chart, value), radius);
}

static void begin_line(gk_output *svg, gk_pen pen) {
    gk_output_printf(svg,
                     "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"%d\" "
                     "stroke-linejoin=\"round\"%s points=\"",
                     pen.colour, pen.line == GK_SOLID ? 2 : 1,
                     pen.line == GK_DASHED ? " stroke-dasharray=\"5 4\"" : "");
}

static bool is_finite(gk_point point) {
    return isfinite(point.x) && isfinite(point.y);
}

// Of the points that share a column of pixels with `first`, writes the two ends and the two
// extremes, so that no spike is lost. Returns the next column's first.
static size_t write_column(const gk_chart *chart, const gk_point *points, size_t first,
                           size_t count) {
    double column = floor(gk_chart_place(chart, points[first]).x);
    size_t lowest = first;
    size_t highest = first;
    size_t end = first + 1;
    for (; end < count && is_finite(points[end]) &&
           floor(gk_chart_place(chart, points[end]).x) == column;
         end++) {
        lowest = points[end].y < points[lowest].y ? end : lowest;
        highest = points[end].y > points[highest].y ? end : highest;
    }
    for (size_t at = first; at < end; at++) {
        if (at == first || at == lowest || at == highest || at == end - 1) {
            gk_point place = gk_chart_place(chart, points[at]);
            gk_output_printf(chart->svg, "%.1f,%.1f ", place.x, place.y);
        }
    }
    return end;
}

void gk_chart_line(const gk_chart *chart, gk_pen pen, const gk_point *points, size_t count) {
    begin_line(chart->svg, pen);
    for (size_t at = 0; at < count;) {
        at = is_finite(points[at]) ? write_column(chart, points, at, count) : at + 1;
    }
    gk_output_text(chart->svg, "\"/>\n");
    for (size_t at = 0; pen.mark && count <= MOST_MARKED_POINTS && at < count; at++) {
        if (is_finite(points[at])) {
            gk_chart_mark(chart, pen, points[at], 3);
        }
    }
}

void gk_chart_guide(const gk_chart *chart, gk_point from, gk_point to) {
    gk_chart_line(chart, GK_GUIDE_PEN, (gk_point[]){from, to}, 2);
}

gk_point gk_chart_legend(gk_chart *chart, gk_pen pen, const char *name, const char *figure) {
    double left = chart->box.left + chart->box.width + 18;
    double right = left + GK_LEGEND_WIDTH - 18;
    gk_point sample = {left + 10,
                       chart->frame.top + 8 + LEGEND_LINE * (double)chart->legend_lines++};
    if (pen.line) {
        begin_line(chart->svg, pen);
        gk_output_printf(chart->svg, "%.1f,%.1f %.1f,%.1f\"/>\n", left, sample.y, left + 20,
                         sample.y);
    }
    if (pen.mark) {
        draw_mark(chart->svg, pen, sample, pen.line ? 3 : 4.5);
    }
    gk_point start = {pen.colour ? left + 27 : left, sample.y};
    double room = right - start.x - (figure ? gk_svg_text_width(figure, GK_SVG_FONT) + 4 : 0);
    gk_svg_text(chart->svg, start,
                (gk_text_style){.colour = pen.colour ? NULL : GK_FAINT_INK, .room = room}, name);
    if (figure) {
        gk_svg_text(chart->svg, (gk_point){right, sample.y},
                    (gk_text_style){GK_TEXT_END, .colour = GK_FAINT_INK}, figure);
    }
    return sample;
}

void gk_extend(gk_extent *extent, const gk_point *points, size_t count) {
    for (const gk_point *point = points; point < points + count; point++) {
        if (is_finite(*point)) {
            extent->low = (gk_point){fmin(extent->low.x, point->x), fmin(extent->low.y, point->y)};
            extent->high =
                (gk_point){fmax(extent->high.x, point->x), fmax(extent->high.y, point->y)};
        }
    }
}
