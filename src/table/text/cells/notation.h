// How a file writes its numbers: its decimal mark, and each column's unit.
//
// The first row that shows either one settles it. So a stream, which cannot see ahead, reads what a
// whole file does. Only a number such as 1,234, which could not be read otherwise, waits for later
// rows to show the mark. If none does, the mark is that of the first file, or of the schema.
#ifndef GK_TABLE_TEXT_CELLS_NOTATION_H
#define GK_TABLE_TEXT_CELLS_NOTATION_H

#include "table/reader.h"
#include "table/text/layout/sample.h"
#include "table/text/text_input.h"

// Gives each column the unit that the schema or else the first file has for it; failing that, the
// unit of its first number in the sample.
void gk_find_units(gk_reader *reader, gk_input *input, const gk_sample *sample);

// Looks for the decimal mark in the first data row or, unless it is a stream, in the sample.
void gk_find_decimal(const gk_reader *reader, gk_input *input);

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
