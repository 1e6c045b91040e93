// Memory for an array that grows with the data. Growing moves page tables, not bytes, so it never
// holds two copies.
//
// Once regions have used their share of the budget, the next to grow is spooled: it moves to a file
// in $TMPDIR that has no name, so that it vanishes however the process ends, and is paged from
// there (runtime/paging.h).
#ifndef GK_RUNTIME_REGION_H
#define GK_RUNTIME_REGION_H

#include "common/memory.h"
#include "runtime/paging.h"

GK_BEGIN_C

// A zeroed struct is an empty region. New bytes are zero.
typedef struct {
    void *start;
    size_t capacity;
    size_t reserved;       // the usable bytes; the rest of the capacity must not be touched
    gk_paged_range *paged; // NULL unless it is spooled
    int spool;
} gk_region;

// Makes at least `bytes` usable, on huge pages if it is large. This may change `start`.
void gk_region_reserve(gk_region *region, size_t bytes);

// A region that will not grow.
gk_region gk_region_of(size_t bytes);

// Gives back what lies beyond `bytes`.
void gk_region_trim(gk_region *region, size_t bytes);

void gk_region_release(gk_region *region);

// Like realloc, gk_grow and free, for an array that is usually small: it moves into the region if
// it becomes large. Resizing keeps the first `used` bytes.
void *gk_region_resize(gk_region *region, void *items, size_t used, size_t bytes);
void *gk_region_grow(gk_region *region, void *items, size_t *capacity, size_t needed, size_t size);
void gk_region_free(gk_region *region, void *items);

// Whether a region of this size would stay in memory.
bool gk_region_would_fit(size_t bytes);

// Zeroed, page-aligned memory for arrays that grow with the data: on huge pages when it is large,
// and spooled when the budget is spent. Pages cost nothing until they are touched.
GK_NEVER_NULL void *gk_alloc_big(size_t count, size_t size);
void gk_free_big(void *items); // accepts NULL

// memcpy for such arrays: on several threads, and within the budget.
void gk_copy_big(void *to, const void *from, size_t bytes);

GK_END_C

#endif
