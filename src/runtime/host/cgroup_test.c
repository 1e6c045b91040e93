#include "runtime/host/cgroup.h"
#include "testing/files.h"

static size_t limit_for(const char *membership) {
    gk_test_write_file("membership", membership);
    return gk_cgroup_limit(GK_CGROUP_CPUS, "membership", ".");
}

static void the_tightest_cgroup_quota_is_found(void) {
    gk_test_enter_scratch();
    GK_CHECK(mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0 && mkdir("cpu", 0700) == 0);
    GK_CHECK(gk_cgroup_limit(GK_CGROUP_CPUS, "absent", ".") == SIZE_MAX);
    gk_test_write_file("a/b/cpu.max", "max 100000\n");
    GK_CHECK(limit_for("0::/a/b\n") == SIZE_MAX);
    gk_test_write_file("a/cpu.max", "250000 100000\n");
    GK_CHECK_EQUAL(limit_for("0::/a/b\n"), 3);
    gk_test_write_file("cpu.max", "200000 100000\n");
    GK_CHECK_EQUAL(limit_for("0::/a/b\n"), 2);
    GK_CHECK_EQUAL(limit_for("0::/\n"), 2);

    gk_test_write_file("cpu/cpu.cfs_period_us", "100000\n");
    gk_test_write_file("cpu/cpu.cfs_quota_us", "-1\n");
    GK_CHECK(limit_for("4:cpu,cpuacct:/outside/the/mount\n") == SIZE_MAX);
    gk_test_write_file("cpu/cpu.cfs_quota_us", "50000\n");
    GK_CHECK_EQUAL(limit_for("5:memory:/\n4:cpu,cpuacct:/outside/the/mount\n"), 1);
    GK_CHECK(limit_for("3:cpuset:/\nnonsense\n") == SIZE_MAX);
    gk_test_leave_scratch();
}

static size_t bytes_for(const char *membership) {
    gk_test_write_file("membership", membership);
    return gk_cgroup_limit(GK_CGROUP_BYTES, "membership", ".");
}

static void so_is_the_tightest_limit_on_memory(void) {
    gk_test_enter_scratch();
    GK_CHECK(mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0 && mkdir("memory", 0700) == 0);
    gk_test_write_file("a/b/memory.max", "max\n");
    GK_CHECK(bytes_for("0::/a/b\n") == SIZE_MAX);
    gk_test_write_file("a/memory.max", "8000000000\n");
    GK_CHECK_EQUAL(bytes_for("0::/a/b\n"), 8000000000);
    gk_test_write_file("a/b/memory.high", "5000000\n");
    GK_CHECK_EQUAL(bytes_for("0::/a/b\n"), 5000000);
    gk_test_write_file("memory/memory.limit_in_bytes", "7000000\n");
    GK_CHECK_EQUAL(bytes_for("4:cpu:/\n5:memory:/job\n"), 7000000);
    gk_test_leave_scratch();
}

int main(void) {
    GK_RUN(the_tightest_cgroup_quota_is_found);
    GK_RUN(so_is_the_tightest_limit_on_memory);
    return gk_test_finish();
}
