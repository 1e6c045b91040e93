#include "model/model.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "common/utf8.h"
#include "io/encoding.h"
#include "model/model_text.h"
#include "table/columns/na_values.h"
#include "table/libsvm/libsvm_line.h"
#include "table/sparse/indices.h"

#include <stdlib.h>
#include <string.h>

#define CHOICES(words) words, sizeof(words) / sizeof *(words)

// Each in the order of its enum, or false before true.
static const char *const kinds[] = {"kmeans", "logistic", "checkpoint"}; // the last is no model
static const char *const namings[] = {"unnamed", "named"};
static const char *const missing_policies[] = {"error", "skip", "mean"};
static const char *const scalings[] = {"none", "standard", "minmax"};
static const char *const metrics[] = {"euclidean", "cosine"};

// These lines are written only for a value other than the default, which so needs no word.
static const char *const precisions[] = {"32"};
static const char *const decimal_marks[] = {"comma"};
static const char *const notations[] = {"point", "comma", "quoted-comma"};

static void put_word_line(gk_model_writer *writer, const char *key, const char *word) {
    gk_model_put_key(writer, key);
    gk_model_put_word(writer, word);
}

static bool accept_word_line(gk_model_reader *reader, const char *key, const char *const *words,
                             size_t count) {
    bool is_present = gk_model_accept_key(reader, key);
    if (is_present) {
        gk_model_get_choice(reader, words, count);
    }
    return is_present;
}

static void put_vector(gk_model_writer *writer, const char *key, const double *values,
                       size_t width) {
    gk_model_put_key(writer, key);
    gk_model_put_numbers(writer, values, width);
}

static double *get_vector(gk_model_reader *reader, const char *key, size_t width) {
    double *values = gk_alloc(width, sizeof *values);
    gk_model_expect_key(reader, key);
    gk_model_get_numbers(reader, values, width);
    return values;
}

static void put_notation(gk_model_writer *writer, const gk_schema *schema) {
    if (schema->decimal) {
        put_word_line(writer, "notation",
                      notations[(schema->decimal == ',') + schema->quotes_commas]);
    }
    gk_buffer sign = {0};
    for (size_t at = 0; at < schema->column_count; at++) {
        uint32_t unit = schema->columns[at].unit;
        if (unit) {
            sign.length = 0;
            gk_add_character(&sign, unit == GK_UNIT_UNKNOWN ? '?' : unit);
            gk_model_put_key(writer, "unit");
            gk_model_put_count(writer, at + 1);
            gk_model_put_string(writer, gk_buffer_text(&sign));
        }
    }
    gk_buffer_release(&sign);
}

static void put_schema(gk_model_writer *writer, const gk_schema *schema) {
    gk_model_put_key(writer, "columns");
    gk_model_put_count(writer, schema->table_column_count);
    gk_model_put_word(writer, namings[schema->named]);
    if (schema->label) {
        gk_model_put_key(writer, "label");
        gk_model_put_count(writer, schema->label_position + 1);
        gk_model_put_string(writer, schema->label);
    }
    if (schema->id) {
        gk_model_put_key(writer, "id");
        gk_model_put_count(writer, schema->id_position + 1);
        gk_model_put_string(writer, schema->id);
    }
    for (size_t at = 0; at < schema->column_count; at++) {
        const gk_feature_column *column = &schema->columns[at];
        gk_model_put_key(writer, "feature");
        gk_model_put_count(writer, column->position + 1);
        gk_model_put_string(writer, column->name);
        for (size_t category = 0; category < column->category_count; category++) {
            gk_model_put_string(writer, column->categories[category]);
        }
    }
    if (schema->rounded) {
        put_word_line(writer, "precision", precisions[0]);
    }
    if (schema->decimal_comma) {
        put_word_line(writer, "decimal", decimal_marks[0]);
    }
    put_notation(writer, schema);
    if (schema->libsvm) {
        gk_model_put_key(writer, "libsvm");
        gk_model_put_count(writer, !schema->zero_based);
    }
    if (schema->omits_zeros) {
        gk_model_put_key(writer, "sparse");
    }
    if (schema->na_values) {
        gk_model_put_key(writer, "na-values");
        gk_model_put_string(writer, schema->na_values);
    }
    put_word_line(writer, "missing", missing_policies[schema->missing]);
    if (schema->missing == GK_MISSING_MEAN) {
        put_vector(writer, "means", schema->means, gk_schema_width(schema));
        gk_model_put_key(writer, "imputed");
        for (size_t at = 0; at < schema->column_count; at++) {
            gk_model_put_numbers(writer, &schema->columns[at].missing_share, 1);
        }
    }
}

static gk_feature_column get_feature(gk_model_reader *reader, size_t table_column_count) {
    gk_feature_column column = {.position = gk_model_get_count(reader, 1, table_column_count) - 1};
    column.name = gk_model_get_string(reader);
    size_t capacity = 0;
    for (size_t at = 0; gk_model_has_field(reader); at++) {
        column.categories = gk_grow(column.categories, &capacity, at + 1, sizeof(char *));
        column.categories[at] = gk_model_get_string(reader);
        column.category_count++;
        if (at > 0 && strcmp(column.categories[at - 1], column.categories[at]) >= 0) {
            gk_model_reject(reader, "categories in rising order");
        }
    }
    return column;
}

static int compare_positions(const void *a, const void *b) {
    size_t left = *(const size_t *)a;
    size_t right = *(const size_t *)b;
    return (left > right) - (left < right);
}

static void check_positions(const gk_model_reader *reader, const gk_schema *schema) {
    size_t *sorted = gk_alloc(schema->column_count, sizeof *sorted);
    for (size_t at = 0; at < schema->column_count; at++) {
        sorted[at] = schema->columns[at].position;
    }
    qsort(sorted, schema->column_count, sizeof *sorted, compare_positions);
    for (size_t at = 1; at < schema->column_count; at++) {
        if (sorted[at] == sorted[at - 1]) {
            gk_model_reject(reader, "features in different columns");
        }
    }
    free(sorted);
}

static void get_libsvm(gk_model_reader *reader, gk_schema *schema) {
    schema->libsvm = true;
    schema->zero_based = gk_model_get_count(reader, 0, 1) == 0;
    size_t indices = schema->table_column_count - 1;
    if (indices == 0 || indices - schema->zero_based > GK_LIBSVM_MOST_INDEX) {
        gk_model_reject(reader, "as many columns as LIBSVM input can have");
    }
}

static uint32_t get_unit(gk_model_reader *reader) {
    char *sign = gk_model_get_string(reader);
    uint32_t unit = 0;
    bool is_one_character = *sign && gk_utf8_decode(sign, strlen(sign), &unit) == strlen(sign);
    free(sign);
    if (!is_one_character) {
        gk_model_reject(reader, "one character");
    }
    return unit == '?' ? GK_UNIT_UNKNOWN : unit;
}

static void get_notation(gk_model_reader *reader, gk_schema *schema) {
    if (schema->is_format_1) {
        schema->decimal = schema->decimal_comma ? ',' : 0;
        for (size_t at = 0; at < schema->column_count; at++) {
            schema->columns[at].unit = GK_UNIT_UNKNOWN;
        }
        return;
    }
    if (gk_model_accept_key(reader, "notation")) {
        size_t notation = gk_model_get_choice(reader, CHOICES(notations));
        schema->decimal = notation == 0 ? '.' : ',';
        schema->quotes_commas = notation == 2;
    }
    for (size_t feature = 0; gk_model_accept_key(reader, "unit");) {
        feature = gk_model_get_count(reader, feature + 1, schema->column_count);
        schema->columns[feature - 1].unit = get_unit(reader);
    }
}

static void get_means(gk_model_reader *reader, gk_schema *schema) {
    schema->means = get_vector(reader, "means", gk_schema_width(schema));
    bool has_shares = gk_model_accept_key_since(reader, 2, "imputed");
    for (size_t at = 0; has_shares && at < schema->column_count; at++) {
        double *share = &schema->columns[at].missing_share;
        gk_model_get_numbers(reader, share, 1);
        if (*share < 0 || *share > 1) {
            gk_model_reject(reader, "shares from 0 to 1");
        }
    }
}

static gk_schema get_schema(gk_model_reader *reader) {
    gk_schema schema = {.is_format_1 = reader->version == 1};
    gk_model_expect_key(reader, "columns");
    schema.table_column_count = gk_model_get_count(reader, 1, SIZE_MAX);
    schema.named = gk_model_get_choice(reader, CHOICES(namings));
    if (gk_model_accept_key(reader, "label")) {
        schema.label_position = gk_model_get_count(reader, 1, schema.table_column_count) - 1;
        schema.label = gk_model_get_string(reader);
    }
    if (gk_model_accept_key_since(reader, 2, "id")) {
        schema.id_position = gk_model_get_count(reader, 1, schema.table_column_count) - 1;
        schema.id = gk_model_get_string(reader);
    }
    size_t capacity = 0;
    gk_model_expect_key(reader, "feature");
    do {
        schema.columns =
            gk_grow(schema.columns, &capacity, schema.column_count + 1, sizeof *schema.columns);
        schema.columns[schema.column_count++] = get_feature(reader, schema.table_column_count);
    } while (gk_model_accept_key(reader, "feature"));
    check_positions(reader, &schema);
    schema.rounded = accept_word_line(reader, "precision", CHOICES(precisions));
    schema.decimal_comma = accept_word_line(reader, "decimal", CHOICES(decimal_marks));
    get_notation(reader, &schema);
    if (gk_model_accept_key(reader, "libsvm")) {
        get_libsvm(reader, &schema);
    }
    schema.omits_zeros = gk_model_accept_key_since(reader, 2, "sparse");
    if (schema.omits_zeros && (schema.table_column_count > GK_LIBSVM_MOST_INDEX + 2 ||
                               !gk_schema_suits_indices(&schema))) {
        gk_model_reject(reader, "a sparse table's features, in rising order");
    }
    if (gk_model_accept_key_since(reader, 2, "na-values")) {
        schema.na_values = gk_model_get_string(reader);
    }
    gk_model_expect_key(reader, "missing");
    schema.missing = (gk_missing)gk_model_get_choice(reader, CHOICES(missing_policies));
    if (schema.missing == GK_MISSING_MEAN) {
        get_means(reader, &schema);
    }
    return schema;
}

static void put_scaling(gk_model_writer *writer, const gk_model *model, size_t width) {
    put_word_line(writer, "scaling", scalings[model->scaling]);
    if (model->scaling != GK_SCALE_NONE) {
        put_vector(writer, "shift", model->shift, width);
        put_vector(writer, "scale", model->scale, width);
    }
}

static void get_scaling(gk_model_reader *reader, gk_model *model, size_t width) {
    gk_model_expect_key(reader, "scaling");
    model->scaling = (gk_scale)gk_model_get_choice(reader, CHOICES(scalings));
    if (model->scaling == GK_SCALE_NONE) {
        return;
    }
    model->shift = get_vector(reader, "shift", width);
    model->scale = get_vector(reader, "scale", width);
    for (size_t column = 0; column < width; column++) {
        if (model->scale[column] <= 0) {
            gk_model_reject(reader, "scales above 0");
        }
    }
}

static void put_kmeans(gk_model_writer *writer, const gk_model *model, size_t width) {
    put_word_line(writer, "metric", metrics[model->kmeans.cosine]);
    for (size_t cluster = 0; cluster < model->kmeans.k; cluster++) {
        put_vector(writer, "centroid", model->kmeans.centroids + cluster * width, width);
    }
}

static void get_kmeans(gk_model_reader *reader, gk_model *model, size_t width) {
    gk_model_expect_key(reader, "metric");
    model->kmeans.cosine = gk_model_get_choice(reader, CHOICES(metrics));
    size_t capacity = 0;
    gk_model_expect_key(reader, "centroid");
    do {
        size_t filled = model->kmeans.k++ * width;
        model->kmeans.centroids =
            gk_grow(model->kmeans.centroids, &capacity, filled + width, sizeof(double));
        gk_model_get_numbers(reader, model->kmeans.centroids + filled, width);
    } while (gk_model_accept_key(reader, "centroid"));
}

// Zeros are left out for sparse rows, and where they are most of a long line.
static void put_weights(gk_model_writer *writer, const double *weights, size_t width,
                        bool omits_zeros) {
    const size_t short_line = 64;
    size_t zeros = 0;
    for (size_t column = 0; column < width; column++) {
        zeros += weights[column] == 0;
    }
    if (zeros <= (omits_zeros ? 0 : gk_most(width / 2, short_line))) {
        put_vector(writer, "weights", weights, width + 1);
        return;
    }
    put_vector(writer, "sparse-weights", weights + width, 1);
    for (size_t column = 0; column < width; column++) {
        if (weights[column] != 0) {
            gk_model_put_count(writer, column + 1);
            gk_model_put_numbers(writer, weights + column, 1);
        }
    }
}

static void get_weights(gk_model_reader *reader, double *weights, size_t width) {
    if (!gk_model_accept_key_since(reader, 2, "sparse-weights")) {
        gk_model_expect_key(reader, "weights");
        gk_model_get_numbers(reader, weights, width + 1);
        return;
    }
    memset(weights, 0, width * sizeof *weights);
    gk_model_get_numbers(reader, weights + width, 1);
    for (size_t number = 0; gk_model_has_field(reader);) {
        number = gk_model_get_count(reader, number + 1, width);
        gk_model_get_numbers(reader, weights + number - 1, 1);
    }
}

static void put_logistic(gk_model_writer *writer, const gk_model *model, size_t width) {
    gk_model_put_key(writer, "classes");
    for (size_t at = 0; at < model->logistic.class_count; at++) {
        gk_model_put_string(writer, model->logistic.classes[at]);
    }
    if (model->logistic.positive) {
        gk_model_put_key(writer, "positive");
        gk_model_put_string(writer, model->logistic.positive);
    }
    if (model->logistic.has_threshold) {
        put_vector(writer, "threshold", &model->logistic.threshold, 1);
    }
    put_vector(writer, "centre", model->logistic.centre, width);
    for (size_t score = 0; score < gk_score_count(model->logistic.class_count); score++) {
        put_weights(writer, model->logistic.weights + score * (width + 1), width,
                    model->schema.omits_zeros);
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void check_class_names(const gk_model_reader *reader, char *const *names, size_t count) {
    char **sorted = memcpy(gk_alloc(count, sizeof *sorted), names, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t at = 0; at < count; at++) {
        if (strcmp(sorted[at], at > 0 ? sorted[at - 1] : "") == 0) {
            gk_model_reject(reader, "class names that differ and are not empty");
        }
    }
    free(sorted);
}

static void get_decision_rule(gk_model_reader *reader, gk_model *model) {
    if (model->logistic.class_count != 2 || !gk_model_accept_key_since(reader, 2, "positive")) {
        return;
    }
    char *name = gk_model_get_string(reader);
    char *const *classes = model->logistic.classes;
    model->logistic.positive = classes[strcmp(name, classes[0]) != 0];
    bool is_class = strcmp(name, model->logistic.positive) == 0;
    free(name);
    if (!is_class) {
        gk_model_reject(reader, "one of the classes");
    }
    model->logistic.has_threshold = gk_model_accept_key(reader, "threshold");
    if (model->logistic.has_threshold) {
        gk_model_get_numbers(reader, &model->logistic.threshold, 1);
        if (model->logistic.threshold < 0 || model->logistic.threshold > 1) {
            gk_model_reject(reader, "a probability");
        }
    }
}

static void get_logistic(gk_model_reader *reader, gk_model *model, size_t width) {
    size_t capacity = 0;
    gk_model_expect_key(reader, "classes");
    for (size_t at = 0; at < 2 || gk_model_has_field(reader); at++) {
        model->logistic.classes =
            gk_grow(model->logistic.classes, &capacity, at + 1, sizeof(char *));
        model->logistic.classes[at] = gk_model_get_string(reader);
        model->logistic.class_count++;
        const char *name = model->logistic.classes[at];
        model->schema.has_na_class |= reader->version == 1 && gk_is_usual_na(name, strlen(name));
    }
    check_class_names(reader, model->logistic.classes, model->logistic.class_count);
    get_decision_rule(reader, model);
    model->logistic.centre = get_vector(reader, "centre", width);
    capacity = 0;
    for (size_t score = 0; score < gk_score_count(model->logistic.class_count); score++) {
        size_t filled = score * (width + 1);
        model->logistic.weights =
            gk_grow(model->logistic.weights, &capacity, filled + width + 1, sizeof(double));
        get_weights(reader, model->logistic.weights + filled, width);
    }
}

void gk_model_write(gk_output *output, const gk_model *model) {
    size_t width = gk_schema_width(&model->schema);
    gk_model_writer writer = gk_model_writer_begin(output, GK_MODEL_FORMAT);
    put_word_line(&writer, "kind", kinds[model->kind]);
    put_schema(&writer, &model->schema);
    put_scaling(&writer, model, width);
    (model->kind == GK_MODEL_KMEANS ? put_kmeans : put_logistic)(&writer, model, width);
    gk_model_writer_end(&writer);
}

gk_model gk_model_read(const char *path) {
    gk_model_reader reader = gk_model_reader_open(path);
    gk_model model = {0};
    gk_model_expect_key(&reader, "kind");
    size_t kind = gk_model_get_choice(&reader, CHOICES(kinds));
    if (kind > GK_MODEL_LOGISTIC) {
        gk_fail(GK_EXIT_DATA,
                "%s is a checkpoint, not a model; run the same gk-lrtrain command to finish it",
                path);
    }
    model.kind = (gk_model_kind)kind;
    model.schema = get_schema(&reader);
    size_t width = gk_schema_width(&model.schema);
    get_scaling(&reader, &model, width);
    (model.kind == GK_MODEL_KMEANS ? get_kmeans : get_logistic)(&reader, &model, width);
    gk_model_reader_close(&reader);
    return model;
}

gk_label_index gk_model_classes(const gk_model *model) {
    gk_label_index index = gk_label_index_of((const char *const *)model->logistic.classes,
                                             model->logistic.class_count);
    if (model->schema.is_format_1) {
        gk_label_index_match_by_value(&index);
    }
    return index;
}

void gk_model_release(gk_model *model) {
    gk_schema_release(&model->schema);
    free(model->shift);
    free(model->scale);
    free(model->kmeans.centroids);
    for (size_t at = 0; at < model->logistic.class_count; at++) {
        free(model->logistic.classes[at]);
    }
    free(model->logistic.classes);
    free(model->logistic.centre);
    free(model->logistic.weights);
    *model = (gk_model){0};
}
