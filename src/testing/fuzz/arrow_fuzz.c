// Parquet and Arrow IPC. The library parses the files, but the plugin decodes Parquet's lists and
// reads the cells of arrays itself, by counts and offsets that the file gives.
#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/plugin.h"
#include "table/arrow/arrow_plugin.h"
#include "testing/fuzz/fuzzing.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 32, MOST_LENGTH = 256, BATCH_ROWS = 16, MOST_BATCHES = 8 };

typedef struct {
    const gk_arrow *arrow;
    gk_arrow_file *file;
    gk_arrow_layout layout;
    bool wanted[MOST_COLUMNS];
    size_t lengths[MOST_COLUMNS];
    gk_arrow_problem problem;
} reading;

static void touch_text(void *context, const char *text, size_t length) {
    (void)context;
    free(text ? gk_copy_bytes(text, length) : NULL);
}

static bool select_columns(reading *self) {
    for (size_t at = 0; at < self->layout.column_count; at++) {
        gk_arrow_list_shape shape = {.length = 1};
        if (self->layout.columns[at].is_list &&
            !self->arrow->measure_list(self->file, at, &shape, &self->problem)) {
            return false;
        }
        self->lengths[at] = shape.length;
        self->wanted[at] = self->layout.columns[at].kind != GK_ARROW_OTHER && shape.length > 0 &&
                           shape.length <= MOST_LENGTH;
    }
    self->arrow->select(self->file, self->wanted);
    return true;
}

static bool read_cells(reading *self, gk_arrow_batch *batch, size_t at, size_t first,
                       size_t count) {
    const gk_arrow_column *column = &self->layout.columns[at];
    if (!column->is_list &&
        !self->arrow->read_texts(batch, at, first, count, touch_text, NULL, &self->problem)) {
        return false;
    }
    if (column->kind != GK_ARROW_NUMBER) {
        return true;
    }
    size_t row_bytes = self->lengths[at] * sizeof(double);
    gk_arrow_target target = {gk_alloc(count, row_bytes), self->lengths[at], row_bytes,
                              GK_ARROW_AS_DOUBLE, false};
    bool is_read = self->arrow->read_numbers(batch, at, first, count, &target, &self->problem);
    free(target.values);
    return is_read;
}

// The later rows come first, as they may on another thread, so that a list's reader has to seek.
static bool read_batch(reading *self, gk_arrow_batch *batch, size_t parts) {
    bool is_read = true;
    for (size_t part = 0; is_read && part < parts; part++) {
        is_read = self->arrow->fetch(batch, part, &self->problem);
    }
    size_t rows = gk_least(self->arrow->rows_of(batch), BATCH_ROWS);
    size_t half = rows / 2;
    for (size_t at = 0; is_read && rows > 0 && at < self->layout.column_count; at++) {
        is_read = !self->wanted[at] || (read_cells(self, batch, at, half, rows - half) &&
                                        (half == 0 || read_cells(self, batch, at, 0, half)));
    }
    return is_read;
}

static bool read_file(reading *self) {
    bool is_read = select_columns(self);
    for (size_t count = 0; is_read && count < MOST_BATCHES; count++) {
        gk_arrow_batch_size size = {0};
        gk_arrow_batch *batch =
            self->arrow->next_batch(self->file, BATCH_ROWS, SIZE_MAX, &size, &self->problem);
        if (!batch) {
            break;
        }
        is_read = read_batch(self, batch, size.parts);
        self->arrow->free_batch(batch);
    }
    return is_read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    reading self = {.arrow = gk_plugin_table(GK_PLUGIN_ARROW, "gk_arrow_1")};
    if (!self.arrow || size == 0) {
        return 0;
    }
    gk_arrow_bytes bytes = {.form = data[0] == 'P'   ? GK_ARROW_PARQUET
                                    : data[0] == 'A' ? GK_ARROW_IPC_FILE
                                                     : GK_ARROW_IPC_STREAM,
                            .memory = (const char *)data,
                            .size = size};
    self.file = self.arrow->open(&bytes, &self.layout, &self.problem);
    bool has_failed = !self.file || (self.layout.column_count <= MOST_COLUMNS && !read_file(&self));
    GK_FUZZ_REQUIRE(!has_failed || self.problem.text[0] || self.problem.is_ragged ||
                        self.problem.is_out_of_memory,
                    "a failure has no reason");
    self.arrow->close(self.file);
    return 0;
}
