// File-backed memory: mapped input, and spooled regions. Its pages can be evicted at any moment and
// are read in again when they are touched, so algorithms use it like any other memory.
//
// Under a cgroup's limit the kernel evicts them. Under --memory the process does, whenever it finds
// itself over the budget. A watching thread checks every millisecond, which keeps up with one
// sequential pass over an array. Parallel loops also check between tasks, and code that reads at
// random calls gk_will_touch.
#ifndef GK_RUNTIME_PAGING_H
#define GK_RUNTIME_PAGING_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

typedef struct gk_paged_range gk_paged_range;

// Registers a mapping as one whose pages may be evicted. If one of them cannot be read, the process
// ends with exit 4 and a message that gives `name`, which is not copied. Remove a range before
// unmapping or moving it.
gk_paged_range *gk_paged_range_add(void *start, size_t length, const char *name);
void gk_paged_range_remove(gk_paged_range *range);

bool gk_is_paged(const void *address);

// Starts enforcing --memory on a job that runs on up to `threads` threads. From now on a job that
// cannot keep within the budget fails.
void gk_watch_memory(size_t threads);

extern bool gk_paging_has_begun; // for the next function alone

// Whether pages are being kept within --memory.
static inline bool gk_is_paging(void) {
    return __atomic_load_n(&gk_paging_has_begun, __ATOMIC_ACQUIRE);
}

// Evicts the pages if the process is over its budget.
void gk_keep_to_budget(void);

// The same, unless this thread last called it with a nearby address.
void gk_keep_to_budget_at(const void *address);

// Call it before reading or writing a few bytes of memory that may be file-backed.
static inline void gk_will_touch(const void *address) {
    if (__builtin_expect(gk_is_paging(), 0)) {
        gk_keep_to_budget_at(address);
    }
}

GK_END_C

#endif
