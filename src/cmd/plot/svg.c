#include "cmd/plot/svg.h"

#include "common/number.h"
#include "common/utf8.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { REPLACEMENT = 0xFFFD, MOST_ROOM = 2000 };

// XML forbids some of these, and the others would break the line or turn its neighbours round.
static bool is_showable(uint32_t c) {
    return c >= 0x20 && !(c >= 0x7F && c <= 0x9F) && !(c >= 0x2028 && c <= 0x202E) &&
           !(c >= 0x2066 && c <= 0x2069) && c != 0xFFFE && c != 0xFFFF;
}

static uint32_t take_character(const char **text) {
    uint32_t character = 0;
    size_t size = gk_utf8_decode(*text, strnlen(*text, 4), &character);
    *text += size ? size : 1;
    return size && is_showable(character) ? character : REPLACEMENT;
}

static double ems_of(uint32_t c) {
    if (c >= 0x80) {
        return c >= 0x2E80 ? 1.05 : 0.7;
    }
    if (strchr(" .,:;'!|()fijlrt", (int)c)) {
        return 0.36;
    }
    if (strchr("MWmw@%", (int)c)) {
        return 0.98;
    }
    return (c >= 'A' && c <= 'Z') || strchr("&<>=+#", (int)c) ? 0.76 : 0.62;
}

double gk_svg_text_width(const char *text, int size) {
    double width = 0;
    while (*text && width <= MOST_ROOM) {
        width += size * ems_of(take_character(&text));
    }
    return width;
}

// Where the longest end of the text that fits the room begins.
static const char *tail_within(const char *text, int size, double room) {
    double width = 0;
    for (const char *at = text; *at;) {
        width += size * ems_of(take_character(&at));
    }
    while (*text && width > room) {
        width -= size * ems_of(take_character(&text));
    }
    return text;
}

// Long names often differ only at their ends, so it is the middle that is left out.
static void write_escaped(gk_output *svg, const char *text, int size, double room) {
    bool is_cut = gk_svg_text_width(text, size) > room;
    double left = is_cut ? 0.6 * (room - size) : INFINITY;
    while (*text) {
        const char *start = text;
        uint32_t c = take_character(&text);
        left -= size * ems_of(c);
        if (left < 0) {
            gk_output_text(svg, "\u2026");
            text = tail_within(text, size, 0.4 * (room - size));
            left = INFINITY;
            continue;
        }
        const char *spelling = c == '&'           ? "&amp;"
                               : c == '<'         ? "&lt;"
                               : c == '>'         ? "&gt;"
                               : c == REPLACEMENT ? "\uFFFD"
                                                  : NULL;
        if (spelling) {
            gk_output_text(svg, spelling);
        } else {
            gk_output_write(svg, start, (size_t)(text - start));
        }
    }
}

void gk_svg_text(gk_output *svg, gk_point at, gk_text_style style, const char *text) {
    int size = style.size ? style.size : GK_SVG_FONT;
    // Not every viewer knows dominant-baseline.
    gk_output_printf(svg, "<text x=\"%.1f\" y=\"%.1f\"", at.x, at.y + 0.35 * size);
    if (style.anchor != GK_TEXT_START) {
        gk_output_printf(svg, " text-anchor=\"%s\"",
                         style.anchor == GK_TEXT_END ? "end" : "middle");
    }
    if (size != GK_SVG_FONT) {
        gk_output_printf(svg, " font-size=\"%d\"", size);
    }
    if (style.bold) {
        gk_output_text(svg, " font-weight=\"bold\"");
    }
    if (style.colour) {
        gk_output_printf(svg, " fill=\"%s\"", style.colour);
    }
    if (style.angle) {
        gk_output_printf(svg, " transform=\"rotate(%d %.1f %.1f)\"", style.angle, at.x, at.y);
    }
    gk_output_text(svg, ">");
    write_escaped(svg, text, size, style.room > 0 ? style.room : MOST_ROOM);
    gk_output_text(svg, "</text>\n");
}

gk_output *gk_svg_open(const char *path, gk_point size, const char *title, const char *subtitle) {
    enum { TITLE_FONT = 18 };
    gk_output *svg = gk_output_open(path);
    gk_output_printf(svg,
                     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
                     "viewBox=\"0 0 %.0f %.0f\" role=\"img\" font-size=\"%d\" "
                     "font-family=\"Helvetica, Arial, sans-serif\" fill=\"" GK_INK "\">\n<title>",
                     size.x, size.y, size.x, size.y, GK_SVG_FONT);
    write_escaped(svg, title, GK_SVG_FONT, MOST_ROOM);
    gk_output_text(svg, "</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n");
    double room = size.x - 2 * GK_SVG_MARGIN;
    gk_svg_text(svg, (gk_point){GK_SVG_MARGIN, 28},
                (gk_text_style){.size = TITLE_FONT, .bold = true, .room = room}, title);
    gk_svg_text(svg, (gk_point){GK_SVG_MARGIN, 51},
                (gk_text_style){.colour = GK_FAINT_INK, .room = room}, subtitle);
    return svg;
}

void gk_svg_close(gk_output *svg) {
    gk_output_text(svg, "</svg>\n");
    gk_output_close(svg);
}

gk_caption gk_caption_of(const char *format, ...) {
    gk_caption caption;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(caption.text, sizeof caption.text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof caption.text) { // it must not end within a character
        size_t end = sizeof caption.text - 2;
        while (end > 0 && (caption.text[end] & 0xC0) == 0x80) {
            end--;
        }
        caption.text[end] = '\0';
    }
    return caption;
}

gk_caption gk_grouped(uint64_t count) {
    char digits[GK_NUMBER_SIZE];
    size_t length = gk_format_unsigned(digits, count);
    gk_caption caption = {""};
    char *end = caption.text;
    for (size_t at = 0; at < length; at++) {
        if (at > 0 && (length - at) % 3 == 0) {
            *end++ = ',';
        }
        *end++ = digits[at];
    }
    return caption;
}

gk_caption gk_counted(uint64_t count, const char *one, const char *many) {
    return gk_caption_of("%s %s", gk_grouped(count).text, count == 1 ? one : many);
}
