// Takes values into a block's rows from formats that know a number from a string, and both from a
// null, as Parquet and JSON do.
#ifndef GK_TABLE_TYPED_VALUES_H
#define GK_TABLE_TYPED_VALUES_H

#include "common/number.h"
#include "table/blocks.h"
#include "table/columns/fields.h"

// Stores a number, NaN for a null, in the table's `row`, if it will do in that numeric role.
gk_verdict gk_take_number(gk_table_storage *storage, gk_block *block, const gk_role *role,
                          size_t row, double value);

// The quick way to store a list, which works if its values are finite and neighbouring features.
// Otherwise it returns false, and each is for gk_take_number.
bool gk_take_features(gk_table_storage *storage, gk_field_use use, size_t row, const double *values,
                      size_t count);

// Keeps a string, NULL for a null, in the role's slots, and returns any problem with it. NA and the
// like are missing only if --na-values lists them, since these formats have nulls.
const char *gk_take_string(gk_table_storage *storage, gk_block *block, const gk_role *role,
                           size_t row, const char *text, size_t length);

typedef struct {
    char text[GK_NUMBER_SIZE];
} gk_shown_number;

gk_shown_number gk_show_number(double value);

// `column` and `shown`, the value, are as the message is to have them.
gk_fault gk_value_fault(const gk_input *input, size_t line, const char *column, const char *shown,
                        const char *problem);
gk_fault gk_ragged_list_fault(const gk_input *input, size_t line, const char *column, size_t length,
                              size_t expected);

#endif
