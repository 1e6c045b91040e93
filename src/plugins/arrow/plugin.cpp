// The plugin's table of functions, which lets no exception out.
#include "runtime/plugin.h"
#include "plugins/arrow/files.h"
#include "plugins/arrow/writer.h"

namespace {

using gk::guarded;

gk_arrow_file *open_file(const gk_arrow_bytes *bytes, gk_arrow_layout *layout,
                         gk_arrow_problem *problem) {
    std::unique_ptr<gk_arrow_file> file;
    guarded(problem, [&] {
        file = gk::with_pandas_index(bytes->form == GK_ARROW_PARQUET ? gk::open_parquet(*bytes)
                                                                     : gk::open_ipc(*bytes));
        *layout = {file->columns.data(), file->columns.size(), file->rows};
    });
    return file.release();
}

void close_file(gk_arrow_file *file) {
    delete file;
}

bool measure_list(gk_arrow_file *file, size_t column, gk_arrow_list_shape *shape,
                  gk_arrow_problem *problem) {
    return guarded(problem, [&] { *shape = file->measure_list(column); });
}

bool peek(gk_arrow_file *file, size_t column, size_t *count, gk_arrow_target *target,
          gk_arrow_problem *problem) {
    return guarded(problem, [&] {
        arrow::ArrayVector arrays = file->first_values(column, *count);
        if (arrays.empty()) {
            *count = 0;
            return;
        }
        arrow::ChunkedArray values(std::move(arrays));
        *count = std::min(*count, static_cast<size_t>(values.length()));
        gk::NumberSink sink(file->columns[column].element, target);
        gk::read_numbers(values, 0, *count, sink);
    });
}

void select_columns(gk_arrow_file *file, const bool *wanted) {
    std::copy_n(wanted, file->wanted.size(), file->wanted.begin());
}

bool narrow(gk_arrow_file *file, size_t piece, size_t pieces, size_t *first_row, size_t *rows,
            gk_arrow_problem *problem) {
    return guarded(problem, [&] {
        *first_row = file->narrow(piece, pieces);
        *rows = file->rows;
    });
}

gk_arrow_batch *next_batch(gk_arrow_file *file, size_t max_rows, size_t max_bytes,
                           gk_arrow_batch_size *size, gk_arrow_problem *problem) {
    std::unique_ptr<gk_arrow_batch> ready;
    guarded(problem, [&] {
        if (auto batch = file->next_batch(max_rows, max_bytes)) {
            batch->columns = file->columns.data();
            batch->arrays.resize(file->columns.size());
            *size = batch->size;
            ready = std::move(batch);
        }
    });
    return ready.release();
}

bool fetch(gk_arrow_batch *batch, size_t part, gk_arrow_problem *problem) {
    return guarded(problem, [&] { batch->fetch(part); });
}

void free_batch(gk_arrow_batch *batch) {
    delete batch;
}

size_t rows_of(const gk_arrow_batch *batch) {
    return batch->size.rows;
}

bool read_numbers(gk_arrow_batch *batch, size_t column, size_t first, size_t count,
                  gk_arrow_target *target, gk_arrow_problem *problem) {
    return guarded(problem, [&] {
        gk::NumberSink sink(batch->columns[column].element, target);
        batch->read_numbers(column, first, count, sink);
    });
}

bool read_texts(gk_arrow_batch *batch, size_t column, size_t first, size_t count,
                gk_arrow_text_sink *sink, void *context, gk_arrow_problem *problem) {
    return guarded(problem,
                   [&] { gk::read_texts(*batch->arrays[column], first, count, sink, context); });
}

gk_arrow_writer *open_writer(const gk_arrow_output *output, gk_arrow_problem *problem) {
    std::unique_ptr<gk_arrow_writer> writer;
    guarded(problem, [&] { writer = gk::open_parquet_writer(*output); });
    return writer.release();
}

bool write_records(gk_arrow_writer *writer, const char *bytes, size_t length,
                   gk_arrow_problem *problem) {
    return guarded(problem, [&] { writer->write_records({bytes, length}); });
}

bool close_writer(gk_arrow_writer *writer, gk_arrow_problem *problem) {
    return guarded(problem, [&] { std::unique_ptr<gk_arrow_writer>(writer)->finish(); });
}

} // namespace

extern "C" GK_PLUGIN_EXPORT const gk_arrow gk_arrow_1 = {
    .open = open_file,
    .close = close_file,
    .measure_list = measure_list,
    .peek = peek,
    .select = select_columns,
    .narrow = narrow,
    .next_batch = next_batch,
    .fetch = fetch,
    .free_batch = free_batch,
    .rows_of = rows_of,
    .read_numbers = read_numbers,
    .read_texts = read_texts,
    .open_writer = open_writer,
    .write_records = write_records,
    .close_writer = close_writer,
};
