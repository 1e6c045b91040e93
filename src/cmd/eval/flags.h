// gk-eval's command line.
#ifndef GK_CMD_EVAL_FLAGS_H
#define GK_CMD_EVAL_FLAGS_H

#include "cmd/cli/options.h"
#include "cmd/eval/gates.h"

typedef enum {
    GK_SHOW_METRICS,
    GK_SHOW_JSON,
    GK_SHOW_CONFUSION,
    GK_SHOW_PER_CLASS,
    GK_SHOW_THRESHOLDS,
} gk_eval_view;

typedef struct {
    gk_options shared;
    const char *predicted; // at most one of these four is set
    const char *score;
    const char *model;
    const char *truth;
    size_t depth; // -k, or 0
    bool internal;
    gk_eval_view view;
    const char *view_flag; // NULL for the default view
    gk_gates gates;
} gk_eval_flags;

// Does not return if the flags contradict each other.
gk_eval_flags gk_parse_eval_flags(int argc, char **argv);

#endif
