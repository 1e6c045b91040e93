// Reads Parquet and Arrow IPC files into a table.
#ifndef GK_TABLE_ARROW_ARROW_READER_H
#define GK_TABLE_ARROW_ARROW_READER_H

#include "table/format_ops.h"

extern const gk_format_ops gk_arrow_ops;

#endif
