// Reads JSON Lines into a table.
#ifndef GK_TABLE_JSONL_JSONL_READER_H
#define GK_TABLE_JSONL_JSONL_READER_H

#include "table/format_ops.h"

extern const gk_format_ops gk_jsonl_ops;

#endif
