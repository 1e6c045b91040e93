#include "common/spelling.h"

#include "common/error.h"
#include "common/sizes.h"

#include <stdio.h>

enum { LONGEST_WORD = 64, MOST_EDITS = 3, BYTES_PER_EDIT = 3 };

static bool alike(char a, char b) {
    bool is_letter = (a | ' ') >= 'a' && (a | ' ') <= 'z';
    return a == b || (is_letter && (a ^ b) == ' ');
}

// The Damerau-Levenshtein distance, in its restricted form: an edit adds, drops or changes a byte,
// or exchanges two neighbours. Letter case is ignored.
static size_t count_edits(const char *a, size_t a_length, const char *b, size_t b_length) {
    unsigned char edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0) {
                least = gk_least(gk_least(edits[i - 1][j], edits[i][j - 1]) + 1,
                                 (size_t)edits[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1])) {
                least = gk_least(least, (size_t)edits[i - 2][j - 2] + 1);
            }
            edits[i][j] = (unsigned char)least;
        }
    }
    return edits[a_length][b_length];
}

void gk_spelling_offer(gk_spelling *spelling, const char *word, size_t length) {
    size_t longer = gk_most(length, spelling->typed_length);
    if (longer > LONGEST_WORD) {
        return;
    }
    size_t edits = count_edits(spelling->typed, spelling->typed_length, word, length);
    if (edits <= gk_least(longer / BYTES_PER_EDIT, MOST_EDITS) &&
        (!spelling->best || edits < spelling->best_edits)) {
        spelling->best = word;
        spelling->best_length = length;
        spelling->best_edits = edits;
    }
}

gk_suggestion gk_suggest(const gk_spelling *spelling) {
    gk_suggestion suggestion = {""};
    if (spelling->best) {
        snprintf(suggestion.text, sizeof suggestion.text, " (did you mean %s?)",
                 gk_quote_bytes(spelling->best, spelling->best_length).text);
    }
    return suggestion;
}
