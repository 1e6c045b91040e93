// Writes cells and records of delimited text in a given style.
#ifndef GK_TABLE_WRITE_CELL_WRITER_H
#define GK_TABLE_WRITE_CELL_WRITER_H

#include "table/columns/plan.h"
#include "table/text/text_input.h"

typedef struct {
    char delimiter;
    char decimal;
    const char *ending;
    const char *encoding; // that the caller is to convert the finished lines to, or NULL
    char quote;           // or 0
    char escape;
    bool escape_formulas; // guard whatever a spreadsheet might take for a formula
    bool is_passed_on;    // the cell was in the same row of the user's own delimited text
} gk_style;

#define GK_PLAIN_STYLE ((gk_style){',', '.', "\n", NULL, '"', 0, false, false})

// Where spaces delimit, a cell cannot be empty.
static inline const char *gk_empty_cell(gk_style style) {
    return style.delimiter == ' ' ? "NA" : "";
}

// The text is quoted where it has to be. Unless it is only passed on, an apostrophe guards it if a
// spreadsheet would run it.
void gk_add_text_cell(gk_buffer *line, const gk_style *style, const char *text, size_t length);

// The same for a class, which is also quoted if it would otherwise read back as missing.
void gk_add_label_cell(gk_buffer *line, const gk_style *style, const char *text, size_t length);

void gk_add_number_cell(gk_buffer *line, const gk_style *style, double value);

// Adds a record of `input`, without its ending, changing only cells that look like formulas.
void gk_add_escaped_record(gk_buffer *line, const gk_input *input, const char *record,
                           const char *end);

// Adds a record of `input`, without its ending, in the plan's order of columns and in the style.
// `cells` is scratch space for one cell per column.
void gk_add_restyled_record(gk_buffer *line, const gk_style *style, const gk_plan *plan,
                            const gk_input *input, const char *record, const char *end,
                            gk_cell *cells, gk_buffer *scratch);

#endif
