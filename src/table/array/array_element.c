#include "table/array/array.h"

#include "common/number.h"
#include "io/encoding.h"

#include <math.h>

static inline uint64_t load_bits(const char *bytes, size_t size, bool swapped) {
    uint16_t two = 0;
    uint32_t four = 0;
    uint64_t eight = 0;
    switch (size) {
    case 1:
        return (unsigned char)*bytes;
    case 2:
        memcpy(&two, bytes, sizeof two);
        return swapped ? __builtin_bswap16(two) : two;
    case 4:
        memcpy(&four, bytes, sizeof four);
        return swapped ? __builtin_bswap32(four) : four;
    default:
        memcpy(&eight, bytes, sizeof eight);
        return swapped ? __builtin_bswap64(eight) : eight;
    }
}

static inline int64_t with_sign(uint64_t bits, size_t size) {
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    return (int64_t)((bits ^ sign) - sign);
}

static inline double float_of_bits(uint64_t bits, size_t size) {
    if (size == sizeof(double)) {
        double value = 0;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    // Half precision, moved into float32's fields, is too small by the difference of their biases.
    uint32_t word = (uint32_t)bits;
    if (size == 2) {
        word = (word & 0x8000) << 16 | (word & 0x7FFF) << 13 |
               ((word & 0x7C00) == 0x7C00 ? 0x7F800000U : 0);
    }
    float value = 0;
    memcpy(&value, &word, sizeof value);
    return size == 2 ? value * 0x1p112 : value;
}

// Inlined once for each size, so that no loop tests it.
__attribute__((always_inline)) static inline void decode_sized(gk_element_type type, size_t size,
                                                               const char *bytes, size_t stride,
                                                               size_t count, double *values) {
    for (size_t i = 0; i < count && type.kind == 'f'; i++) {
        values[i] = float_of_bits(load_bits(bytes + i * stride, size, type.swapped), size);
    }
    for (size_t i = 0; i < count && type.kind == 'i'; i++) {
        values[i] = (double)with_sign(load_bits(bytes + i * stride, size, type.swapped), size);
    }
    for (size_t i = 0; i < count && type.kind != 'f' && type.kind != 'i'; i++) {
        values[i] = (double)load_bits(bytes + i * stride, size, type.swapped);
    }
}

void gk_decode_elements(gk_element_type type, const char *bytes, size_t stride, size_t count,
                        double *values) {
    if (type.kind == 'b') {
        for (size_t i = 0; i < count; i++) {
            values[i] = bytes[i * stride] != 0;
        }
    } else if (type.kind == GK_BFLOAT_KIND) {
        for (size_t i = 0; i < count; i++) {
            values[i] = float_of_bits(load_bits(bytes + i * stride, 2, type.swapped) << 16, 4);
        }
    } else if (type.size == 1) {
        decode_sized(type, 1, bytes, stride, count, values);
    } else if (type.size == 2) {
        decode_sized(type, 2, bytes, stride, count, values);
    } else if (type.size == 4) {
        decode_sized(type, 4, bytes, stride, count, values);
    } else {
        decode_sized(type, 8, bytes, stride, count, values);
    }
}

static void add_string(gk_buffer *text, gk_element_type type, const char *bytes) {
    if (type.kind == 'S') {
        gk_buffer_add(text, bytes, strnlen(bytes, type.size));
        return;
    }
    for (size_t at = 0; at < type.size; at += 4) {
        uint32_t character = (uint32_t)load_bits(bytes + at, 4, type.swapped);
        if (character == 0) {
            break;
        }
        bool valid = character <= 0x10FFFF && (character < 0xD800 || character > 0xDFFF);
        gk_add_character(text, valid ? character : 0xFFFD);
    }
}

void gk_add_element_text(gk_buffer *text, gk_element_type type, const char *bytes) {
    char *into = gk_buffer_room(text, GK_NUMBER_SIZE);
    if (gk_element_is_string(type)) {
        add_string(text, type, bytes);
        return;
    }
    uint64_t bits = load_bits(bytes, type.size, type.swapped);
    if (type.kind == 'i') {
        text->length += gk_format_signed(into, with_sign(bits, type.size));
    } else if (type.kind == GK_BFLOAT_KIND) {
        text->length += gk_format_exact_float(into, (float)float_of_bits(bits << 16, 4));
    } else if (type.kind != 'f') {
        text->length += gk_format_unsigned(into, type.kind == 'b' ? bits != 0 : bits);
    } else if (type.size == sizeof(double)) {
        text->length += gk_format_exact(into, float_of_bits(bits, type.size));
    } else {
        text->length += gk_format_exact_float(into, (float)float_of_bits(bits, type.size));
    }
}
