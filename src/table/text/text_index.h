// Cuts delimited text into blocks of whole records and counts their rows, so that each block's
// place in the matrix is known before any is parsed.
#ifndef GK_TABLE_TEXT_TEXT_INDEX_H
#define GK_TABLE_TEXT_TEXT_INDEX_H

#include "table/blocks.h"

enum { GK_TEXT_BLOCK_BYTES = 256 << 10 };

// The whole records from `text` that start before `stop` and finish by `end`, up to `max_rows`.
gk_block gk_scan_records(gk_dialect dialect, const char *text, const char *stop, const char *end,
                         size_t max_rows);

// For a source with random access: the whole records that begin from `start`, where one does, up
// to `stop_before`, found in parallel.
gk_block_list gk_index_text(const gk_input *input, uint64_t start, uint64_t stop_before);

// Where the first line of such a source begins that is not before `offset`.
uint64_t gk_next_line_start(const gk_input *input, uint64_t offset);

// Reads a range of such a source, which acts as if its last line had an ending.
gk_fault gk_load_text(const gk_input *input, uint64_t offset, size_t length, gk_buffer *into);

#endif
