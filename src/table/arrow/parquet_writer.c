#include "table/arrow/parquet_writer.h"

#include "common/memory.h"
#include "io/compression/decompress.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "table/arrow/arrow_input.h"

#include <stdlib.h>

enum { PARTS_OF_BUDGET = 16 };

typedef struct {
    bool can_reopen;
    struct stat status; // from before its rows were read
    gk_source *source;
    gk_arrow_handle *handle;
} copied_file;

struct gk_parquet_writer {
    const gk_arrow *arrow;
    const char *name;
    const gk_reader *copied;
    copied_file *files;
    size_t last_opened;
    gk_output *output;
    gk_arrow_writer *writer;
};

gk_parquet_writer *gk_parquet_writer_open(const char *name, const gk_reader *copied) {
    size_t count = copied ? copied->input_count : 0;
    gk_parquet_writer *writer = gk_alloc(1, sizeof *writer);
    *writer = (gk_parquet_writer){gk_load_arrow(name), name, copied,
                                  .files = gk_alloc_zeroed(count, sizeof(copied_file))};
    for (size_t index = 0; index < count; index++) {
        writer->files[index].can_reopen =
            gk_can_reopen(copied->paths[index], &writer->files[index].status);
    }
    return writer;
}

static void check_unchanged(const gk_parquet_writer *writer, size_t index) {
    const char *path = writer->copied->paths[index];
    const struct stat *then = &writer->files[index].status;
    struct stat now;
    if (!gk_can_reopen(path, &now) || !gk_is_same_file(then, &now) ||
        gk_was_written_to(then, &now)) {
        gk_fault fault = gk_source_changed(path);
        gk_fault_raise(&fault);
    }
}

static gk_arrow_file *open_file(void *context, size_t index) {
    gk_parquet_writer *writer = context;
    copied_file *file = &writer->files[index];
    writer->last_opened = index;
    if (!file->can_reopen) {
        const gk_arrow_handle *read = gk_arrow_input_of(&writer->copied->inputs[index])->handle;
        if (read->bytes.form == GK_ARROW_IPC_STREAM) {
            return read->file;
        }
        file->handle = file->handle ? file->handle : gk_arrow_open_again(read);
    } else if (!file->handle) {
        check_unchanged(writer, index);
        file->source = gk_decompressed(gk_source_open(writer->copied->paths[index]));
        file->handle = gk_arrow_open(file->source, gk_starts_like_parquet(file->source), false);
    }
    return file->handle->file;
}

static void close_file(void *context, size_t index) {
    const gk_parquet_writer *writer = context;
    copied_file *file = &writer->files[index];
    if (file->can_reopen) {
        check_unchanged(writer, index);
    }
    gk_arrow_close(file->handle);
    gk_source_close(file->source);
    file->handle = NULL;
    file->source = NULL;
}

static void write_bytes(void *context, const void *bytes, size_t length) {
    gk_output_write(((gk_parquet_writer *)context)->output, bytes, length);
}

GK_NORETURN static void fail(const gk_parquet_writer *writer, const gk_arrow_problem *problem) {
    const gk_arrow_handle *handle =
        writer->copied ? writer->files[writer->last_opened].handle : NULL;
    if (handle && (handle->has_fault || gk_arrow_claims_too_much(handle, problem))) {
        gk_arrow_fail(handle, problem);
    }
    gk_fail(problem->is_out_of_memory ? GK_EXIT_DEVICE : GK_EXIT_DATA, "cannot write %s%s%s: %.*s",
            writer->name, writer->copied ? " with the columns of " : "",
            writer->copied ? writer->copied->paths[writer->last_opened] : "",
            (int)strcspn(problem->text, "\n"), problem->text);
}

void gk_parquet_writer_start(gk_parquet_writer *writer, gk_output *output,
                             const gk_record_layout *layout, bool drops_rows) {
    gk_arrow_output described = {
        .fields = layout->fields,
        .field_count = layout->count,
        .file_count = writer->copied ? writer->copied->input_count : 0,
        .all_can_be_opened = true,
        .drops_rows = drops_rows && writer->copied,
        .threads = gk_thread_count(),
        .most_bytes = gk_budget_share(SIZE_MAX, PARTS_OF_BUDGET),
        .context = writer,
        .open_file = open_file,
        .close_file = close_file,
        .write = write_bytes,
        .parallel_for = gk_parallel_for,
    };
    for (size_t index = 0; index < described.file_count; index++) {
        described.all_can_be_opened &= writer->files[index].can_reopen;
    }
    writer->output = output;
    gk_arrow_problem problem = {0};
    writer->writer = writer->arrow->open_writer(&described, &problem);
    if (!writer->writer) {
        fail(writer, &problem);
    }
}

void gk_parquet_writer_add(gk_parquet_writer *writer, const char *records, size_t length) {
    gk_arrow_problem problem = {0};
    if (!writer->arrow->write_records(writer->writer, records, length, &problem)) {
        fail(writer, &problem);
    }
}

void gk_parquet_writer_close(gk_parquet_writer *writer) {
    gk_arrow_problem problem = {0};
    if (writer && writer->writer && !writer->arrow->close_writer(writer->writer, &problem)) {
        fail(writer, &problem);
    }
    if (writer) {
        free(writer->files);
        free(writer);
    }
}
