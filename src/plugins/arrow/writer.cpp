// Gathers records, and any input columns that go beside them, into row groups. Each group is
// encoded as a little Parquet file of its own, on any thread, and these are spliced together in
// order.
#include "plugins/arrow/writer.h"

#include "plugins/arrow/files.h"
#include "plugins/arrow/splicer.h"

#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/buffer_builder.h>
#include <arrow/compute/cast.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>

namespace gk {
namespace {

constexpr size_t GROUP_ROWS = 1 << 18;
constexpr size_t GROUP_BYTES = 16 << 20;
constexpr size_t CHUNK_BYTES = 64 << 10;
constexpr size_t LEAST_CHUNK_ROWS = 64;
constexpr size_t MOST_OPEN_FILES = 32;

std::shared_ptr<arrow::DataType> type_of(gk_arrow_element element) {
    bool is_signed = element.kind == 'i';
    switch (element.kind ? element.size : 0) {
    case 0:
        return arrow::utf8();
    case 1:
        return is_signed ? arrow::int8() : arrow::uint8();
    case 2:
        return arrow::float16();
    case 4:
        return arrow::float32();
    default:
        return element.kind == 'f' ? arrow::float64()
               : is_signed         ? arrow::int64()
                                   : arrow::uint64();
    }
}

// A list is declared to have any length, since many readers fail on a null in one of fixed length.
std::shared_ptr<arrow::DataType> type_of(const gk_arrow_field &field) {
    return field.list_length > 0 ? arrow::list(type_of(field.element)) : type_of(field.element);
}

// polars keeps all its text as views, which Arrow cannot write within a dictionary, a list or a
// struct. Parquet stores the large types in the same way, and polars' own files name those.
// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than Arrow did to read the schema
std::shared_ptr<arrow::DataType> without_views(const std::shared_ptr<arrow::DataType> &type) {
    arrow::FieldVector fields;
    for (const auto &field : type->fields()) {
        fields.push_back(field->WithType(without_views(field->type())));
    }
    switch (type->id()) {
    case arrow::Type::STRING_VIEW:
        return arrow::large_utf8();
    case arrow::Type::BINARY_VIEW:
        return arrow::large_binary();
    case arrow::Type::DICTIONARY: {
        const auto &codes = static_cast<const arrow::DictionaryType &>(*type);
        return arrow::dictionary(codes.index_type(), without_views(codes.value_type()),
                                 codes.ordered());
    }
    case arrow::Type::STRUCT:
        return arrow::struct_(fields);
    case arrow::Type::LIST:
        return arrow::list(fields[0]);
    case arrow::Type::LARGE_LIST:
        return arrow::large_list(fields[0]);
    case arrow::Type::FIXED_SIZE_LIST:
        return arrow::fixed_size_list(
            fields[0], static_cast<const arrow::FixedSizeListType &>(*type).list_size());
    case arrow::Type::MAP:
        return std::make_shared<arrow::MapType>(
            fields[0], static_cast<const arrow::MapType &>(*type).keys_sorted());
    default:
        return type;
    }
}

std::shared_ptr<arrow::Schema> writable(const std::shared_ptr<arrow::Schema> &schema) {
    return arrow::schema(without_views(arrow::struct_(schema->fields()))->fields(),
                         schema->metadata());
}

// Even Arrow's safe casts round floats, drop a struct's fields and read "007" as 7. So a value must
// be the same when it is cast back.
arrow::Result<std::shared_ptr<arrow::ChunkedArray>>
cast_exactly(const std::shared_ptr<arrow::ChunkedArray> &values,
             const std::shared_ptr<arrow::DataType> &type) {
    using arrow::compute::Cast;
    ARROW_ASSIGN_OR_RAISE(auto cast, Cast(values, type));
    auto own = without_views(values->type());
    if (own->Equals(type) || values->null_count() == values->length()) {
        return cast.chunked_array();
    }
    if (own->id() == arrow::Type::DICTIONARY) { // equal values may have other codes
        own = static_cast<const arrow::DictionaryType &>(*own).value_type();
    }
    ARROW_ASSIGN_OR_RAISE(auto before, Cast(values, own));
    ARROW_ASSIGN_OR_RAISE(auto after, Cast(cast, own));
    if (!after.chunked_array()->Equals(before.chunked_array(),
                                       arrow::EqualOptions().nans_equal(true))) {
        return arrow::Status::Invalid("its ", *values->type(), " values would change as ", *type);
    }
    return cast.chunked_array();
}

uint32_t length_at(const char *bytes) {
    uint32_t length = 0;
    memcpy(&length, bytes, sizeof length);
    return length;
}

// Makes an array of the cell at each of `cells`, and moves those on to the next column's.
std::shared_ptr<arrow::Array> take_column(const gk_arrow_field &field,
                                          std::vector<const char *> &cells) {
    bool is_text = !field.element.kind;
    bool has_offsets = is_text || field.list_length > 0;
    size_t unit = is_text ? 1 : field.element.size;
    auto rows = static_cast<int64_t>(cells.size());
    arrow::TypedBufferBuilder<bool> present(pool());
    arrow::TypedBufferBuilder<int32_t> offsets(pool());
    arrow::BufferBuilder values(pool());
    check(present.Reserve(rows));
    check(offsets.Reserve(rows + 1));
    check(
        values.Reserve(rows * static_cast<int64_t>(unit * std::max<size_t>(field.list_length, 1))));
    int32_t count = 0;
    for (const char *&cell : cells) {
        bool is_present = *cell++;
        size_t length = !is_present ? 0
                        : is_text   ? length_at(cell)
                                    : std::max<size_t>(field.list_length, 1);
        cell += is_present && is_text ? sizeof(uint32_t) : 0;
        present.UnsafeAppend(is_present);
        offsets.UnsafeAppend(count);
        check(is_present || has_offsets ? values.Append(cell, static_cast<int64_t>(length * unit))
                                        : values.Advance(static_cast<int64_t>(unit)));
        cell += length * unit;
        count += static_cast<int32_t>(length);
    }
    offsets.UnsafeAppend(count);
    auto data = arrow::ArrayData::Make(type_of(field), rows, {value_of(present.Finish())});
    if (has_offsets) {
        data->buffers.push_back(value_of(offsets.Finish()));
    }
    if (field.list_length > 0) {
        data->child_data = {arrow::ArrayData::Make(type_of(field.element), count,
                                                   {nullptr, value_of(values.Finish())}, 0)};
    } else {
        data->buffers.push_back(value_of(values.Finish()));
    }
    return arrow::MakeArray(data);
}

// Floats seldom repeat, so dictionaries of them only cost time, as do their minima and maxima in a
// list, by which nobody filters.
std::shared_ptr<parquet::WriterProperties> properties_for(const arrow::Schema &schema) {
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(pool())
        ->compression(parquet::Compression::SNAPPY)
        ->disable_write_page_index();
    properties.max_row_group_length(INT64_MAX)->set_size_statistics_level(
        parquet::SizeStatisticsLevel::None);
    for (const auto &field : schema.fields()) {
        gk_arrow_column column{};
        classify(*field->type(), &column);
        std::string path = field->name() + (column.is_list ? ".list.element" : "");
        if (column.element.kind == 'f') {
            properties.disable_dictionary(path);
        }
        if (column.is_list) {
            properties.disable_statistics(path);
        }
    }
    return properties.build();
}

// Arrow makes levels for a whole chunk at once, at several times the size of a list's values. Small
// chunks keep those in the cache.
std::shared_ptr<arrow::ChunkedArray> in_small_chunks(const arrow::ArrayVector &chunks,
                                                     size_t rows) {
    arrow::ArrayVector small;
    for (const auto &chunk : chunks) {
        for (int64_t first = 0; first < chunk->length(); first += static_cast<int64_t>(rows)) {
            small.push_back(chunk->Slice(first, static_cast<int64_t>(rows)));
        }
    }
    return std::make_shared<arrow::ChunkedArray>(std::move(small));
}

// Without any columns it has no row group, and only describes the schema.
StoredGroup encode(const std::shared_ptr<arrow::Schema> &schema,
                   const arrow::ChunkedArrayVector &columns = {}, size_t expected_bytes = 0) {
    auto sink = value_of(arrow::io::BufferOutputStream::Create(
        static_cast<int64_t>(expected_bytes + CHUNK_BYTES), pool()));
    auto writer = value_of(parquet::arrow::FileWriter::Open(
        *schema, pool(), sink, properties_for(*schema),
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    if (!columns.empty()) {
        check(writer->WriteTable(*arrow::Table::Make(schema, columns), INT64_MAX));
    }
    check(writer->Close());
    auto source = std::make_shared<arrow::io::BufferReader>(value_of(sink->Finish()));
    return {source, parquet::ReadMetaData(source), 0};
}

// Arrow's own filter lacks some types, such as the string views that polars writes.
arrow::ArrayVector kept_rows(const arrow::ArrayVector &chunks,
                             const std::vector<uint8_t> &is_kept) {
    arrow::ArrayVector kept;
    auto start = is_kept.begin();
    for (const auto &chunk : chunks) {
        arrow::ArrayVector runs;
        auto end = start + chunk->length();
        for (auto run = std::find(start, end, 1); run < end;) {
            auto run_end = std::find(run, end, 0);
            runs.push_back(chunk->Slice(run - start, run_end - run));
            run = std::find(run_end, end, 1);
        }
        if (!runs.empty()) {
            kept.push_back(value_of(arrow::Concatenate(runs, pool())));
        }
        start = end;
    }
    return kept;
}

// A row group on its way out.
struct Job {
    size_t rows = 0;
    size_t room = 0; // the rows that it is known to have a place for
    std::string records;
    std::vector<uint8_t> is_kept;            // for each row, if some may be dropped
    std::vector<arrow::ArrayVector> decoded; // the chunks of each input column, unless it is copied
    size_t decoded_bytes = 0;
    std::vector<StoredGroup> parts; // any input group that is copied, and then what was encoded
    std::exception_ptr failure;
};

class ParquetWriter final : public gk_arrow_writer {
  public:
    explicit ParquetWriter(const gk_arrow_output &output) : output_(output) {
        copies_ = !output.drops_rows && can_copy();
        arrow::FieldVector own;
        for (size_t at = 0; at < output.field_count; at++) {
            own.push_back(arrow::field(output.fields[at].name, type_of(output.fields[at])));
        }
        inputs_ = common_columns();
        open_next_file();
        arrow::FieldVector all = inputs_->fields();
        all.insert(all.end(), own.begin(), own.end());
        auto whole = arrow::schema(all, inputs_->metadata());
        metadata_ = encode(whole).footer->key_value_metadata();
        encoded_ = copies_ ? arrow::schema(own) : whole;
        auto encoded = encode(encoded_).footer;
        std::vector<const parquet::FileMetaData *> footers = {encoded.get()};
        if (copies_) {
            footers.insert(footers.begin(), file_->footer.get());
        }
        splicer_ = std::make_unique<Splicer>(output_, footers);
    }

    void write_records(std::string_view bytes) override {
        if (!cut_record_.empty()) {
            bytes = cut_record_.append(bytes);
        }
        while (bytes.size() >= sizeof(uint32_t) && bytes.size() >= length_at(bytes.data())) {
            bool is_full = job_.rows == job_.room ||
                           (output_.file_count == 0 && job_.records.size() >= GROUP_BYTES);
            require(!is_full || make_room(), "it has lost rows since it was read");
            uint32_t length = length_at(bytes.data());
            job_.records.append(bytes.data(), length);
            if (output_.drops_rows) {
                job_.is_kept.push_back(length != GK_ARROW_DROPPED_RECORD);
            }
            job_.rows++;
            bytes.remove_prefix(std::max<size_t>(length, sizeof length));
        }
        cut_record_ = std::string(bytes);
    }

    void finish() override {
        require(output_.file_count == 0 || (job_.rows == job_.room && !make_room()),
                "it has gained rows since it was read");
        end_job();
        flush();
        splicer_->finish(metadata_);
    }

  private:
    // The input's columns can be copied as they are if all its files store them alike. The chunks
    // of two old writers need repairs that a reader makes only if it sees those writers' names.
    bool can_copy() const {
        using parquet::ApplicationVersion;
        bool alike =
            output_.file_count == 1 || (output_.file_count > 1 && output_.all_can_be_opened);
        std::shared_ptr<parquet::FileMetaData> first;
        for (size_t index = 0; alike && index < output_.file_count; index++) {
            auto footer = output_.open_file(output_.context, index)->footer;
            first = first ? first : footer;
            alike = footer && footer->schema()->Equals(*first->schema()) &&
                    !footer->writer_version().VersionLt(
                        ApplicationVersion::PARQUET_816_FIXED_VERSION()) &&
                    !footer->writer_version().VersionLt(
                        ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
            if (index > 0) {
                output_.close_file(output_.context, index);
            }
        }
        return alike;
    }

    // The first file's, each in a type that is wide enough for the later files if there is one.
    std::shared_ptr<arrow::Schema> common_columns() const {
        if (output_.file_count == 0) {
            return arrow::schema(arrow::FieldVector{});
        }
        auto first = writable(output_.open_file(output_.context, 0)->schema);
        arrow::FieldVector fields = first->fields();
        bool may_widen = !copies_ && output_.all_can_be_opened;
        for (size_t index = 1; may_widen && index < output_.file_count; index++) {
            auto later = writable(output_.open_file(output_.context, index)->schema);
            for (auto &field : fields) {
                if (auto namesake = later->GetFieldByName(field->name())) {
                    field = field->MergeWith(namesake, arrow::Field::MergeOptions::Permissive())
                                .ValueOr(field);
                }
            }
            output_.close_file(output_.context, index);
        }
        return arrow::schema(fields, first->metadata());
    }

    bool open_next_file() {
        end_job();
        if (next_file_ - closed_files_ >= MOST_OPEN_FILES) {
            flush();
        }
        file_ = next_file_ < output_.file_count ? output_.open_file(output_.context, next_file_++)
                                                : nullptr;
        next_group_ = 0;
        return file_ != nullptr;
    }

    // Finds a place for at least one more row. False if the input has none.
    bool make_room() {
        if (output_.file_count == 0) {
            end_job();
            job_.room = GROUP_ROWS;
            return true;
        }
        while (file_ && !(copies_ ? take_stored_group() : take_decoded_rows())) {
            open_next_file();
        }
        return file_ != nullptr;
    }

    bool take_stored_group() {
        end_job();
        while (job_.room == 0 && next_group_ < file_->footer->num_row_groups()) {
            job_.room = static_cast<size_t>(file_->footer->RowGroup(next_group_)->num_rows());
            job_.parts = {{file_->source, file_->footer, next_group_++}};
        }
        return job_.room > 0;
    }

    // Puts a file's columns in the first one's order, and gives them their common types.
    arrow::ChunkedArrayVector like_first(const arrow::ChunkedArrayVector &arrays) const {
        arrow::ChunkedArrayVector alike;
        for (int at = 0; at < inputs_->num_fields(); at++) {
            const arrow::Field &field = *inputs_->field(at);
            bool is_in_place = at < file_->schema->num_fields() &&
                               file_->schema->field(at)->name() == field.name();
            int own = is_in_place ? at : file_->schema->GetFieldIndex(field.name());
            auto cast = own < 0 ? arrow::Status::KeyError("it is absent")
                                : cast_exactly(arrays[own], field.type());
            if (!cast.ok()) {
                throw std::runtime_error(
                    "column " + field.name() +
                    " is not like the first file's: " + cast.status().message());
            }
            alike.push_back(*cast);
        }
        return alike;
    }

    bool take_decoded_rows() {
        while (rest_.empty() || rest_[0]->length() == 0) {
            auto arrays = file_->next_whole_rows();
            if (!arrays) {
                return false;
            }
            rest_ = like_first(*arrays);
            row_bytes_ = 1;
            for (const auto &array : rest_) {
                row_bytes_ += static_cast<size_t>(arrow::util::TotalBufferSize(*array) /
                                                  std::max<int64_t>(array->length(), 1));
            }
        }
        if (job_.rows >= GROUP_ROWS || job_.decoded_bytes >= GROUP_BYTES) {
            end_job();
        }
        size_t count = std::min({static_cast<size_t>(rest_[0]->length()), GROUP_ROWS - job_.rows,
                                 (GROUP_BYTES - job_.decoded_bytes) / row_bytes_ + 1});
        job_.decoded.resize(rest_.size());
        for (size_t column = 0; column < rest_.size(); column++) {
            auto taken = rest_[column]->Slice(0, static_cast<int64_t>(count));
            job_.decoded[column].insert(job_.decoded[column].end(), taken->chunks().begin(),
                                        taken->chunks().end());
            rest_[column] = rest_[column]->Slice(static_cast<int64_t>(count));
        }
        job_.room += count;
        job_.decoded_bytes += count * row_bytes_;
        return true;
    }

    void end_job() {
        if (job_.rows > 0) {
            waiting_bytes_ += job_.records.size() + job_.decoded_bytes;
            waiting_.push_back(std::move(job_));
        }
        job_ = {};
        if (waiting_.size() >= output_.threads || waiting_bytes_ >= output_.most_bytes) {
            flush();
        }
    }

    // The records become arrays a part at a time, which keeps their offsets within 32 bits.
    void encode_job(Job &job) const {
        std::vector<arrow::ArrayVector> chunks = std::move(job.decoded);
        size_t first_own = chunks.size();
        chunks.resize(first_own + output_.field_count);
        const char *end = job.records.data() + job.records.size();
        for (const char *record = job.records.data(); record < end;) {
            std::vector<const char *> cells;
            for (const char *start = record;
                 record < end && static_cast<size_t>(record - start) < GROUP_BYTES;
                 record += length_at(record)) {
                cells.push_back(record + sizeof(uint32_t));
            }
            for (size_t at = 0; at < output_.field_count; at++) {
                chunks[first_own + at].push_back(take_column(output_.fields[at], cells));
            }
        }
        size_t bytes = job.records.size() + job.decoded_bytes;
        size_t chunk_rows =
            std::max(job.rows * CHUNK_BYTES / std::max<size_t>(bytes, 1), LEAST_CHUNK_ROWS);
        std::string().swap(job.records);
        arrow::ChunkedArrayVector columns;
        if (output_.drops_rows && std::count(job.is_kept.begin(), job.is_kept.end(), 1) == 0) {
            return;
        }
        for (size_t at = 0; output_.drops_rows && at < first_own; at++) {
            chunks[at] = kept_rows(chunks[at], job.is_kept);
        }
        for (const arrow::ArrayVector &column : chunks) {
            bool is_flat = column[0]->num_fields() == 0;
            columns.push_back(in_small_chunks(column, is_flat ? job.rows : chunk_rows));
        }
        job.parts.push_back(encode(encoded_, columns, bytes + bytes / 8));
    }

    void flush() {
        auto run = [](void *context, size_t task, size_t /*worker*/) {
            auto *writer = static_cast<ParquetWriter *>(context);
            try {
                writer->encode_job(writer->waiting_[task]);
            } catch (...) {
                writer->waiting_[task].failure = std::current_exception();
            }
        };
        output_.parallel_for(waiting_.size(), run, this);
        for (const Job &job : waiting_) {
            if (job.failure) {
                std::rethrow_exception(job.failure);
            }
            if (!job.parts.empty()) {
                splicer_->add_group(job.parts);
            }
        }
        waiting_.clear();
        waiting_bytes_ = 0;
        for (; closed_files_ + (file_ != nullptr) < next_file_; closed_files_++) {
            output_.close_file(output_.context, closed_files_);
        }
    }

    gk_arrow_output output_;
    bool copies_ = false;
    std::shared_ptr<arrow::Schema> inputs_;  // the input files' columns
    std::shared_ptr<arrow::Schema> encoded_; // the columns that are not copied
    std::shared_ptr<const arrow::KeyValueMetadata> metadata_;
    std::unique_ptr<Splicer> splicer_;

    gk_arrow_file *file_ = nullptr;
    size_t next_file_ = 0;
    size_t closed_files_ = 0;
    int next_group_ = 0;
    arrow::ChunkedArrayVector rest_; // decoded rows of `file_` that no job has yet
    size_t row_bytes_ = 1;           // of those

    std::string cut_record_;
    Job job_;
    std::vector<Job> waiting_;
    size_t waiting_bytes_ = 0;
};

} // namespace

std::unique_ptr<gk_arrow_writer> open_parquet_writer(const gk_arrow_output &output) {
    return std::make_unique<ParquetWriter>(output);
}

} // namespace gk
