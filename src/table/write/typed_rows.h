// Formats rows and their results as records, for output in Parquet or JSON Lines.
#ifndef GK_TABLE_WRITE_TYPED_ROWS_H
#define GK_TABLE_WRITE_TYPED_ROWS_H

#include "table/write/write_back.h"

// What a record has before the label, if that is added, and the results.
typedef enum {
    GK_LEAD_NOTHING,
    GK_LEAD_ID,       // or the row's number
    GK_LEAD_FEATURES, // the id, and then the features as one list
    GK_LEAD_FIELDS,   // of a text format: float64 where they are read as numbers, and else text
} gk_record_lead;

#define GK_FEATURES_NAME "features"

void gk_lay_out_records(const gk_writing *writing, gk_record_lead lead, const char *id_name,
                        gk_record_layout *layout);

// For any lead but the fields, which only their format can add.
void gk_add_typed_rows(const gk_writing *writing, gk_record_lead lead, size_t first_input_row,
                       size_t end_input_row, gk_buffer *records);

// Adds the label and the results. `*row` is the first of the table's `rows` that has not been
// written.
void gk_add_new_typed_cells(const gk_writing *writing, gk_record *record, size_t input_row,
                            size_t *row);

// The type of a table's ids, which may be its rows' numbers, and one of them.
gk_arrow_element gk_id_element(const gk_table *table);
void gk_add_typed_id(gk_record *record, const gk_table *table, size_t input_row);

#endif
