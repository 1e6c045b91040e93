#include "cmd/knn/features.h"

#include "algo/knn/metric.h"
#include "cmd/cli/features.h"
#include "cmd/cli/overflow.h"
#include "table/columns/na_values.h"
#include "table/text/cells/cells.h"

#include <string.h>

void gk_fail_unsearchable(const gk_table *table, size_t row, size_t feature,
                          const gk_search_options *options) {
    if (options->metric != GK_HAVERSINE) {
        gk_fail_overflow(table, row, feature, "distances");
    }
    bool is_latitude = feature == options->longitude_first;
    gk_fail(GK_EXIT_DATA, "%s: column %s: a %s of %.9g is beyond %d degrees%s",
            gk_table_place(table, gk_table_input_row(table, row)).text,
            gk_quote(gk_schema_feature_names(table->schema)[feature]).text,
            is_latitude ? "latitude" : "longitude", gk_rows_value(&table->rows, row, feature),
            is_latitude ? 90 : 360, is_latitude ? "; --columns can put the latitude first" : "");
}

static bool names_longitude(const char *name) {
    return strcasestr(name, "lon") || strcasestr(name, "lng");
}

// Many files have the longitude first, and between 90 degrees east and west nothing else shows it.
static gk_feature_space space_of_places(const gk_table *reference, char *const *names,
                                        gk_search_options *options) {
    size_t width = reference->rows.width;
    if (width != 2) {
        gk_fail(GK_EXIT_USAGE,
                "--metric haversine needs 2 features, not %zu; name the latitude and the longitude "
                "with --columns",
                width);
    }
    options->longitude_first =
        names_longitude(names[0]) && !names_longitude(names[1]) && strcasestr(names[1], "lat");
    size_t row = 0;
    size_t feature = 0;
    if (!gk_are_places(&reference->rows, options->longitude_first, &row, &feature)) {
        gk_fail_unsearchable(reference, row, feature, options);
    }
    return gk_sphere_space_of(&reference->rows, options);
}

gk_feature_space gk_knn_space_of(const gk_table *reference, char *const *names,
                                 gk_knn_flags *flags) {
    gk_metric metric = flags->search.metric;
    if (metric == GK_HAVERSINE) {
        return space_of_places(reference, names, &flags->search);
    }
    gk_feature_space space =
        gk_feature_space_of(reference, flags->shared.scale, metric == GK_COSINE, names);
    flags->search.magnification = gk_magnify_tiny_values(&space, metric);
    return space;
}

static bool holds_numbers(const gk_texts *texts) {
    bool has_number = false;
    for (size_t row = 0; row < texts->count; row++) {
        gk_cell cell = {.text = gk_texts_at(texts, row), .length = gk_texts_length(texts, row)};
        if (gk_cell_value_of(&cell).kind == GK_CELL_NUMBER) {
            has_number = true;
        } else if (cell.length > 0 && !gk_is_usual_na(cell.text, cell.length)) {
            return false;
        }
    }
    return has_number;
}

// Text could not have been a feature, but showing a price must not quietly change the neighbours,
// and nor must showing a numbered class let it count.
void gk_check_shown_columns(const gk_table *reference) {
    for (size_t at = 0; at < reference->shown_count; at++) {
        const gk_shown_column *column = &reference->shown[at];
        if (column->is_set_aside && holds_numbers(column->texts)) {
            gk_fail(GK_EXIT_USAGE,
                    "--show: column %s holds numbers, so it may be a feature; name the features "
                    "with --columns, or give it to --ignore",
                    gk_quote(column->name).text);
        }
    }
}
