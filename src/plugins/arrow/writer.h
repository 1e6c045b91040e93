// Writes Parquet. The functions are those of gk_arrow, which says what they do.
#ifndef GK_PLUGINS_ARROW_WRITER_H
#define GK_PLUGINS_ARROW_WRITER_H

#include "table/arrow/arrow_plugin.h"

#include <memory>
#include <string_view>

struct gk_arrow_writer {
    virtual ~gk_arrow_writer() = default;
    virtual void write_records(std::string_view bytes) = 0;
    virtual void finish() = 0;
};

namespace gk {

std::unique_ptr<gk_arrow_writer> open_parquet_writer(const gk_arrow_output &output);

} // namespace gk

#endif
