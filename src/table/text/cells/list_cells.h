// Cells of delimited text that hold a list of numbers: [0.1, 0.2], or as NumPy prints it, [0.1
// 0.2].
#ifndef GK_TABLE_TEXT_CELLS_LIST_CELLS_H
#define GK_TABLE_TEXT_CELLS_LIST_CELLS_H

#include "table/reader.h"
#include "table/text/text_input.h"

// The number of values in the cell, or GK_NONE if it is not such a list. The first `room` of them
// are stored in `values`, with NaN for any that is missing.
size_t gk_parse_list_cell(const gk_cell *cell, double *values, size_t room);

// Whether the sample begins with a row of data, as a list above another shows.
bool gk_starts_with_lists(const gk_sample *sample);

// Finds the first file's columns of lists that are wanted as features. If there are any, it names
// the table's columns, which are then more than the file's cells. It returns the names to plan by.
const gk_names *gk_find_list_columns(const gk_read_options *options, gk_input *first);

#endif
