// The harness of the *_test.c and *_test.cu programs. It prints TAP.
//
//     static void sums_commute(void) {
//         GK_CHECK(add(1, 2) == add(2, 1));
//     }
//
//     int main(void) {
//         GK_RUN(sums_commute);
//         return gk_test_finish();
//     }
//
// A failed check is reported and the test goes on; each check returns whether it held. Call them
// from the thread that runs the test. Programs run in the repository's root.
#ifndef GK_TESTING_TESTING_H
#define GK_TESTING_TESTING_H

#include "common/portable.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define GK_RUN(test) gk_test_run(#test, test)

#define GK_CHECK(condition) gk_test_check((condition), __FILE__, __LINE__, "%s", #condition)

// With a printf message in place of the condition's text.
#define GK_CHECK_THAT(condition, ...) gk_test_check((condition), __FILE__, __LINE__, __VA_ARGS__)

// For integers.
#define GK_CHECK_EQUAL(actual, expected)                                                           \
    gk_test_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)

// The tolerance is absolute, and may be 0.
#define GK_CHECK_NEAR(actual, expected, tolerance)                                                 \
    gk_test_near((actual), (expected), (tolerance), #actual, __FILE__, __LINE__)

#define GK_CHECK_TEXT(actual, expected)                                                            \
    gk_test_text((actual), (expected), #actual, __FILE__, __LINE__)

enum { GK_TEST_REPORTED_FAILURES = 10 };

static struct {
    int tests;
    int failed_tests;
    long failed_checks;
    char skip_reason[256];
    char context[256];
} gk_test_state;

// Marks the running test as skipped; it should then return.
static inline void gk_test_skip(const char *reason) {
    snprintf(gk_test_state.skip_reason, sizeof gk_test_state.skip_reason, "%s", reason);
}

// Names the case in hand (its seed, shape, back end) in any failure that follows in this test.
GK_PRINTF(1) static inline void gk_test_context(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(gk_test_state.context, sizeof gk_test_state.context, format, arguments);
    va_end(arguments);
}

GK_PRINTF(4)
static inline bool gk_test_check(bool held, const char *file, int line, const char *format, ...) {
    if (held || ++gk_test_state.failed_checks > GK_TEST_REPORTED_FAILURES) {
        return held;
    }
    printf("# %s:%d: ", file, line);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    if (gk_test_state.context[0]) {
        printf(" [%s]", gk_test_state.context);
    }
    printf("\n");
    fflush(stdout);
    return false;
}

static inline bool gk_test_equal(long long actual, long long expected, const char *what,
                                 const char *file, int line) {
    return gk_test_check(actual == expected, file, line, "%s is %lld, not %lld", what, actual,
                         expected);
}

static inline bool gk_test_near(double actual, double expected, double tolerance, const char *what,
                                const char *file, int line) {
    return gk_test_check(actual == expected || fabs(actual - expected) <= tolerance, file, line,
                         "%s is %.17g, not %.17g", what, actual, expected);
}

static inline bool gk_test_text(const char *actual, const char *expected, const char *what,
                                const char *file, int line) {
    return gk_test_check(actual && strcmp(actual, expected) == 0, file, line,
                         "%s is <%s>, not <%s>", what, actual ? actual : "NULL", expected);
}

// For tests that take arguments or have computed names: begin, run the checks, end.
static inline void gk_test_begin(void) {
    gk_test_state.failed_checks = 0;
    gk_test_state.skip_reason[0] = '\0';
    gk_test_state.context[0] = '\0';
}

GK_PRINTF(1) static inline void gk_test_end(const char *name_format, ...) {
    bool failed = gk_test_state.failed_checks > 0;
    gk_test_state.failed_tests += failed;
    printf("%s %d ", failed ? "not ok" : "ok", ++gk_test_state.tests);
    va_list arguments;
    va_start(arguments, name_format);
    vprintf(name_format, arguments);
    va_end(arguments);
    if (!failed && gk_test_state.skip_reason[0]) {
        printf(" # skip %s", gk_test_state.skip_reason);
    }
    printf("\n");
    fflush(stdout);
}

static inline void gk_test_run(const char *name, void (*test)(void)) {
    gk_test_begin();
    test();
    gk_test_end("%s", name);
}

// Prints the plan, by which the runner knows that the program reached its end.
static inline int gk_test_finish(void) {
    printf("1..%d\n", gk_test_state.tests);
    return fflush(stdout) != 0 || gk_test_state.failed_tests > 0;
}

typedef struct {
    int status; // as a shell gives it: the exit code, or 128 plus the signal
    char errors[1024];
} gk_test_outcome;

// Runs code that should end the process, such as a call of gk_fail, in a child, and collects its
// standard error. The child cannot use CUDA.
static inline gk_test_outcome gk_test_in_child(void (*body)(void *context), void *context) {
    gk_test_outcome outcome = {-1, ""};
    FILE *errors = tmpfile();
    if (!errors) {
        return outcome;
    }
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(errors), STDERR_FILENO);
        body(context);
        _exit(0);
    }
    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) == child) {
        outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        rewind(errors);
        outcome.errors[fread(outcome.errors, 1, sizeof outcome.errors - 1, errors)] = '\0';
    }
    fclose(errors);
    return outcome;
}

// SplitMix64. Start it from any seed: gk_test_random random = {42};
typedef struct {
    uint64_t state;
} gk_test_random;

static inline uint64_t gk_test_bits(gk_test_random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

// GK_TEST_SAMPLE=N asks for one in N of the seeded cases, which suits a sanitizer's slow build.
static inline uint64_t gk_test_sampling(void) {
    const char *text = getenv("GK_TEST_SAMPLE");
    uint64_t step = text ? strtoull(text, NULL, 10) : 0;
    return step > 0 ? step : 1;
}

// Whether to run the seeded case of this number. GK_TEST_CASE=N runs that one alone. A sample is
// drawn at random, since cases take their kinds in cycles, and always has case 0.
static inline bool gk_test_takes_case(uint64_t number) {
    const char *only = getenv("GK_TEST_CASE");
    if (only && only[0]) {
        return number == strtoull(only, NULL, 10);
    }
    gk_test_random random = {number};
    return number == 0 || gk_test_bits(&random) % gk_test_sampling() == 0;
}

// In [0, limit), for a limit above 0.
static inline size_t gk_test_below(gk_test_random *random, size_t limit) {
    return (size_t)(gk_test_bits(random) % limit);
}

// In [0, 1).
static inline double gk_test_uniform(gk_test_random *random) {
    return ldexp((double)(gk_test_bits(random) >> 11), -53);
}

static inline double gk_test_normal(gk_test_random *random) {
    double radius = sqrt(-2 * log(1 - gk_test_uniform(random)));
    return radius * cos(2 * M_PI * gk_test_uniform(random));
}

#endif
