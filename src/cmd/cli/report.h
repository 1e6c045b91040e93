// The part of --report that every tool writes.
//
// It holds the time spent writing rows, so it is written after them: pass the function that writes
// it to gk_output_on_closed_pipe as well.
#ifndef GK_CMD_CLI_REPORT_H
#define GK_CMD_CLI_REPORT_H

#include "cmd/cli/options.h"
#include "common/clock.h"
#include "io/json.h"

typedef struct {
    const char *device; // "cpu" or the card's name
    const char *kernel;
    size_t rows; // used
    size_t features;
    size_t skipped;
    size_t streamed_rows;  // that went through the device a block at a time
    size_t gpu_peak_bytes; // 0 on the CPU
    gk_stage_times seconds;
    const gk_reader *scored; // the rows that were read by a model or a reference; may be NULL
} gk_report;

// Opens options->report and writes the common members. Add the tool's own, then close it.
gk_json gk_report_open(const gk_options *options, const gk_report *report);
void gk_report_close(gk_json *json);

#endif
