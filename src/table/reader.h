// The inside of a gk_reader, which the row writer also needs.
#ifndef GK_TABLE_READER_H
#define GK_TABLE_READER_H

#include "table/label_file.h"
#include "table/share.h"
#include "table/storage.h"

struct gk_reader {
    gk_read_options options;
    const char *const *paths;
    gk_input *inputs; // the first gives the table its columns and its layout
    size_t input_count;
    gk_share share; // all of them, unless it reads across the ranks
    bool has_nothing_to_read;
    size_t current;
    bool streaming;

    gk_plan plan;
    gk_schema fitted;
    gk_label_file file_labels;
    size_t rows_read;
    bool warned_of_category;
};

#endif
