// Rows of typed cells, for output in Parquet or JSON Lines.
//
// For Parquet each row is a binary record, which the Arrow plugin makes into columns. It begins
// with its own length in 4 bytes. Each cell is then a byte of 0 for a null, or else a byte of 1 and
// its value: a number, a list's numbers, or a text after its length in 4 bytes.
#ifndef GK_TABLE_WRITE_RECORDS_H
#define GK_TABLE_WRITE_RECORDS_H

#include "io/buffer.h"
#include "table/arrow/arrow_plugin.h"
#include "table/columns/strings/texts.h"

#define GK_TEXT_CELLS ((gk_arrow_element){0, 0})
#define GK_INTEGER_CELLS ((gk_arrow_element){'i', sizeof(int64_t)})
#define GK_NUMBER_CELLS ((gk_arrow_element){'f', sizeof(double)})

// The columns of every record. Zero it and set `is_json` to start.
typedef struct {
    bool is_json;
    gk_arrow_field *fields;
    size_t count;
    size_t capacity;
    gk_texts keys; // each name as JSON, with its colon
} gk_record_layout;

// The name is copied. `list_length` is 0 unless the column is a list.
void gk_record_layout_add(gk_record_layout *layout, const char *name, gk_arrow_element element,
                          size_t list_length);
void gk_record_layout_release(gk_record_layout *layout);

// A record that is being added to `bytes`, a cell at a time, in the layout's order.
typedef struct {
    const gk_record_layout *layout;
    gk_buffer *bytes;
    size_t start;
    size_t cells;
    bool needs_comma;
} gk_record;

gk_record gk_record_begin(const gk_record_layout *layout, gk_buffer *bytes);

// For JSON only: goes on with an object that is already in `bytes`, but for its closing brace.
gk_record gk_record_resume(const gk_record_layout *layout, gk_buffer *bytes, bool has_members);

// Ends the record. JSON's line ending is the caller's to add.
void gk_record_close(gk_record *record);

// The same, with an LF for JSON.
void gk_record_finish(gk_record *record);

void gk_record_null(gk_record *record);
void gk_record_integer(gk_record *record, int64_t value);

// NaN is null. JSON has all the digits of a number, and nine of a result.
void gk_record_number(gk_record *record, double value);
void gk_record_result(gk_record *record, double value);

// `values` are of the column's element type, which for JSON must be float64.
void gk_record_list(gk_record *record, const void *values);

// Text that is not UTF-8 is exit 3, as neither format can hold it.
void gk_record_text(gk_record *record, const char *text, size_t length);

// Whether the text is an int64 as gk would write it. No digit may follow it.
bool gk_spells_integer(const char *text, size_t length, int64_t *value);

// Text in a column of text, or the integer that it spells in a column of integers. If it is empty,
// it is null. Other text among integers stays text in JSON, and is exit 3 in Parquet.
void gk_record_id(gk_record *record, const char *text, size_t length);

#endif
