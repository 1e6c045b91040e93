// Finds what a mistyped word was meant to be.
#ifndef GK_COMMON_SPELLING_H
#define GK_COMMON_SPELLING_H

#include <stddef.h>

// Set `typed` and `typed_length`, zero the rest, and call gk_spelling_offer with every valid word.
typedef struct {
    const char *typed;
    size_t typed_length;
    const char *best; // the nearest word so far (the first, in a tie); NULL if none is near
    size_t best_length;
    size_t best_edits;
} gk_spelling;

// The word is not copied.
void gk_spelling_offer(gk_spelling *spelling, const char *word, size_t length);

typedef struct {
    char text[320];
} gk_suggestion;

// ` (did you mean "word"?)`, or nothing. Like gk_quote's, it lives to the end of the statement.
gk_suggestion gk_suggest(const gk_spelling *spelling);

#endif
