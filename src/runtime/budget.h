// How much memory the process may keep resident: --memory, or else what its cgroup and the machine
// allow. Arrays that grow with the rows are spooled past their share of it (runtime/region.h).
#ifndef GK_RUNTIME_BUDGET_H
#define GK_RUNTIME_BUDGET_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

// --memory. Call it before any thread starts.
void gk_set_memory_budget(size_t bytes);
bool gk_memory_budget_is_given(void);

// Says that this many processes, this one among them, divide equally what the machine and their
// cgroup allow. It does not change --memory. Call it before any thread starts.
void gk_share_memory(size_t processes);

size_t gk_memory_budget(void);

// The size for a buffer: `wanted`, or the budget divided by `parts` if that is less.
size_t gk_budget_share(size_t wanted, size_t parts);

// How much the arrays that can be spooled may keep in memory, all together.
size_t gk_budget_for_regions(void);

// Whether a job fits that must keep `bytes` resident, not counting arrays that can be spooled or
// buffers sized by gk_budget_share.
bool gk_budget_affords(size_t bytes);

// Unless the budget affords `bytes`, fails with exit 5 and names a --memory that would.
void gk_require_memory(size_t bytes);

// The same for a hash table, which cannot be spooled and whose final size is not yet known.
void gk_require_memory_so_far(size_t bytes);

// Fails with exit 5, saying that the job needs a --memory of at least `least_budget`.
GK_NORETURN void gk_fail_outgrown(size_t least_budget);

typedef struct {
    char text[32];
} gk_size_text;

// As --memory takes it, rounded up: "640M".
gk_size_text gk_size_as_text(size_t bytes);

GK_END_C

#endif
