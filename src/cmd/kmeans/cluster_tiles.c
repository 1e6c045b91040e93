#include "cmd/kmeans/cluster_tiles.h"

#include "common/sizes.h"

enum {
    COLUMNS = 7,
    MOST_TILES = 15 * COLUMNS,
    TILE_HEIGHT = 116,
    HEADING = 30,
    BACKDROP_ROWS = 600
};

static size_t tile_count(const gk_cluster_map *map) {
    return gk_least(map->centroid_count, MOST_TILES);
}

double gk_cluster_tiles_height(const gk_cluster_map *map) {
    return GK_PANEL_HEADING + TILE_HEIGHT * (double)gk_ceil_div(tile_count(map), COLUMNS);
}

// The feature in which the centroid is the most standard deviations from the mean.
static gk_caption distinctive_feature(const gk_kmeans_input *input, const double *centroid) {
    size_t best = 0;
    double best_z = 0;
    for (size_t at = 0; at < input->space.rows.width; at++) {
        const gk_column_stats *column = &input->space.columns[at];
        double z = column->deviation > 0 ? (centroid[at] - column->mean) / column->deviation : 0;
        if (fabs(z) > fabs(best_z)) {
            best = at;
            best_z = z;
        }
    }
    return gk_caption_of("%s %s", best_z < 0 ? "low" : "high", input->names[best]);
}

// One path of dots, which is far smaller than a mark for each. `cluster` is SIZE_MAX for any.
static void draw_dots(const gk_chart *tile, const gk_cluster_map *map, size_t count, size_t cluster,
                      const char *attributes) {
    gk_output_printf(tile->svg, "<path %s stroke-linecap=\"round\" d=\"", attributes);
    for (size_t at = 0; at < count; at++) {
        if (cluster == SIZE_MAX || map->row_clusters[at] == cluster) {
            gk_point place = gk_chart_place(tile, map->row_places[at]);
            gk_output_printf(tile->svg, "M%.1f %.1fh.01", place.x, place.y);
        }
    }
    gk_output_text(tile->svg, "\"/>\n");
}

void gk_draw_cluster_tiles(const gk_chart *chart, gk_box box, const gk_cluster_map *map,
                           const gk_kmeans_input *input, const gk_kmeans_result *result) {
    gk_output *svg = chart->svg;
    size_t count = tile_count(map);
    double pitch = box.width / COLUMNS;
    gk_chart tile = *chart;
    tile.frame = (gk_box){0, HEADING, pitch - 8, TILE_HEIGHT - HEADING - 8};
    gk_caption title = count < result->k ? gk_caption_of("The %zu largest clusters", count)
                                         : gk_caption_of("Each cluster, from the largest down");
    gk_svg_text(svg, (gk_point){box.left, box.top + 10}, (gk_text_style){.size = 14, .bold = true},
                title.text);
    gk_output_printf(svg,
                     "<defs><g id=\"backdrop\"><rect y=\"%d\" width=\"%.1f\" height=\"%.1f\" "
                     "fill=\"none\" stroke=\"" GK_GREY "\"/>\n",
                     HEADING, tile.frame.width, tile.frame.height);
    draw_dots(&tile, map, gk_least(map->row_count, BACKDROP_ROWS), SIZE_MAX,
              "stroke=\"#dcdfe3\" stroke-width=\"3\"");
    gk_output_text(svg, "</g></defs>\n");
    gk_caption own = gk_caption_of("stroke=\"%s\" stroke-width=\"2.5\"", gk_series_marks(0).colour);
    for (size_t at = 0; at < count; at++) {
        size_t cluster = map->by_size[at];
        size_t tile_row = at / COLUMNS;
        gk_output_printf(svg,
                         "<g class=\"tile\" transform=\"translate(%.1f %.1f)\">"
                         "<use href=\"#backdrop\"/>\n",
                         box.left + pitch * (double)(at % COLUMNS),
                         box.top + GK_PANEL_HEADING + TILE_HEIGHT * (double)tile_row);
        draw_dots(&tile, map, map->row_count, cluster, own.text);
        gk_caption number = gk_caption_of("%zu", cluster);
        gk_svg_text(svg, (gk_point){0, 7}, (gk_text_style){.bold = true}, number.text);
        gk_svg_text(svg, (gk_point){gk_svg_text_width(number.text, GK_SVG_FONT) + 8, 7},
                    (gk_text_style){.size = 11, .colour = GK_FAINT_INK},
                    gk_counted(result->sizes[cluster], "row", "rows").text);
        const double *centroid = result->centroids + cluster * input->space.rows.width;
        gk_svg_text(svg, (gk_point){0, 21}, (gk_text_style){.size = 10, .room = pitch},
                    distinctive_feature(input, centroid).text);
        gk_output_text(svg, "</g>\n");
    }
}
