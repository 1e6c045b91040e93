// Reads a text file of records in blocks, from a file or a pipe, and has a format parse each one.
// It also keeps their text for writing back.
#ifndef GK_TABLE_TEXT_RECORD_READER_H
#define GK_TABLE_TEXT_RECORD_READER_H

#include "table/text/text_index.h"

typedef struct {
    gk_record_file file;

    // Runs on many threads. The text is whole records, and has a gk_buffer's padding.
    void (*parse)(const gk_decoding *decoding, const char *text, gk_block *block,
                  gk_scratch *scratch);

    // Both are optional. The first is gk_decoding's. The second sees each batch before it is
    // parsed, as the first `length` of the source's available bytes.
    void (*settle)(const gk_decoding *decoding, gk_block *block);
    void (*preview)(gk_input *input, const gk_plan *plan, size_t length);
} gk_record_parsing;

// These do what gk_format_ops says of `read_all` and `read_batch`.
void gk_read_all_records(gk_table_storage *storage, gk_input *input,
                         const gk_record_parsing *parsing);
bool gk_read_record_batch(gk_table_storage *storage, gk_input *input,
                          const gk_record_parsing *parsing, size_t max_rows);

#endif
