#include "io/encoding.h"

#include "common/memory.h"
#include "common/utf8.h"

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATE_MASK = 0xFC00, LONGEST = 4 };

static uint32_t legacy_character(unsigned char byte) {
    static const uint16_t from_0x80[32] = {
        0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008D, 0x017D, 0x008F, 0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};
    return byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : byte;
}

static size_t put_utf8(char *into, uint32_t character) {
    static const unsigned char leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t size = 1U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, character >>= 6) {
        into[i] = (char)(0x80 | (character & 0x3F));
    }
    into[0] = (char)(leads[size] | character);
    return size;
}

size_t gk_decode_character(const char *text, size_t length, uint32_t *character) {
    size_t size = gk_utf8_decode(text, length, character);
    if (size == 0) {
        *character = legacy_character((unsigned char)*text);
    }
    return size > 0 ? size : 1;
}

void gk_add_character(gk_buffer *buffer, uint32_t character) {
    char *into = gk_buffer_room(buffer, LONGEST);
    buffer->length += put_utf8(into, character);
}

bool gk_is_utf8(const char *text, size_t length) {
    for (size_t at = 0, size = 0; at < length; at += size) {
        uint32_t character = 0;
        size = gk_utf8_decode(text + at, length - at, &character);
        if (size == 0) {
            return false;
        }
    }
    return true;
}

void gk_add_as_utf8(gk_buffer *buffer, const char *text, size_t length) {
    if (gk_is_utf8(text, length)) {
        gk_buffer_add(buffer, text, length);
        return;
    }
    for (size_t at = 0; at < length; at++) {
        gk_add_character(buffer, legacy_character((unsigned char)text[at]));
    }
}

void gk_add_as_legacy(gk_buffer *buffer, const char *text, size_t length) {
    size_t start = buffer->length;
    for (size_t at = 0, size = 0; at < length; at += size) {
        uint32_t character = 0;
        size = gk_utf8_decode(text + at, length - at, &character);
        unsigned byte = character < 0x80 ? character : 0x80;
        while (byte <= UINT8_MAX && legacy_character((unsigned char)byte) != character) {
            byte++;
        }
        if (size == 0 || byte > UINT8_MAX) {
            buffer->length = start;
            gk_buffer_add(buffer, text, length);
            return;
        }
        gk_buffer_add_byte(buffer, (char)byte);
    }
}

static void add_unit(gk_buffer *buffer, uint32_t unit, gk_encoding encoding) {
    char *into = gk_buffer_room(buffer, 2);
    into[encoding == GK_UTF16_BIG] = (char)(unit & 0xFF);
    into[encoding != GK_UTF16_BIG] = (char)(unit >> 8);
    buffer->length += 2;
}

void gk_add_as_utf16(gk_buffer *buffer, const char *text, size_t length, gk_encoding encoding) {
    for (size_t at = 0, size = 0; at < length; at += size) {
        uint32_t character = 0;
        size = gk_decode_character(text + at, length - at, &character);
        if (character >= 0x10000) {
            add_unit(buffer, HIGH_SURROGATE + ((character - 0x10000) >> 10), encoding);
            character = LOW_SURROGATE + (character & 0x3FF);
        }
        add_unit(buffer, character, encoding);
    }
}

static uint32_t unit_at(const gk_source *source, size_t index, bool big) {
    const unsigned char *bytes = (const unsigned char *)gk_source_bytes(source) + 2 * index;
    return (uint32_t)bytes[!big] << 8 | bytes[big];
}

static void break_utf16(gk_source *source, const char *problem) {
    gk_source_break(
        source, gk_data_fault(gk_format_text("%s: the UTF-16 text is %s", source->name, problem)));
}

static size_t convert_utf16(gk_source *source, char *into, size_t room, bool big) {
    gk_source *inner = source->inner;
    size_t length = 0;
    while (room - length >= LONGEST && gk_source_available(inner) >= 2) {
        uint32_t character = unit_at(inner, 0, big);
        bool paired = (character & SURROGATE_MASK) == HIGH_SURROGATE;
        if (paired && gk_source_available(inner) < 4) {
            break;
        }
        uint32_t last = unit_at(inner, paired, big);
        if (paired != ((last & SURROGATE_MASK) == LOW_SURROGATE)) {
            break_utf16(source, "damaged");
            break;
        }
        if (paired) {
            character = 0x10000 + ((character & 0x3FF) << 10 | (last & 0x3FF));
        }
        length += put_utf8(into + length, character);
        gk_source_consume(inner, paired ? 4 : 2);
    }
    return length;
}

static size_t produce_from_utf16(gk_source *source, char *into, size_t room, bool wait, bool big) {
    do {
        size_t length = convert_utf16(source, into, room, big);
        if (length > 0 || source->ended) {
            return length;
        }
    } while (gk_source_fill(source->inner, wait));
    if (source->inner->ended && gk_source_available(source->inner) > 0) {
        break_utf16(source, "cut off");
    } else if (source->inner->ended) {
        gk_source_break(source, (gk_fault){0});
    }
    return 0;
}

static size_t produce_from_little(gk_source *source, char *into, size_t room, bool wait) {
    return produce_from_utf16(source, into, room, wait, false);
}

static size_t produce_from_big(gk_source *source, char *into, size_t room, bool wait) {
    return produce_from_utf16(source, into, room, wait, true);
}

static bool consume_mark(gk_source *source, const char *mark) {
    bool found = gk_source_starts_with(source, mark, strlen(mark));
    gk_source_consume(source, found ? strlen(mark) : 0);
    return found;
}

// UTF-16 with no mark shows as zeros in every other byte.
static gk_encoding unmarked_encoding(gk_source *source) {
    if (!gk_source_want(source, 2)) {
        return GK_UTF8;
    }
    bool big = gk_source_bytes(source)[0] == 0;
    if (big == (gk_source_bytes(source)[1] == 0) || !gk_source_want(source, 4) ||
        unit_at(source, 1, big) - 1 >= UINT8_MAX) {
        return GK_UTF8;
    }
    return big ? GK_UTF16_BIG : GK_UTF16_LITTLE;
}

gk_source *gk_decoded(gk_source *source, gk_encoding *encoding, bool *has_mark) {
    *has_mark = true;
    if (consume_mark(source, "\xef\xbb\xbf")) {
        *encoding = GK_UTF8;
    } else if (consume_mark(source, "\xff\xfe")) {
        *encoding = GK_UTF16_LITTLE;
    } else if (consume_mark(source, "\xfe\xff")) {
        *encoding = GK_UTF16_BIG;
    } else {
        *has_mark = false;
        *encoding = unmarked_encoding(source);
    }
    if (!gk_is_utf16(*encoding)) {
        return source;
    }
    return gk_source_filter(
        source, *encoding == GK_UTF16_BIG ? produce_from_big : produce_from_little, NULL, NULL);
}
