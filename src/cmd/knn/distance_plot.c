#include "cmd/knn/distance_plot.h"

#include "cmd/plot/chart.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "common/sorting.h"

#include <stdlib.h>

enum { SAMPLE = 1 << 16, SAMPLING_PURPOSE = 0x706c6f74, WIDTH = 860, HEIGHT = 500 };

gk_distance_plot gk_distance_plot_open(const gk_search_options *search, size_t reference_rows,
                                       uint64_t seed) {
    size_t rank = search->k == SIZE_MAX ? 1 : gk_clamp(search->k, 1, reference_rows - search->self);
    return (gk_distance_plot){*search,
                              rank,
                              .least = INFINITY,
                              .greatest = -INFINITY,
                              .sample = gk_alloc(SAMPLE, sizeof(double)),
                              .random = gk_random_stream(seed, SAMPLING_PURPOSE, 0)};
}

void gk_distance_plot_add(gk_distance_plot *plot, gk_neighbour_list neighbours, bool is_copy) {
    plot->queries++;
    if (!is_copy && neighbours.count < plot->rank) {
        return;
    }
    double distance = is_copy ? 0 : neighbours.items[plot->rank - 1].distance;
    for (size_t at = 1; plot->search.unordered && at < neighbours.count; at++) {
        distance = fmin(distance, neighbours.items[at].distance);
    }
    distance += 0.0; // -0 would print with its sign
    plot->least = fmin(plot->least, distance);
    plot->greatest = fmax(plot->greatest, distance);
    size_t slot = plot->reached++;
    if (slot >= SAMPLE) {
        slot = gk_random_below(&plot->random, plot->reached);
    }
    if (slot < SAMPLE) {
        plot->sample[slot] = distance;
    }
}

// For each distance, the percentage of all queries that are within it.
static gk_point *sorted_curve(gk_distance_plot *plot, size_t count) {
    gk_sort_numbers(plot->sample, count);
    gk_point *curve = gk_alloc(count, sizeof *curve);
    for (size_t at = 0; at < count; at++) {
        double within = (double)(at + 1) * (double)plot->reached / (double)count;
        double distance = at == 0           ? plot->least
                          : at == count - 1 ? plot->greatest
                                            : plot->sample[at];
        curve[at] = (gk_point){100 * within / (double)plot->queries, distance};
    }
    return curve;
}

static gk_caption name_neighbour(size_t rank) {
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    bool is_regular = rank % 10 > 3 || rank % 100 / 10 == 1;
    return rank == 1 ? gk_caption_of("nearest neighbour")
                     : gk_caption_of("%zu%s neighbour", rank, endings[is_regular ? 0 : rank % 10]);
}

static gk_caption describe_queries(const gk_distance_plot *plot) {
    gk_caption beyond = {""};
    if (plot->reached < plot->queries) {
        beyond = gk_caption_of(", %s of them with no such neighbour%s",
                               gk_grouped(plot->queries - plot->reached).text,
                               isfinite(plot->search.radius) ? " within the radius" : "");
    }
    gk_caption sampled = gk_caption_of("; drawn from a sample of %s", gk_grouped(SAMPLE).text);
    return gk_caption_of("%s%s%s", gk_counted(plot->queries, "query", "queries").text, beyond.text,
                         plot->reached > SAMPLE ? sampled.text : "");
}

static void mark_percentiles(gk_chart *chart, const gk_point *curve, size_t count) {
    static const int percents[] = {50, 90, 99};
    size_t at = 0;
    for (size_t mark = 0; mark < sizeof percents / sizeof *percents; mark++) {
        while (at < count && curve[at].x < percents[mark]) {
            at++;
        }
        if (at < count) {
            gk_pen pen = gk_series_marks(mark + 1);
            gk_chart_mark(chart, pen, curve[at], 5);
            gk_chart_legend(chart, pen, gk_caption_of("%d%% within", percents[mark]).text,
                            gk_caption_of("%.4g", curve[at].y).text);
        }
    }
}

// The top of the distance axis. It leaves out the last 1% of queries if they would flatten the
// curve.
static double top_for(const gk_point *curve, size_t count, double bottom) {
    if (count == 0) {
        return -INFINITY;
    }
    double usual = curve[count - 1 - count / 100].y - bottom;
    double greatest = curve[count - 1].y;
    return usual > 0 && greatest > bottom + 5 * usual ? bottom + 2 * usual : greatest;
}

void gk_distance_plot_write(gk_distance_plot *plot, const char *path) {
    static const char *const measures[] = {[GK_EUCLIDEAN] = "Euclidean distance",
                                           [GK_COSINE] = "Cosine distance",
                                           [GK_DOT] = "Negated dot product",
                                           [GK_CITY_BLOCK] = "Manhattan distance"};
    size_t count = gk_least(plot->reached, SAMPLE);
    gk_point *curve = sorted_curve(plot, count);
    gk_caption neighbour = name_neighbour(plot->rank);
    double radius = plot->search.radius;
    // A radius far above every distance would flatten it too, so it shows only if it cut a list
    // short.
    bool shows_radius = isfinite(radius) && plot->reached < plot->queries;
    double bottom = plot->search.metric == GK_DOT ? plot->least : 0;
    double top = shows_radius ? radius : top_for(curve, count, bottom);
    gk_chart chart = {
        gk_svg_open(path, (gk_point){WIDTH, HEIGHT},
                    gk_caption_of("Distance to the %s", neighbour.text).text,
                    describe_queries(plot).text),
        {GK_SVG_MARGIN, GK_SVG_HEADING, WIDTH - 2 * GK_SVG_MARGIN - GK_LEGEND_WIDTH,
         HEIGHT - GK_SVG_HEADING - 12},
        .x_title = "Queries, sorted by distance (%)",
        .y_title = measures[plot->search.metric],
        .x = gk_axis_over(0, 100),
        .y = gk_axis_over(fmin(bottom, top), top),
    };
    gk_chart_begin(&chart);
    for (size_t at = 0; at < count; at++) {
        curve[at].y = fmin(curve[at].y, top);
    }
    gk_chart_line(&chart, gk_series_line(0), curve, count);
    gk_chart_legend(&chart, gk_series_line(0), neighbour.text, NULL);
    mark_percentiles(&chart, curve, count);
    if (plot->greatest > top) {
        gk_chart_legend(&chart, gk_series_line(0), "greatest, off the top",
                        gk_caption_of("%.4g", plot->greatest).text);
    }
    if (shows_radius) {
        gk_chart_guide(&chart, (gk_point){0, radius}, (gk_point){100, radius});
        gk_chart_legend(&chart, GK_GUIDE_PEN, "radius", gk_caption_of("%.4g", radius).text);
    }
    gk_svg_close(chart.svg);
    free(curve);
}
