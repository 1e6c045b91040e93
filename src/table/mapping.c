#include "table/mapping.h"

#include "io/member_path.h"
#include "table/format_ops.h"

#include <stdlib.h>
#include <sys/stat.h>

static bool can_be_mapped(const gk_reader *reader) {
    return reader->inputs[0].ops->can_be_mapped && !reader->plan.has_categories &&
           reader->input_count <= GK_MOST_MAPPED_FILES && reader->options.mapping != GK_MAP_NEVER;
}

// Roughly the bytes of this rank's rows. The first file may be a small member of a large archive.
static size_t own_bytes(const gk_reader *reader) {
    const gk_source *first = reader->inputs[0].source;
    size_t bytes = 0;
    for (size_t file = reader->share.first_file; file < reader->share.end_file; file++) {
        struct stat status;
        bytes += file == 0 && first && first->random_access
                     ? (size_t)(first->size - gk_source_offset(first))
                 : gk_stat_input(reader->paths[file], &status) == 0 ? (size_t)status.st_size
                                                                    : 0;
    }
    return bytes / reader->share.pieces;
}

bool gk_expect_arrays(const gk_reader *reader) {
    const gk_read_observer *observer = &reader->options.observer;
    const gk_input *first = &reader->inputs[0];
    return observer->size_estimated && can_be_mapped(reader) && first->row_bytes > 0 &&
           observer->size_estimated(observer->context, own_bytes(reader) / first->row_bytes,
                                    reader->plan.feature_count);
}

// On the CPU most passes are faster over a copy in memory than over the mapped files. But a copy
// that is too large for the budget would itself be spooled to a file, and one that goes on to a
// card would hardly be read again.
void gk_plan_mapping(const gk_reader *reader, gk_table_storage *storage) {
    if (!can_be_mapped(reader)) {
        return;
    }
    size_t bytes = own_bytes(reader);
    bool is_needed = reader->options.mapping == GK_MAP_ALWAYS || !gk_region_would_fit(bytes);
    bool is_sent = reader->options.observer.run_ready && gk_expect_arrays(reader);
    // A rank's piece of a file may have a row more than its part of the bytes.
    storage->sending_capacity = is_sent ? bytes + gk_storage_row_bytes(storage) : 0;
    storage->mapped = is_needed || is_sent;
    storage->is_mapped_only_to_send = !is_needed;
}

typedef struct {
    const gk_source *source;
    uint64_t offset;
    gk_value_type type;
} file_run;

// A fault is dropped here, since the ordinary reading that follows a refusal meets it again.
static bool read_finite(void *context, size_t offset, size_t length, void *into) {
    const file_run *run = context;
    gk_fault fault = gk_source_read_at(run->source, into, length, run->offset + offset);
    bool is_read = !fault.message;
    free(fault.message);
    return is_read && gk_values_are_finite(run->type, into, length / gk_value_size(run->type));
}

bool gk_send_rows(gk_table_storage *storage, gk_input *input, uint64_t offset, size_t rows) {
    const gk_read_observer *observer = &storage->options->observer;
    size_t row_bytes = gk_storage_row_bytes(storage);
    gk_stored_run run = {.parts = &storage->parts,
                         .capacity = storage->sending_capacity,
                         .start = storage->count * row_bytes,
                         .length = rows * row_bytes,
                         .read = read_finite,
                         .context = &(file_run){input->source, offset, storage->type}};
    if (run.capacity == 0 || !observer->run_ready(observer->context, &run)) {
        storage->sending_capacity = 0;
        return false;
    }
    gk_line_marks_add(&storage->lines, (gk_line_mark){storage->count, input->line, input});
    storage->count += rows;
    input->rows_read += rows;
    input->line += rows;
    return true;
}
