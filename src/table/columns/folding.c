#include "table/columns/folding.h"

#include "io/encoding.h"

// towlower would depend on the locales that are installed.
static uint32_t lower_case(uint32_t c) {
    if ((c >= 'A' && c <= 'Z') || (c >= U'À' && c <= U'Þ' && c != U'×') ||
        (c >= U'Α' && c <= U'Ϋ') || (c >= U'А' && c <= U'Я')) {
        return c + 32;
    }
    if ((c >= U'Ā' && c <= U'į') || (c >= U'Ĳ' && c <= U'ķ') || (c >= U'Ŋ' && c <= U'ŷ')) {
        return c | 1;
    }
    if ((c >= U'Ĺ' && c <= U'ň') || (c >= U'Ź' && c <= U'ž')) {
        return c + (c & 1);
    }
    static const uint32_t others[] = U"ΆΈΉΊΌΎΏςŸ";
    for (size_t at = 0; c >= U'Ÿ' && others[at]; at++) {
        if (others[at] == c) {
            return U"άέήίόύώσÿ"[at];
        }
    }
    return c >= U'Ѐ' && c <= U'Џ' ? c + 80 : c;
}

static void add_decomposed(gk_buffer *buffer, uint32_t character) {
    static const struct {
        uint32_t accent;
        const uint32_t *accented;
        const uint32_t *bare;
    } accents[] = {
        {0x300, U"àèìòù", U"aeiou"},
        {0x301, U"áéíóúýćĺńŕśźάέήίόύώ", U"aeiouyclnrszαεηιουω"},
        {0x302, U"âêîôûĉĝĥĵŝŵŷ", U"aeioucghjswy"},
        {0x303, U"ãñõĩũ", U"anoiu"},
        {0x304, U"āēīōū", U"aeiou"},
        {0x306, U"ăĕğĭŏŭй", U"aegiouи"},
        {0x307, U"ċėġż", U"cegz"},
        {0x308, U"äëïöüÿϊϋёї", U"aeiouyιυеі"},
        {0x30A, U"åů", U"au"},
        {0x30B, U"őű", U"ou"},
        {0x30C, U"čďěľňřšťž", U"cdelnrstz"},
        {0x327, U"çģķļņŗşţ", U"cgklnrst"},
        {0x328, U"ąęįų", U"aeiu"},
    };
    for (size_t i = 0; character >= U'à' && i < sizeof accents / sizeof *accents; i++) {
        for (size_t at = 0; accents[i].accented[at]; at++) {
            if (accents[i].accented[at] == character) {
                gk_add_character(buffer, accents[i].bare[at]);
                gk_add_character(buffer, accents[i].accent);
                return;
            }
        }
    }
    gk_add_character(buffer, character);
}

void gk_add_folded(gk_buffer *buffer, const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        uint32_t character = 0;
        at += gk_decode_character(text + at, length - at, &character);
        if (character == U'ß') { // whose capital is SS
            gk_buffer_add_text(buffer, "ss");
        } else {
            add_decomposed(buffer, lower_case(gk_narrowed(character)));
        }
    }
}
