#include "plugins/arrow/splicer.h"

#include "plugins/arrow/parquet_lists.h"

#include <arrow/io/memory.h>
#include <parquet/file_writer.h>
#include <parquet/statistics.h>

namespace gk {
namespace {

constexpr int64_t COPY_BYTES = 1 << 20;

struct PageCounts {
    std::map<parquet::Encoding::type, int32_t> dictionary;
    std::map<parquet::Encoding::type, int32_t> data;
};

// Readers use these only to see which encodings occur. Where the chunk has no counts, each encoding
// that it lists is given a page.
PageCounts pages_of(const parquet::ColumnChunkMetaData &chunk) {
    PageCounts pages;
    for (const parquet::PageEncodingStats &kind : chunk.encoding_stats()) {
        bool is_dictionary = kind.page_type == parquet::PageType::DICTIONARY_PAGE;
        (is_dictionary ? pages.dictionary : pages.data)[kind.encoding] += kind.count;
    }
    if (pages.data.empty()) {
        for (parquet::Encoding::type encoding : chunk.encodings()) {
            pages.data[encoding] = 1;
        }
        if (chunk.has_dictionary_page()) {
            pages.dictionary[parquet::Encoding::PLAIN] = 1;
        }
    }
    return pages;
}

} // namespace

Splicer::Splicer(const gk_arrow_output &output,
                 const std::vector<const parquet::FileMetaData *> &footers)
    : output_(output), buffer_(COPY_BYTES) {
    parquet::schema::NodeVector fields;
    for (const parquet::FileMetaData *footer : footers) {
        auto copy = footer->Subset({}); // since a field can have only one parent
        const parquet::schema::GroupNode &root = *copy->schema()->group_node();
        for (int at = 0; at < root.field_count(); at++) {
            fields.push_back(root.field(at));
        }
    }
    schema_.Init(parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, fields));
    footer_ = parquet::FileMetaDataBuilder::Make(&schema_, parquet::default_writer_properties());
    write("PAR1", 4);
}

void Splicer::write(const void *bytes, int64_t length) {
    output_.write(output_.context, bytes, static_cast<size_t>(length));
    position_ += length;
}

void Splicer::copy_chunk(arrow::io::RandomAccessFile &source,
                         const parquet::ColumnChunkMetaData &chunk,
                         const parquet::ColumnChunkMetaDataBuilder &place) {
    int64_t start = start_of(chunk);
    int64_t length = chunk.total_compressed_size();
    int64_t shift = position_ - start;
    for (int64_t done = 0; done < length; done += COPY_BYTES) {
        int64_t count = std::min(length - done, COPY_BYTES);
        require(value_of(source.ReadAt(start + done, count, buffer_.data())) == count,
                "a column is cut off");
        write(buffer_.data(), count);
    }
    // A builder takes the codec from its properties, and each chunk keeps its own.
    auto described = parquet::ColumnChunkMetaDataBuilder::Make(
        parquet::WriterProperties::Builder().compression(chunk.compression())->build(),
        place.descr(), const_cast<void *>(place.contents()));
    if (auto statistics = chunk.is_stats_set() ? chunk.encoded_statistics() : nullptr) {
        described->SetStatistics(*statistics);
    }
    bool has_dictionary = start < chunk.data_page_offset();
    PageCounts pages = pages_of(chunk);
    described->Finish(chunk.num_values(), has_dictionary ? start + shift : 0, -1,
                      std::max(chunk.data_page_offset(), start) + shift, length,
                      chunk.total_uncompressed_size(), has_dictionary, false, pages.dictionary,
                      pages.data);
}

void Splicer::add_group(const std::vector<StoredGroup> &parts) {
    parquet::RowGroupMetaDataBuilder *group = footer_->AppendRowGroup();
    int64_t start = position_;
    for (const StoredGroup &part : parts) {
        auto stored = part.footer->RowGroup(part.index);
        group->set_num_rows(stored->num_rows());
        for (int leaf = 0; leaf < stored->num_columns(); leaf++) {
            copy_chunk(*part.source, *stored->ColumnChunk(leaf), *group->NextColumnChunk());
        }
    }
    group->Finish(position_ - start);
}

void Splicer::finish(const std::shared_ptr<const arrow::KeyValueMetadata> &metadata) {
    auto sink = value_of(arrow::io::BufferOutputStream::Create(COPY_BYTES, pool()));
    parquet::WriteFileMetaData(*footer_->Finish(metadata), sink.get());
    auto bytes = value_of(sink->Finish());
    write(bytes->data(), bytes->size());
}

} // namespace gk
