// One-hot encoding. Until it is done, a categorical column takes one place in a row, which is NaN
// if the value is missing, and its text is in a slot.
#ifndef GK_TABLE_COLUMNS_CATEGORIES_H
#define GK_TABLE_COLUMNS_CATEGORIES_H

#include "table/columns/drift.h"
#include "table/columns/strings/labels.h"
#include "table/storage.h"

void gk_fit_categories(const gk_table_storage *storage, gk_schema *schema);

// What lasts from one batch of a table to the next. It starts as zeros.
typedef struct {
    gk_label_index *indexes; // one for each of the schema's columns
    size_t count;
    bool warned; // of a category that the schema lacks
} gk_category_encoder;

// Widens the matrix, and counts the categories that the schema lacks.
void gk_encode_categories(gk_table_storage *storage, const gk_schema *schema,
                          gk_category_encoder *encoder, gk_drift *drift);
void gk_category_encoder_release(gk_category_encoder *encoder);

#endif
