// Parquet. A batch is a run of rows within one row group, and each of its columns is a part.
#include "plugins/arrow/files.h"
#include "plugins/arrow/parquet_lists.h"

#include <arrow/array/array_base.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

namespace gk {
namespace {

using parquet::arrow::SchemaField;

constexpr int64_t ROWS_AT_ONCE = 16384;
constexpr int64_t READ_BYTES = 256 << 10;
constexpr size_t CURSOR_BYTES = 2 << 20; // a usual page and dictionary, stored and decoded

// Reads through the caller, which can tell a failed disk from a damaged file.
class FileBytes final : public arrow::io::RandomAccessFile {
  public:
    explicit FileBytes(const gk_arrow_bytes &bytes) : bytes_(bytes) {}

    using RandomAccessFile::ReadAt;
    arrow::Result<int64_t> ReadAt(int64_t offset, int64_t length, void *into) override {
        if (!holds(offset, length) ||
            !bytes_.read_at(bytes_.context, into, static_cast<size_t>(length),
                            static_cast<uint64_t>(offset))) {
            return arrow::Status::IOError("a part of the file lies beyond its end");
        }
        return length;
    }

    arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t length) override {
        ARROW_ASSIGN_OR_RAISE(auto buffer,
                              arrow::AllocateBuffer(holds(offset, length) ? length : 0, pool()));
        ARROW_RETURN_NOT_OK(ReadAt(offset, length, buffer->mutable_data()));
        return buffer;
    }

#if PARQUET_VERSION_MAJOR >= 25
    arrow::Result<int64_t> ReadAt(int64_t offset, int64_t length, bool /*may_be_short*/,
                                  void *into) override {
        return ReadAt(offset, length, into);
    }
    arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t length,
                                                         bool /*may_be_short*/) override {
        return ReadAt(offset, length);
    }
#endif

    arrow::Result<int64_t> GetSize() override {
        return static_cast<int64_t>(bytes_.size);
    }
    arrow::Status Close() override {
        return arrow::Status::OK();
    }
    bool closed() const override {
        return false;
    }

    arrow::Status Seek(int64_t /*offset*/) override {
        return no_position();
    }
    arrow::Result<int64_t> Tell() const override {
        return no_position();
    }
    arrow::Result<int64_t> Read(int64_t /*length*/, void * /*into*/) override {
        return no_position();
    }
    arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t /*length*/) override {
        return no_position();
    }

  private:
    static arrow::Status no_position() {
        return arrow::Status::NotImplemented("a file that threads share has no position");
    }

    bool holds(int64_t offset, int64_t length) const {
        return offset >= 0 && length >= 0 && length <= static_cast<int64_t>(bytes_.size) - offset;
    }

    gk_arrow_bytes bytes_;
};

std::vector<int> leaves_of(const SchemaField &root) {
    std::vector<int> leaves;
    for (std::vector<const SchemaField *> waiting = {&root}; !waiting.empty();) {
        const SchemaField *field = waiting.back();
        waiting.pop_back();
        if (field->is_leaf()) {
            leaves.push_back(field->column_index);
        }
        for (const SchemaField &child : field->children) {
            waiting.push_back(&child);
        }
    }
    std::sort(leaves.begin(), leaves.end());
    return leaves;
}

// One column of one row group, as Arrow's arrays, from its first row onwards.
struct ArrayCursor {
    std::unique_ptr<arrow::RecordBatchReader> reader;
    std::shared_ptr<arrow::Array> rest; // of the last array that was read
    size_t row = 0;

    std::shared_ptr<arrow::Array> take(size_t most) {
        while (!rest || rest->length() == 0) {
            auto batch = value_of(reader->Next());
            require(batch != nullptr, "a column has fewer rows than its row group");
            rest = batch->column(0);
            check(rest->ValidateFull());
        }
        int64_t count = std::min(rest->length(), static_cast<int64_t>(most));
        row += static_cast<size_t>(count);
        return std::exchange(rest, rest->Slice(count))->Slice(0, count);
    }
};

class ParquetFile final : public gk_arrow_file {
  public:
    explicit ParquetFile(const gk_arrow_bytes &bytes) : properties_(pool()) {
        if (bytes.memory) {
            source = std::make_shared<arrow::io::BufferReader>(
                std::make_shared<arrow::Buffer>(std::string_view(bytes.memory, bytes.size)));
        } else {
            source = std::make_shared<FileBytes>(bytes);
            properties_.enable_buffered_stream();
            properties_.set_buffer_size(READ_BYTES);
        }
        properties_.set_page_checksum_verification(true);
        parquet::ArrowReaderProperties decoding(false);
        decoding.set_pre_buffer(false);
        decoding.set_batch_size(ROWS_AT_ONCE);
        decoding.set_arrow_extensions_enabled(true);
        reader_ = value_of(parquet::arrow::FileReader::Make(
            pool(), parquet::ParquetFileReader::Open(source, properties_), decoding));
        footer = reader_->parquet_reader()->metadata();
        std::shared_ptr<arrow::Schema> found;
        check(reader_->GetSchema(&found));
        set_schema(found);
        count_rows(static_cast<int64_t>(bytes.size));
    }

    gk_arrow_list_shape measure_list(size_t column) override {
        gk_arrow_list_shape shape = {0, 1};
        for (int group = 0; group < footer->num_row_groups() && shape.length == 0; group++) {
            if (is_direct(column)) {
                shape = measure_lists(list_chunk(group, column));
                continue;
            }
            ArrayCursor cursor = open_column(group, column);
            while (shape.length == 0 && cursor.row < rows_in(group)) {
                shape.length = first_list_length(*cursor.take(ROWS_AT_ONCE));
            }
        }
        return shape;
    }

    arrow::ArrayVector first_values(size_t column, size_t count) override {
        arrow::ArrayVector arrays;
        for (int group = 0; group < footer->num_row_groups() && starts_[group] < count; group++) {
            ArrayCursor cursor = open_column(group, column);
            while (cursor.row < rows_in(group) && starts_[group] + cursor.row < count) {
                arrays.push_back(cursor.take(count));
            }
        }
        return arrays;
    }

    size_t narrow(size_t piece, size_t pieces) override {
        auto cut = [&](size_t at) {
            return rows / pieces * at + rows % pieces * at / pieces;
        };
        next_row_ = cut(piece);
        end_row_ = cut(piece + 1);
        rows = end_row_ - next_row_;
        return next_row_;
    }

    Batch next_batch(size_t max_rows, size_t max_bytes) override {
        if (next_row_ == end_row_) {
            return nullptr;
        }
        if (!group_) {
            open_group();
        }
        auto batch = std::make_unique<ParquetBatch>();
        batch->file = this;
        batch->group = group_;
        batch->first = next_row_ - starts_[group_->index];
        size_t left = std::min(end_row_, starts_[group_->index + 1]) - next_row_;
        // Cursors stay open until their group ends, which may take more memory than ending it.
        bool ends_group = left <= group_->fetched.size() * CURSOR_BYTES / group_->row_bytes;
        size_t count =
            std::min({left, max_rows,
                      ends_group ? left : std::max<size_t>(max_bytes / group_->row_bytes, 1)});
        batch->size = {group_->fetched.size(), count,
                       count < left ? max_bytes : count * group_->row_bytes};
        next_row_ += count;
        if (count == left) {
            group_.reset();
        }
        return batch;
    }

    std::optional<arrow::ChunkedArrayVector> next_whole_rows() override {
        constexpr size_t batch_bytes = 16 << 20;
        decodes_lists_directly_ = false;
        Batch batch = next_batch(SIZE_MAX, batch_bytes);
        if (!batch) {
            return std::nullopt;
        }
        batch->arrays.resize(columns.size());
        for (size_t part = 0; part < batch->size.parts; part++) {
            batch->fetch(part);
        }
        return std::move(batch->arrays);
    }

  private:
    // What the batches of a row group share.
    struct Group {
        int index = 0;
        size_t row_bytes = 1;             // an estimate, for the columns that are fetched
        std::vector<size_t> fetched;      // the columns that are read as arrays
        std::vector<ArrayCursor> cursors; // one for each of those
        std::vector<std::unique_ptr<ListReader>> lists; // one for each column; null unless direct
    };

    struct ParquetBatch final : gk_arrow_batch {
        void fetch(size_t part) override {
            size_t column = group->fetched[part];
            ArrayCursor &cursor = group->cursors[part];
            if (!cursor.reader) {
                cursor = file->open_column(group->index, column);
            }
            while (cursor.row < first) {
                cursor.take(first - cursor.row);
            }
            arrow::ArrayVector chunks;
            while (cursor.row < first + size.rows) {
                chunks.push_back(cursor.take(first + size.rows - cursor.row));
            }
            arrays[column] = std::make_shared<arrow::ChunkedArray>(std::move(chunks));
            if (cursor.row == file->rows_in(group->index)) {
                cursor = {};
            }
        }

        void read_numbers(size_t column, size_t from, size_t count, NumberSink &sink) override {
            if (columns[column].is_list && group->lists[column]) {
                group->lists[column]->read(first + from, count, sink);
            } else {
                gk_arrow_batch::read_numbers(column, from, count, sink);
            }
        }

        const ParquetFile *file = nullptr;
        std::shared_ptr<Group> group;
        size_t first = 0; // in the group
    };

    // Memory is set aside for the rows that the footer gives, so its counts must at least agree.
    void count_rows(int64_t file_size) {
        int64_t total = 0;
        for (int index = 0; index < footer->num_row_groups(); index++) {
            auto group = footer->RowGroup(index);
            starts_.push_back(static_cast<size_t>(total));
            require(group->num_rows() >= 0 &&
                        !__builtin_add_overflow(total, group->num_rows(), &total) &&
                        group->num_columns() == footer->num_columns(),
                    "a row group's metadata is impossible");
            for (int leaf = 0; leaf < group->num_columns() && group->num_rows() > 0; leaf++) {
                auto chunk = group->ColumnChunk(leaf);
                bool is_flat = footer->schema()->Column(leaf)->max_repetition_level() == 0;
                require(chunk->file_path().empty(), "its columns lie in other files");
                require(is_flat ? chunk->num_values() == group->num_rows()
                                : chunk->num_values() >= group->num_rows(),
                        "a column and its row group disagree on the number of rows");
                require(start_of(*chunk) > 0 && chunk->total_compressed_size() > 0 &&
                            chunk->total_compressed_size() <= file_size - start_of(*chunk),
                        "a column lies beyond the end of the file");
            }
        }
        require(total == footer->num_rows(), "its row groups do not add up to its number of rows");
        starts_.push_back(rows = end_row_ = static_cast<size_t>(total));
    }

    size_t rows_in(int group) const {
        return starts_[group + 1] - starts_[group];
    }

    const SchemaField &field_of(size_t column) const {
        return reader_->manifest().schema_fields[column];
    }

    bool is_direct(size_t column) const {
        if (!columns[column].is_list || !decodes_lists_directly_ ||
            field_of(column).children.size() != 1) {
            return false;
        }
        const SchemaField &item = field_of(column).children[0];
        return item.is_leaf() &&
               can_read_lists_of(*footer->schema()->Column(item.column_index), *item.field->type());
    }

    ListChunk list_chunk(int group, size_t column) const {
        const SchemaField &item = field_of(column).children[0];
        return {source,
                footer,
                &properties_,
                group,
                item.column_index,
                item.level_info.repeated_ancestor_def_level,
                columns[column].element};
    }

    ArrayCursor open_column(int group, size_t column) const {
        return {value_of(reader_->GetRecordBatchReader({group}, leaves_of(field_of(column)))),
                nullptr, 0};
    }

    void open_group() {
        group_ = std::make_shared<Group>();
        int index = static_cast<int>(std::upper_bound(starts_.begin(), starts_.end(), next_row_) -
                                     starts_.begin() - 1);
        auto stored = footer->RowGroup(index);
        group_->index = index;
        group_->lists.resize(columns.size());
        for (size_t column = 0; column < columns.size(); column++) {
            if (wanted[column] && is_direct(column)) {
                size_t rows_to_read = std::min(end_row_, starts_[index + 1]) - next_row_;
                group_->lists[column] =
                    std::make_unique<ListReader>(list_chunk(index, column), rows_to_read);
            } else if (wanted[column]) {
                group_->fetched.push_back(column);
                for (int leaf : leaves_of(field_of(column))) {
                    auto chunk = stored->ColumnChunk(leaf);
                    group_->row_bytes +=
                        std::max(static_cast<size_t>(chunk->total_uncompressed_size()) /
                                     rows_in(index),
                                 static_cast<size_t>(chunk->num_values()) / rows_in(index) *
                                     sizeof(double)) %
                        (size_t{1} << 40);
                }
            }
        }
        group_->cursors.resize(group_->fetched.size());
    }

    parquet::ReaderProperties properties_;
    std::unique_ptr<parquet::arrow::FileReader> reader_;
    std::vector<size_t> starts_; // the first row of each group, and then the total
    std::shared_ptr<Group> group_;
    size_t next_row_ = 0;
    size_t end_row_ = 0;
    bool decodes_lists_directly_ = true;
};

} // namespace

std::unique_ptr<gk_arrow_file> open_parquet(const gk_arrow_bytes &bytes) {
    return std::make_unique<ParquetFile>(bytes);
}

} // namespace gk
