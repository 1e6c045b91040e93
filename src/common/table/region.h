// Memory for an array whose final size is not known. Growing moves page tables, not bytes, so it
// never holds two copies.
#ifndef GK_COMMON_TABLE_REGION_H
#define GK_COMMON_TABLE_REGION_H

#include <stddef.h>

// Zero it to start. New bytes are zero.
typedef struct {
    void *start;
    size_t capacity;
} gk_region;

// May change `start`.
void gk_region_reserve(gk_region *region, size_t bytes);

// Gives back what lies beyond `bytes`.
void gk_region_trim(gk_region *region, size_t bytes);

void gk_region_release(gk_region *region);

#endif
