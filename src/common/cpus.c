#include "common/cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The one or two numbers that a control file holds; 0 for "max" and for a file that is absent.
typedef struct {
    long long first;
    long long second;
} control_values;

static control_values read_control(const char *mount, const char *group, const char *name) {
    control_values values = {0, 0};
    char path[PATH_MAX];
    if ((size_t)snprintf(path, sizeof path, "%s%s/%s", mount, group, name) >= sizeof path) {
        return values;
    }
    FILE *file = fopen(path, "re");
    if (!file) {
        return values;
    }
    char line[64];
    if (fgets(line, sizeof line, file)) {
        char *rest = NULL;
        values.first = strtoll(line, &rest, 10);
        values.second = strtoll(rest, NULL, 10);
    }
    fclose(file);
    return values;
}

static size_t group_limit(const char *mount, const char *group, bool version_2) {
    control_values values = read_control(mount, group, version_2 ? "cpu.max" : "cpu.cfs_quota_us");
    long long quota = values.first;
    if (quota <= 0) {
        return SIZE_MAX;
    }
    long long period =
        version_2 ? values.second : read_control(mount, group, "cpu.cfs_period_us").first;
    return period > 0 ? (size_t)((quota - 1) / period + 1) : SIZE_MAX;
}

// Walking up to the root also serves a container, whose own group is mounted there.
static size_t inherited_limit(const char *mount, char *group, bool version_2) {
    size_t tightest = SIZE_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        size_t limit = group_limit(mount, group, version_2);
        tightest = limit < tightest ? limit : tightest;
    }
    return tightest;
}

static bool lists_cpu_controller(char *controllers) {
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), "cpu") == 0) {
            return true;
        }
    }
    return false;
}

// A line is "ID:CONTROLLERS:GROUP", with no controllers in version 2.
static size_t membership_limit(char *line, const char *root) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n");
    if (!group) {
        return SIZE_MAX;
    }
    if (*controllers == '\0') {
        return inherited_limit(root, group, true);
    }
    char mount[PATH_MAX];
    snprintf(mount, sizeof mount, "%s/cpu", root);
    return lists_cpu_controller(controllers) ? inherited_limit(mount, group, false) : SIZE_MAX;
}

size_t gk_cgroup_cpu_limit(const char *membership, const char *root) {
    size_t tightest = SIZE_MAX;
    FILE *file = fopen(membership, "re");
    if (!file) {
        return tightest;
    }
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        size_t limit = membership_limit(line, root);
        tightest = limit < tightest ? limit : tightest;
    }
    fclose(file);
    return tightest;
}

static size_t affinity_size(void) {
    cpu_set_t mask[8]; // one set holds 1024 CPUs, and the kernel refuses a mask that is too short
    long count = sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask)
                                                              : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (size_t)count : 1;
}

size_t gk_usable_cpus(void) {
    size_t allowed = affinity_size();
    size_t quota = gk_cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    return quota < allowed ? quota : allowed;
}
