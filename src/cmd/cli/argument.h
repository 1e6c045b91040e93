// Strict readers for the value of a flag. A bad value is a usage error that names the flag.
#ifndef GK_CMD_CLI_ARGUMENT_H
#define GK_CMD_CLI_ARGUMENT_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *flag; // as messages name it: "--threads", "-k", "GK_DEVICE"
    const char *text; // NULL for a flag that was given no value
} gk_argument;

// Exit 2, with a pointer to --help.
GK_NORETURN GK_PRINTF(1) void gk_fail_usage(const char *format, ...);

// Exit 2: FLAG: "TEXT" is not EXPECTED.
GK_NORETURN void gk_fail_argument(gk_argument argument, const char *expected);

// Decimal digits alone, from `least` to `most`.
uint64_t gk_argument_integer(gk_argument argument, uint64_t least, uint64_t most);

typedef struct {
    uint64_t first;
    uint64_t last;
} gk_integer_range;

// Two such numbers as A:B, with A at most B.
gk_integer_range gk_argument_range(gk_argument argument, uint64_t least, uint64_t most);

// Such numbers with commas between them. They come back in rising order and without repeats, for
// the caller to free.
size_t *gk_argument_integers(gk_argument argument, size_t least, size_t most, size_t *count);

// Bytes, above 0: a number, which K, M, G or T after it multiplies by a power of 1024.
size_t gk_argument_size(gk_argument argument);

// A finite number that is at least `least`, which may be -INFINITY.
double gk_argument_number(gk_argument argument, double least);

// The text's position, from 0, among choices written as "none|standard|minmax".
int gk_argument_choice(gk_argument argument, const char *choices);

// Exit 2, listing such choices and suggesting the one that the text is like.
GK_NORETURN void gk_fail_choice(gk_argument argument, const char *choices);

// Text that is not empty, as an unset shell variable would leave it.
const char *gk_argument_text(gk_argument argument);

// `extension` includes its dot and matches in any case, before any .gz or .zst. A NULL path has
// none.
bool gk_has_extension(const char *path, const char *extension);

#endif
