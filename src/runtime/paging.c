#include "runtime/paging.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/budget.h"
#include "runtime/temporary.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    STRETCH = 256 << 10,    // how much a thread may touch between two checks of the budget
    LEAST_ROOM = 12 * MIB,  // kept for mapped pages, however much else is resident
    PROMISED = 64 * MIB,    // the most by which the process may exceed its budget
    THREAD_ROOM = 4 * MIB,  // set aside for each thread, as one fault may map a whole huge page
    THREADS_IN_PROMISE = 6, // this many threads' room comes out of PROMISED, not the budget
    GAUGES = 16,            // descriptors of /proc/self/statm, as readers of one would queue
};

struct gk_paged_range {
    char *start;
    size_t length;
    const char *name;
    LIST_ENTRY(gk_paged_range) among_all;
};

static LIST_HEAD(, gk_paged_range) ranges;
static pthread_mutex_t ranges_lock = PTHREAD_MUTEX_INITIALIZER;
bool gk_paging_has_begun;
static atomic_size_t unpaged_bytes; // what stayed resident when pages were last evicted
static bool is_watched;
static size_t thread_count;
static int gauges[GAUGES];

static const gk_paged_range *range_of(const void *address) {
    const gk_paged_range *range = NULL;
    LIST_FOREACH(range, &ranges, among_all) {
        if ((uintptr_t)address - (uintptr_t)range->start < range->length) {
            break;
        }
    }
    return range;
}

// A fault interrupts only the code that touched the page, which holds neither the lock above nor
// any that gk_fail takes. A SIGBUS that another process sent could interrupt anything.
static void explain_bus_error(int signal_number, siginfo_t *cause, void *context) {
    (void)context;
    if (cause->si_code == BUS_ADRERR || cause->si_code == BUS_OBJERR) {
        pthread_mutex_lock(&ranges_lock);
        const gk_paged_range *range = range_of(cause->si_addr);
        if (range) {
            gk_fail(GK_EXIT_IO, "cannot read %s: it was cut while in use, or its disk failed",
                    range->name);
        }
    }
    gk_die_by_signal(signal_number);
}

static size_t resident_bytes(void) {
    static atomic_uint threads_seen;
    static _Thread_local unsigned number;
    number = number ? number : ++threads_seen;
    char pages[96] = "";
    if (pread(gauges[number % GAUGES], pages, sizeof pages - 1, 0) <= 0) {
        gk_fail(GK_EXIT_IO, "--memory: cannot read /proc/self/statm");
    }
    return strtoull(pages + strcspn(pages, " "), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static bool is_over_budget(void) {
    size_t budget = gk_memory_budget();
    size_t threads = gk_most(thread_count, THREADS_IN_PROMISE) - THREADS_IN_PROMISE;
    size_t limit = budget - gk_least(budget, threads * THREAD_ROOM);
    return resident_bytes() > gk_most(limit, unpaged_bytes + LEAST_ROOM);
}

static size_t evict_pages(void) {
    const gk_paged_range *range = NULL;
    LIST_FOREACH(range, &ranges, among_all) {
        madvise(range->start, range->length, MADV_DONTNEED);
    }
    return resident_bytes();
}

// Other threads go on touching pages until their next check, so the first count may include pages
// that they have just brought back.
static void make_room(void) {
    enum { TRIES = 8 };
    size_t budget = gk_memory_budget();
    size_t left = evict_pages();
    for (int tried = 0; left > budget + PROMISED - LEAST_ROOM; tried++) {
        if (tried == TRIES) {
            gk_fail_outgrown(2 * left);
        }
        malloc_trim(0);
        left = evict_pages();
    }
    unpaged_bytes = gk_least(left, budget + LEAST_ROOM);
}

static void check_budget(void) {
    if (is_over_budget()) {
        pthread_mutex_lock(&ranges_lock);
        if (is_over_budget()) {
            make_room();
        }
        pthread_mutex_unlock(&ranges_lock);
    }
}

void gk_keep_to_budget(void) {
    if (gk_is_paging()) {
        check_budget();
    }
}

void gk_keep_to_budget_at(const void *address) {
    static _Thread_local uintptr_t last_stretch;
    if ((uintptr_t)address / STRETCH != last_stretch) {
        last_stretch = (uintptr_t)address / STRETCH;
        gk_keep_to_budget();
    }
}

static void *watch(void *unused) {
    for (;;) {
        usleep(gk_is_paging() ? 1000 : 5000);
        check_budget();
    }
    return unused;
}

static void catch_bus_errors(void) {
    struct sigaction explain = {.sa_sigaction = explain_bus_error, .sa_flags = SA_SIGINFO};
    sigfillset(&explain.sa_mask);
    sigaction(SIGBUS, &explain, NULL);
}

void gk_watch_memory(size_t threads) {
    thread_count = threads;
    for (size_t at = 0; at < GAUGES; at++) {
        gauges[at] = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    }
    is_watched = true;
    pthread_t watcher;
    int error = pthread_create(&watcher, NULL, watch, NULL);
    if (error) {
        gk_fail(GK_EXIT_DEVICE, "cannot start a thread: %s", strerror(error));
    }
}

gk_paged_range *gk_paged_range_add(void *start, size_t length, const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_bus_errors);
    __atomic_store_n(&gk_paging_has_begun, is_watched, __ATOMIC_RELEASE);
    gk_paged_range *range = gk_alloc(1, sizeof *range);
    *range = (gk_paged_range){start, length, .name = name};
    pthread_mutex_lock(&ranges_lock);
    LIST_INSERT_HEAD(&ranges, range, among_all);
    pthread_mutex_unlock(&ranges_lock);
    return range;
}

void gk_paged_range_remove(gk_paged_range *range) {
    pthread_mutex_lock(&ranges_lock);
    LIST_REMOVE(range, among_all);
    pthread_mutex_unlock(&ranges_lock);
    free(range);
}

bool gk_is_paged(const void *address) {
    pthread_mutex_lock(&ranges_lock);
    bool is_paged = range_of(address) != NULL;
    pthread_mutex_unlock(&ranges_lock);
    return is_paged;
}
