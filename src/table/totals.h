// Finds the row of totals that a spreadsheet puts below a table. Left in, it would be a far outlier
// that takes a cluster of its own and distorts the scaling.
#ifndef GK_TABLE_TOTALS_H
#define GK_TABLE_TOTALS_H

#include "table/reader.h"

// Lists in the storage's `totals`, with a warning, the last row of each file if its numeric
// features are the sums of those above. Every rank must call it, before any row is left out.
// A reader of batches calls it for each.
void gk_find_totals(gk_reader *reader, gk_table_storage *storage);

#endif
