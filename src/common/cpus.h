// How many CPUs the process may keep busy.
#ifndef GK_COMMON_CPUS_H
#define GK_COMMON_CPUS_H

#include "common/portable.h"

#include <stddef.h>

GK_BEGIN_C

// The smaller of the affinity mask's size and the cgroup's quota; at least 1.
size_t gk_usable_cpus(void);

// The tightest quota, rounded up to whole CPUs, on the groups that the file `membership` lists and
// on their ancestors, in the cgroup v1 or v2 tree mounted at `root`. SIZE_MAX if there is none.
size_t gk_cgroup_cpu_limit(const char *membership, const char *root);

GK_END_C

#endif
