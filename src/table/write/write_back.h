// What a format supplies so that its rows can be written back with their results.
#ifndef GK_TABLE_WRITE_WRITE_BACK_H
#define GK_TABLE_WRITE_WRITE_BACK_H

#include "table/reader.h"
#include "table/write/cell_writer.h"
#include "table/write/records.h"
#include "table/write/result.h"

// One table or batch on its way out.
typedef struct {
    const gk_reader *reader;
    const gk_table *table;
    gk_style style;
    bool adds_label;       // as a cell of its own, before the results
    const gk_texts *names; // of the label, if it is added, and then of the results
    const gk_result *results;
    size_t result_count;
    const gk_record_layout *layout; // of output in Parquet or JSON Lines, and otherwise NULL
    const uint32_t *dropped;        // for a filter: GK_NO_UINT32 for each of `rows` that is written
} gk_writing;

// The functions add UTF-8 to `lines`, or 8-bit text if the style says so. The row writer converts
// it to UTF-16 where that is needed.
typedef struct gk_write_back {
    // The style of results that go beside the rows of `input`. Output has that of the first file.
    gk_style (*style)(const gk_reader *reader, const gk_input *input);

    // Optional. Adds whatever comes before the first row.
    void (*add_header)(const gk_writing *writing, gk_buffer *lines);

    // Adds a block of kept rows, each with its results. It runs on many threads at once.
    void (*add_block)(const gk_writing *writing, const gk_kept_block *block, gk_buffer *lines,
                      gk_buffer *scratch);

    // The same for output in another format: a record for each row, with a cell for each field.
    void (*add_records)(const gk_writing *writing, const gk_kept_block *block, gk_buffer *records,
                        gk_buffer *scratch);

    // Optional. The type of those cells in a field that is not read as numbers; else it is text.
    gk_arrow_element (*cells_of)(const gk_input *first, size_t field);

    bool adds_json; // `add_block` needs the writing's `layout`
} gk_write_back;

// Whether a filter leaves this input row out. `*row` is the first of the table's `rows` that has
// not been written, and moves past it if so.
static inline bool gk_drops_row(const gk_writing *writing, size_t input_row, size_t *row) {
    const gk_table *table = writing->table;
    bool drops = writing->dropped && *row < table->rows.count &&
                 gk_table_input_row(table, *row) == input_row &&
                 writing->dropped[*row] != GK_NO_UINT32;
    *row += drops;
    return drops;
}

// The first of the table's `rows` that is not before that input row.
static inline size_t gk_first_row_from(const gk_table *table, size_t input_row) {
    size_t low = 0;
    for (size_t high = table->rows.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (gk_table_input_row(table, middle) < input_row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

#endif
