// How many CPUs the process may keep busy.
#ifndef GK_RUNTIME_CPUS_H
#define GK_RUNTIME_CPUS_H

#include "common/portable.h"

#include <stddef.h>

GK_BEGIN_C

// The smaller of the affinity mask's size and the cgroup's quota; at least 1. Ranks on one machine
// divide the quota, or its CPUs, among them.
size_t gk_usable_cpus(void);

GK_END_C

#endif
