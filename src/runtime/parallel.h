// Parallel loops on one shared pool of threads.
//
// A loop returns when all of its calls have. Loops may run from several threads at once, and from
// inside another loop. The caller takes part, so a loop of one task starts no thread.
//
// `worker` is below gk_thread_count(), and no two calls of the same loop run at once with the same
// value, so it can index scratch space. It is not unique across loops, and which worker gets which
// task varies from run to run.
#ifndef GK_RUNTIME_PARALLEL_H
#define GK_RUNTIME_PARALLEL_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

enum { GK_MAX_THREADS = 1024 };

size_t gk_thread_count(void);

// The thread count if --memory did not limit it. A message that says what --memory a job needs must
// count on this many, since the larger budget will allow them.
size_t gk_threads_in_ample_memory(void);

// 0 restores the default, which is gk_usable_cpus(). A limit on the address space, or a small
// --memory, may lower either. No loop may be running.
void gk_set_thread_count(size_t count);

typedef void gk_task_function(void *context, size_t task, size_t worker);

// Calls `function` for each task in [0, tasks). Tasks are claimed in rising order, so one may wait
// for an earlier one, never for a later one.
void gk_parallel_for(size_t tasks, gk_task_function *function, void *context);

typedef void gk_range_function(void *context, size_t begin, size_t end, size_t worker);

// Covers [0, count) with ranges that begin at multiples of `grain`, the least that is worth handing
// to another thread. Their lengths depend on the thread count.
void gk_parallel_ranges(size_t count, size_t grain, gk_range_function *function, void *context);

// Whether the caller is a task that may be running beside others of its loop.
bool gk_is_in_shared_loop(void);

GK_END_C

#endif
