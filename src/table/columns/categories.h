// One-hot encoding. Until it is done, a categorical column takes one place in a row, which is NaN
// if the value is missing, and its text is in a slot.
#ifndef GK_TABLE_COLUMNS_CATEGORIES_H
#define GK_TABLE_COLUMNS_CATEGORIES_H

#include "table/storage.h"

void gk_fit_categories(const gk_table_storage *storage, gk_schema *schema);

// Widens the matrix. Warns of the first unknown category, unless *warned, and then sets that.
void gk_encode_categories(gk_table_storage *storage, const gk_schema *schema, bool *warned);

#endif
