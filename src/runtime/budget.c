#include "runtime/budget.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/host/cgroup.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20, LEAST_BUDGET = 4 * MIB };

static size_t given;   // by --memory, or 0
static size_t allowed; // by the machine and the cgroup
static size_t sharers = 1;

void gk_share_memory(size_t processes) {
    sharers = processes;
}

void gk_set_memory_budget(size_t bytes) {
    given = bytes;
}

bool gk_memory_budget_is_given(void) {
    return given > 0;
}

static void find_what_is_allowed(void) {
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    allowed = gk_least(gk_own_cgroup_limit(GK_CGROUP_BYTES), machine) / sharers;
}

// Never below LEAST_BUDGET, so that even under too small a --memory the input can be read, and the
// error can say how much the job needs.
size_t gk_memory_budget(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!given) {
        pthread_once(&once, find_what_is_allowed);
    }
    return gk_most(given ? given : allowed, LEAST_BUDGET);
}

size_t gk_budget_share(size_t wanted, size_t parts) {
    return wanted <= LEAST_BUDGET / parts ? wanted : gk_least(wanted, gk_memory_budget() / parts);
}

// Without --memory, spooling waits until memory is nearly full.
size_t gk_budget_for_regions(void) {
    const size_t ample = (size_t)512 * MIB;
    size_t budget = gk_memory_budget();
    return given ? budget / 2 : budget - gk_least(budget / 2, gk_most(budget / 8, ample));
}

static size_t budget_for(size_t bytes) {
    return given ? gk_most(gk_size_product(bytes, 2), LEAST_BUDGET) : bytes;
}

bool gk_budget_affords(size_t bytes) {
    return given ? budget_for(bytes) <= given : gk_budget_share(bytes, 1) == bytes;
}

void gk_require_memory(size_t bytes) {
    if (gk_budget_affords(bytes)) {
        return;
    }
    gk_fail(GK_EXIT_DEVICE,
            given ? "this job needs --memory %s, not %s"
                  : "out of memory: this job needs %s, and the process may have %s",
            gk_size_as_text(budget_for(bytes)).text, gk_size_as_text(given ? given : allowed).text);
}

void gk_require_memory_so_far(size_t bytes) {
    if (given && bytes > MIB && !gk_budget_affords(bytes)) {
        gk_fail_outgrown(budget_for(bytes));
    }
}

void gk_fail_outgrown(size_t least_budget) {
    gk_fail(GK_EXIT_DEVICE, "this job has outgrown --memory %s; it needs at least %s",
            gk_size_as_text(given).text, gk_size_as_text(least_budget).text);
}

gk_size_text gk_size_as_text(size_t bytes) {
    gk_size_text size;
    size_t unit = bytes >= MIB ? MIB : bytes >= KIB ? KIB : 1;
    snprintf(size.text, sizeof size.text, "%zu%s", gk_ceil_div(bytes, unit),
             unit == MIB   ? "M"
             : unit == KIB ? "K"
                           : "");
    return size;
}
