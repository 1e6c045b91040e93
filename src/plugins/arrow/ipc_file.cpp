// Arrow IPC: the file form, which Feather is, and the stream form.
#include "plugins/arrow/files.h"

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include <mutex>

namespace gk {
namespace {

using RecordBatch = std::shared_ptr<arrow::RecordBatch>;

arrow::ipc::IpcReadOptions options_for(std::vector<int> fields) {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = pool();
    options.use_threads = false;
    options.included_fields = std::move(fields);
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    return options;
}

// Arrow trusts a batch's offsets and indices until it is asked to check them.
std::shared_ptr<arrow::ChunkedArray> validated(const arrow::RecordBatch &batch, int column) {
    check(batch.Validate());
    check(batch.column(column)->ValidateFull());
    return std::make_shared<arrow::ChunkedArray>(batch.column(column));
}

arrow::ChunkedArrayVector all_validated(const arrow::RecordBatch &batch) {
    arrow::ChunkedArrayVector arrays;
    for (int column = 0; column < batch.num_columns(); column++) {
        arrays.push_back(validated(batch, column));
    }
    return arrays;
}

size_t length_in(const arrow::RecordBatch &batch, int column) {
    return first_list_length(*validated(batch, column)->chunk(0));
}

// Its bytes are in memory, usually a mapping, so a batch that is not compressed is never copied.
class IpcFile final : public gk_arrow_file {
  public:
    explicit IpcFile(const gk_arrow_bytes &bytes)
        : memory_(std::make_shared<arrow::Buffer>(std::string_view(bytes.memory, bytes.size))) {
        auto reader = reader_of({});
        set_schema(reader->schema());
        end_ = reader->num_record_batches();
        int64_t counted = value_of(reader->CountRows());
        require(counted >= 0, "it has a negative number of rows");
        rows = static_cast<size_t>(counted);
    }

    gk_arrow_list_shape measure_list(size_t column) override {
        const arrow::DataType &type = *schema->field(static_cast<int>(column))->type();
        if (type.id() == arrow::Type::FIXED_SIZE_LIST) {
            return {static_cast<size_t>(
                        static_cast<const arrow::FixedSizeListType &>(type).list_size()),
                    1};
        }
        auto reader = reader_of({static_cast<int>(column)});
        size_t length = 0;
        for (int index = 0; index < end_ && length == 0; index++) {
            length = length_in(*value_of(reader->ReadRecordBatch(index)), 0);
        }
        return {length, 1};
    }

    arrow::ArrayVector first_values(size_t column, size_t count) override {
        auto reader = reader_of({static_cast<int>(column)});
        arrow::ArrayVector arrays;
        size_t found = 0;
        for (int index = 0; index < end_ && found < count; index++) {
            arrays.push_back(validated(*value_of(reader->ReadRecordBatch(index)), 0)->chunk(0));
            found += static_cast<size_t>(arrays.back()->length());
        }
        return arrays;
    }

    // A piece is a run of whole batches. Their lengths can be had only by reading some column.
    size_t narrow(size_t piece, size_t pieces) override {
        auto flat =
            std::find_if(columns.begin(), columns.end(), [](auto &c) { return !c.is_list; });
        auto reader =
            reader_of({flat == columns.end() ? 0 : static_cast<int>(flat - columns.begin())});
        next_ = static_cast<int>(end_ * piece / pieces);
        end_ = static_cast<int>(end_ * (piece + 1) / pieces);
        size_t first_row = rows = 0;
        for (int index = 0; index < end_; index++) {
            (index < next_ ? first_row : rows) +=
                value_of(reader->ReadRecordBatch(index))->num_rows();
        }
        return first_row;
    }

    Batch next_batch(size_t /*max_rows*/, size_t /*max_bytes*/) override {
        if (next_ == end_) {
            return nullptr;
        }
        if (!reader_) {
            for (size_t column = 0; column < columns.size(); column++) {
                if (wanted[column]) {
                    fields_.push_back(static_cast<int>(column));
                }
            }
            reader_ = reader_of(fields_);
            batch_rows_ = rows / static_cast<size_t>(end_ - next_);
        }
        auto batch = std::make_unique<IpcBatch>(this, next_++);
        batch->size = {1, batch_rows_,
                       static_cast<size_t>(memory_->size() / reader_->num_record_batches())};
        return batch;
    }

    std::optional<arrow::ChunkedArrayVector> next_whole_rows() override {
        reader_ = reader_ ? reader_ : reader_of({});
        return next_ < end_ ? std::optional(all_validated(*read(next_++))) : std::nullopt;
    }

  private:
    struct IpcBatch final : gk_arrow_batch {
        IpcBatch(IpcFile *owner, int number) : file(owner), index(number) {}

        void fetch(size_t /*part*/) override {
            RecordBatch batch = file->read(index);
            for (size_t at = 0; at < file->fields_.size(); at++) {
                arrays[file->fields_[at]] = validated(*batch, static_cast<int>(at));
            }
            size.rows = static_cast<size_t>(batch->num_rows());
        }

        IpcFile *file;
        int index;
    };

    // A reader of only some fields copies them out of each batch, unless it has the batches'
    // metadata beforehand.
    std::shared_ptr<arrow::ipc::RecordBatchFileReader> reader_of(std::vector<int> fields) const {
        bool takes_all = fields.empty();
        auto reader = value_of(arrow::ipc::RecordBatchFileReader::Open(
            std::make_shared<arrow::io::BufferReader>(memory_), options_for(std::move(fields))));
        if (!takes_all) {
            check(reader->PreBufferMetadata({}));
        }
        return reader;
    }

    // A reader loads the file's dictionaries with its first batch, and only then can be shared.
    RecordBatch read(int index) {
        std::unique_lock lock(first_read_);
        if (has_dictionaries_) {
            lock.unlock();
            return value_of(reader_->ReadRecordBatch(index));
        }
        RecordBatch batch = value_of(reader_->ReadRecordBatch(index));
        has_dictionaries_ = true;
        return batch;
    }

    std::shared_ptr<arrow::Buffer> memory_;
    std::shared_ptr<arrow::ipc::RecordBatchFileReader> reader_;
    std::vector<int> fields_;
    std::mutex first_read_;
    bool has_dictionaries_ = false;
    size_t batch_rows_ = 0;
    int next_ = 0;
    int end_ = 0;
};

class StreamBytes final : public arrow::io::InputStream {
  public:
    explicit StreamBytes(const gk_arrow_bytes &bytes) : bytes_(bytes) {}

    arrow::Result<int64_t> Read(int64_t wanted, void *into) override {
        auto length = static_cast<size_t>(wanted);
        if (bytes_.memory) {
            length = std::min(length, bytes_.size - position_);
            memcpy(into, bytes_.memory + position_, length);
        } else {
            length = bytes_.read_next(bytes_.context, into, length);
        }
        return advance(length, wanted);
    }

    // The buffer grows as bytes arrive, so a length that lies costs no memory.
    arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t wanted) override {
        constexpr int64_t first_room = 64 << 20;
        if (bytes_.memory) {
            std::string_view rest(bytes_.memory + position_, bytes_.size - position_);
            rest = rest.substr(0, static_cast<size_t>(wanted));
            advance(rest.size(), wanted);
            return std::make_shared<arrow::Buffer>(rest);
        }
        ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(0, pool()));
        for (int64_t length = 0; length < wanted && !fell_short_;) {
            ARROW_RETURN_NOT_OK(buffer->Resize(std::min(wanted, std::max(first_room, 4 * length))));
            length += *Read(buffer->size() - length, buffer->mutable_data() + length);
            ARROW_RETURN_NOT_OK(buffer->Resize(length, false));
        }
        return buffer;
    }

    arrow::Result<int64_t> Tell() const override {
        return static_cast<int64_t>(position_);
    }
    arrow::Status Close() override {
        return arrow::Status::OK();
    }
    bool closed() const override {
        return false;
    }
    bool fell_short() const {
        return fell_short_;
    }

  private:
    int64_t advance(size_t length, int64_t wanted) {
        position_ += length;
        fell_short_ |= static_cast<int64_t>(length) < wanted;
        return static_cast<int64_t>(length);
    }

    gk_arrow_bytes bytes_;
    size_t position_ = 0;
    bool fell_short_ = false;
};

class IpcStream final : public gk_arrow_file {
  public:
    explicit IpcStream(const gk_arrow_bytes &bytes)
        : bytes_(std::make_shared<StreamBytes>(bytes)), keeps_batches_(bytes.keeps_batches),
          reader_(value_of(arrow::ipc::RecordBatchStreamReader::Open(bytes_, options_for({})))) {
        set_schema(reader_->schema());
    }

    gk_arrow_list_shape measure_list(size_t column) override {
        size_t length = 0;
        for (size_t at = 0; length == 0 && (at < ahead_.size() || read_ahead()); at++) {
            length = length_in(*ahead_[at], static_cast<int>(column));
        }
        return {length, 1};
    }

    arrow::ArrayVector first_values(size_t column, size_t count) override {
        arrow::ArrayVector arrays;
        size_t found = 0;
        for (size_t at = 0; found < count && (at < ahead_.size() || read_ahead()); at++) {
            arrays.push_back(validated(*ahead_[at], static_cast<int>(column))->chunk(0));
            found += static_cast<size_t>(arrays.back()->length());
        }
        return arrays;
    }

    size_t narrow(size_t /*piece*/, size_t /*pieces*/) override {
        throw std::logic_error("a stream cannot be cut");
    }

    Batch next_batch(size_t /*max_rows*/, size_t /*max_bytes*/) override {
        int64_t before = *bytes_->Tell();
        if (ahead_.empty() && !read_ahead()) {
            return nullptr;
        }
        auto batch = std::make_unique<StreamBatch>(this, std::move(ahead_.front()));
        ahead_.pop_front();
        batch->size = {1, static_cast<size_t>(batch->whole->num_rows()),
                       static_cast<size_t>(*bytes_->Tell() - before)};
        if (keeps_batches_) {
            std::lock_guard lock(kept_lock_);
            kept_.push_back(batch->whole);
        }
        return batch;
    }

    // Kept batches are taken on the writing thread, while the reading thread adds more.
    std::optional<arrow::ChunkedArrayVector> next_whole_rows() override {
        std::lock_guard lock(kept_lock_);
        std::deque<RecordBatch> &queue = keeps_batches_ ? kept_ : ahead_;
        if (queue.empty() && (keeps_batches_ || !read_ahead())) {
            return std::nullopt;
        }
        RecordBatch batch = std::move(queue.front());
        queue.pop_front();
        return all_validated(*batch);
    }

  private:
    struct StreamBatch final : gk_arrow_batch {
        StreamBatch(const IpcStream *owner, RecordBatch batch)
            : file(owner), whole(std::move(batch)) {}

        void fetch(size_t /*part*/) override {
            for (size_t column = 0; column < arrays.size(); column++) {
                arrays[column] =
                    file->wanted[column] ? validated(*whole, static_cast<int>(column)) : nullptr;
            }
        }

        const IpcStream *file;
        RecordBatch whole;
    };

    // Arrow takes a stream that merely stops to have ended, and ignores what follows the end.
    bool read_ahead() {
        RecordBatch batch = has_ended_ ? nullptr : value_of(reader_->Next());
        if (batch) {
            ahead_.push_back(batch);
        } else if (!std::exchange(has_ended_, true)) {
            char more = 0;
            require(!bytes_->fell_short(), "the stream stops before its end marker");
            require(*bytes_->Read(1, &more) == 0, "bytes follow the stream's end marker");
        }
        return batch != nullptr;
    }

    std::shared_ptr<StreamBytes> bytes_;
    bool keeps_batches_;
    std::shared_ptr<arrow::ipc::RecordBatchStreamReader> reader_;
    std::deque<RecordBatch> ahead_;
    bool has_ended_ = false;
    std::mutex kept_lock_;
    std::deque<RecordBatch> kept_;
};

} // namespace

std::unique_ptr<gk_arrow_file> open_ipc(const gk_arrow_bytes &bytes) {
    if (bytes.form == GK_ARROW_IPC_STREAM) {
        return std::make_unique<IpcStream>(bytes);
    }
    return std::make_unique<IpcFile>(bytes);
}

} // namespace gk
