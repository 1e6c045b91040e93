// Delimited text, LIBSVM, JSON Lines and text labels: detection, encodings, numbers, lists and rows
// written back. With the letter r the file is a list of neighbours, and with z it is read as sparse
// rows if it can be.
#include "cmd/eval/measures/neighbours.h"
#include "testing/fuzz/table_fuzzing.h"

#include <math.h>

static void read_neighbours(void *context) {
    const char *path = context;
    gk_eval_flags flags = {.shared = {.files = &path, .file_count = 1}, .truth = path};
    double recall = gk_measure_neighbours(&flags).values[GK_EVAL_RECALL];
    GK_FUZZ_REQUIRE(!(recall < 1), "a list does not recall itself");
}

typedef struct {
    gk_read_options options;
    const char *path;
} sparse_reading;

static void read_sparse(void *context) {
    const sparse_reading *job = context;
    gk_reader *reader = gk_reader_open(&job->options, &job->path, 1);
    gk_table *table = gk_reader_read_all(reader);
    const gk_sparse_rows *rows = table->sparse;
    GK_FUZZ_REQUIRE(!rows || (rows->count == table->rows.count &&
                              rows->width == gk_schema_width(table->schema)),
                    "the sparse rows have another shape than their table");
    for (size_t row = 0; rows && row < rows->count; row++) {
        for (size_t at = rows->starts[row], least = 0; at < rows->starts[row + 1]; at++) {
            GK_FUZZ_REQUIRE(rows->columns[at] >= least && rows->columns[at] < rows->width &&
                                isfinite(rows->values[at]),
                            "row %zu has %g in column %u", row, rows->values[at],
                            rows->columns[at]);
            least = rows->columns[at] + 1;
        }
    }
    gk_table_free(table);
    gk_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static gk_fuzz_file file;
    gk_fuzz_job job = gk_fuzz_job_of(data, size);
    if (gk_fuzz_has_letter(&job, 'r')) {
        gk_fuzz_fill(&file, job.files[0]);
        gk_fuzz_deliver(job.piece);
        gk_fuzz_attempt(read_neighbours, file.path);
    } else if (gk_fuzz_has_letter(&job, 'z')) {
        gk_fuzz_fill(&file, job.files[0]);
        gk_fuzz_deliver(job.piece);
        job.read.allows_sparse = job.read.lists_imputed = true;
        job.read.needs_labels = job.read.label || job.read.format == GK_FORMAT_LIBSVM;
        gk_fuzz_attempt(read_sparse, &(sparse_reading){job.read, file.path});
    } else {
        gk_fuzz_read_every_way(&job);
    }
    return 0;
}
