// The memory behind a table, to which each format's reader adds rows.
#ifndef GK_TABLE_STORAGE_H
#define GK_TABLE_STORAGE_H

#include "io/mapped_files.h"
#include "rows/spread.h"
#include "runtime/region.h"
#include "table/columns/plan.h"
#include "table/input.h"
#include "table/sparse/sparse_storage.h"
#include "table/table.h"

// Maps a table's rows back to their files, for messages. Rows from `row` up to the next mark come
// from consecutive lines of `input`, or consecutive rows if it is binary, starting at `line`.
typedef struct {
    size_t row;
    size_t line;
    const gk_input *input;
} gk_line_mark;

typedef struct {
    gk_line_mark *marks;
    size_t count;
    size_t capacity;
    gk_region large;
} gk_line_marks;

// Whole records in `kept_text`, and any blank lines among them.
typedef struct {
    size_t offset;
    size_t length;
    size_t first_row;
    size_t rows;
    const gk_input *input;
    char decimal; // the mark that delimited text had shown by the end of the block, or 0
} gk_kept_block;

typedef struct gk_table_storage {
    const gk_read_options *options;
    const gk_plan *plan;
    bool whole;          // it holds the whole table, not a batch
    bool rows_are_final; // each row is stored once, in its final form and place

    gk_region values; // NaN where a value is missing
    gk_value_type type;
    size_t width;
    size_t count;
    bool has_missing;
    bool has_surplus;
    gk_spread *spread; // once the rows are counted, if they are read across the ranks

    bool mapped; // the values stay in `files`, where `parts` finds them, and `values` is unused
    gk_mapped_file *files;
    gk_row_parts parts;
    size_t sending_capacity; // in bytes, while mapped rows are sent to the observer; else 0
    bool is_mapped_only_to_send;

    gk_sparse_storage sparse; // where it is in use, `width` is 0
    gk_region imputed;        // of gk_cell_place
    size_t imputed_count;

    gk_region weights;
    gk_region surplus; // a gk_surplus for each input row, in formats that can have one
    gk_texts *slots;
    gk_line_marks lines;

    gk_region kept_text;
    size_t kept_bytes;
    gk_kept_block *kept;
    size_t kept_count;
    size_t kept_capacity;

    size_t promised_rows; // by the files that are being read, with those before them; or 0
    size_t estimated_rows;
    size_t announced_rows;
    size_t *totals; // the rows that only sum those above them, in rising order
    size_t total_count;
    size_t *input_rows;
    const gk_texts **requested_texts;
} gk_table_storage;

gk_table_storage *gk_storage_new(const gk_read_options *options, const gk_plan *plan,
                                 gk_value_type type, bool whole);
void gk_storage_free(gk_table_storage *storage);

static inline size_t gk_storage_row_bytes(const gk_table_storage *storage) {
    return storage->width * gk_value_size(storage->type);
}

static inline size_t gk_storage_total_rows(const gk_table_storage *storage) {
    return storage->spread ? storage->spread->total : storage->count;
}

// Not for mapped rows.
static inline void *gk_storage_row(const gk_table_storage *storage, size_t row) {
    return (char *)storage->values.start + row * gk_storage_row_bytes(storage);
}

static inline const void *gk_storage_address(const gk_table_storage *storage, size_t row) {
    return storage->mapped ? gk_row_parts_address(&storage->parts, row)
                           : gk_storage_row(storage, row);
}

static inline double gk_storage_get(const gk_table_storage *storage, size_t row, size_t column) {
    return gk_value_at(storage->type, gk_storage_address(storage, row), column);
}

static inline void gk_storage_set(gk_table_storage *storage, size_t row, size_t column,
                                  double value) {
    gk_set_value(storage->type, gk_storage_row(storage, row), column, value);
}

// Makes room for rows beyond `count`. The values may move.
void gk_storage_reserve(gk_table_storage *storage, size_t more_rows);

// Mapped rows can be read only after this, which follows the last of them.
void gk_storage_index_mapped(gk_table_storage *storage);

// Copies any mapped rows into `values`, where later rows then go too.
void gk_storage_stop_mapping(gk_table_storage *storage);

gk_rows gk_storage_rows(const gk_table_storage *storage);

// Changes the type of every value, in place.
void gk_storage_convert(gk_table_storage *storage, gk_value_type type);

// Tells the observer that about this many rows beyond `count` are coming.
void gk_storage_expect(gk_table_storage *storage, size_t more_rows);

// Tells the observer that the first rows of a matrix of `total_rows` are final.
void gk_storage_announce(gk_table_storage *storage, size_t ready_rows, size_t total_rows);

// Adds a mark, unless the last one already implies it.
void gk_line_marks_add(gk_line_marks *lines, gk_line_mark mark);
void gk_line_marks_release(gk_line_marks *lines);

gk_place gk_input_place(const gk_input *input, size_t line);
gk_place gk_storage_place(const gk_table_storage *storage, size_t row);

#endif
