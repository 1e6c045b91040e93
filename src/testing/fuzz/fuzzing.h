// The harness of the *_fuzz.c programs, which scripts/fuzz builds and runs.
//
// The product refuses bad input by ending the process. In these programs the linker sends gk_fail
// to the harness instead, which returns to the fuzzer and releases whatever was left behind.
#ifndef GK_TESTING_FUZZ_FUZZING_H
#define GK_TESTING_FUZZ_FUZZING_H

#include "common/error.h"

#include <stdint.h>

// libFuzzer calls it for each input.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Reports a broken promise, which libFuzzer then treats as a crash.
#define GK_FUZZ_REQUIRE(condition, ...) ((condition) ? (void)0 : gk_fuzz_report(__VA_ARGS__))
GK_NORETURN GK_PRINTF(1) void gk_fuzz_report(const char *format, ...);

typedef struct {
    gk_exit status;
    char message[1024];
    bool too_large; // it wanted more memory than is quick to fuzz with, and was stopped
    size_t leaks;   // allocations and descriptors left by a body that returned
} gk_fuzz_outcome;

// Runs `body` on one thread. Whatever it allocates or opens is gone afterwards. A failure that
// blames anything but the flags or the data is reported.
gk_fuzz_outcome gk_fuzz_attempt(void (*body)(void *context), void *context);

// How the readers get their files from now on: as large files come, which are read in place, or if
// `piece` is not 0 as from a pipe that gives that many bytes at a time.
void gk_fuzz_deliver(size_t piece);

typedef struct {
    const char *bytes;
    size_t length;
} gk_fuzz_bytes;

// Removes and returns what comes before the first `separator`, or everything. `rest` loses the
// separator too, and its bytes become NULL if there was none.
gk_fuzz_bytes gk_fuzz_split(gk_fuzz_bytes *rest, const char *separator);

// A file in memory, made on first use and kept. Zero it to start.
typedef struct {
    int descriptor;
    char path[32];
} gk_fuzz_file;

// Replaces its contents, and returns its path. Call it first outside any attempt.
const char *gk_fuzz_fill(gk_fuzz_file *file, gk_fuzz_bytes contents);

// A copy of its contents with a NUL after them, which the caller frees.
char *gk_fuzz_contents(const gk_fuzz_file *file, size_t *length);

#endif
