// Arrow's types and arrays, seen as numbers, lists of numbers and text.
#ifndef GK_PLUGINS_ARROW_CELLS_H
#define GK_PLUGINS_ARROW_CELLS_H

#include "plugins/arrow/problems.h"

#include <arrow/type_fwd.h>

namespace gk {

// Sets all but the column's name and type_name.
void classify(const arrow::DataType &type, gk_arrow_column *column);

// Stores rows of one element type in a target. Rows count from the target's first.
class NumberSink {
  public:
    NumberSink(gk_arrow_element element, gk_arrow_target *target);

    size_t length() const {
        return target_->length;
    }
    size_t element_size() const {
        return element_.size;
    }

    // `values` holds `rows` whole rows, end to end.
    void put(size_t row, size_t rows, const void *values);

    // Either overwrites what `put` stored.
    void put_null(size_t row, size_t item);
    void put_null_row(size_t row);

  private:
    using Copy = bool (*)(const void *from, size_t rows, size_t length, char *to, size_t row_bytes);

    gk_arrow_element element_;
    gk_arrow_target *target_;
    Copy copy_;
};

// These take `count` rows of a valid array, from `first` on.
void read_numbers(const arrow::ChunkedArray &column, size_t first, size_t count, NumberSink &sink);
void read_texts(const arrow::ChunkedArray &column, size_t first, size_t count,
                gk_arrow_text_sink *sink, void *context);

// The length of the first list that has any values, or 0.
size_t first_list_length(const arrow::Array &lists);

} // namespace gk

#endif
