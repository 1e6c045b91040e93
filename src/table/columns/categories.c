#include "table/columns/categories.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/parallel.h"
#include "table/columns/auto_categories.h"
#include "table/columns/strings/classes.h"
#include "table/text/text_limits.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { ROW_GRAIN = 1024 };

typedef struct {
    const gk_table_storage *narrow;
    gk_table_storage *wide;
    const gk_schema *schema;
    const gk_label_index *indexes;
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

static int compare_entries(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_spelling(const gk_table_storage *storage, const gk_feature_column *column,
                         gk_symbols *spellings, const char *text) {
    size_t rows = gk_storage_total_rows(storage);
    // In sparse rows a category costs nothing for the rows that lack it.
    size_t most =
        gk_most(gk_most_distinct_values(rows), storage->options->allows_sparse ? rows / 2 : 0);
    if (gk_symbols_add(spellings, text, strlen(text)) == most) {
        gk_fail(GK_EXIT_DATA,
                "%s: column %s is above the limit of %zu categories for %zu rows; if it is "
                "an id, give it to --id or --ignore",
                storage->plan->names->file, gk_quote(column->name).text, most, rows);
    }
}

static void fit_column(const gk_table_storage *storage, size_t feature, gk_feature_column *column) {
    gk_symbols spellings = {0};
    for (size_t row = 0; row < storage->count; row++) {
        const char *text = category_at(storage, row, feature);
        if (text) {
            add_spelling(storage, column, &spellings, text);
        }
    }
    if (storage->spread) {
        gk_texts all = gk_texts_joined(&spellings.texts, gk_join_everywhere);
        for (size_t at = 0; at < all.count; at++) {
            add_spelling(storage, column, &spellings, gk_texts_at(&all, at));
        }
        gk_texts_release(&all);
    }
    gk_classes categories = gk_classes_of(&spellings);
    if (categories.count == 0) {
        gk_fail(GK_EXIT_DATA, "%s: column %s has no values; see --ignore",
                storage->plan->names->file, gk_quote(column->name).text);
    }
    gk_warn_of_lookalike_categories(&categories, column->name);
    column->category_count = categories.count;
    column->categories = gk_alloc(categories.count, sizeof(char *));
    for (size_t at = 0; at < categories.count; at++) {
        column->categories[at] = gk_copy_text(categories.names[at]);
    }
    qsort(column->categories, column->category_count, sizeof(char *), compare_entries);
    gk_classes_release(&categories);
    gk_symbols_release(&spellings);
}

static void check_first_rows(const gk_table_storage *storage, size_t feature) {
    enum { FIRST_ROWS = 1000 };
    bool has_first_rows = !storage->spread || storage->spread->first == 0;
    gk_word_census census = {0};
    for (size_t row = 0; has_first_rows && row < gk_least(storage->count, FIRST_ROWS); row++) {
        const char *text = category_at(storage, row, feature);
        if (text) {
            gk_count_word(&census, text, strlen(text));
        }
    }
    gk_check_guessed_category(storage->plan, storage->plan->feature_columns[feature], &census);
}

void gk_fit_categories(const gk_table_storage *storage, gk_schema *schema) {
    for (size_t feature = 0; feature < schema->column_count; feature++) {
        if (slot_of(storage, feature) != GK_NONE) {
            check_first_rows(storage, feature);
            fit_column(storage, feature, &schema->columns[feature]);
        }
    }
}

static size_t find_category(const encoding *job, size_t feature, const char *text) {
    return gk_label_index_find(&job->indexes[feature], text, strlen(text));
}

// Sets a row's next value. In sparse rows that is the entry at *place.
static void put(const encoding *job, size_t row, size_t column, double value, size_t *place) {
    gk_sparse_rows *sparse = &job->wide->sparse.rows;
    if (sparse->starts) {
        sparse->columns[*place] = (uint32_t)column;
        sparse->values[(*place)++] = value;
    } else {
        gk_storage_set(job->wide, row, column, value);
    }
}

static void encode_cell(encoding *job, size_t row, size_t feature, size_t first, size_t *place) {
    const gk_feature_column *column = &job->schema->columns[feature];
    const char *text = category_at(job->narrow, row, feature);
    size_t category = text ? find_category(job, feature, text) : GK_NONE;
    if (category != GK_NONE) {
        put(job, row, first + category, 1, place);
    } else if (text) {
        put(job, row, first, 0, place);
        job->met_unknown = true;
    }
    for (size_t k = 0; !text && k < column->category_count; k++) {
        put(job, row, first + k, NAN, place);
    }
}

static void encode_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    encoding *job = context;
    const gk_sparse_rows *sparse = &job->wide->sparse.rows;
    size_t place = sparse->starts ? sparse->starts[begin] : 0;
    for (size_t row = begin; row < end; row++) {
        gk_will_touch(sparse->starts ? sparse->values + place : gk_storage_row(job->wide, row));
        size_t first = 0;
        for (size_t feature = 0; feature < job->schema->column_count; feature++) {
            if (job->schema->columns[feature].category_count > 0) {
                encode_cell(job, row, feature, first, &place);
            } else {
                put(job, row, first, gk_storage_get(job->narrow, row, feature), &place);
            }
            first += gk_column_width(&job->schema->columns[feature]);
        }
    }
}

// A row has an entry for each column, but a missing category has one for each of its features.
static size_t entries_of_row(const gk_table_storage *narrow, const gk_schema *schema, size_t row) {
    size_t entries = schema->column_count;
    for (size_t at = 0; narrow->has_missing && at < schema->column_count; at++) {
        if (isnan(gk_storage_get(narrow, row, at))) {
            entries += gk_column_width(&schema->columns[at]) - 1;
        }
    }
    return entries;
}

// Returns false, and does nothing, unless the rows are better held sparse.
static bool make_room_for_sparse(gk_table_storage *storage, const gk_table_storage *narrow,
                                 const gk_schema *schema) {
    size_t width = gk_schema_width(schema);
    if (!storage->options->allows_sparse ||
        !gk_is_worth_sparse((double)width, (double)schema->column_count)) {
        return false;
    }
    size_t entries = 0;
    for (size_t row = 0; row < storage->count; row++) {
        entries += entries_of_row(narrow, schema, row);
    }
    double all = (double)gk_count_across(storage->spread, entries);
    // Every batch against a schema must be of one kind.
    if (!storage->options->schema &&
        !gk_is_worth_sparse((double)width,
                            all / (double)gk_most(gk_storage_total_rows(storage), 1))) {
        return false;
    }
    gk_sparse_reserve(&storage->sparse, storage->count, entries);
    gk_sparse_rows *rows = &storage->sparse.rows;
    for (rows->width = width; rows->count < storage->count; rows->count++) {
        rows->starts[rows->count + 1] =
            rows->starts[rows->count] + entries_of_row(narrow, schema, rows->count);
    }
    return true;
}

// An unknown value in another encoding than the known ones may well be one of them, so it is an
// error and not a warning.
static void check_unknown_values(const encoding *job, bool *warned, gk_column_drift *counts) {
    const gk_table_storage *storage = job->narrow;
    for (size_t row = 0; row < storage->count; row++) {
        for (size_t feature = 0; feature < job->schema->column_count; feature++) {
            const gk_feature_column *column = &job->schema->columns[feature];
            const char *text = column->category_count ? category_at(storage, row, feature) : NULL;
            gk_label_charsets charsets = job->indexes[feature].charsets;
            if (!text) {
                continue;
            }
            gk_require_one_charset(&charsets, text);
            bool is_unknown = find_category(job, feature, text) == GK_NONE;
            counts[feature].unseen += is_unknown;
            if (is_unknown && !*warned) {
                gk_warn("%s: column %s: %s was not seen in training; such values encode as zeros",
                        gk_storage_place(storage, input_row(storage, row)).text,
                        gk_quote(column->name).text, gk_quote(text).text);
                *warned = true;
            }
        }
    }
}

static void index_categories(gk_category_encoder *encoder, const gk_schema *schema) {
    encoder->count = schema->column_count;
    encoder->indexes = gk_alloc_zeroed(encoder->count, sizeof *encoder->indexes);
    for (size_t at = 0; at < encoder->count; at++) {
        const gk_feature_column *column = &schema->columns[at];
        if (column->category_count > 0) {
            encoder->indexes[at] =
                gk_label_index_of((const char *const *)column->categories, column->category_count);
        }
    }
}

void gk_category_encoder_release(gk_category_encoder *encoder) {
    for (size_t at = 0; at < encoder->count; at++) {
        gk_label_index_release(&encoder->indexes[at]);
    }
    free(encoder->indexes);
}

void gk_encode_categories(gk_table_storage *storage, const gk_schema *schema,
                          gk_category_encoder *encoder, gk_drift *drift) {
    if (!encoder->indexes) {
        index_categories(encoder, schema);
    }
    gk_table_storage narrow = *storage;
    storage->values = (gk_region){0};
    storage->width = make_room_for_sparse(storage, &narrow, schema) ? 0 : gk_schema_width(schema);
    gk_limit_dense_size(storage->plan->names->file, storage->count, storage->width,
                        "--categorical makes a column of each category");
    gk_storage_reserve(storage, 0);
    encoding job = {&narrow, storage, schema, encoder->indexes, false};
    gk_parallel_ranges(storage->count, ROW_GRAIN, encode_rows, &job);
    if (job.met_unknown) {
        check_unknown_values(&job, &encoder->warned, gk_drift_columns(drift, schema->column_count));
    }
    gk_region_release(&narrow.values);
}
