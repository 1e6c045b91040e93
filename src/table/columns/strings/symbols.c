#include "table/columns/strings/symbols.h"

#include "common/error.h"
#include "common/memory.h"
#include "runtime/budget.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_COUNT = 64 };

// FNV-1a, with the high half folded into the bits that pick the slot.
static size_t hash(const char *text, size_t length) {
    uint64_t state = 0xCBF29CE484222325U;
    for (size_t i = 0; i < length; i++) {
        state = (state ^ (unsigned char)text[i]) * 0x100000001B3U;
    }
    return state ^ (state >> 32);
}

static bool spells(const gk_texts *texts, gk_symbol symbol, const char *text, size_t length) {
    return gk_texts_length(texts, symbol) == length &&
           memcmp(gk_texts_at(texts, symbol), text, length) == 0;
}

// The slot that holds the text, or the empty one where it belongs.
static gk_symbol *slot_of(const gk_symbols *symbols, const char *text, size_t length) {
    size_t mask = symbols->slot_count - 1;
    size_t at = hash(text, length) & mask;
    while (symbols->slots[at] != GK_NO_SYMBOL &&
           !spells(&symbols->texts, symbols->slots[at], text, length)) {
        at = (at + 1) & mask;
    }
    return &symbols->slots[at];
}

static void grow(gk_symbols *symbols) {
    const gk_texts *texts = &symbols->texts;
    free(symbols->slots);
    symbols->slot_count = symbols->slot_count > 0 ? 2 * symbols->slot_count : FIRST_SLOT_COUNT;
    gk_require_memory_so_far(symbols->slot_count * (sizeof *symbols->slots + sizeof(size_t)) +
                             2 * texts->byte_capacity);
    symbols->slots = gk_alloc(symbols->slot_count, sizeof *symbols->slots);
    memset(symbols->slots, 0xFF, symbols->slot_count * sizeof *symbols->slots);
    for (gk_symbol symbol = 0; symbol < texts->count; symbol++) {
        *slot_of(symbols, gk_texts_at(texts, symbol), gk_texts_length(texts, symbol)) = symbol;
    }
}

gk_symbol gk_symbols_add(gk_symbols *symbols, const char *text, size_t length) {
    if (2 * symbols->texts.count >= symbols->slot_count) {
        grow(symbols);
    }
    gk_symbol *slot = slot_of(symbols, text, length);
    if (*slot == GK_NO_SYMBOL) {
        if (symbols->texts.count == GK_NO_SYMBOL) {
            gk_fail(GK_EXIT_DATA, "more than %u distinct names", GK_NO_SYMBOL);
        }
        *slot = (gk_symbol)symbols->texts.count;
        gk_texts_add(&symbols->texts, text, length);
    }
    return *slot;
}

gk_symbol gk_symbols_find(const gk_symbols *symbols, const char *text, size_t length) {
    return symbols->slots ? *slot_of(symbols, text, length) : GK_NO_SYMBOL;
}

void gk_symbols_release(gk_symbols *symbols) {
    gk_texts_release(&symbols->texts);
    free(symbols->slots);
    *symbols = (gk_symbols){0};
}
