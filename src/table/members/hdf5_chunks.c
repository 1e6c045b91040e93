#include "table/members/hdf5_chunks.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/buffer.h"
#include "io/compression/inflater.h"
#include "runtime/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>

// The chunks of a band of rows, in row-major order.
typedef struct {
    const gk_hdf5_dataset *dataset;
    const gk_inflater *inflater;
    size_t rows;
    size_t across; // chunks in a row
    size_t chunk_bytes;
    gk_buffer stored;
    size_t *starts; // of each chunk in `stored`, and the end of the last
    char *into;
    atomic_bool has_failed;
} band;

// The shuffle filter stores the first byte of every element, then the second, and so on.
static void unshuffle(const char *from, size_t plane_bytes, size_t count, size_t size, char *into) {
    for (size_t byte = 0; byte < size; byte++) {
        for (size_t at = 0; at < count; at++) {
            into[at * size + byte] = from[byte * plane_bytes + at];
        }
    }
}

// A chunk at the dataset's edge is stored whole, though only part of it counts.
static void place_chunk(const band *job, size_t chunk, const char *bytes) {
    const gk_hdf5_dataset *dataset = job->dataset;
    size_t size = dataset->element.size;
    size_t first_row = chunk / job->across * dataset->chunk_rows;
    size_t first_column = chunk % job->across * dataset->chunk_columns;
    size_t columns = gk_least(dataset->chunk_columns, dataset->shape[1] - first_column);
    for (size_t row = 0; row < gk_least(dataset->chunk_rows, job->rows - first_row); row++) {
        char *into = job->into + ((first_row + row) * dataset->shape[1] + first_column) * size;
        size_t element = row * dataset->chunk_columns;
        if (dataset->is_shuffled) {
            unshuffle(bytes + element, job->chunk_bytes / size, columns, size, into);
        } else {
            memcpy(into, bytes + element * size, columns * size);
        }
    }
}

static void inflate_chunk(void *context, size_t chunk, size_t worker) {
    (void)worker;
    band *job = context;
    char *bytes = gk_alloc(job->chunk_bytes, 1);
    if (job->inflater->expand(job->stored.bytes + job->starts[chunk],
                              job->starts[chunk + 1] - job->starts[chunk], bytes,
                              job->chunk_bytes)) {
        place_chunk(job, chunk, bytes);
    } else {
        job->has_failed = true;
    }
    free(bytes);
}

bool gk_inflate_hdf5_rows(const gk_hdf5 *library, gk_hdf5_file *file,
                          const gk_hdf5_dataset *dataset, size_t first_row, size_t rows,
                          char *into) {
    band job = {dataset, gk_best_inflater(), rows,
                .across = gk_ceil_div(dataset->shape[1], dataset->chunk_columns),
                .chunk_bytes =
                    dataset->chunk_rows * dataset->chunk_columns * dataset->element.size};
    size_t chunks = gk_ceil_div(rows, dataset->chunk_rows) * job.across;
    job.into = into;
    job.starts = gk_alloc_zeroed(chunks + 1, sizeof *job.starts);
    for (size_t chunk = 0; chunk < chunks && !job.has_failed; chunk++) {
        size_t row = first_row + chunk / job.across * dataset->chunk_rows;
        size_t column = chunk % job.across * dataset->chunk_columns;
        size_t length = library->stored_size(file, row, column);
        job.has_failed =
            length == 0 || length > 2 * job.chunk_bytes + 64 ||
            !library->read_stored(file, row, column, gk_buffer_room(&job.stored, length));
        job.stored.length += job.has_failed ? 0 : length;
        job.starts[chunk + 1] = job.stored.length;
    }
    if (!job.has_failed) {
        gk_parallel_for(chunks, inflate_chunk, &job);
    }
    gk_buffer_release(&job.stored);
    free(job.starts);
    return !job.has_failed;
}
