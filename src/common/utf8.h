// Telling well-formed UTF-8 from other bytes.
#ifndef GK_COMMON_UTF8_H
#define GK_COMMON_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <utf8proc.h>

// Reads one character from `length` > 0 bytes and returns its size, or 0 if they are not UTF-8.
static inline size_t gk_utf8_decode(const char *text, size_t length, uint32_t *character) {
    utf8proc_int32_t value = (unsigned char)*text;
    utf8proc_ssize_t size =
        value < 0x80 ? 1
                     : utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)length, &value);
    *character = (uint32_t)value;
    return size > 0 ? (size_t)size : 0;
}

typedef enum { GK_ASCII, GK_UTF8, GK_NOT_UTF8 } gk_charset;

// The narrowest of the three that the text belongs to.
static inline gk_charset gk_charset_of(const char *text, size_t length) {
    gk_charset charset = GK_ASCII;
    for (size_t at = 0, size = 0; at < length; at += size) {
        uint32_t character = 0;
        size = gk_utf8_decode(text + at, length - at, &character);
        if (size == 0) {
            return GK_NOT_UTF8;
        }
        charset = size > 1 ? GK_UTF8 : charset;
    }
    return charset;
}

#endif
