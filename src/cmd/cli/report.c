#include "cmd/cli/report.h"

#include "common/clock.h"
#include "common/error.h"
#include "common/version.h"
#include "runtime/parallel.h"
#include "runtime/ranks.h"
#include "table/reader.h"

static void add_drift(gk_json *json, const gk_reader *reader) {
    const gk_schema *schema = reader->options.schema;
    const gk_column_drift *columns = reader->drift.columns;
    gk_json_array(json, "drift");
    for (size_t at = 0; columns && at < schema->column_count; at++) {
        if (columns[at].missing > 0 || columns[at].unseen > 0) {
            gk_json_object(json, NULL);
            gk_json_text(json, "column", schema->columns[at].name);
            gk_json_count(json, "missing", columns[at].missing);
            gk_json_count(json, "unseen", columns[at].unseen);
            gk_json_end(json);
        }
    }
    gk_json_end(json);
}

gk_json gk_report_open(const gk_options *options, const gk_report *report) {
    gk_json json = gk_json_begin(gk_output_open(options->report));
    gk_json_text(&json, "tool", gk_tool_name());
    gk_json_text(&json, "version", GK_VERSION);
    gk_json_text(&json, "device", report->device);
    gk_json_text(&json, "kernel", report->kernel);
    gk_json_count(&json, "ranks", gk_rank_count());
    gk_json_count(&json, "threads", gk_thread_count());
    gk_json_count(&json, "gpu_peak_bytes", report->gpu_peak_bytes);
    gk_json_count(&json, "streamed_rows", report->streamed_rows);
    gk_json_count(&json, "rows", report->rows);
    gk_json_count(&json, "features", report->features);
    gk_json_count(&json, "skipped", report->skipped);
    if (report->scored) {
        add_drift(&json, report->scored);
    }

    gk_json_object(&json, "seconds");
    gk_json_number(&json, "read", report->seconds.read);
    gk_json_number(&json, "upload", report->seconds.upload);
    gk_json_number(&json, "init", report->seconds.init);
    gk_json_number(&json, "compute", report->seconds.compute);
    gk_json_number(&json, "write", report->seconds.write);
    gk_json_number(&json, "total", gk_seconds() - options->started);
    gk_json_end(&json);
    return json;
}

void gk_report_close(gk_json *json) {
    gk_json_end(json);
    gk_output_close(json->output);
}
