#include "common/error.h"
#include "io/output.h"
#include "runtime/parallel.h"
#include "testing/files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

static gk_output *begin_replacing(void) {
    gk_output *output = gk_output_open("result");
    gk_output_text(output, "new");
    gk_output_flush(output);
    return output;
}

static void check_untouched(void) {
    GK_CHECK_TEXT(gk_test_read_file("result"), "old");
    GK_CHECK_EQUAL(gk_test_count_files("."), 1);
}

static void a_file_changes_only_on_close(void) {
    gk_output_check("result");
    check_untouched();
    gk_output *output = begin_replacing();
    GK_CHECK_TEXT(gk_test_read_file("result"), "old");
    gk_output_close(output);
    GK_CHECK_TEXT(gk_test_read_file("result"), "new");
    GK_CHECK_EQUAL(gk_test_count_files("."), 1);
}

static void writes_of_any_size_arrive_in_order(void) {
    static unsigned char sent[2 << 20];
    static unsigned char received[sizeof sent + 1];
    gk_test_random random = {1};
    for (size_t i = 0; i < sizeof sent; i++) {
        sent[i] = (unsigned char)gk_test_bits(&random);
    }
    gk_output *output = gk_output_open("result");
    for (size_t at = 0; at < sizeof sent;) {
        size_t length = gk_test_below(&random, (size_t)1 << gk_test_below(&random, 19));
        length = length < sizeof sent - at ? length : sizeof sent - at;
        gk_output_write(output, sent + at, length);
        at += length;
    }
    gk_output_close(output);
    int file = open("result", O_RDONLY);
    GK_CHECK_EQUAL(read(file, received, sizeof received), sizeof sent);
    GK_CHECK(memcmp(sent, received, sizeof sent) == 0);
    close(file);
}

static void fail_task(void *context, size_t task, size_t worker) {
    (void)context, (void)task, (void)worker;
    gk_fail(GK_EXIT_DATA, "bad row");
}

static void fail_on_many_threads(void *context) {
    begin_replacing();
    gk_output_open("another");
    gk_set_thread_count(8);
    gk_parallel_for(8, fail_task, context);
}

static void a_failure_leaves_the_old_file_and_one_message(void) {
    gk_test_outcome outcome = gk_test_in_child(fail_on_many_threads, NULL);
    GK_CHECK_EQUAL(outcome.status, GK_EXIT_DATA);
    GK_CHECK_TEXT(outcome.errors, "gk: bad row\n");
    check_untouched();
}

typedef struct {
    int number;
    void (*disposition)(int);
} signal_case;

static void signal_midway(void *context) {
    const signal_case *sent = context;
    signal(sent->number, sent->disposition);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    gk_output *output = begin_replacing();
    kill(getpid(), sent->number);
    gk_output_close(output);
}

static void a_fatal_signal_leaves_the_old_file(void) {
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGABRT, SIGBUS};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        signal_case sent = {fatal[i], SIG_DFL};
        GK_CHECK_EQUAL(gk_test_in_child(signal_midway, &sent).status, 128 + fatal[i]);
        check_untouched();
    }
}

static void an_ignored_signal_stays_ignored(void) {
    GK_CHECK_EQUAL(gk_test_in_child(signal_midway, &(signal_case){SIGHUP, SIG_IGN}).status, 0);
    GK_CHECK_TEXT(gk_test_read_file("result"), "new");
}

static void replace_result(void *context) {
    (void)context;
    gk_output_close(begin_replacing());
}

static void write_to_closed_pipe(void *context) {
    int ends[2];
    gk_output_prepare_process();
    if (pipe(ends) != 0 || dup2(ends[1], STDOUT_FILENO) < 0 || close(ends[0]) != 0) {
        return;
    }
    gk_output_open("unfinished");
    gk_output_on_closed_pipe(replace_result, context);
    gk_output *output = gk_output_open(NULL);
    gk_output_text(output, "row\n");
    gk_output_close(output);
}

static void a_closed_pipe_ends_quietly_after_the_rescue(void) {
    gk_test_outcome outcome = gk_test_in_child(write_to_closed_pipe, NULL);
    GK_CHECK_EQUAL(outcome.status, 128 + SIGPIPE);
    GK_CHECK_TEXT(outcome.errors, "");
    GK_CHECK_TEXT(gk_test_read_file("result"), "new");
    GK_CHECK_EQUAL(gk_test_count_files("."), 1);
}

static void run_beside_old_file(const char *name, void (*test)(void)) {
    gk_test_begin();
    gk_test_enter_scratch();
    gk_test_write_file("result", "old");
    test();
    gk_test_leave_scratch();
    gk_test_end("%s", name);
}

#define RUN(test) run_beside_old_file(#test, test)

int main(void) {
    // These two come first: signal handlers are installed once, with a process's first file.
    RUN(a_fatal_signal_leaves_the_old_file);
    RUN(an_ignored_signal_stays_ignored);
    RUN(a_file_changes_only_on_close);
    RUN(writes_of_any_size_arrive_in_order);
    RUN(a_failure_leaves_the_old_file_and_one_message);
    RUN(a_closed_pipe_ends_quietly_after_the_rescue);
    return gk_test_finish();
}
