// Memory for an array that grows with the data. Growing moves page tables, not bytes, so it never
// holds two copies.
//
// Once regions have used their share of the budget, the next to grow is spooled: it moves to a file
// in $TMPDIR that has no name, so that it vanishes however the process ends, and is paged from
// there (common/paging.h).
#ifndef GK_COMMON_REGION_H
#define GK_COMMON_REGION_H

#include "common/paging.h"

// Zero it to start. New bytes are zero.
typedef struct {
    void *start;
    size_t capacity;
    size_t reserved;       // of the capacity; the rest must not be touched
    gk_paged_range *paged; // NULL unless it is spooled
    int spool;
} gk_region;

// May change `start`. The first asks for huge pages; the second is for one that will not grow.
void gk_region_reserve(gk_region *region, size_t bytes);
gk_region gk_region_of(size_t bytes);

// Gives back what lies beyond `bytes`.
void gk_region_trim(gk_region *region, size_t bytes);

void gk_region_release(gk_region *region);

// Like realloc, gk_grow and free, for an array that is usually small: it moves into the region if
// it becomes large. The first keeps `used` bytes.
void *gk_region_resize(gk_region *region, void *items, size_t used, size_t bytes);
void *gk_region_grow(gk_region *region, void *items, size_t *capacity, size_t needed, size_t size);
void gk_region_free(gk_region *region, void *items);

// Whether a region of this size would stay in memory.
bool gk_region_would_fit(size_t bytes);

#endif
