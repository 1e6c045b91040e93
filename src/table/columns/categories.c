#include "table/columns/categories.h"

#include "common/memory.h"
#include "runtime/parallel.h"
#include "table/text/text_limits.h"

#include <math.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { ROW_GRAIN = 1024 };

typedef struct {
    const gk_table_storage *narrow;
    gk_table_storage *wide;
    const gk_schema *schema;
    atomic_bool met_unknown;
} encoding;

static size_t slot_of(const gk_table_storage *storage, size_t feature) {
    return storage->plan->roles[storage->plan->feature_columns[feature]].category_slot;
}

static size_t input_row(const gk_table_storage *storage, size_t row) {
    return storage->input_rows ? storage->input_rows[row] : row;
}

// NULL if the value is missing.
static const char *category_at(const gk_table_storage *storage, size_t row, size_t feature) {
    if (isnan(gk_storage_get(storage, row, feature))) {
        return NULL;
    }
    return gk_texts_at(&storage->slots[slot_of(storage, feature)], input_row(storage, row));
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void keep_key(void *key) {
    (void)key;
}

typedef struct {
    const gk_table_storage *storage;
    gk_feature_column *column;
    size_t capacity;
    void *seen;
} fitting;

static void add_category(fitting *fit, const char *text) {
    gk_feature_column *column = fit->column;
    if (tfind(text, &fit->seen, compare_texts)) {
        return;
    }
    size_t rows = gk_storage_total_rows(fit->storage);
    if (column->category_count == gk_most_distinct_values(rows)) {
        gk_fail(GK_EXIT_DATA,
                "%s: column %s is above the limit of %zu categories for %zu rows; if it is "
                "an id, give it to --id or --ignore",
                fit->storage->plan->names->file, gk_quote(column->name).text,
                column->category_count, rows);
    }
    column->categories =
        gk_grow(column->categories, &fit->capacity, column->category_count + 1, sizeof(char *));
    char *copy = column->categories[column->category_count++] = gk_copy_text(text);
    if (!tsearch(copy, &fit->seen, compare_texts)) {
        gk_fail(GK_EXIT_DEVICE, "out of memory");
    }
}

static void add_categories_of_other_ranks(fitting *fit) {
    gk_texts own = {0};
    for (size_t at = 0; at < fit->column->category_count; at++) {
        gk_texts_add(&own, fit->column->categories[at], strlen(fit->column->categories[at]));
    }
    gk_texts all = gk_texts_joined(&own, gk_join_everywhere);
    for (size_t at = 0; at < all.count; at++) {
        add_category(fit, gk_texts_at(&all, at));
    }
    gk_texts_release(&all);
    gk_texts_release(&own);
}

static void fit_column(const gk_table_storage *storage, size_t feature, gk_feature_column *column) {
    fitting fit = {storage, .column = column};
    for (size_t row = 0; row < storage->count; row++) {
        const char *text = category_at(storage, row, feature);
        if (text) {
            add_category(&fit, text);
        }
    }
    if (storage->spread) {
        add_categories_of_other_ranks(&fit);
    }
    tdestroy(fit.seen, keep_key);
    if (column->category_count == 0) {
        gk_fail(GK_EXIT_DATA, "%s: column %s has no values; see --ignore",
                storage->plan->names->file, gk_quote(column->name).text);
    }
    qsort(column->categories, column->category_count, sizeof(char *), compare_entries);
}

void gk_fit_categories(const gk_table_storage *storage, gk_schema *schema) {
    for (size_t feature = 0; feature < schema->column_count; feature++) {
        if (slot_of(storage, feature) != GK_NONE) {
            fit_column(storage, feature, &schema->columns[feature]);
        }
    }
}

static size_t find_category(const gk_feature_column *column, const char *text) {
    char **entry =
        bsearch(&text, column->categories, column->category_count, sizeof(char *), compare_entries);
    return entry ? (size_t)(entry - column->categories) : GK_NONE;
}

static void encode_cell(encoding *job, size_t row, size_t feature, size_t first) {
    const gk_feature_column *column = &job->schema->columns[feature];
    const char *text = category_at(job->narrow, row, feature);
    size_t category = text ? find_category(column, text) : GK_NONE;
    if (category != GK_NONE) {
        gk_storage_set(job->wide, row, first + category, 1);
    } else if (text) {
        job->met_unknown = true;
    }
    for (size_t k = 0; !text && k < column->category_count; k++) {
        gk_storage_set(job->wide, row, first + k, NAN);
    }
}

static void encode_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    encoding *job = context;
    for (size_t row = begin; row < end; row++) {
        gk_will_touch(gk_storage_row(job->wide, row));
        size_t first = 0;
        for (size_t feature = 0; feature < job->schema->column_count; feature++) {
            if (job->schema->columns[feature].category_count > 0) {
                encode_cell(job, row, feature, first);
            } else {
                gk_storage_set(job->wide, row, first, gk_storage_get(job->narrow, row, feature));
            }
            first += gk_column_width(&job->schema->columns[feature]);
        }
    }
}

static void warn_of_first_unknown(const gk_table_storage *storage, const gk_schema *schema) {
    for (size_t row = 0; row < storage->count; row++) {
        for (size_t feature = 0; feature < schema->column_count; feature++) {
            const gk_feature_column *column = &schema->columns[feature];
            const char *text = column->category_count ? category_at(storage, row, feature) : NULL;
            if (text && find_category(column, text) == GK_NONE) {
                gk_warn("%s: column %s: %s was not seen in training; such values encode as zeros",
                        gk_storage_place(storage, input_row(storage, row)).text,
                        gk_quote(column->name).text, gk_quote(text).text);
                return;
            }
        }
    }
}

void gk_encode_categories(gk_table_storage *storage, const gk_schema *schema, bool *warned) {
    gk_table_storage narrow = *storage;
    storage->values = (gk_region){0};
    storage->width = gk_schema_width(schema);
    gk_limit_dense_size(storage->plan->names->file, storage->count, storage->width,
                        "--categorical makes a column of each category");
    gk_storage_reserve(storage, 0);
    encoding job = {&narrow, storage, schema, false};
    gk_parallel_ranges(storage->count, ROW_GRAIN, encode_rows, &job);
    if (job.met_unknown && !*warned) {
        warn_of_first_unknown(&narrow, schema);
        *warned = true;
    }
    gk_region_release(&narrow.values);
}
