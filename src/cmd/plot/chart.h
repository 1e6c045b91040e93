// A pair of axes, the lines and marks on them, and a legend.
#ifndef GK_CMD_PLOT_CHART_H
#define GK_CMD_PLOT_CHART_H

#include "cmd/plot/axis.h"

#include <math.h>

#define GK_GREY "#b4b8bd"

enum { GK_COLOURS = 7, GK_LEGEND_WIDTH = 210, GK_PANEL_HEADING = 26 };

typedef enum { GK_NO_MARK, GK_CIRCLE, GK_SQUARE, GK_TRIANGLE, GK_DIAMOND, GK_CROSS } gk_mark;

typedef struct {
    const char *colour;
    gk_mark mark;
    enum { GK_NO_LINE, GK_SOLID, GK_DASHED, GK_THIN } line;
} gk_pen;

// Colours that stay apart under colour blindness, with shapes as well. The pair repeats after 28.
gk_pen gk_series_marks(size_t series);
gk_pen gk_series_line(size_t series);

// Set the members before `frame`.
typedef struct {
    gk_output *svg;
    gk_box box;        // for the axes and their labels; the legend lies to the right of it
    const char *title; // may be NULL
    const char *x_title;
    const char *y_title;
    gk_axis x;
    gk_axis y;

    gk_box frame;
    size_t legend_lines;
} gk_chart;

// Draws the grid and the labels. It comes before the rest.
void gk_chart_begin(gk_chart *chart);

// From the axes' units to pixels.
gk_point gk_chart_place(const gk_chart *chart, gk_point value);

// `x` never falls, and points that are not finite are left out. However many there are, at most
// four are written for each pixel of width. They are marked if they are few.
void gk_chart_line(const gk_chart *chart, gk_pen pen, const gk_point *points, size_t count);

// A dashed line between two values.
void gk_chart_guide(const gk_chart *chart, gk_point from, gk_point to);
#define GK_GUIDE_PEN ((gk_pen){GK_FAINT_INK, GK_NO_MARK, GK_DASHED})

void gk_chart_mark(const gk_chart *chart, gk_pen pen, gk_point value, double radius);

// Adds a line to the legend, with `figure` at its right end unless that is NULL. Returns where the
// sample of the pen is. A zeroed pen makes the line a remark.
gk_point gk_chart_legend(gk_chart *chart, gk_pen pen, const char *name, const char *figure);

// The corners of the least box around some points. Start from GK_NO_EXTENT.
typedef struct {
    gk_point low;
    gk_point high;
} gk_extent;
#define GK_NO_EXTENT ((gk_extent){{INFINITY, INFINITY}, {-INFINITY, -INFINITY}})

void gk_extend(gk_extent *extent, const gk_point *points, size_t count);

#endif
