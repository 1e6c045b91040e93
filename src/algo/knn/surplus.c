#include "algo/knn/surplus.h"

#include "common/error.h"

#include <math.h>

// The factor by which the surplus shrinks each of the row's cosines.
static double share_of_length(gk_rows rows, size_t row, double surplus) {
    double length = 0;
    for (size_t column = 0; column < rows.width; column++) {
        length = hypot(length, gk_rows_value(&rows, row, column));
    }
    return length / hypot(length, surplus);
}

void gk_add_surplus(const gk_search_options *options, const gk_table *table, size_t row,
                    const double *shift, const double *scale, gk_neighbour_list *list) {
    size_t input_row = gk_table_input_row(table, row);
    gk_surplus surplus = table->surplus[input_row];
    if (surplus.sum == 0) {
        return;
    }
    // A distance above 1 shrinks, so rows that the search left out might come within the radius.
    if (options->metric == GK_COSINE && options->radius > 1 && options->radius < 2) {
        gk_fail(GK_EXIT_DATA,
                "%s: the row has an index that the reference lacks, so a cosine --radius must be "
                "at most 1",
                gk_table_place(table, input_row).text);
    }
    gk_rows rows = table->rows;
    rows.shift = shift;
    rows.scale = scale;
    double share = options->metric == GK_COSINE ? share_of_length(rows, row, surplus.length) : 1;
    for (size_t rank = 0; rank < list->count; rank++) {
        double *distance = &list->items[rank].distance;
        switch (options->metric) {
        case GK_EUCLIDEAN:
            *distance = hypot(*distance, surplus.length);
            break;
        case GK_CITY_BLOCK:
            *distance += surplus.sum;
            break;
        case GK_COSINE:
            *distance = 1 - (1 - *distance) * share;
            break;
        case GK_DOT:
        case GK_HAVERSINE: // a further column is no part of a place
            break;
        }
        if (isinf(*distance)) {
            gk_fail(GK_EXIT_DATA, "%s: the values are so large that distances overflow",
                    gk_table_place(table, input_row).text);
        }
        list->count = *distance > options->radius ? rank : list->count;
    }
}
