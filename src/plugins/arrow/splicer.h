// Makes one Parquet file of the column chunks of others, which it copies without decoding them. So
// row groups can be encoded on many threads, and an input's columns need not be encoded again.
#ifndef GK_PLUGINS_ARROW_SPLICER_H
#define GK_PLUGINS_ARROW_SPLICER_H

#include "table/arrow/arrow_plugin.h"

#include <arrow/io/type_fwd.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

namespace gk {

struct StoredGroup {
    std::shared_ptr<arrow::io::RandomAccessFile> source;
    std::shared_ptr<parquet::FileMetaData> footer;
    int index = 0;
};

class Splicer {
  public:
    // The file has the columns of each of those footers in turn.
    Splicer(const gk_arrow_output &output,
            const std::vector<const parquet::FileMetaData *> &footers);

    // Adds a row group whose parts have the same rows, and the columns of those footers.
    void add_group(const std::vector<StoredGroup> &parts);

    void finish(const std::shared_ptr<const arrow::KeyValueMetadata> &metadata);

  private:
    void write(const void *bytes, int64_t length);
    void copy_chunk(arrow::io::RandomAccessFile &source, const parquet::ColumnChunkMetaData &chunk,
                    const parquet::ColumnChunkMetaDataBuilder &place);

    const gk_arrow_output &output_;
    parquet::SchemaDescriptor schema_;
    std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
    std::vector<char> buffer_;
    int64_t position_ = 0;
};

} // namespace gk

#endif
