#include "runtime/parallel.h"

#include "common/clock.h"
#include "common/sizes.h"
#include "runtime/budget.h"
#include "runtime/host/cpus.h"
#include "runtime/paging.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

// Waking a sleeping thread costs tens of microseconds, as much as a whole pass over a small table,
// so threads stay awake for this long in case another loop follows.
static const double spin_seconds = 100e-6;

// Several ranges for each thread even out their speeds.
enum { RANGES_PER_THREAD = 8 };

typedef struct loop {
    gk_task_function *function;
    void *context;
    size_t tasks;
    size_t worker_limit;
    size_t workers_joined;
    struct loop *next;
    atomic_size_t helpers_inside;
    atomic_size_t next_task;
} loop;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t loop_posted;
    pthread_cond_t helper_left;
    loop *open_loops;
    size_t helpers; // with those that are being started
    size_t wanted_helpers;
    atomic_size_t posts;
    atomic_size_t thread_count; // 0 until it is known
    atomic_bool spinning_pays;
} pool = {
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
    .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
#else
    .lock = PTHREAD_MUTEX_INITIALIZER,
#endif
    .loop_posted = PTHREAD_COND_INITIALIZER,
    .helper_left = PTHREAD_COND_INITIALIZER,
};

static size_t stack_bytes(void) {
    pthread_attr_t defaults;
    size_t bytes = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &bytes);
    pthread_attr_destroy(&defaults);
    return bytes;
}

// Threads reserve far more than they touch, in stacks and in malloc's arenas. Under ulimit -v that
// would starve the data, so each kind is kept to an eighth. Returns how many threads that allows.
static size_t ration_address_space(void) {
    enum { SHARE = 8, ARENA_BYTES = 128 << 20 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return GK_MAX_THREADS;
    }
    size_t ration = limit.rlim_cur / SHARE;
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, (int)gk_least(1 + ration / ARENA_BYTES, GK_MAX_THREADS));
#endif
    return gk_least(1 + ration / stack_bytes(), GK_MAX_THREADS);
}

static size_t wanted_threads;

// How many threads --memory allows, as each has buffers and mapped pages of its own.
static size_t ration_memory(void) {
    enum { ALWAYS = 4, BYTES_EACH = 8 << 20 };
    return gk_memory_budget_is_given() ? ALWAYS + gk_memory_budget() / BYTES_EACH : GK_MAX_THREADS;
}

void gk_set_thread_count(size_t count) {
    size_t cpus = gk_usable_cpus();
    pool.spinning_pays = count <= cpus;
    wanted_threads = gk_least(count > 0 ? count : cpus, ration_address_space());
    pool.thread_count = gk_least(wanted_threads, ration_memory());
}

size_t gk_threads_in_ample_memory(void) {
    size_t count = gk_thread_count(); // its first call sets wanted_threads
    return gk_most(count, wanted_threads);
}

size_t gk_thread_count(void) {
    if (pool.thread_count == 0) {
        gk_set_thread_count(0);
    }
    return pool.thread_count;
}

// Gives up after spin_seconds, and returns whether the value changed.
static bool spin_until_changed(const atomic_size_t *value, size_t seen) {
    double deadline = gk_seconds() + spin_seconds;
    while (*value == seen) {
        if (!pool.spinning_pays || gk_seconds() > deadline) {
            return false;
        }
#if defined(__x86_64__) || defined(__i386__)
        __builtin_ia32_pause();
#endif
    }
    return true;
}

static _Thread_local size_t shared_loops_entered;

bool gk_is_in_shared_loop(void) {
    return shared_loops_entered > 0;
}

static void run_tasks(loop *work, size_t worker) {
    shared_loops_entered += work->worker_limit > 1;
    for (size_t task = work->next_task++; task < work->tasks; task = work->next_task++) {
        gk_keep_to_budget();
        work->function(work->context, task, worker);
    }
    shared_loops_entered -= work->worker_limit > 1;
}

static loop *loop_wanting_help(void) {
    loop *work = pool.open_loops;
    while (work && (work->workers_joined == work->worker_limit || work->next_task >= work->tasks)) {
        work = work->next;
    }
    return work;
}

// This function and the next two are called with the pool's lock held.
static void help(loop *work) {
    size_t worker = work->workers_joined++;
    work->helpers_inside++;
    pthread_mutex_unlock(&pool.lock);
    run_tasks(work, worker);
    // The loop lives on its caller's stack, and may be gone as soon as this reaches zero.
    bool last = --work->helpers_inside == 0;
    pthread_mutex_lock(&pool.lock);
    if (last) {
        pthread_cond_broadcast(&pool.helper_left);
    }
}

static void await_post(void) {
    size_t seen = pool.posts;
    pthread_mutex_unlock(&pool.lock);
    spin_until_changed(&pool.posts, seen);
    pthread_mutex_lock(&pool.lock);
    while (pool.posts == seen) {
        pthread_cond_wait(&pool.loop_posted, &pool.lock);
    }
}

static void *helper_main(void *unused);

// Starting a thread takes tens of microseconds, so each starts only two more. If the system refuses
// one, the loop runs on those that it has.
static void start_helpers(void) {
    for (int started = 0; started < 2 && pool.helpers < pool.wanted_helpers; started++) {
        pool.helpers++;
        pthread_mutex_unlock(&pool.lock);
        pthread_t thread;
        bool is_running = pthread_create(&thread, NULL, helper_main, NULL) == 0;
        if (is_running) {
            pthread_detach(thread);
        }
        pthread_mutex_lock(&pool.lock);
        pool.helpers -= !is_running;
    }
}

static void *helper_main(void *unused) {
    pthread_mutex_lock(&pool.lock);
    start_helpers();
    for (;;) {
        loop *work = loop_wanting_help();
        if (work) {
            help(work);
        } else {
            await_post();
        }
    }
    return unused;
}

static void post(loop *work) {
    size_t wanted = work->worker_limit - 1;
    pthread_mutex_lock(&pool.lock);
    work->next = pool.open_loops;
    pool.open_loops = work;
    pool.posts++;
    pool.wanted_helpers = gk_most(pool.wanted_helpers, wanted);
    start_helpers();
    bool wants_all = wanted >= pool.helpers;
    pthread_mutex_unlock(&pool.lock);
    if (wants_all) {
        pthread_cond_broadcast(&pool.loop_posted);
        return;
    }
    for (size_t i = 0; i < wanted; i++) {
        pthread_cond_signal(&pool.loop_posted);
    }
}

static void retire(loop *work) {
    pthread_mutex_lock(&pool.lock);
    loop **link = &pool.open_loops;
    while (*link != work) {
        link = &(*link)->next;
    }
    *link = work->next;
    pthread_mutex_unlock(&pool.lock);

    size_t inside = work->helpers_inside;
    while (inside > 0 && spin_until_changed(&work->helpers_inside, inside)) {
        inside = work->helpers_inside;
    }
    if (inside > 0) {
        pthread_mutex_lock(&pool.lock);
        while (work->helpers_inside > 0) {
            pthread_cond_wait(&pool.helper_left, &pool.lock);
        }
        pthread_mutex_unlock(&pool.lock);
    }
}

void gk_parallel_for(size_t tasks, gk_task_function *function, void *context) {
    loop work = {
        .function = function,
        .context = context,
        .tasks = tasks,
        .worker_limit = tasks > 1 ? gk_least(tasks, gk_thread_count()) : 1,
        .workers_joined = 1,
    };
    if (work.worker_limit == 1) {
        run_tasks(&work, 0);
        return;
    }
    post(&work);
    run_tasks(&work, 0);
    retire(&work);
}

typedef struct {
    gk_range_function *function;
    void *context;
    size_t count;
    size_t step;
} range_loop;

static void run_range(void *context, size_t task, size_t worker) {
    const range_loop *ranges = context;
    size_t begin = task * ranges->step;
    size_t end = begin + gk_least(ranges->step, ranges->count - begin);
    ranges->function(ranges->context, begin, end, worker);
}

void gk_parallel_ranges(size_t count, size_t grain, gk_range_function *function, void *context) {
    if (count == 0) {
        return;
    }
    grain = grain > 0 ? grain : 1;
    range_loop ranges = {function, context, count, count};
    if (gk_is_paging()) {
        ranges.step = grain; // so that the budget is checked often
    } else if (count > grain && gk_thread_count() > 1) {
        size_t grains = gk_ceil_div(count, grain);
        ranges.step = grain * gk_ceil_div(grains, gk_thread_count() * RANGES_PER_THREAD);
    }
    gk_parallel_for(gk_ceil_div(count, ranges.step), run_range, &ranges);
}
