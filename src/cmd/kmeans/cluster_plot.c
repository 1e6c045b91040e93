#include "cmd/kmeans/cluster_plot.h"

#include "cmd/kmeans/cluster_tiles.h"
#include "common/memory.h"
#include "kernels/softmax.h"
#include "rows/spread.h"

#include <stdlib.h>

enum {
    WIDTH = 860,
    CHART_WIDTH = WIDTH - 2 * GK_SVG_MARGIN - GK_LEGEND_WIDTH,
    MAP_HEIGHT = 500,
    SCORES_HEIGHT = 250,
    LOADING_HEIGHT = 19,
    GAP = 12,
    MOST_NAMED_CLUSTERS = 20,
};

static const gk_pen cross = {"#000000", GK_CROSS, GK_NO_LINE};

static void draw_badge(gk_output *svg, gk_point at, const char *colour, const char *text) {
    gk_output_printf(svg,
                     "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"9\" fill=\"#ffffff\" stroke=\"%s\" "
                     "stroke-width=\"2\"/>\n",
                     at.x, at.y, colour);
    gk_svg_text(svg, at, (gk_text_style){GK_TEXT_MIDDLE, 11, .bold = true}, text);
}

static bool names_all(const gk_kmeans_result *result) {
    return result->k <= MOST_NAMED_CLUSTERS;
}

static double pixels_between(const gk_chart *chart, gk_point a, gk_point b) {
    a = gk_chart_place(chart, a);
    b = gk_chart_place(chart, b);
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

// Each cluster's series. Where they are too many for one each, this is a greedy colouring of the
// map: from the largest down, each takes the colour whose nearest use so far is the farthest.
static size_t *choose_series(const gk_chart *chart, const gk_cluster_map *map,
                             const gk_kmeans_result *result) {
    size_t *series = gk_alloc(result->k, sizeof *series);
    for (size_t cluster = 0; cluster < result->k; cluster++) {
        series[cluster] = cluster;
    }
    for (size_t at = 0; !names_all(result) && at < map->centroid_count; at++) {
        size_t cluster = map->by_size[at];
        double gaps[GK_COLOURS];
        for (size_t colour = 0; colour < GK_COLOURS; colour++) {
            gaps[colour] = INFINITY;
        }
        for (const size_t *other = map->by_size; *other != cluster; other++) {
            gaps[series[*other]] =
                fmin(gaps[series[*other]], pixels_between(chart, map->centroid_places[cluster],
                                                          map->centroid_places[*other]));
        }
        series[cluster] = gk_highest(gaps, GK_COLOURS);
    }
    return series;
}

// Numbers the centroids from the largest cluster down, and gives a cross to any whose number would
// cover another. Returns how many got a cross.
static size_t draw_many_centroids(const gk_chart *chart, const gk_cluster_map *map,
                                  const gk_kmeans_result *result, const size_t *series) {
    enum { MOST_BADGES = 150, BADGE_WIDTH = 20 };
    size_t badges[MOST_BADGES];
    size_t count = 0;
    for (size_t at = 0; at < map->centroid_count; at++) {
        size_t cluster = map->by_size[at];
        gk_point place = map->centroid_places[cluster];
        bool has_room = count < MOST_BADGES && result->k <= 200;
        for (size_t other = 0; has_room && other < count; other++) {
            has_room =
                pixels_between(chart, place, map->centroid_places[badges[other]]) >= BADGE_WIDTH;
        }
        if (has_room) {
            badges[count++] = cluster;
        } else {
            gk_chart_mark(chart, cross, place, result->k <= 200 ? 4 : 2);
        }
    }
    for (size_t at = 0; at < count; at++) {
        draw_badge(chart->svg, gk_chart_place(chart, map->centroid_places[badges[at]]),
                   gk_series_marks(series[badges[at]]).colour,
                   gk_caption_of("%zu", badges[at]).text);
    }
    return map->centroid_count - count;
}

static void draw_legend(gk_chart *chart, const gk_kmeans_result *result, size_t centroids,
                        size_t crosses) {
    for (size_t cluster = 0; names_all(result) && cluster < result->k; cluster++) {
        gk_chart_legend(chart, gk_series_marks(cluster), gk_caption_of("cluster %zu", cluster).text,
                        gk_counted(result->sizes[cluster], "row", "rows").text);
    }
    if (crosses < centroids) {
        gk_point sample = gk_chart_legend(chart, (gk_pen){.colour = GK_INK}, "centroid", NULL);
        draw_badge(chart->svg, sample, GK_FAINT_INK, "n");
    }
    if (crosses > 0) {
        gk_caption drawn = gk_caption_of("largest %s", gk_grouped(centroids).text);
        gk_chart_legend(chart, cross, crosses < centroids ? "centroid, unnumbered" : "centroid",
                        centroids < result->k ? drawn.text : NULL);
    }
    if (!names_all(result)) {
        gk_chart_legend(chart, (gk_pen){0}, "Colours only tell neighbours", NULL);
        gk_chart_legend(chart, (gk_pen){0}, "apart; see each cluster below.", NULL);
    }
}

static gk_chart draw_map(gk_output *svg, const gk_cluster_map *map, const gk_kmeans_result *result,
                         bool has_one_feature) {
    gk_extent extent = GK_NO_EXTENT;
    gk_extend(&extent, map->row_places, map->row_count);
    gk_extend(&extent, map->centroid_places, result->k);
    gk_chart chart = {
        svg,
        {GK_SVG_MARGIN, GK_SVG_HEADING, CHART_WIDTH, MAP_HEIGHT},
        .x_title = map->titles[0].text,
        .y_title = map->titles[1].text,
        .x = gk_axis_around(extent.low.x, extent.high.x),
        .y = (has_one_feature ? gk_axis_over_counts : gk_axis_around)(extent.low.y, extent.high.y),
    };
    gk_chart_begin(&chart);
    size_t *series = choose_series(&chart, map, result);
    double radius = map->row_count <= 500 ? 3.6 : map->row_count <= 2000 ? 2.6 : 2;
    gk_output_text(svg, "<g class=\"rows\" fill-opacity=\"0.75\">\n");
    for (size_t at = 0; at < map->row_count; at++) {
        gk_chart_mark(&chart, gk_series_marks(series[map->row_clusters[at]]), map->row_places[at],
                      radius);
    }
    gk_output_text(svg, "</g>\n<g class=\"centroids\">\n");
    size_t crosses = names_all(result) ? 0 : draw_many_centroids(&chart, map, result, series);
    for (size_t cluster = 0; names_all(result) && cluster < result->k; cluster++) {
        draw_badge(svg, gk_chart_place(&chart, map->centroid_places[cluster]),
                   gk_series_marks(cluster).colour, gk_caption_of("%zu", cluster).text);
    }
    gk_output_text(svg, "</g>\n");
    draw_legend(&chart, result, map->centroid_count, crosses);
    free(series);
    return chart;
}

// Bars to either side of zero, on a scale from -1 to 1 that is shrunk to fit the longest.
static void draw_loadings(gk_output *svg, const gk_cluster_map *map, char *const *names,
                          size_t axis, double top) {
    const double half = (WIDTH - 2 * GK_SVG_MARGIN) / 2.0;
    const double name_width = 220;
    const double longest_bar = 55;
    double left = GK_SVG_MARGIN + half * (double)axis;
    double zero = left + name_width + GAP + longest_bar;
    double largest = fmax(fabs(map->loadings[0][0].weight), fabs(map->loadings[1][0].weight));
    gk_svg_text(svg, (gk_point){left, top + 10}, (gk_text_style){.size = 14, .bold = true},
                gk_caption_of("Loadings of component %zu", axis + 1).text);
    for (size_t at = 0; at < map->loading_count; at++) {
        gk_loading loading = map->loadings[axis][at];
        if (fabs(loading.weight) < 0.005) { // it would print as 0
            break;
        }
        double y = top + GK_PANEL_HEADING + LOADING_HEIGHT * ((double)at + 0.5);
        double length = longest_bar * loading.weight / largest;
        gk_svg_text(svg, (gk_point){left + name_width, y},
                    (gk_text_style){GK_TEXT_END, .room = name_width}, names[loading.feature]);
        gk_output_printf(
            svg, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"11\" fill=\"%s\"/>\n",
            zero + fmin(length, 0), y - 5.5, fabs(length), length < 0 ? GK_GREY : GK_FAINT_INK);
        gk_svg_text(svg, (gk_point){zero + longest_bar + 42, y},
                    (gk_text_style){GK_TEXT_END, .colour = GK_FAINT_INK},
                    gk_caption_of("%.2f", loading.weight).text);
    }
}

static void draw_score(gk_chart *chart, gk_pen pen, const gk_point *points, size_t count,
                       size_t chosen) {
    gk_extent extent = GK_NO_EXTENT;
    gk_extend(&extent, points, count);
    chart->x = gk_axis_over_counts(points[0].x, points[count - 1].x);
    chart->y = gk_axis_around(extent.low.y, extent.high.y);
    gk_chart_begin(chart);
    gk_chart_guide(chart, (gk_point){(double)chosen, chart->y.low},
                   (gk_point){(double)chosen, chart->y.high});
    gk_chart_line(chart, pen, points, count);
}

static void draw_scores(gk_output *svg, const gk_kmeans_candidates *candidates, size_t chosen,
                        double top) {
    size_t count = candidates->count;
    gk_point *inertias = gk_alloc(count, 2 * sizeof *inertias);
    gk_point *silhouettes = inertias + count;
    const gk_kmeans_candidate *best = candidates->items;
    for (size_t at = 0; at < count; at++) {
        const gk_kmeans_candidate *candidate = &candidates->items[at];
        inertias[at] = (gk_point){(double)candidate->k, candidate->inertia};
        silhouettes[at] = (gk_point){(double)candidate->k, candidate->silhouette};
        best = candidate->k == chosen ? candidate : best;
    }
    const gk_pen inertia_pen = {GK_INK, GK_CIRCLE, GK_SOLID};
    const gk_pen silhouette_pen = {GK_INK, GK_SQUARE, GK_SOLID};
    gk_chart left = {svg,
                     {GK_SVG_MARGIN, top, (CHART_WIDTH - 2 * GAP) / 2.0, SCORES_HEIGHT},
                     "Inertia",
                     "Clusters (k)",
                     .y_title = "Inertia"};
    gk_chart right = left;
    right.box.left += left.box.width + 2 * GAP;
    right.title = "Silhouette";
    right.y_title = "Mean silhouette";
    draw_score(&left, inertia_pen, inertias, count, chosen);
    draw_score(&right, silhouette_pen, silhouettes, count, chosen);
    gk_chart_legend(&right, GK_GUIDE_PEN, "chosen k", gk_grouped(chosen).text);
    gk_chart_legend(&right, inertia_pen, "inertia", gk_caption_of("%.5g", best->inertia).text);
    gk_chart_legend(&right, silhouette_pen, "silhouette",
                    isnan(best->silhouette) ? "none"
                                            : gk_caption_of("%.3f", best->silhouette).text);
    free(inertias);
}

void gk_write_cluster_plot(const char *path, const gk_kmeans_input *input,
                           const gk_kmeans_result *result, const gk_kmeans_candidates *candidates,
                           uint64_t seed) {
    const gk_rows *rows = &input->space.rows;
    gk_cluster_map map = gk_cluster_map_of(input, result, seed);
    gk_caption title =
        gk_caption_of("%s in %s", gk_counted(gk_total_rows(rows), "row", "rows").text,
                      gk_counted(result->k, "cluster", "clusters").text);
    gk_caption sampled = gk_caption_of("; a sample of %s rows", gk_grouped(map.row_count).text);
    gk_caption subtitle =
        gk_caption_of("k-means on %s%s%s%s", gk_counted(rows->width, "feature", "features").text,
                      rows->shift ? ", scaled" : "",
                      rows->width > 2 ? ", seen on the first two principal components" : "",
                      map.row_count < gk_total_rows(rows) ? sampled.text : "");
    double loadings_top = GK_SVG_HEADING + MAP_HEIGHT + GAP;
    double scores_top =
        loadings_top +
        (map.loading_count ? GK_PANEL_HEADING + LOADING_HEIGHT * (double)map.loading_count + 2 * GAP
                           : 0);
    double tiles_top = scores_top + (candidates->count ? SCORES_HEIGHT + GAP : 0);
    double height = tiles_top + (names_all(result) ? 0 : gk_cluster_tiles_height(&map) + GAP);
    gk_output *svg = gk_svg_open(path, (gk_point){WIDTH, height}, title.text, subtitle.text);
    gk_chart chart = draw_map(svg, &map, result, rows->width == 1);
    for (size_t axis = 0; map.loading_count > 0 && axis < 2; axis++) {
        draw_loadings(svg, &map, input->names, axis, loadings_top);
    }
    if (candidates->count > 0) {
        draw_scores(svg, candidates, result->k, scores_top);
    }
    if (!names_all(result)) {
        gk_box box = {GK_SVG_MARGIN, tiles_top, WIDTH - 2 * GK_SVG_MARGIN, 0};
        gk_draw_cluster_tiles(&chart, box, &map, input, result);
    }
    gk_svg_close(svg);
    gk_cluster_map_free(&map);
}
