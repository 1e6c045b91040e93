// Allocation that checks its arithmetic and never returns NULL: failure is exit 5.
#ifndef GK_COMMON_MEMORY_H
#define GK_COMMON_MEMORY_H

#include "common/portable.h"

#include <stdarg.h>
#include <stddef.h>

GK_BEGIN_C

#define GK_NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

// a * b and a + b, for sizes. Overflow is exit 5.
size_t gk_size_product(size_t a, size_t b);
size_t gk_size_sum(size_t a, size_t b);

// Room for `count` items, which may be 0. Release all of these with free().
GK_NEVER_NULL void *gk_alloc(size_t count, size_t size);
GK_NEVER_NULL void *gk_alloc_zeroed(size_t count, size_t size);
GK_NEVER_NULL void *gk_alloc_aligned(size_t count, size_t size); // to a cache line; not zeroed
GK_NEVER_NULL void *gk_resize(void *items, size_t count, size_t size);

// Makes room for `needed` items in an array that may start as NULL, at least doubling *capacity.
GK_NEVER_NULL void *gk_grow(void *items, size_t *capacity, size_t needed, size_t size);

// New NUL-terminated strings.
GK_NEVER_NULL char *gk_copy_text(const char *text);
GK_NEVER_NULL char *gk_copy_bytes(const char *bytes, size_t length);
GK_NEVER_NULL GK_PRINTF(1) char *gk_format_text(const char *format, ...);
GK_NEVER_NULL char *gk_format_list(const char *format, va_list arguments);

GK_END_C

#endif
