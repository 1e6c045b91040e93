#include "common/table/region.h"

#include "common/error.h"
#include "common/memory.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static size_t whole_pages(size_t bytes) {
    size_t page = bytes >= HUGE_PAGE ? HUGE_PAGE : (size_t)sysconf(_SC_PAGESIZE);
    return gk_size_sum(bytes, page - 1) / page * page;
}

static bool try_resize(gk_region *region, size_t bytes) {
    size_t capacity = whole_pages(bytes);
    void *start = region->start ? mremap(region->start, region->capacity, capacity, MREMAP_MAYMOVE)
                                : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return false;
    }
    if (capacity >= HUGE_PAGE) {
        madvise(start, capacity, MADV_HUGEPAGE); // only advice: small pages work too
    }
    *region = (gk_region){start, capacity};
    return true;
}

void gk_region_reserve(gk_region *region, size_t bytes) {
    // Untouched pages are free, and a move may split huge pages, so moves are made rare.
    size_t generous = gk_size_product(region->capacity, 8);
    if (bytes <= region->capacity || (generous > bytes && try_resize(region, generous))) {
        return;
    }
    if (!try_resize(region, bytes)) {
        gk_fail(GK_EXIT_DEVICE, "out of memory: cannot allocate %zu bytes for the table", bytes);
    }
}

void gk_region_trim(gk_region *region, size_t bytes) {
    size_t capacity = whole_pages(bytes > 0 ? bytes : 1);
    if (capacity < region->capacity) {
        munmap((char *)region->start + capacity, region->capacity - capacity);
        region->capacity = capacity;
    }
}

void gk_region_release(gk_region *region) {
    if (region->start) {
        munmap(region->start, region->capacity);
    }
    *region = (gk_region){0};
}
