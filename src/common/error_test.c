#include "common/clock.h"
#include "common/error.h"
#include "io/progress.h"
#include "testing/testing.h"

#include <fcntl.h>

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

static void work_on_terminal(void *terminal) {
    dup2(open(terminal, O_WRONLY | O_NOCTTY), STDERR_FILENO);
    setenv("TERM", "xterm", 1);
    double started = gk_seconds();
    gk_progress_enable();
    gk_progress(GK_PHASE_READING, 0, 1);
    if (gk_seconds() - started >= 1) {
        _exit(EXIT_FAILURE);
    }
    usleep(1010000);
    gk_progress(GK_PHASE_SEEDING, 2, 4);
    gk_warn("careful");
    gk_progress_finish();
}

static void the_progress_bar_waits_a_second_and_yields_to_messages(void) {
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0) {
        gk_test_skip("no pseudo-terminal");
        return;
    }
    if (gk_test_in_child(work_on_terminal, ptsname(terminal)).status == EXIT_FAILURE) {
        gk_test_skip("the machine stalled for the whole first second");
    } else {
        char shown[256] = "";
        size_t length = 0;
        for (ssize_t got; (got = read(terminal, shown + length, sizeof shown - 1 - length)) > 0;) {
            length += (size_t)got;
        }
        const char start[] = "\rgk: seeding, 2 centroids, ";
        GK_CHECK(strncmp(shown, start, strlen(start)) == 0);
        const char *end = strstr(shown, " so far");
        GK_CHECK_TEXT(end ? end : shown, " so far\033[K\r\033[Kgk: warning: careful\r\n");
    }
    close(terminal);
}

static void check_progress(gk_progress_state state, const char *expected) {
    char line[128];
    gk_progress_describe(state, line, sizeof line);
    GK_CHECK_TEXT(line, expected);
}

static void progress_gives_the_phase_the_rate_and_the_time_left(void) {
    check_progress((gk_progress_state){GK_PHASE_READING, 5000000, 20000000, 1.25e6, 4},
                   "reading [####            ] 25%, 1.25M rows/s, 12 s left");
    check_progress((gk_progress_state){GK_PHASE_CLUSTERING, 60, 300, 0.5, 130},
                   "clustering, 60 of 300, 0.5 iterations/s, at most 8 min left");
    check_progress((gk_progress_state){GK_PHASE_SEARCHING, 7000, 0, 999.7, 9000},
                   "searching, 7000 queries, 1k queries/s, 2.5 h so far");
    check_progress((gk_progress_state){GK_PHASE_SCORING, 11, 10, 5, 2},
                   "scoring, 11 rows, 5 rows/s, 2 s so far");
}

int main(void) {
    GK_RUN(progress_gives_the_phase_the_rate_and_the_time_left);
    GK_RUN(quoting_keeps_text_and_disarms_the_rest);
    GK_RUN(malformed_utf8_is_shown_as_bytes);
    GK_RUN(long_text_is_cut_between_characters);
    GK_RUN(each_message_is_one_safe_line);
    GK_RUN(the_progress_bar_waits_a_second_and_yields_to_messages);
    return gk_test_finish();
}
