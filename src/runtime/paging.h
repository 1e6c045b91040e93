// Memory that a file stands behind: mapped input, and what has been spooled. Its pages can be let
// go at any moment and come back when they are touched, so algorithms use it like any other.
//
// Under a cgroup's limit the kernel lets them go. Under --memory the process does, whenever it
// finds itself over the budget. A thread looks every millisecond, which is enough for one loop
// along an array. Parallel loops look between tasks, and scattered reads announce themselves.
#ifndef GK_RUNTIME_PAGING_H
#define GK_RUNTIME_PAGING_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

typedef struct gk_paged_range gk_paged_range;

// A page of it that cannot be had ends the process with exit 4 and the name, which is not copied.
// Remove a range before unmapping or moving it.
gk_paged_range *gk_paged_range_add(void *start, size_t length, const char *name);
void gk_paged_range_remove(gk_paged_range *range);

bool gk_is_paged(const void *address);

// For --memory, once the threads have been counted. From now on a job that cannot keep within the
// budget fails.
void gk_watch_memory(void);

extern bool gk_paging_has_begun; // for the next function alone

// Whether pages are being kept within --memory.
static inline bool gk_is_paging(void) {
    return __atomic_load_n(&gk_paging_has_begun, __ATOMIC_ACQUIRE);
}

// Lets the pages go if the process is over its budget.
void gk_keep_to_budget(void);

// The same, unless this thread last called it with a nearby address.
void gk_keep_to_budget_at(const void *address);

// Call it before reading or writing a short stretch of what may be paged.
static inline void gk_will_touch(const void *address) {
    if (__builtin_expect(gk_is_paging(), 0)) {
        gk_keep_to_budget_at(address);
    }
}

GK_END_C

#endif
