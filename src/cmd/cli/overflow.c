#include "cmd/cli/overflow.h"

#include "common/error.h"

void gk_fail_overflow(const gk_table *table, size_t row, size_t feature, const char *what) {
    const double *entry = table->sparse ? gk_sparse_find(table->sparse, row, feature) : NULL;
    double value = entry ? *entry : table->sparse ? 0 : gk_rows_value(&table->rows, row, feature);
    gk_fail(GK_EXIT_DATA, "%s: column %s: %g is so far out that %s overflow float64",
            gk_table_place(table, gk_table_input_row(table, row)).text,
            gk_quote(gk_schema_feature_names(table->schema)[feature]).text, value, what);
}
