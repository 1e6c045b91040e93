// Finds what a mistyped word was meant to be.
#ifndef GK_COMMON_SPELLING_H
#define GK_COMMON_SPELLING_H

#include <stddef.h>

// Set the first two members, and offer every word that would have been right.
typedef struct {
    const char *typed;
    size_t typed_length;
    const char *best; // NULL until a word is near enough; the first of several as near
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
