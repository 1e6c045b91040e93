// Parquet and Arrow IPC files, as a series of batches of rows.
#ifndef GK_PLUGINS_ARROW_FILES_H
#define GK_PLUGINS_ARROW_FILES_H

#include "plugins/arrow/cells.h"

#include <arrow/chunked_array.h>
#include <arrow/io/type_fwd.h>
#include <arrow/type.h>

#include <deque>

namespace parquet {
class FileMetaData;
}

struct gk_arrow_batch {
    virtual ~gk_arrow_batch() = default;
    virtual void fetch(size_t part) = 0;

    virtual void read_numbers(size_t column, size_t first, size_t count, gk::NumberSink &sink) {
        gk::read_numbers(*arrays[column], first, count, sink);
    }

    const gk_arrow_column *columns = nullptr;
    gk_arrow_batch_size size{};
    arrow::ChunkedArrayVector arrays; // one for each column; null unless it is wanted and fetched
};

// The functions are those of gk_arrow, which says what they do.
struct gk_arrow_file {
    using Batch = std::unique_ptr<gk_arrow_batch>;

    virtual ~gk_arrow_file() = default;
    virtual gk_arrow_list_shape measure_list(size_t column) = 0;

    // Arrays of at least so many of a column's first values, if it has them.
    virtual arrow::ArrayVector first_values(size_t column, size_t count) = 0;

    virtual Batch next_batch(size_t max_rows, size_t max_bytes) = 0;

    // Sets `rows`, and returns the first of them.
    virtual size_t narrow(size_t piece, size_t pieces) = 0;

    // For the writer: the next rows with all their columns, or nothing after the last.
    virtual std::optional<arrow::ChunkedArrayVector> next_whole_rows() = 0;

    void set_schema(std::shared_ptr<arrow::Schema> found) {
        schema = std::move(found);
        for (const auto &field : schema->fields()) {
            gk_arrow_column &column = columns.emplace_back();
            column.name = field->name().c_str();
            column.type_name = type_names.emplace_back(field->type()->ToString()).c_str();
            gk::classify(*field->type(), &column);
        }
        wanted.assign(columns.size(), true);
    }

    std::shared_ptr<arrow::Schema> schema;
    std::vector<gk_arrow_column> columns;
    std::deque<std::string> type_names;
    std::vector<bool> wanted;
    size_t rows = GK_ARROW_UNCOUNTED;

    // Only Parquet has these, by which the writer copies its columns without decoding them.
    std::shared_ptr<parquet::FileMetaData> footer;
    std::shared_ptr<arrow::io::RandomAccessFile> source;
};

namespace gk {

std::unique_ptr<gk_arrow_file> open_parquet(const gk_arrow_bytes &bytes);
std::unique_ptr<gk_arrow_file> open_ipc(const gk_arrow_bytes &bytes);

// Marks the columns of a pandas index, and makes one of a range that has a name.
std::unique_ptr<gk_arrow_file> with_pandas_index(std::unique_ptr<gk_arrow_file> file);

} // namespace gk

#endif
