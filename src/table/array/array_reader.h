// Reads the rows of a binary array into a table.
#ifndef GK_TABLE_ARRAY_ARRAY_READER_H
#define GK_TABLE_ARRAY_ARRAY_READER_H

#include "table/format_ops.h"

extern const gk_format_ops gk_array_ops;

#endif
