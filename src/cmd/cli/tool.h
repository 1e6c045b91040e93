// How a tool describes its flags, and the values that the shared flags leave behind.
#ifndef GK_CMD_CLI_TOOL_H
#define GK_CMD_CLI_TOOL_H

#include "cmd/cli/argument.h"
#include "common/choices.h"
#include "model/positive.h"
#include "table/options.h"
#include "table/write/row_writer.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Groups of shared flags. Every tool has --output, --threads, --memory, --quiet, --help, --version,
// --format, --delimiter, --header, --no-header and --skip.
enum {
    GK_FLAGS_FEATURES = 1 << 0, // --columns --ignore --categorical --missing --scale --precision
                                // --decimal --width
    GK_FLAGS_ID = 1 << 1,       // --id
    GK_FLAGS_LABEL = 1 << 2,    // --label --labels
    GK_FLAGS_WEIGHT = 1 << 3,   // --weight
    GK_FLAGS_ROWS_OUT = 1 << 4, // --brief --prefix --escape-formulas
    GK_FLAGS_COMPUTE = 1 << 5,  // --device --gpu-memory --seed --verify --report --verbose
    GK_FLAGS_STRICT = 1 << 6,   // --strict
    GK_FLAGS_TEXT_OUT = 1 << 7, // --escape-formulas, for a tool that does not write rows back
    GK_FLAGS_MODEL_FEATURES = 1 << 8, // GK_FLAGS_FEATURES without --categorical and --scale
    GK_FLAGS_DEVICE = 1 << 9,         // GK_FLAGS_COMPUTE without --report and --verbose
    GK_FLAGS_PLOT = 1 << 10,          // --plot
    GK_FLAGS_RANKS = 1 << 11,         // --mpi, for a tool that holds its whole table
    GK_FLAGS_REPORT = 1 << 12,        // --report, for a tool that has GK_FLAGS_DEVICE
    GK_FLAGS_DRIFT = 1 << 13,         // --max-drift
    GK_FLAGS_DECISION = 1 << 14,      // --positive --threshold
};

// A flag's key is its letter or, if it has none, a number from here up. Each set of keys is an enum
// that is switched on without a default, so the compiler names a flag that nothing handles.
enum { GK_FIRST_LONG_KEY = 256 };

typedef struct {
    int key;
    const char *name;  // without dashes; NULL for a letter alone
    const char *value; // its name in --help, in [brackets] if it is optional; NULL if none is taken
    const char *help;  // at most 52 characters on a line; NULL to list the flag by name only
} gk_flag;

typedef struct {
    const char *name;
    const char *synopsis; // what follows the name: "-k N [OPTION]... [FILE]..."
    const char *summary;  // this and `examples` are whole lines, printed as they are
    const char *examples;
    unsigned shared_flags;
    const gk_flag *flags; // the tool's own, ending in {0}
    void (*take_flag)(void *context, int key, gk_argument argument);
} gk_tool;

typedef struct {
    const char *const *files; // none means standard input
    size_t file_count;
    gk_read_options read; // keep_text is set for a tool that writes rows, unless --brief
    bool missing_given;
    gk_write_options write;
    gk_scale scale;
    bool scale_given;
    gk_decision_flags decision;
    gk_device_request device; // from --device, else $GK_DEVICE
    bool device_given;        // by the flag
    size_t threads;           // 0, like `memory`, for the default
    size_t memory;
    bool no_mpi;
    uint64_t seed;
    size_t verify;
    const char *output; // NULL means standard output
    const char *report;
    const char *plot;
    bool verbose;
    bool quiet;
    bool strict;
    double started; // gk_seconds() when the tool began
} gk_options;

#endif
