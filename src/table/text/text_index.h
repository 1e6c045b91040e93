// Cuts delimited text into blocks of whole records and counts their rows, so that each block's
// place in the matrix is known before any is parsed.
#ifndef GK_TABLE_TEXT_TEXT_INDEX_H
#define GK_TABLE_TEXT_TEXT_INDEX_H

#include "table/blocks.h"
#include "table/text/text_input.h"

enum { GK_TEXT_BLOCK_BYTES = 256 << 10 };

// A file of records, and how they end.
typedef struct {
    const gk_input *input;
    gk_dialect dialect;
    const char *ending; // which the last line may lack
} gk_record_file;

// For delimited text, in which a quoted cell may hold line breaks.
static inline gk_record_file gk_records_of(const gk_input *input) {
    return (gk_record_file){input, gk_layout_of(input)->dialect, gk_layout_of(input)->ending};
}

// For the other text formats, whose records are lines.
static inline gk_record_file gk_lines_of(const gk_input *input) {
    return (gk_record_file){input, {'\n', '\n', 0, 0}, "\n"};
}

// The end of the line that starts at `line`, without any spaces or line ending. Sets where the next
// one starts, and returns `line` if it is blank.
static inline const char *gk_trimmed_line_end(const char *line, const char *end,
                                              const char **next) {
    const char *stop = memchr(line, '\n', (size_t)(end - line));
    *next = stop ? stop + 1 : end;
    for (stop = stop ? stop : end;
         stop > line && (stop[-1] == ' ' || stop[-1] == '\t' || stop[-1] == '\r');) {
        stop--;
    }
    return stop;
}

// The whole records from `text` that start before `stop` and finish by `end`, up to `max_rows`.
gk_block gk_scan_records(gk_dialect dialect, const char *text, const char *stop, const char *end,
                         size_t max_rows);

// For a source with random access: the whole records that begin from `start`, where one does, up
// to `stop_before`, found in parallel.
gk_block_list gk_index_text(gk_record_file file, uint64_t start, uint64_t stop_before);

// Where the first line of such a source begins that is not before `offset`.
uint64_t gk_next_line_start(gk_record_file file, uint64_t offset);

// Reads a range of such a source, which acts as if its last line had an ending.
gk_fault gk_load_text(gk_record_file file, uint64_t offset, size_t length, gk_buffer *into);

#endif
