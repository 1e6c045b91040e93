#include "common/memory.h"

#include "common/error.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64, FIRST_CAPACITY = 16 };

GK_NORETURN static void fail_overflow(void) {
    gk_fail(GK_EXIT_DEVICE, "out of memory: the job is larger than the address space");
}

static void *require(void *memory, size_t bytes) {
    if (!memory) {
        gk_fail(GK_EXIT_DEVICE, "out of memory: cannot allocate %zu bytes", bytes);
    }
    return memory;
}

size_t gk_size_product(size_t a, size_t b) {
    size_t product = 0;
    if (__builtin_mul_overflow(a, b, &product)) {
        fail_overflow();
    }
    return product;
}

size_t gk_size_sum(size_t a, size_t b) {
    size_t sum = 0;
    if (__builtin_add_overflow(a, b, &sum)) {
        fail_overflow();
    }
    return sum;
}

// Never 0, for which malloc may return NULL.
static size_t bytes_for(size_t count, size_t size) {
    size_t bytes = gk_size_product(count, size);
    return bytes > 0 ? bytes : 1;
}

void *gk_alloc(size_t count, size_t size) {
    size_t bytes = bytes_for(count, size);
    return require(malloc(bytes), bytes);
}

void *gk_alloc_zeroed(size_t count, size_t size) {
    size_t bytes = bytes_for(count, size);
    return require(calloc(bytes, 1), bytes);
}

void *gk_alloc_aligned(size_t count, size_t size) {
    size_t bytes = gk_size_sum(bytes_for(count, size), CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    return require(aligned_alloc(CACHE_LINE, bytes), bytes);
}

void *gk_resize(void *items, size_t count, size_t size) {
    size_t bytes = bytes_for(count, size);
    return require(realloc(items, bytes), bytes);
}

void *gk_grow(void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity) {
        return items;
    }
    size_t doubled = *capacity > 0 ? gk_size_product(*capacity, 2) : FIRST_CAPACITY;
    *capacity = needed > doubled ? needed : doubled;
    return gk_resize(items, *capacity, size);
}

char *gk_copy_bytes(const char *bytes, size_t length) {
    char *copy = gk_alloc(gk_size_sum(length, 1), 1);
    if (length > 0) {
        memcpy(copy, bytes, length);
    }
    copy[length] = '\0';
    return copy;
}

char *gk_copy_text(const char *text) {
    return gk_copy_bytes(text, strlen(text));
}

char *gk_format_list(const char *format, va_list arguments) {
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0) {
        gk_fail(GK_EXIT_DEVICE, "out of memory");
    }
    return text;
}

char *gk_format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = gk_format_list(format, arguments);
    va_end(arguments);
    return text;
}
