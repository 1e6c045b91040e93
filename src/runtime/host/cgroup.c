#include "runtime/host/cgroup.h"

#include "common/sizes.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static size_t cpu_limit(const char *mount, const char *group, bool version_2) {
    control_values values = read_control(mount, group, version_2 ? "cpu.max" : "cpu.cfs_quota_us");
    long long quota = values.first;
    if (quota <= 0) {
        return SIZE_MAX;
    }
    long long period =
        version_2 ? values.second : read_control(mount, group, "cpu.cfs_period_us").first;
    return period > 0 ? (size_t)((quota - 1) / period + 1) : SIZE_MAX;
}

static size_t byte_limit(const char *mount, const char *group, const char *name) {
    long long bytes = read_control(mount, group, name).first;
    return bytes > 0 ? (size_t)bytes : SIZE_MAX;
}

// Above memory.high a process is not killed, but all but stopped.
static size_t memory_limit(const char *mount, const char *group, bool version_2) {
    return version_2 ? gk_least(byte_limit(mount, group, "memory.max"),
                                byte_limit(mount, group, "memory.high"))
                     : byte_limit(mount, group, "memory.limit_in_bytes");
}

typedef struct {
    const char *name;
    size_t (*limit)(const char *mount, const char *group, bool version_2);
} controller;

// Walking up to the root also serves a container, whose own group is mounted there.
static size_t inherited_limit(controller kind, const char *mount, char *group, bool version_2) {
    size_t tightest = SIZE_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        tightest = gk_least(tightest, kind.limit(mount, group, version_2));
    }
    return tightest;
}

static bool lists(char *controllers, const char *name) {
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), name) == 0) {
            return true;
        }
    }
    return false;
}

// A line is "ID:CONTROLLERS:GROUP", with no controllers in version 2.
static size_t membership_limit(controller kind, char *line, const char *root) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n");
    if (!group) {
        return SIZE_MAX;
    }
    if (*controllers == '\0') {
        return inherited_limit(kind, root, group, true);
    }
    char mount[PATH_MAX];
    snprintf(mount, sizeof mount, "%s/%s", root, kind.name);
    return lists(controllers, kind.name) ? inherited_limit(kind, mount, group, false) : SIZE_MAX;
}

size_t gk_cgroup_limit(gk_cgroup_resource resource, const char *membership, const char *root) {
    static const controller controllers[] = {
        [GK_CGROUP_CPUS] = {"cpu", cpu_limit}, [GK_CGROUP_BYTES] = {"memory", memory_limit}};
    size_t tightest = SIZE_MAX;
    FILE *file = fopen(membership, "re");
    if (!file) {
        return tightest;
    }
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        tightest = gk_least(tightest, membership_limit(controllers[resource], line, root));
    }
    fclose(file);
    return tightest;
}
