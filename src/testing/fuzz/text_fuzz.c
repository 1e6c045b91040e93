// Delimited text, LIBSVM, JSON Lines and text labels: detection, encodings, numbers, lists and rows
// written back. With the letter r the file is a list of neighbours.
#include "cmd/eval/neighbours.h"
#include "testing/fuzz/table_fuzzing.h"

static void read_neighbours(void *context) {
    const char *path = context;
    gk_eval_flags flags = {.shared = {.files = &path, .file_count = 1}, .truth = path};
    double recall = gk_measure_neighbours(&flags).values[GK_EVAL_RECALL];
    GK_FUZZ_REQUIRE(!(recall < 1), "a list does not recall itself");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static gk_fuzz_file list;
    gk_fuzz_job job = gk_fuzz_job_of(data, size);
    if (gk_fuzz_has_letter(&job, 'r')) {
        gk_fuzz_fill(&list, job.files[0]);
        gk_fuzz_deliver(job.piece);
        gk_fuzz_attempt(read_neighbours, list.path);
    } else {
        gk_fuzz_read_every_way(&job);
    }
    return 0;
}
