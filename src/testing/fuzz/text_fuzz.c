// Delimited and LIBSVM text, and text labels: detection, encodings, numbers and rows written back.
// With the letter r the file is a list of neighbours.
#include "cmd/eval/neighbours.h"
#include "testing/fuzz/table_fuzzing.h"

static void read_neighbours(void *context) {
    const char *path = context;
    gk_recall recall = {0};
    gk_read_neighbours((gk_read_options){0}, &path, 1, gk_recall_add_found, &recall);
    gk_read_neighbours((gk_read_options){0}, &path, 1, gk_recall_add_truth, &recall);
    GK_FUZZ_REQUIRE(recall.matched == recall.expected, "a list does not recall itself");
    gk_recall_release(&recall);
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
