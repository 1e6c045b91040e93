#include "runtime/host/cpus.h"
#include "runtime/parallel.h"
#include "testing/files.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MAX_ITEMS = 3000, MAX_WORKERS = 16 };
static const size_t thread_counts[] = {1, 2, 7, MAX_WORKERS, 3};
enum { THREAD_COUNTS = sizeof thread_counts / sizeof *thread_counts };

typedef struct {
    size_t grain;
    int visits[MAX_ITEMS];
    atomic_bool busy[MAX_WORKERS];
    atomic_int faults;
} tally;

static void visit_range(void *context, size_t begin, size_t end, size_t worker) {
    tally *seen = context;
    if (worker >= gk_thread_count() || begin >= end || begin % seen->grain != 0 ||
        atomic_exchange(&seen->busy[worker], true)) {
        seen->faults++;
        return;
    }
    for (size_t i = begin; i < end; i++) {
        seen->visits[i]++;
    }
    if (begin % 64 == 0) {
        sched_yield();
    }
    seen->busy[worker] = false;
}

static void visit_task(void *context, size_t task, size_t worker) {
    visit_range(context, task, task + 1, worker);
}

static bool random_loop_is_right(gk_test_random *random) {
    size_t count = gk_test_below(random, gk_test_below(random, 2) ? 6 : MAX_ITEMS);
    tally seen = {.grain = 1};
    if (gk_test_below(random, 2)) {
        gk_parallel_for(count, visit_task, &seen);
    } else {
        seen.grain += gk_test_below(random, 100);
        gk_parallel_ranges(count, seen.grain, visit_range, &seen);
    }
    for (size_t i = 0; i < MAX_ITEMS; i++) {
        seen.faults += seen.visits[i] != (i < count);
    }
    return seen.faults == 0;
}

static void a_tiny_job_starts_no_thread(void) {
    size_t before = gk_test_count_files("/proc/self/task");
    tally seen = {.grain = 100};
    gk_set_thread_count(MAX_WORKERS);
    gk_parallel_for(1, visit_task, &seen);
    gk_parallel_ranges(100, 100, visit_range, &seen);
    GK_CHECK_EQUAL(seen.visits[99], 1);
    GK_CHECK_EQUAL(gk_test_count_files("/proc/self/task"), before);
}

static void each_item_is_visited_once_by_a_free_worker(void) {
    gk_test_random random = {1};
    for (size_t i = 0; i < THREAD_COUNTS; i++) {
        gk_set_thread_count(thread_counts[i]);
        for (int trial = 0; trial < 40; trial++) {
            GK_CHECK(random_loop_is_right(&random));
        }
    }
}

static void run_inner_loop(void *faults, size_t task, size_t worker) {
    (void)worker;
    gk_test_random random = {task};
    *(atomic_int *)faults += !random_loop_is_right(&random);
}

static void *run_nested_loops(void *faults) {
    gk_parallel_for(20, run_inner_loop, faults);
    return NULL;
}

static void loops_nest_and_run_from_several_threads(void) {
    for (size_t i = 0; i < THREAD_COUNTS; i++) {
        gk_set_thread_count(thread_counts[i]);
        atomic_int faults = 0;
        pthread_t callers[3];
        for (size_t c = 0; c < 3; c++) {
            GK_CHECK(pthread_create(&callers[c], NULL, run_nested_loops, &faults) == 0);
        }
        for (size_t c = 0; c < 3; c++) {
            pthread_join(callers[c], NULL);
        }
        GK_CHECK_EQUAL(faults, 0);
    }
}

static void meet(void *barrier, size_t task, size_t worker) {
    (void)task, (void)worker;
    pthread_barrier_wait(barrier);
}

// Hangs unless as many threads as were asked for take part, whether they were asleep or awake.
static void every_thread_takes_part(void) {
    for (size_t i = 0; i < THREAD_COUNTS; i++) {
        gk_set_thread_count(thread_counts[i]);
        pthread_barrier_t barrier;
        pthread_barrier_init(&barrier, NULL, (unsigned)thread_counts[i]);
        for (int trial = 0; trial < 30; trial++) {
            gk_parallel_for(thread_counts[i], meet, &barrier);
            usleep(trial % 3 * 150);
        }
        pthread_barrier_destroy(&barrier);
    }
}

static void the_default_follows_the_affinity_mask(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) {
        gk_test_skip("the affinity mask cannot be set");
        return;
    }
    gk_set_thread_count(0);
    GK_CHECK_EQUAL(gk_thread_count(), 1);
}

int main(void) {
    GK_RUN(a_tiny_job_starts_no_thread);
    GK_RUN(each_item_is_visited_once_by_a_free_worker);
    GK_RUN(loops_nest_and_run_from_several_threads);
    GK_RUN(every_thread_takes_part);
    GK_RUN(the_default_follows_the_affinity_mask);
    return gk_test_finish();
}
