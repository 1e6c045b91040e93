// How a file writes its numbers: its decimal mark, and each column's unit.
//
// The first row that shows either one settles it. So a stream, which cannot see ahead, reads what a
// whole file does. Only a number such as 1,234, which could not be read otherwise, waits for later
// rows to show the mark.
#ifndef GK_TABLE_TEXT_NOTATION_H
#define GK_TABLE_TEXT_NOTATION_H

#include "table/columns/plan.h"
#include "table/text/layout/sample.h"
#include "table/text/text_input.h"

// A column's unit before it has had a number.
#define GK_UNIT_UNKNOWN UINT32_MAX

// Gives each column the unit of its first number in the sample.
void gk_find_units(gk_input *input, const gk_sample *sample);

// Warns if a later file's first numbers in a column have another unit than the first file's.
void gk_compare_units(const gk_input *first, const gk_input *input, const gk_plan *plan);

// Whether a column may hold both. A currency sign may be left off, but 12 beside 12% is in doubt.
static inline bool gk_units_agree(uint32_t known, uint32_t unit) {
    return known == GK_UNIT_UNKNOWN || known == unit ||
           (known != '%' && unit != '%' && (!known || !unit));
}

// The column's unit after a number that agrees with it.
static inline uint32_t gk_unit_after(uint32_t known, uint32_t unit) {
    return unit || known == GK_UNIT_UNKNOWN ? unit : known;
}

// Whether a number is too likely to be thousands for its mark to be taken as the file's.
static inline bool gk_mark_is_doubtful(gk_cell_value number, char delimiter) {
    bool is_money = number.unit && number.unit != '%'; // which seldom has three decimals
    return number.like_a_group && (is_money || (number.mark == ',') != (delimiter == ';'));
}

// Looks for the decimal mark in the rows that start within `length` of the source's available
// bytes, waiting for them, and beyond while a number is in doubt. It sets the input's `decimal`.
void gk_survey_marks(gk_input *input, const gk_plan *plan, size_t length);

// Call it when `length` bytes of rows are consumed.
void gk_survey_pass(gk_mark_survey *survey, size_t length);

#endif
