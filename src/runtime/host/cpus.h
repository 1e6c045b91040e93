// How many CPUs the process may keep busy.
#ifndef GK_RUNTIME_HOST_CPUS_H
#define GK_RUNTIME_HOST_CPUS_H

#include "common/portable.h"

#include <stddef.h>

GK_BEGIN_C

// Says that this many processes, this one among them, divide the machine's CPUs or their cgroup's
// quota equally. Call it before any thread starts.
void gk_share_cpus(size_t processes);

// The smaller of the affinity mask's size and this process's share of the quota; at least 1.
size_t gk_usable_cpus(void);

GK_END_C

#endif
