#include "cmd/kmeans/cluster_plot.h"

#include "cmd/kmeans/cluster_map.h"
#include "cmd/plot/chart.h"
#include "common/memory.h"
#include "rows/spread.h"

#include <stdlib.h>

enum {
    WIDTH = 860,
    CHART_WIDTH = WIDTH - 2 * GK_SVG_MARGIN - GK_LEGEND_WIDTH,
    MAP_HEIGHT = 500,
    SCORES_HEIGHT = 250,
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

static void draw_legend(gk_chart *chart, const gk_kmeans_result *result, size_t centroids) {
    bool names_all = result->k <= MOST_NAMED_CLUSTERS;
    size_t named = names_all ? result->k : GK_COLOURS;
    for (size_t cluster = 0; cluster < named; cluster++) {
        gk_chart_legend(chart, gk_series_marks(cluster), gk_caption_of("cluster %zu", cluster).text,
                        gk_counted(result->sizes[cluster], "row", "rows").text);
    }
    if (names_all) {
        gk_point sample = gk_chart_legend(chart, (gk_pen){.colour = GK_INK}, "centroid", NULL);
        draw_badge(chart->svg, sample, GK_FAINT_INK, "n");
        return;
    }
    gk_chart_legend(
        chart, (gk_pen){0},
        gk_caption_of("%s more; colours repeat", gk_grouped(result->k - named).text).text, NULL);
    gk_chart_legend(
        chart, cross, "centroid",
        centroids < result->k ? gk_caption_of("first %s", gk_grouped(centroids).text).text : NULL);
}

static void draw_map(gk_output *svg, const gk_cluster_map *map, const gk_kmeans_result *result,
                     bool has_one_feature) {
    gk_extent extent = GK_NO_EXTENT;
    gk_extend(&extent, map->row_places, map->row_count);
    gk_extend(&extent, map->centroid_places, map->centroid_count);
    gk_chart chart = {
        svg,
        {GK_SVG_MARGIN, GK_SVG_HEADING, CHART_WIDTH, MAP_HEIGHT},
        .x_title = map->titles[0].text,
        .y_title = map->titles[1].text,
        .x = gk_axis_around(extent.low.x, extent.high.x),
        .y = (has_one_feature ? gk_axis_over_counts : gk_axis_around)(extent.low.y, extent.high.y),
    };
    gk_chart_begin(&chart);
    double radius = map->row_count <= 500 ? 3.6 : map->row_count <= 2000 ? 2.6 : 2;
    gk_output_text(svg, "<g class=\"rows\" fill-opacity=\"0.75\">\n");
    for (size_t at = 0; at < map->row_count; at++) {
        gk_chart_mark(&chart, gk_series_marks(map->row_clusters[at]), map->row_places[at], radius);
    }
    gk_output_text(svg, "</g>\n<g class=\"centroids\">\n");
    for (size_t cluster = 0; cluster < map->centroid_count; cluster++) {
        gk_point place = map->centroid_places[cluster];
        if (result->k <= MOST_NAMED_CLUSTERS) {
            draw_badge(svg, gk_chart_place(&chart, place), gk_series_marks(cluster).colour,
                       gk_caption_of("%zu", cluster).text);
        } else {
            gk_chart_mark(&chart, cross, place, result->k <= 200 ? 5 : 2);
        }
    }
    gk_output_text(svg, "</g>\n");
    draw_legend(&chart, result, map->centroid_count);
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

static void draw_scores(gk_output *svg, const gk_kmeans_candidates *candidates, size_t chosen) {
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
                     {GK_SVG_MARGIN, GK_SVG_HEADING + MAP_HEIGHT + GAP,
                      (CHART_WIDTH - 2 * GAP) / 2.0, SCORES_HEIGHT},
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
    double height =
        GK_SVG_HEADING + MAP_HEIGHT + GAP + (candidates->count ? SCORES_HEIGHT + GAP : 0);
    gk_output *svg = gk_svg_open(path, (gk_point){WIDTH, height}, title.text, subtitle.text);
    draw_map(svg, &map, result, rows->width == 1);
    if (candidates->count > 0) {
        draw_scores(svg, candidates, result->k);
    }
    gk_svg_close(svg);
    gk_cluster_map_free(&map);
}
