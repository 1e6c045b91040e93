#include "plugins/arrow/parquet_lists.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <parquet/column_reader.h>
#include <parquet/schema.h>

#include <algorithm>
#include <cstring>

namespace gk {
namespace {

// Levels and values are decoded this many at a time, which stay in the cache until they are stored.
constexpr size_t LEVELS_AT_ONCE = 4096;

// A column chunk's bytes for a page reader, through one buffer that is used again for each page.
// A page that is passed over is not read at all.
class PageBytes final : public arrow::io::InputStream {
  public:
    PageBytes(std::shared_ptr<arrow::io::RandomAccessFile> source, int64_t start)
        : source_(std::move(source)), size_(value_of(source_->GetSize())),
          position_(std::clamp<int64_t>(start, 0, size_)) {}

    void pass_over_next_read() {
        passes_over_ = true;
    }

    arrow::Result<std::string_view> Peek(int64_t length) override {
        header_.resize(static_cast<size_t>(std::min(length, size_ - position_)));
        ARROW_RETURN_NOT_OK(source_->ReadAt(position_, std::ssize(header_), header_.data()));
        has_peeked_ = true;
        return header_;
    }

    // The read that follows a peek only steps past the page's header.
    arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t length) override {
        length = std::min(length, size_ - position_);
        int64_t start = std::exchange(position_, position_ + length);
        if (std::exchange(has_peeked_, false) || std::exchange(passes_over_, false)) {
            return std::make_shared<arrow::Buffer>(nullptr, 0);
        }
        if (!page_ || page_->size() < length) {
            ARROW_ASSIGN_OR_RAISE(page_, arrow::AllocateBuffer(length + length / 8, pool()));
        }
        ARROW_RETURN_NOT_OK(source_->ReadAt(start, length, page_->mutable_data()));
        return arrow::SliceBuffer(page_, 0, length);
    }

    arrow::Result<int64_t> Read(int64_t /*length*/, void * /*into*/) override {
        return arrow::Status::NotImplemented("a page reader asks only for buffers");
    }
    arrow::Result<int64_t> Tell() const override {
        return position_;
    }
    arrow::Status Close() override {
        return arrow::Status::OK();
    }
    bool closed() const override {
        return false;
    }

  private:
    std::shared_ptr<arrow::io::RandomAccessFile> source_;
    int64_t size_;
    int64_t position_;
    std::string header_;
    std::shared_ptr<arrow::Buffer> page_;
    bool has_peeked_ = false;
    bool passes_over_ = false;
};

size_t count_zeros(const int16_t *levels, size_t count) {
    constexpr size_t lanes = 64; // a fixed number at a time, which compilers turn into vector code
    size_t zeros = 0;
    size_t at = 0;
    for (; at + lanes <= count; at += lanes) {
        int16_t found = 0;
        for (size_t lane = 0; lane < lanes; lane++) {
            found = static_cast<int16_t>(found + (levels[at + lane] == 0));
        }
        zeros += static_cast<size_t>(found);
    }
    return zeros + static_cast<size_t>(std::count(levels + at, levels + count, 0));
}

} // namespace

class ListCursor {
  public:
    explicit ListCursor(const ListChunk &chunk)
        : leaf_(chunk.footer->schema()->Column(chunk.leaf)), item_level_(chunk.item_level),
          size_(chunk.element.size) {
        auto group = chunk.footer->RowGroup(chunk.group);
        auto stored = group->ColumnChunk(chunk.leaf);
        group_rows_ = static_cast<size_t>(group->num_rows());
        group_levels_ = static_cast<size_t>(stored->num_values());
        bytes_ = std::make_shared<PageBytes>(chunk.source, start_of(*stored));
        // Old versions of Arrow marked some compressed pages as uncompressed.
        bool always_compressed = chunk.footer->writer_version().VersionLt(
            parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
        auto pages = parquet::PageReader::Open(bytes_, stored->num_values(), stored->compression(),
                                               *chunk.properties,
#if PARQUET_VERSION_MAJOR >= 25
                                               *leaf_,
#endif
                                               always_compressed);
        pages->set_data_page_filter(
            [this](const parquet::DataPageStats &page) { return passes_over(page); });
        reader_ = parquet::ColumnReader::Make(leaf_, std::move(pages), pool());
    }

    size_t row() const {
        return row_;
    }

    gk_arrow_list_shape measure() {
        size_t length = 0;
        while (length == 0 && row_ < group_rows_) {
            length = take_row(nullptr, 0);
        }
        return {length, length > 0 ? std::max<size_t>((page_end_ - page_start_) / length, 1) : 1};
    }

    // Where the count of levels says that every list has `length`, a row's place is known, and the
    // pages before it need not be read. Returns false if no row begins there after all.
    bool jump_to(size_t row, size_t length) {
        if (group_levels_ / length != group_rows_ || group_levels_ % length != 0 ||
            row * length < decoded_) {
            return true;
        }
        wanted_level_ = row * length;
        if (wanted_level_ >= page_end_) {
            skip(page_end_ - decoded_);
            require(reader_->HasNext(), "a column has fewer values than its metadata gives");
            decoded_ = page_start_;
        }
        skip(wanted_level_ - decoded_);
        level_ = levels_ = value_ = values_ = 0;
        row_ = row;
        return fill(1) > 0 && repetitions_[level_] == 0;
    }

    void walk_to(size_t row) {
        while (row_ < row) {
            take_row(nullptr, 0);
        }
    }

    void read(size_t count, NumberSink &sink) {
        size_t rows_at_once = std::max<size_t>(LEVELS_AT_ONCE / sink.length(), 1);
        for (size_t done = 0; done < count;) {
            size_t end = std::min(done + rows_at_once, count);
            if (!take_full_rows(sink, done, end - done)) {
                for (; done < end; done++) {
                    take_row(&sink, done);
                }
            }
            done = end;
        }
        require(row_ < group_rows_ || fill(1) == 0, "a column has more rows than its row group");
    }

  private:
    bool passes_over(const parquet::DataPageStats &page) {
        page_start_ = std::exchange(page_end_, page_end_ + static_cast<size_t>(page.num_values));
        if (page_end_ <= wanted_level_) {
            bytes_->pass_over_next_read();
        }
        return page_end_ <= wanted_level_;
    }

    template <typename Visit>
    auto with_reader(Visit visit) {
        switch (leaf_->physical_type()) {
        case parquet::Type::INT32:
            return visit(static_cast<parquet::Int32Reader &>(*reader_));
        case parquet::Type::INT64:
            return visit(static_cast<parquet::Int64Reader &>(*reader_));
        case parquet::Type::FLOAT:
            return visit(static_cast<parquet::FloatReader &>(*reader_));
        case parquet::Type::DOUBLE:
            return visit(static_cast<parquet::DoubleReader &>(*reader_));
        default:
            return visit(static_cast<parquet::FixedLenByteArrayReader &>(*reader_));
        }
    }

    void skip(size_t levels) {
        decoded_ +=
            with_reader([&](auto &reader) { return reader.Skip(static_cast<int64_t>(levels)); });
    }

    // Parquet stores small integers in 32 bits, and its reader gives a float16 as a pointer.
    template <typename Stored>
    void narrow(const Stored *stored, size_t count, char *into) const {
        if constexpr (std::is_same_v<Stored, parquet::FixedLenByteArray>) {
            for (size_t at = 0; at < count; at++) {
                memcpy(into + 2 * at, stored[at].ptr, 2);
            }
        } else if (size_ == 1) {
            std::transform(stored, stored + count, into,
                           [](Stored value) { return static_cast<char>(value); });
        } else {
            std::transform(stored, stored + count, reinterpret_cast<int16_t *>(into),
                           [](Stored value) { return static_cast<int16_t>(value); });
        }
    }

    template <typename Reader>
    size_t decode(Reader &reader, size_t most) {
        using Stored = typename Reader::T;
        char *into = &items_[values_ * size_];
        bool is_direct = std::is_arithmetic_v<Stored> && sizeof(Stored) == size_;
        wide_.resize(is_direct ? 0 : std::max(wide_.size(), most * sizeof(Stored)));
        auto *stored = reinterpret_cast<Stored *>(is_direct ? into : wide_.data());
        int64_t values = 0;
        auto levels =
            static_cast<size_t>(reader.ReadBatch(static_cast<int64_t>(most), &definitions_[levels_],
                                                 &repetitions_[levels_], stored, &values));
        if (!is_direct) {
            narrow(stored, static_cast<size_t>(values), into);
        }
        values_ += static_cast<size_t>(values);
        levels_ += levels;
        decoded_ += levels;
        return levels;
    }

    // Decodes until `wanted` levels are waiting or the column ends, and returns how many are.
    size_t fill(size_t wanted) {
        if (levels_ - level_ >= wanted) {
            return levels_ - level_;
        }
        if (level_ > 0) {
            std::copy(definitions_.data() + level_, definitions_.data() + levels_,
                      definitions_.data());
            std::copy(repetitions_.data() + level_, repetitions_.data() + levels_,
                      repetitions_.data());
            memmove(items_.data(), items_.data() + value_ * size_, (values_ - value_) * size_);
            levels_ -= std::exchange(level_, 0);
            values_ -= std::exchange(value_, 0);
        }
        if (definitions_.size() < wanted) {
            definitions_.resize(wanted);
            repetitions_.resize(wanted);
            items_.resize(wanted * size_);
        }
        while (levels_ < wanted &&
               with_reader([&](auto &reader) { return decode(reader, wanted - levels_); }) > 0) {
        }
        return levels_;
    }

    // False, with nothing taken, unless all of the rows are lists of the right length without a
    // null. One more level is decoded, to see that the last list ends.
    bool take_full_rows(NumberSink &sink, size_t first, size_t rows) {
        size_t count = rows * sink.length();
        size_t waiting = fill(count + 1);
        if (waiting < count || values_ - value_ != waiting) {
            return false;
        }
        const int16_t *repetitions = &repetitions_[level_];
        bool is_regular = count_zeros(repetitions, count) == rows;
        for (size_t at = 0; at <= count && at < waiting; at += sink.length()) {
            is_regular &= repetitions[at] == 0;
        }
        if (is_regular) {
            sink.put(first, rows, &items_[value_ * size_]);
            level_ += count;
            value_ += count;
            row_ += rows;
        }
        return is_regular;
    }

    // Takes any row at all, into `sink` unless that is null, and returns its length.
    size_t take_row(NumberSink *sink, size_t row) {
        auto has_level = [&] {
            return level_ < levels_ || fill(LEVELS_AT_ONCE) > 0;
        };
        require(has_level() && repetitions_[level_] == 0,
                "a column has fewer rows than its row group");
        bool is_null = definitions_[level_] < item_level_ - 1;
        size_t room = sink ? sink->length() : 0;
        one_row_.resize(room * size_);
        nulls_.clear();
        size_t length = 0;
        do {
            int16_t definition = definitions_[level_++];
            bool has_value = definition == leaf_->max_definition_level();
            require(!has_value || value_ < values_, "a page has fewer values than levels");
            if (length < room && has_value) {
                memcpy(&one_row_[length * size_], &items_[value_ * size_], size_);
            } else if (length < room) {
                nulls_.push_back(length);
            }
            value_ += has_value;
            length += definition >= item_level_;
        } while (has_level() && repetitions_[level_] != 0);
        row_++;
        if (sink && is_null) {
            sink->put_null_row(row);
        } else if (sink && length != room) {
            throw RaggedList{row, length};
        } else if (sink) {
            sink->put(row, 1, one_row_.data());
            std::for_each(nulls_.begin(), nulls_.end(),
                          [&](size_t at) { sink->put_null(row, at); });
        }
        return length;
    }

    const parquet::ColumnDescriptor *leaf_;
    int16_t item_level_;
    size_t size_; // of an element
    size_t group_rows_ = 0;
    size_t group_levels_ = 0;
    std::shared_ptr<PageBytes> bytes_;
    std::shared_ptr<parquet::ColumnReader> reader_;
    size_t row_ = 0;

    // These count levels from the start of the row group.
    size_t page_start_ = 0;
    size_t page_end_ = 0;
    size_t decoded_ = 0;
    size_t wanted_level_ = 0;

    // Levels from `level_` to `levels_`, and values likewise, are decoded but not yet taken.
    std::vector<int16_t> definitions_;
    std::vector<int16_t> repetitions_;
    std::vector<char> items_;
    size_t level_ = 0;
    size_t levels_ = 0;
    size_t value_ = 0;
    size_t values_ = 0;

    std::vector<char> wide_;
    std::vector<char> one_row_;
    std::vector<size_t> nulls_;
};

bool can_read_lists_of(const parquet::ColumnDescriptor &leaf, const arrow::DataType &item) {
    bool is_number = arrow::is_integer(item.id()) || arrow::is_floating(item.id());
    return is_number && leaf.max_repetition_level() == 1 &&
           (leaf.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY
                ? leaf.type_length() == 2 && item.id() == arrow::Type::HALF_FLOAT
                : parquet::GetTypeByteSize(leaf.physical_type()) == std::max(item.byte_width(), 4));
}

gk_arrow_list_shape measure_lists(const ListChunk &chunk) {
    return ListCursor(chunk).measure();
}

ListReader::ListReader(ListChunk chunk, size_t rows_to_read)
    : chunk_(std::move(chunk)), rows_left_(rows_to_read) {}

ListReader::~ListReader() = default;

std::unique_ptr<ListCursor> ListReader::take_cursor(size_t row) {
    std::unique_lock lock(lock_);
    auto nearest = idle_.end();
    for (auto cursor = idle_.begin(); cursor != idle_.end(); ++cursor) {
        if ((*cursor)->row() <= row &&
            (nearest == idle_.end() || (*cursor)->row() > (*nearest)->row())) {
            nearest = cursor;
        }
    }
    if (nearest == idle_.end()) {
        lock.unlock();
        return std::make_unique<ListCursor>(chunk_);
    }
    std::unique_ptr<ListCursor> cursor = std::move(*nearest);
    idle_.erase(nearest);
    return cursor;
}

void ListReader::read(size_t first, size_t count, NumberSink &sink) {
    std::unique_ptr<ListCursor> cursor = take_cursor(first);
    if (cursor->row() < first && !cursor->jump_to(first, sink.length())) {
        cursor = std::make_unique<ListCursor>(chunk_);
    }
    cursor->walk_to(first);
    cursor->read(count, sink);
    std::lock_guard lock(lock_);
    idle_.push_back(std::move(cursor));
    rows_left_ -= std::min(rows_left_, count);
    if (rows_left_ == 0) {
        idle_.clear();
    }
}

} // namespace gk
