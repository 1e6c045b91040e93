#include "model/model.h"
#include "testing/testing.h"

#include <float.h>
#include <zlib.h>

static char path[] = "/tmp/gk-model-test-XXXXXX";

static void a_format_1_file_opens(void) {
    gk_model model = gk_model_read("testdata/kmeans-v1.gk");
    const gk_schema *schema = &model.schema;
    GK_CHECK(model.kind == GK_MODEL_KMEANS && model.scaling == GK_SCALE_MINMAX);
    GK_CHECK(schema->named && schema->table_column_count == 4 && schema->label_position == 3);
    GK_CHECK_TEXT(schema->label, "kind");
    if (GK_CHECK(gk_schema_width(schema) == 3 && schema->missing == GK_MISSING_MEAN &&
                 model.kmeans.k == 2)) {
        GK_CHECK_TEXT(schema->columns[0].name, "size \"cm\"");
        GK_CHECK_EQUAL(schema->columns[1].position, 2);
        GK_CHECK_TEXT(schema->columns[1].categories[1], "red");
        GK_CHECK(schema->means[0] == 6 && model.shift[0] == 1 && model.scale[0] == 9);
        GK_CHECK_NEAR(model.kmeans.centroids[3], 7.5 / 9, 1e-15);
    }
    gk_model_release(&model);
}

static void a_format_2_file_opens(void) {
    gk_model model = gk_model_read("testdata/logistic-v2.gk");
    GK_CHECK(model.kind == GK_MODEL_LOGISTIC && model.logistic.class_count == 2);
    GK_CHECK_TEXT(model.logistic.positive, "churned");
    GK_CHECK(model.schema.columns[0].missing_share == 0.125);
    GK_CHECK_TEXT(model.schema.id, "id");
    GK_CHECK_TEXT(model.schema.na_values, "NA,-999");
    GK_CHECK(model.schema.decimal == ',' && model.schema.columns[0].unit == '%');
    GK_CHECK(model.logistic.has_threshold && model.logistic.threshold == 0.25);
    GK_CHECK(model.logistic.weights[0] == 1.5 && model.logistic.weights[3] == 0.25);
    gk_model_release(&model);
}

static void every_name_and_number_comes_back(void) {
    enum { K = 2000 };
    char name[256] = "";
    for (int byte = 1; byte < 256; byte++) {
        name[byte - 1] = (char)byte;
    }
    double centroids[K] = {DBL_MAX, -DBL_MIN, 0x1p-1074, 0, 1e22, 0.1};
    gk_test_random random = {1};
    for (size_t at = 6; at < K; at++) {
        centroids[at] = ldexp(gk_test_normal(&random), (int)at - 1020);
    }
    gk_feature_column column = {.name = name, .position = 6};
    gk_model written = {.schema = {.columns = &column,
                                   .column_count = 1,
                                   .table_column_count = 7,
                                   .missing = GK_MISSING_SKIP},
                        .kmeans = {true, K, centroids}};
    gk_output *output = gk_output_open(path);
    gk_model_write(output, &written);
    gk_output_close(output);

    gk_model model = gk_model_read(path);
    GK_CHECK_TEXT(model.schema.columns[0].name, name);
    GK_CHECK(!model.schema.named && !model.schema.label && !model.shift && model.kmeans.cosine);
    GK_CHECK_EQUAL(model.schema.missing, GK_MISSING_SKIP);
    GK_CHECK_EQUAL(model.kmeans.k, K);
    for (size_t at = 0; at < K && at < model.kmeans.k; at++) {
        GK_CHECK_NEAR(model.kmeans.centroids[at], centroids[at], 0);
    }
    gk_model_release(&model);
}

static const char sound[] =
    "gk-model 1\nkind kmeans\ncolumns 2 named\nfeature 1 \"x\" \"a\" \"b\"\n"
    "missing error\nscaling minmax\nshift 0 0\nscale 1 1\n"
    "metric euclidean\ncentroid 1 2\n";

static void read_model(void *context) {
    (void)context;
    gk_model model = gk_model_read(path);
    gk_model_release(&model);
}

static gk_test_outcome read_bytes(const char *bytes, size_t length) {
    gk_output *output = gk_output_open(path);
    gk_output_write(output, bytes, length);
    gk_output_close(output);
    return gk_test_in_child(read_model, NULL);
}

// The sound model with one change, under a checksum that matches.
static size_t edit(const char *old, const char *replacement, char *text, size_t room) {
    const char *at = strstr(sound, old);
    int length =
        snprintf(text, room, "%.*s%s%s", (int)(at - sound), sound, replacement, at + strlen(old));
    unsigned long checksum = crc32(0, (const unsigned char *)text, (unsigned)length);
    length += snprintf(text + length, room - (size_t)length, "crc32 %08lx\n", checksum);
    return (size_t)length;
}

static void a_file_cut_or_changed_anywhere_is_refused(void) {
    char text[512];
    size_t length = edit("", "", text, sizeof text);
    GK_CHECK_EQUAL(read_bytes(text, length).status, 0);
    for (size_t at = 0; at < length; at++) {
        gk_test_context("byte %zu", at);
        GK_CHECK_EQUAL(read_bytes(text, at).status, 3);
        text[at] ^= 1;
        GK_CHECK_EQUAL(read_bytes(text, length).status, 3);
        text[at] ^= 1;
    }
}

static void faults_under_a_good_checksum_name_their_line(void) {
    static const char *const faults[][3] = {
        {"kmeans", "forest", ":2:"},
        {"columns 2", "columns -2", ":3:"},
        {"named", "named twice", ":3:"},
        {"feature 1", "feature 3", ":4:"},
        {"feature 1", "feature 0", ":4:"},
        {"\"b\"", "\"a\"", ":4:"},
        {"\"b\"", "\"b", ":4:"},
        {"\"b\"", "\"b\\x0\"", ":4:"},
        {"\"b\"", "\"b\\x00\"", ":4:"},
        {"missing error", "feature 1 \"y\"\nmissing error", ":5:"},
        {"missing error", "precision 16\nmissing error", ":5:"},
        {"missing error", "decimal\nmissing error", ":5:"},
        {"missing error", "missing mean", ":6:"},
        {"shift 0 0", "shift 0", ":7:"},
        {"scale 1 1", "scale 1 0", ":8:"},
        {"centroid 1 2\n", "", ":10:"},
        {"centroid 1 2", "centroid 1 2 3", ":10:"},
        {"centroid 1 2", "centroid 1 nan", ":10:"},
        {"centroid 1 2", "centroid 1 2\nextra", ":11:"},
    };
    for (size_t at = 0; at < sizeof faults / sizeof *faults; at++) {
        char text[512];
        size_t length = edit(faults[at][0], faults[at][1], text, sizeof text);
        gk_test_outcome outcome = read_bytes(text, length);
        GK_CHECK_THAT(outcome.status == 3 && strstr(outcome.errors, faults[at][2]),
                      "fault %zu gave exit %d: %s", at, outcome.status, outcome.errors);
    }
}

int main(void) {
    close(mkstemp(path));
    GK_RUN(a_format_1_file_opens);
    GK_RUN(a_format_2_file_opens);
    GK_RUN(every_name_and_number_comes_back);
    GK_RUN(a_file_cut_or_changed_anywhere_is_refused);
    GK_RUN(faults_under_a_good_checksum_name_their_line);
    unlink(path);
    return gk_test_finish();
}
