#include "io/json.h"
#include "testing/files.h"

static const char *finish(gk_json *json) {
    gk_json_end(json);
    gk_output_close(json->output);
    return gk_test_read_file("out.json");
}

static void containers_nest(void) {
    gk_json json = gk_json_begin(gk_output_open("out.json"));
    gk_json_array(&json, "sizes");
    gk_json_count(&json, NULL, 0);
    gk_json_count(&json, NULL, UINT64_MAX);
    gk_json_end(&json);
    gk_json_array(&json, "runs");
    gk_json_object(&json, NULL);
    gk_json_bool(&json, "converged", true);
    gk_json_number(&json, "inertia", NAN);
    gk_json_end(&json);
    gk_json_object(&json, NULL);
    gk_json_end(&json);
    gk_json_end(&json);
    GK_CHECK_TEXT(finish(&json), "{\n"
                                 "  \"sizes\": [0, 18446744073709551615],\n"
                                 "  \"runs\": [\n"
                                 "    {\n"
                                 "      \"converged\": true,\n"
                                 "      \"inertia\": null\n"
                                 "    },\n"
                                 "    {}\n"
                                 "  ]\n"
                                 "}\n");
}

static void text_stays_text_and_valid(void) {
    gk_json json = gk_json_begin(gk_output_open("out.json"));
    gk_json_text(&json, "a\"b", "007");
    gk_json_text(&json, "c", "\\\n\033é\xe9!");
    GK_CHECK_TEXT(finish(&json),
                  "{\n  \"a\\\"b\": \"007\",\n  \"c\": \"\\\\\\u000a\\u001bé\\ufffd!\"\n}\n");
}

static void numbers_round_trip(void) {
    double values[100];
    gk_test_random random = {1};
    gk_json json = gk_json_begin(gk_output_open("out.json"));
    gk_json_array(&json, "x");
    for (size_t i = 0; i < 100; i++) {
        values[i] = ldexp(gk_test_normal(&random), (int)gk_test_below(&random, 2080) - 1070);
        gk_json_number(&json, NULL, values[i]);
    }
    gk_json_end(&json);
    const char *at = strchr(finish(&json), '[');
    for (size_t i = 0; i < 100; i++) {
        char *end = NULL;
        GK_CHECK_NEAR(strtod(at + 1, &end), values[i], 0);
        at = end;
    }
}

int main(void) {
    gk_test_enter_scratch();
    GK_RUN(containers_nest);
    GK_RUN(text_stays_text_and_valid);
    GK_RUN(numbers_round_trip);
    gk_test_leave_scratch();
    return gk_test_finish();
}
