#include "io/encoding.h"

#include "common/memory.h"
#include "common/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

static iconv_t open_converter(const char *to, const char *from) {
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1) {
        gk_fail(gk_exit_for_errno(errno), "cannot convert %s to %s: %s", from, to, strerror(errno));
    }
    return converter;
}

bool gk_encoding_is_known(const char *name) {
    // A suffix such as //IGNORE would have iconv drop what it cannot convert.
    iconv_t converter = iconv_open("UTF-8", name);
    return (intptr_t)converter != -1 && iconv_close(converter) == 0 && !strchr(name, '/');
}

typedef struct {
    iconv_t converter;
    const char *name;
} decoder;

static void release_decoder(void *state) {
    iconv_close(((decoder *)state)->converter);
    free(state);
}

static void break_decoding(gk_source *source, const char *problem) {
    const decoder *state = source->state;
    gk_source_break(source, gk_data_fault(gk_format_text("%s: the %s text is %s", source->name,
                                                         state->name, problem)));
}

static size_t produce_utf8(gk_source *source, char *into, size_t room, bool wait) {
    const decoder *state = source->state;
    gk_source *inner = source->inner;
    char *out = into;
    do {
        char *in = (char *)gk_source_bytes(inner);
        size_t left = gk_source_available(inner);
        if (iconv(state->converter, &in, &left, &out, &room) == SIZE_MAX && errno == EILSEQ) {
            break_decoding(source, "damaged, or in another encoding; see --encoding");
        }
        gk_source_consume(inner, gk_source_available(inner) - left);
        if (out > into || source->ended) {
            return (size_t)(out - into);
        }
    } while (gk_source_fill(inner, wait));
    if (inner->ended && gk_source_available(inner) > 0) {
        break_decoding(source, "cut off");
    } else if (inner->ended) {
        iconv(state->converter, NULL, NULL, &out, &room); // a letter held back for its accent
        gk_source_break(source, (gk_fault){0});
    }
    return (size_t)(out - into);
}

gk_source *gk_decoded(gk_source *source, const char *name, gk_encoding *found) {
    static const struct {
        const char *bytes;
        size_t length;
        const char *name;
    } marks[] = {{"\xef\xbb\xbf", 3, NULL},
                 {"\xff\xfe\0\0", 4, "UTF-32LE"},
                 {"\xff\xfe", 2, "UTF-16LE"},
                 {"\xfe\xff", 2, "UTF-16BE"}};
    gk_encoding encoding = {name, false};
    for (size_t at = 0; at < sizeof marks / sizeof *marks && !encoding.has_mark; at++) {
        if (gk_source_starts_with(source, marks[at].bytes, marks[at].length)) {
            gk_source_consume(source, marks[at].length);
            encoding = (gk_encoding){marks[at].name, true};
        }
    }
    if (found) {
        *found = encoding;
    }
    if (!encoding.name) {
        return source;
    }
    decoder *state = gk_alloc(1, sizeof *state);
    *state = (decoder){open_converter("UTF-8", encoding.name), encoding.name};
    return gk_source_filter(source, produce_utf8, state, release_decoder);
}

// Returns how much of the text could not be converted.
static size_t convert(iconv_t converter, gk_buffer *buffer, const char *text, size_t length) {
    enum { LEAST_ROOM = 64 };
    char *in = (char *)text;
    size_t result = 0;
    do {
        size_t room = 2 * length + LEAST_ROOM;
        char *out = gk_buffer_room(buffer, room);
        result = iconv(converter, &in, &length, &out, &room);
        buffer->length = (size_t)(out - buffer->bytes);
    } while (result == SIZE_MAX && errno == E2BIG);
    return length;
}

void gk_add_encoded(gk_buffer *buffer, const char *text, size_t length, const char *name) {
    iconv_t converter = open_converter(name, "UTF-8");
    // The text is one piece of a file, so any byte-order mark that iconv starts with is dropped.
    size_t start = buffer->length;
    convert(converter, buffer, "\n", 1);
    buffer->length = start;
    size_t left = convert(converter, buffer, text, length);
    iconv_close(converter);
    if (left > 0) {
        gk_fail(GK_EXIT_DATA,
                "cannot write %s in %s, the first file's encoding; --brief writes UTF-8",
                gk_quote_bytes(text + length - left, left).text, name);
    }
}

void gk_add_character(gk_buffer *buffer, uint32_t character) {
    enum { LONGEST = 4 };
    uint8_t *into = (uint8_t *)gk_buffer_room(buffer, LONGEST);
    buffer->length += (size_t)utf8proc_encode_char((utf8proc_int32_t)character, into);
}

const char *gk_encoding_hint(const char *text, size_t length) {
    return gk_charset_of(text, length) == GK_NOT_UTF8 ? "; the text is not UTF-8, so see --encoding"
                                                      : "";
}
