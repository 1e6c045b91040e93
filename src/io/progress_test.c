#include "common/clock.h"
#include "common/error.h"
#include "io/progress.h"
#include "testing/testing.h"

#include <fcntl.h>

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
    GK_RUN(the_progress_bar_waits_a_second_and_yields_to_messages);
    return gk_test_finish();
}
