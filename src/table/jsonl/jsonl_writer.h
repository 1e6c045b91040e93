// Writes JSON Lines back, line for line, with the results as further members.
#ifndef GK_TABLE_JSONL_JSONL_WRITER_H
#define GK_TABLE_JSONL_JSONL_WRITER_H

#include "table/write/write_back.h"

extern const gk_write_back gk_jsonl_write_back;

#endif
