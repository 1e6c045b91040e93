#include "table/columns/drift.h"

#include "common/error.h"
#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

// Fewer rows than this may well all lack a value by coincidence.
enum { FEWEST_ROWS = 100 };

gk_column_drift *gk_drift_columns(gk_drift *drift, size_t column_count) {
    if (!drift->columns) {
        drift->columns = gk_alloc_zeroed(column_count, sizeof(gk_column_drift));
    }
    return drift->columns;
}

void gk_count_missing(gk_drift *drift, const gk_table_storage *storage) {
    if (storage->width == 0) {
        return; // sparse rows have no missing features
    }
    size_t *counts = gk_alloc_zeroed(storage->width, sizeof *counts);
    for (size_t row = 0; row < storage->count; row++) {
        gk_will_touch(gk_storage_address(storage, row));
        for (size_t column = 0; column < storage->width; column++) {
            counts[column] += isnan(gk_storage_get(storage, row, column)) != 0;
        }
    }
    gk_column_drift *columns = gk_drift_columns(drift, storage->width);
    for (size_t column = 0; column < storage->width; column++) {
        columns[column].missing += counts[column];
    }
    free(counts);
}

void gk_fit_missing_shares(const gk_drift *drift, const gk_table_storage *storage,
                           gk_schema *schema) {
    size_t *counts = gk_alloc_zeroed(schema->column_count, sizeof *counts);
    for (size_t at = 0; drift->columns && at < schema->column_count; at++) {
        counts[at] = drift->columns[at].missing;
    }
    gk_reduce_across(storage->spread, counts, schema->column_count, GK_ADD_INTEGERS);
    for (size_t at = 0; at < schema->column_count; at++) {
        // A row of totals was counted, and has since been left out.
        schema->columns[at].missing_share =
            fmin((double)counts[at] / (double)gk_storage_total_rows(storage), 1);
    }
    free(counts);
}

void gk_check_drift(const gk_drift *drift, const gk_read_options *options, const char *file) {
    const gk_schema *schema = options->schema;
    if (!schema || !options->limits_drift || !drift->columns || drift->rows < FEWEST_ROWS) {
        return;
    }
    for (size_t at = 0; at < schema->column_count; at++) {
        size_t missing = options->missing == GK_MISSING_MEAN ? drift->columns[at].missing : 0;
        size_t unseen = drift->columns[at].unseen;
        // A model of format 1 does not say how much was missing, but it cannot have been
        // everything.
        if (schema->is_format_1 && missing + unseen < drift->rows) {
            missing = 0;
        }
        double usual = schema->columns[at].missing_share;
        if ((double)(missing + unseen) / (double)drift->rows - usual > options->max_drift) {
            const char *fault = unseen == 0    ? "missing"
                                : missing == 0 ? "of a category that was never seen"
                                               : "missing or of a category that was never seen";
            char *before = usual > 0
                               ? gk_format_text(", against %.0f%% when it was fitted", 100 * usual)
                               : NULL;
            gk_fail(GK_EXIT_DATA,
                    "%s: column %s is %s in %zu of %zu rows%s; if that is as it should be, raise "
                    "--max-drift from %g",
                    file, gk_quote(schema->columns[at].name).text, fault, missing + unseen,
                    drift->rows, before ? before : "", options->max_drift);
        }
    }
}

void gk_drift_release(gk_drift *drift) {
    free(drift->columns);
}
