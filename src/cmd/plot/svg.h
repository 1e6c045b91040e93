// A self-contained SVG file, and the text in it. Lengths are pixels, from the top left.
#ifndef GK_CMD_PLOT_SVG_H
#define GK_CMD_PLOT_SVG_H

#include "io/output.h"

#include <stdint.h>

#define GK_INK "#222222"
#define GK_FAINT_INK "#5f6368"

enum { GK_SVG_MARGIN = 24, GK_SVG_HEADING = 72, GK_SVG_FONT = 12 };

typedef struct {
    double x;
    double y;
} gk_point;

typedef struct {
    double left;
    double top;
    double width;
    double height;
} gk_box;

// Begins the picture with its two lines of heading, which take GK_SVG_HEADING of the height.
gk_output *gk_svg_open(const char *path, gk_point size, const char *title, const char *subtitle);
void gk_svg_close(gk_output *svg);

// Zero is GK_SVG_FONT in GK_INK, starting at the point.
typedef struct {
    enum { GK_TEXT_START, GK_TEXT_MIDDLE, GK_TEXT_END } anchor;
    int size;
    bool bold;
    int angle; // degrees clockwise
    const char *colour;
    double room; // longer text is cut, and ends in an ellipsis
} gk_text_style;

// `at` is half way up the letters. Any bytes will do: what cannot be shown becomes U+FFFD.
void gk_svg_text(gk_output *svg, gk_point at, gk_text_style style, const char *text);

// An estimate on the wide side, since the viewer chooses the font.
double gk_svg_text_width(const char *text, int size);

// For a call's argument, as in gk_caption_of("%d rows", 3).text. What does not fit is dropped.
typedef struct {
    char text[400];
} gk_caption;

GK_PRINTF(1) gk_caption gk_caption_of(const char *format, ...);

// "12,345"
gk_caption gk_grouped(uint64_t count);

// "1 row" or "12,345 rows"
gk_caption gk_counted(uint64_t count, const char *one, const char *many);

#endif
