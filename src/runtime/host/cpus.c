#include "runtime/host/cpus.h"

#include "common/sizes.h"
#include "runtime/host/cgroup.h"

#include <sched.h>
#include <unistd.h>

static size_t sharers = 1;

void gk_share_cpus(size_t processes) {
    sharers = processes;
}

static size_t online_cpus(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (size_t)count : 1;
}

static size_t affinity_size(void) {
    cpu_set_t mask[8]; // one set holds 1024 CPUs, and the kernel refuses a mask that is too short
    return sched_getaffinity(0, sizeof mask, mask) == 0 ? (size_t)CPU_COUNT_S(sizeof mask, mask)
                                                        : online_cpus();
}

size_t gk_usable_cpus(void) {
    size_t shared = gk_own_cgroup_limit(GK_CGROUP_CPUS);
    if (sharers > 1) {
        shared = gk_least(shared, online_cpus()) / sharers;
    }
    return gk_most(gk_least(shared, affinity_size()), 1);
}
