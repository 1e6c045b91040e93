// Decodes a Parquet column of lists of numbers straight into a matrix, from any row on.
//
// Building Arrow's arrays first would take several times as long, and could not share one row group
// among threads. A list is stored as its values, each with a repetition level, which is 0 where a
// row begins, and a definition level, which tells a value from a null. See Melnik et al., "Dremel:
// Interactive Analysis of Web-Scale Datasets", 2010.
#ifndef GK_PLUGINS_ARROW_PARQUET_LISTS_H
#define GK_PLUGINS_ARROW_PARQUET_LISTS_H

#include "plugins/arrow/cells.h"

#include <parquet/metadata.h>

#include <mutex>

namespace gk {

// Where a column chunk's first page lies.
inline int64_t start_of(const parquet::ColumnChunkMetaData &chunk) {
    int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
    int64_t data = chunk.data_page_offset();
    return dictionary > 0 && (dictionary < data || data == 0) ? dictionary : data;
}

// One list column of one row group.
struct ListChunk {
    std::shared_ptr<arrow::io::RandomAccessFile> source;
    std::shared_ptr<parquet::FileMetaData> footer;
    const parquet::ReaderProperties *properties;
    int group;
    int leaf;
    int16_t item_level; // the definition level from which a list has an item, if only a null one
    gk_arrow_element element;
};

// Whether a leaf of this type can be read in this way.
bool can_read_lists_of(const parquet::ColumnDescriptor &leaf, const arrow::DataType &item);

gk_arrow_list_shape measure_lists(const ListChunk &chunk);

class ListCursor;

// Threads share it, and each read takes up the cursor that an earlier one left nearest before it.
class ListReader {
  public:
    // The cursors are dropped once `rows_to_read` have been.
    ListReader(ListChunk chunk, size_t rows_to_read);
    ~ListReader();

    void read(size_t first, size_t count, NumberSink &sink);

  private:
    std::unique_ptr<ListCursor> take_cursor(size_t row);

    ListChunk chunk_;
    size_t rows_left_;
    std::mutex lock_;
    std::vector<std::unique_ptr<ListCursor>> idle_;
};

} // namespace gk

#endif
