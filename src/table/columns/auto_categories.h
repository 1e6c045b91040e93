// --categorical auto: makes categories of the features that hold text. Each format says which those
// are.
#ifndef GK_TABLE_COLUMNS_AUTO_CATEGORIES_H
#define GK_TABLE_COLUMNS_AUTO_CATEGORIES_H

#include "table/columns/plan.h"
#include "table/columns/strings/symbols.h"

// Whether the flag is given, and no model has settled the categories already.
static inline bool gk_guesses_categories(const gk_read_options *options) {
    return options->categorical_auto && !options->schema;
}

// Makes a numeric feature categorical if it holds text. Where a column is called "auto", the flag
// means that one alone, as a name always wins. Call it before any row is read.
void gk_guess_category(gk_plan *plan, size_t column, bool holds_text);

// The text in a column's first rows. It starts as zeros.
typedef struct {
    size_t words;
    gk_symbols distinct;
    size_t distinct_quantities; // those that begin with a digit, such as "12 kg" or a date
} gk_word_census;

void gk_count_word(gk_word_census *census, const char *text, size_t length);

// Fails if the column was guessed to be categorical, but has so many different values that it seems
// to be an id, free text or a quantity. Releases the census.
void gk_check_guessed_category(const gk_plan *plan, size_t column, gk_word_census *census);

#endif
