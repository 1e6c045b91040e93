// The inside of a gk_reader, for the formats and the writers.
#ifndef GK_TABLE_READER_H
#define GK_TABLE_READER_H

#include "table/columns/categories.h"
#include "table/columns/drift.h"
#include "table/columns/strings/texts.h"
#include "table/ranks/share.h"
#include "table/sparse/indices.h"
#include "table/storage.h"

// The texts of a --labels or --ids file, or this rank's run of them.
typedef struct {
    const char *path; // NULL if the flag was not given
    const char *noun; // for messages
    size_t slot;      // that they fill
    bool has_integers;
    gk_texts kept;
    size_t first; // the number of the first of them
    size_t total; // in the file
} gk_label_file;

typedef struct {
    double sum;
    double largest; // of the magnitudes
} gk_column_sum;

// What the current file's earlier batches held, by which its row of totals is known.
typedef struct {
    gk_column_sum *columns;
    size_t count;
} gk_earlier_rows;

struct gk_reader {
    gk_read_options options;
    const char *const *paths;
    gk_input *inputs; // the first gives the table its columns and its layout
    size_t input_count;
    gk_share share;      // all of them, unless it reads across the ranks
    size_t current;      // the index of the file that is being read
    size_t prepared_end; // the files before this index have been opened, as far as they ever are
    bool streaming;

    gk_plan plan;
    gk_schema fitted; // to this table; used unless the options give a schema
    gk_label_file label_file;
    gk_label_file id_file;
    size_t rows_read;
    gk_earlier_rows earlier;
    gk_category_encoder categories;
    gk_indices indices;
    gk_drift drift;
};

// Whether the file may be read beyond the rows that are being answered. The writer of a stream may
// be waiting for those answers before it writes more, unless the stream is a regular file.
static inline bool gk_may_read_ahead(const gk_reader *reader, const gk_input *input) {
    return !reader->streaming || S_ISREG(gk_source_file(input->source)->opened.st_mode);
}

#endif
