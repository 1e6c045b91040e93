// Flag values, column lists, file names and cgroup files. An input's first line is the value, and
// the other lines are a table's column names.
#include "cmd/cli/shared_flags.h"
#include "cmd/eval/gates.h"
#include "common/memory.h"
#include "runtime/host/cgroup.h"
#include "table/columns/choice/selection.h"
#include "table/columns/names.h"
#include "table/format.h"
#include "testing/files.h"
#include "testing/fuzz/fuzzing.h"

#include <errno.h>

typedef struct {
    gk_argument argument;
    gk_fuzz_bytes names;
    uint64_t integer;
    double number;
} job;

static gk_fuzz_file value_file, rest_file;

static void take_integer(void *context) {
    job *self = context;
    self->integer = gk_argument_integer(self->argument, 0, UINT64_MAX);
}

static void take_number(void *context) {
    job *self = context;
    self->number = gk_argument_number(self->argument, -INFINITY);
}

static void compare_with_libc(job *self) {
    const char *text = self->argument.text;
    errno = 0;
    uint64_t integer = strtoull(text, NULL, 10);
    bool valid = *text && !text[strspn(text, "0123456789")] && errno == 0;
    bool accepted = gk_fuzz_attempt(take_integer, self).status == GK_EXIT_OK;
    GK_FUZZ_REQUIRE(accepted == valid && (!valid || self->integer == integer),
                    "strtoull reads %s otherwise", text);

    char *end = NULL;
    double number = strtod(text, &end);
    valid = *text && !text[strspn(text, "0123456789+-.eE")] && !*end && isfinite(number);
    accepted = gk_fuzz_attempt(take_number, self).status == GK_EXIT_OK;
    GK_FUZZ_REQUIRE(accepted == valid && (!valid || self->number == number),
                    "strtod reads %s otherwise", text);
}

// The rest of the input chooses the flag.
static void take_shared_flag(void *context) {
    const job *self = context;
    gk_flag flags[GK_MAX_SHARED_FLAGS];
    size_t count = gk_list_shared_flags(~0U, flags);
    gk_flag flag = flags[self->names.length % count];
    if (flag.value) {
        gk_take_shared_flag(&(gk_options){0}, flag.key, self->argument);
    }
}

static void take_gate(void *context) {
    const job *self = context;
    gk_gates gates = {0};
    gk_add_gate(&gates, self->argument, true);
    GK_FUZZ_REQUIRE(isfinite(gates.items->bound), "a gate's bound is %g", gates.items->bound);
    gk_gates_release(&gates);
}

static void take_file_name(void *context) {
    const job *self = context;
    gk_source *source = gk_source_open(rest_file.path);
    source->name = self->argument.text;
    gk_detect_format(source);
    gk_source_close(source);
}

static void select_columns(void *context) {
    const job *self = context;
    const char *list = self->argument.text;
    gk_names names = {.file = "table", .from_header = true};
    for (gk_fuzz_bytes rest = self->names; rest.bytes || names.count == 0;) {
        gk_fuzz_bytes name = gk_fuzz_split(&rest, "\n");
        gk_names_add(&names, name.bytes, name.length);
    }
    gk_names_index(&names);
    gk_list_mentions(list, &names);
    gk_selection lenient = gk_select(&names, "--columns", list, true);
    for (size_t at = 0; at < lenient.count; at++) {
        GK_FUZZ_REQUIRE(lenient.picks[at].column < names.count, "a pick is out of range");
    }
    size_t exact = gk_names_find_exactly(&names, list);
    GK_FUZZ_REQUIRE(exact >= names.count ||
                        (lenient.count == 1 && lenient.picks[0].column == exact),
                    "an exact name does not win");
    gk_selection strict = gk_select(&names, "--columns", list, false);
    GK_FUZZ_REQUIRE(strict.count > 0 && strict.count == lenient.count,
                    "leniency changes the picks");
}

// A tree whose control files all hold the first line.
static void make_cgroup_tree(void) {
    gk_test_enter_scratch();
    atexit(gk_test_leave_scratch);
    bool made = mkdir("cpu", 0700) == 0 && symlink(value_file.path, "cpu.max") == 0 &&
                symlink(value_file.path, "cpu/cpu.cfs_quota_us") == 0 &&
                symlink(value_file.path, "cpu/cpu.cfs_period_us") == 0;
    GK_FUZZ_REQUIRE(made && chdir(gk_test_scratch.home) == 0, "cannot make a cgroup tree");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    job self = {.names = {(const char *)data, size}};
    gk_fuzz_bytes value = gk_fuzz_split(&self.names, "\n");
    char *text = gk_copy_bytes(value.bytes, value.length);
    self.argument = (gk_argument){"--flag", text};
    gk_fuzz_fill(&value_file, value);
    gk_fuzz_fill(&rest_file, self.names);
    if (!gk_test_scratch.path[0]) {
        make_cgroup_tree();
    }
    compare_with_libc(&self);
    gk_fuzz_attempt(take_shared_flag, &self);
    gk_fuzz_attempt(take_gate, &self);
    gk_fuzz_attempt(take_file_name, &self);
    gk_fuzz_attempt(select_columns, &self);
    // Such a group would lie outside the tree.
    if (!memmem(data, size, "..", 2)) {
        GK_FUZZ_REQUIRE(gk_cgroup_limit(GK_CGROUP_CPUS, rest_file.path, gk_test_scratch.path) > 0 &&
                            gk_cgroup_limit(GK_CGROUP_BYTES, rest_file.path, gk_test_scratch.path) >
                                0,
                        "a cgroup allows nothing");
    }
    free(text);
    return 0;
}
