#include "algo/kmeans/kmeans_verify.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/sizes.h"
#include "kernels/ref/kmeans.h"
#include "rows/spread.h"
#include "runtime/paging.h"

#include <stdlib.h>

enum { FOR_VERIFYING = 3 }; // a stream that the job itself does not use

bool gk_kmeans_verify(const gk_kmeans_input *input, const gk_kmeans_result *result, size_t count,
                      uint64_t seed, size_t *wrong_row) {
    const gk_rows *rows = &input->space.rows;
    gk_random stream = gk_random_stream(seed, FOR_VERIFYING, 0);
    double *values = gk_alloc(rows->width, sizeof *values);
    size_t total = gk_total_rows(rows);
    count = gk_least(count, total);
    bool agrees = true;
    // One row from each of `count` consecutive strata, so that none is checked twice.
    for (size_t stratum = 0, first = 0; agrees && stratum < count; stratum++) {
        size_t length = total / count + (stratum < total % count);
        size_t number = first + gk_random_below(&stream, length);
        first += length;
        size_t row = 0;
        if (!gk_holds_row(rows, number, &row)) {
            continue;
        }
        gk_will_touch(gk_rows_stored(rows, row));
        for (size_t column = 0; column < rows->width; column++) {
            values[column] = gk_rows_value(rows, row, column);
        }
        double distance = 0;
        gk_cluster label =
            gk_ref_nearest(values, result->centroids, result->k, rows->width, &distance);
        gk_finish_row(input, row, &label, &distance);
        agrees = label == result->labels[row] && distance == result->distances[row];
        *wrong_row = row;
    }
    free(values);
    return agrees;
}
