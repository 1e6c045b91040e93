#include "runtime/region.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/budget.h"
#include "runtime/parallel.h"
#include "runtime/temporary.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, LARGE = 1 << 20 }; // smaller regions are neither counted nor spooled

static atomic_size_t bytes_in_memory;

static size_t counted(size_t bytes) {
    return bytes > LARGE ? bytes : 0;
}

bool gk_region_would_fit(size_t bytes) {
    size_t total = gk_size_sum(bytes_in_memory, bytes);
    return total <= LARGE || total <= gk_budget_for_regions();
}

static size_t whole_pages(size_t bytes) {
    size_t page = bytes >= HUGE_PAGE ? HUGE_PAGE : (size_t)sysconf(_SC_PAGESIZE);
    return gk_size_sum(bytes, page - 1) / page * page;
}

static const char *spool_directory(void) {
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

GK_NORETURN static void fail_to_spool(int error) {
    gk_fail(gk_memory_budget_is_given() ? gk_exit_for_errno(error) : GK_EXIT_DEVICE,
            "out of memory at %s, and cannot spool the rest to %s: %s; see TMPDIR",
            gk_size_as_text(gk_memory_budget()).text, spool_directory(), strerror(error));
}

// Asking for more than there is would fill the disk for a moment, and harm its other users.
static bool lacks_room(int spool, size_t bytes) {
    struct statvfs disk;
    return fstatvfs(spool, &disk) == 0 && disk.f_blocks > 0 &&
           bytes / disk.f_frsize > disk.f_bavail;
}

// The disk's room is claimed now, since a full disk would later raise SIGBUS instead of an error.
static void extend_spool(int spool, size_t from, size_t to) {
    int error = lacks_room(spool, to - from) ? ENOSPC : EINTR;
    while (error == EINTR) {
        error = posix_fallocate(spool, (off_t)from, (off_t)(to - from));
    }
    if (error) {
        fail_to_spool(error);
    }
}

static int spool_holding(const char *bytes, size_t length, size_t size) {
    int spool = gk_nameless_file(spool_directory());
    if (spool < 0) {
        fail_to_spool(errno);
    }
    extend_spool(spool, 0, size);
    for (size_t done = 0; done < length;) {
        ssize_t written = write(spool, bytes + done, length - done);
        if (written <= 0 && errno != EINTR) {
            fail_to_spool(errno);
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return spool;
}

static bool try_map(gk_region *region, size_t bytes, bool is_spooled) {
    size_t capacity = whole_pages(bytes);
    void *start = region->start ? mremap(region->start, region->capacity, capacity, MREMAP_MAYMOVE)
                                : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                                       is_spooled ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS,
                                       is_spooled ? region->spool : -1, 0);
    if (start != MAP_FAILED) {
        region->start = start;
        region->capacity = capacity;
    }
    return start != MAP_FAILED;
}

// Maps far more than is asked for, so that the region seldom moves: untouched pages cost nothing,
// and a move may split huge pages.
static void map(gk_region *region, size_t bytes, bool is_spooled) {
    size_t generous = gk_size_product(region->capacity, 8);
    if (!(generous > bytes && try_map(region, generous, is_spooled)) &&
        !try_map(region, bytes, is_spooled)) {
        gk_fail(GK_EXIT_DEVICE, "out of memory: cannot allocate %zu bytes", bytes);
    }
}

static void map_spool(gk_region *region, size_t bytes) {
    if (region->paged) {
        gk_paged_range_remove(region->paged);
    }
    map(region, bytes, true);
    region->paged = gk_paged_range_add(region->start, region->capacity, "a spool file");
}

static void reserve(gk_region *region, size_t bytes) {
    size_t more = counted(bytes) - counted(region->reserved);
    if (region->paged) {
        extend_spool(region->spool, region->reserved, bytes);
        if (bytes > region->capacity) {
            map_spool(region, bytes);
        }
    } else if (more > 0 && !gk_region_would_fit(more)) {
        int spool = spool_holding(region->start, region->reserved, bytes);
        gk_region_release(region);
        region->spool = spool;
        map_spool(region, bytes);
    } else {
        bytes_in_memory += more;
        if (bytes > region->capacity) {
            map(region, bytes, false);
        }
    }
    region->reserved = bytes;
}

void gk_region_reserve(gk_region *region, size_t bytes) {
    size_t capacity = region->capacity;
    if (bytes > region->reserved) {
        reserve(region, bytes);
    }
    if (!region->paged && region->capacity > capacity && region->capacity >= HUGE_PAGE) {
        madvise(region->start, region->capacity, MADV_HUGEPAGE); // only advice
    }
}

gk_region gk_region_of(size_t bytes) {
    gk_region region = {0};
    reserve(&region, bytes);
    if (region.paged) {
        close(region.spool);
        region.spool = -1;
    }
    return region;
}

void gk_region_trim(gk_region *region, size_t bytes) {
    size_t capacity = whole_pages(bytes > 0 ? bytes : 1);
    if (!region->paged && capacity < region->capacity) {
        munmap((char *)region->start + capacity, region->capacity - capacity);
        size_t reserved = gk_least(region->reserved, capacity);
        bytes_in_memory -= counted(region->reserved) - counted(reserved);
        region->capacity = capacity;
        region->reserved = reserved;
    }
}

void gk_region_release(gk_region *region) {
    if (region->paged) {
        gk_paged_range_remove(region->paged);
    } else {
        bytes_in_memory -= counted(region->reserved);
    }
    if (region->paged && region->spool >= 0) {
        close(region->spool);
    }
    if (region->start) {
        munmap(region->start, region->capacity);
    }
    *region = (gk_region){0};
}

void *gk_region_resize(gk_region *region, void *items, size_t used, size_t bytes) {
    if (!region->start && bytes <= LARGE) {
        return gk_resize(items, bytes, 1);
    }
    if (region->start) {
        gk_region_reserve(region, bytes);
        return region->start;
    }
    gk_region_reserve(region, bytes);
    if (items && region->start) {
        memcpy(region->start, items, used);
    }
    free(items);
    return region->start;
}

void *gk_region_grow(gk_region *region, void *items, size_t *capacity, size_t needed, size_t size) {
    enum { FIRST_CAPACITY = 16 };
    if (items && needed <= *capacity) {
        return items;
    }
    size_t used = *capacity * size;
    *capacity = gk_most(gk_most(needed, FIRST_CAPACITY), gk_size_product(*capacity, 2));
    return gk_region_resize(region, items, used, gk_size_product(*capacity, size));
}

void gk_region_free(gk_region *region, void *items) {
    if (region->start) {
        gk_region_release(region);
    } else {
        free(items);
    }
}

// The region's description lies just before the items, so that gk_free_big needs no size. It is
// kept off their huge pages, where it would occupy a whole one.
void *gk_alloc_big(size_t count, size_t size) {
    size_t bytes = gk_size_product(count, size);
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : (size_t)sysconf(_SC_PAGESIZE);
    gk_region region = gk_region_of(gk_size_sum(bytes, alignment));
    assert(region.start); // since it is not empty
    void *items = (char *)region.start + (alignment - (uintptr_t)region.start % alignment);
    if (bytes >= HUGE_PAGE && !region.paged) {
        madvise(items, bytes, MADV_HUGEPAGE); // only advice: small pages work too
    }
    ((gk_region *)items)[-1] = region;
    return items;
}

void gk_free_big(void *items) {
    if (items) {
        gk_region region = ((const gk_region *)items)[-1];
        gk_region_release(&region);
    }
}

typedef struct {
    char *to;
    const char *from;
} copying;

static void copy_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const copying *job = context;
    memcpy(job->to + begin, job->from + begin, end - begin);
}

void gk_copy_big(void *to, const void *from, size_t bytes) {
    gk_parallel_ranges(bytes, HUGE_PAGE, copy_range, &(copying){to, from});
}
