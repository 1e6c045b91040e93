#include "common/error.h"
#include "testing/testing.h"

static void quoting_keeps_text_and_disarms_the_rest(void) {
    GK_CHECK_TEXT(gk_quote("12 USD").text, "\"12 USD\"");
    GK_CHECK_TEXT(gk_quote("Größe 大 🐧").text, "\"Größe 大 🐧\"");
    GK_CHECK_TEXT(gk_quote("a\"b\\c\r\n\t").text, "\"a\\\"b\\\\c\\r\\n\\t\"");
    GK_CHECK_TEXT(gk_quote("\033[2J\x7f").text, "\"\\x1b[2J\\x7f\"");
    GK_CHECK_TEXT(gk_quote("\xc2\x9b\xef\xbb\xbf").text, "\"\\u009b\\ufeff\"");
    GK_CHECK_TEXT(gk_quote_bytes("a\0b", 3).text, "\"a\\x00b\"");
}

static void malformed_utf8_is_shown_as_bytes(void) {
    GK_CHECK_TEXT(gk_quote("\xe9t\xe9").text, "\"\\xe9t\\xe9\"");
    GK_CHECK_TEXT(gk_quote("\xc0\xaf").text, "\"\\xc0\\xaf\"");
    GK_CHECK_TEXT(gk_quote("\xed\xa0\x80").text, "\"\\xed\\xa0\\x80\"");
    GK_CHECK_TEXT(gk_quote("\xf4\x90\x80\x80").text, "\"\\xf4\\x90\\x80\\x80\"");
    GK_CHECK_TEXT(gk_quote_bytes("é", 1).text, "\"\\xc3\"");
}

static void long_text_is_cut_between_characters(void) {
    char text[1000] = "";
    for (char *end = text; end + sizeof "大" < text + sizeof text;) {
        end = stpcpy(end, "大");
    }
    gk_quoted quoted = gk_quote(text);
    GK_CHECK_TEXT(strchr(quoted.text, '.') - strlen("大"), "大...\"");
}

static void warn_then_fail(void *context) {
    gk_set_tool_name("gk-test");
    gk_warn("%d", 1);
    gk_set_quiet(true);
    gk_warn("%d", 2);
    gk_fail(GK_EXIT_IO, "%s: gone", (const char *)context);
}

static void each_message_is_one_safe_line(void) {
    gk_test_outcome outcome = gk_test_in_child(warn_then_fail, "two\nlines\033.csv");
    GK_CHECK_EQUAL(outcome.status, 4);
    GK_CHECK_TEXT(outcome.errors, "gk-test: warning: 1\ngk-test: two\\nlines\\x1b.csv: gone\n");
}

int main(void) {
    GK_RUN(quoting_keeps_text_and_disarms_the_rest);
    GK_RUN(malformed_utf8_is_shown_as_bytes);
    GK_RUN(long_text_is_cut_between_characters);
    GK_RUN(each_message_is_one_safe_line);
    return gk_test_finish();
}
