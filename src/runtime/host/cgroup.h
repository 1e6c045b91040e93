// The limits that control groups set on the process.
#ifndef GK_RUNTIME_HOST_CGROUP_H
#define GK_RUNTIME_HOST_CGROUP_H

#include <stddef.h>

typedef enum {
    GK_CGROUP_CPUS, // rounded up to whole ones
    GK_CGROUP_BYTES,
} gk_cgroup_resource;

// The tightest limit on the groups that the file `membership` lists and on their ancestors, in the
// cgroup v1 or v2 tree mounted at `root`. SIZE_MAX if there is none.
size_t gk_cgroup_limit(gk_cgroup_resource resource, const char *membership, const char *root);

static inline size_t gk_own_cgroup_limit(gk_cgroup_resource resource) {
    return gk_cgroup_limit(resource, "/proc/self/cgroup", "/sys/fs/cgroup");
}

#endif
