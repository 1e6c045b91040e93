#include "cmd/train/held_out.h"
#include "common/error.h"
#include "testing/files.h"

// p(10) is the sigmoid of x, and the label comes first.
static gk_feature_column feature = {.name = "x", .position = 1};
static double weights[] = {1, 0};
static const gk_model model = {
    GK_MODEL_LOGISTIC,
    {&feature, 1, 2, true, "kind", .missing = GK_MISSING_SKIP},
    .logistic = {2, (char *[]){"2", "10"}, &(double){0}, .weights = weights},
};

static gk_held_out *open_bytes(const char *path, const void *bytes, size_t length,
                               const gk_read_options *training) {
    gk_output *output = gk_output_open(path);
    gk_output_write(output, bytes, length);
    gk_output_close(output);
    return gk_held_out_open(training, &model, path, NULL);
}

// Of the rows (2, -1), (10, 1), (10, -1) and (7, 1), where the class 7 was never trained.
static void check_scores(gk_held_out *held_out) {
    weights[0] = 1;
    gk_held_out_scores scores = gk_held_out_score(held_out, &model);
    GK_CHECK_NEAR(scores.log_loss, (2 * log1p(exp(-1)) + log1p(exp(1)) + 52 * log(2)) / 4, 1e-14);
    GK_CHECK(scores.accuracy == 0.5 && scores.top5_accuracy == 0.75);
    weights[0] = -1;
    GK_CHECK_NEAR(gk_held_out_score(held_out, &model).accuracy, 0.25, 0);
    gk_held_out_close(held_out);
}

static void text_is_read_by_name_whatever_the_training_format(void) {
    const char text[] = "x,kind\n-1,2.0\n5,\nNA,2\n1,1e1\n-1,10\n1,7\n3,\n";
    gk_read_options training = {.format = GK_FORMAT_F32, .width = 2, .label = "1"};
    check_scores(open_bytes("test.csv", text, strlen(text), &training));
}

static void raw_floats_have_their_label_first(void) {
    const float rows[] = {2, -1, 10, 1, 10, -1, 7, 1};
    gk_read_options training = {.format = GK_FORMAT_F32, .width = 2, .label = "1"};
    check_scores(open_bytes("test.bin", rows, sizeof rows, &training));
    check_scores(open_bytes("test.f32", rows, sizeof rows, &(gk_read_options){.label = "kind"}));
}

int main(void) {
    gk_set_quiet(true);
    gk_test_enter_scratch();
    GK_RUN(text_is_read_by_name_whatever_the_training_format);
    GK_RUN(raw_floats_have_their_label_first);
    gk_test_leave_scratch();
    return gk_test_finish();
}
