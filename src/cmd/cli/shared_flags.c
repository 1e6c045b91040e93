#include "cmd/cli/shared_flags.h"

#include "common/memory.h"
#include "device/card_sharers.h"
#include "runtime/budget.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"
#include "runtime/ranks.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    KEY_ID = GK_KEY_MPI + 1,
    KEY_LABELS,
    KEY_WEIGHT,
    KEY_CATEGORICAL,
    KEY_MISSING,
    KEY_SCALE,
    KEY_WIDTH,
    KEY_DECIMAL,
    KEY_HEADER,
    KEY_NO_HEADER,
    KEY_SKIP,
    KEY_PRECISION,
    KEY_PREFIX,
    KEY_ESCAPE_FORMULAS,
    KEY_DEVICE,
    KEY_SEED,
    KEY_VERIFY,
    KEY_REPORT,
    KEY_PLOT,
    KEY_STRICT,
    KEY_MEMORY,
    KEY_GPU_MEMORY,
};

enum {
    EVERY_TOOL = 0,
    ANY_FEATURES = GK_FLAGS_FEATURES | GK_FLAGS_MODEL_FEATURES,
    ANY_COMPUTE = GK_FLAGS_COMPUTE | GK_FLAGS_DEVICE,
};

static const struct {
    unsigned groups;
    gk_flag flag;
} shared_flags[] = {
    {ANY_FEATURES, {'c', "columns", "COLS", "the features: names, numbers, 2-5, emb_*"}},
    {ANY_FEATURES, {'x', "ignore", "COLS", "columns that are not features"}},
    {GK_FLAGS_ID, {KEY_ID, "id", "COL", "the column that names each row"}},
    {GK_FLAGS_LABEL, {'l', "label", "COL", "the true class (--labels FILE: from a file)"}},
    {GK_FLAGS_FEATURES, {KEY_SCALE, "scale", "HOW", "none (default), standard or minmax"}},
    {ANY_FEATURES, {KEY_MISSING, "missing", "HOW", "error, skip or mean, for a missing feature"}},
    {EVERY_TOOL, {'o', "output", "FILE", "write here, whole or not at all"}},
    {GK_FLAGS_PLOT, {KEY_PLOT, "plot", "FILE", "also draw the result, as SVG"}},
    {GK_FLAGS_ROWS_OUT, {'b', "brief", NULL, "write only ids, labels and results"}},
    {ANY_COMPUTE, {KEY_DEVICE, "device", "WHICH", "auto (default), cpu, gpu or gpu:N"}},
    {GK_FLAGS_LABEL, {KEY_LABELS, "labels", "FILE", NULL}},
    {GK_FLAGS_WEIGHT, {KEY_WEIGHT, "weight", "COL", NULL}},
    {GK_FLAGS_FEATURES, {KEY_CATEGORICAL, "categorical", "COLS", NULL}},
    {EVERY_TOOL, {'f', "format", "NAME", NULL}},
    {ANY_FEATURES, {KEY_WIDTH, "width", "N", NULL}},
    {EVERY_TOOL, {'d', "delimiter", "C", NULL}},
    {ANY_FEATURES, {KEY_DECIMAL, "decimal", "C", NULL}},
    {EVERY_TOOL, {KEY_HEADER, "header", NULL, NULL}},
    {EVERY_TOOL, {KEY_NO_HEADER, "no-header", NULL, NULL}},
    {EVERY_TOOL, {KEY_SKIP, "skip", "N", NULL}},
    {ANY_FEATURES, {KEY_PRECISION, "precision", "32|64", NULL}},
    {GK_FLAGS_ROWS_OUT, {KEY_PREFIX, "prefix", "TEXT", NULL}},
    {GK_FLAGS_ROWS_OUT | GK_FLAGS_TEXT_OUT, {KEY_ESCAPE_FORMULAS, "escape-formulas", NULL, NULL}},
    {EVERY_TOOL, {'j', "threads", "N", NULL}},
    {EVERY_TOOL, {KEY_MEMORY, "memory", "SIZE", NULL}},
    {ANY_COMPUTE, {KEY_GPU_MEMORY, "gpu-memory", "SIZE", NULL}},
    {GK_FLAGS_RANKS, {GK_KEY_MPI, "mpi", NULL, NULL}},
    {ANY_COMPUTE, {KEY_SEED, "seed", "N", NULL}},
    {ANY_COMPUTE, {KEY_VERIFY, "verify", "N", NULL}},
    {GK_FLAGS_COMPUTE, {KEY_REPORT, "report", "FILE", NULL}},
    {GK_FLAGS_STRICT, {KEY_STRICT, "strict", NULL, NULL}},
    {GK_FLAGS_COMPUTE, {'v', "verbose", NULL, NULL}},
    {EVERY_TOOL, {'q', "quiet", NULL, NULL}},
    {EVERY_TOOL, {'h', "help", NULL, NULL}},
    {EVERY_TOOL, {'V', "version", NULL, NULL}},
};

enum { SHARED_FLAG_COUNT = sizeof shared_flags / sizeof *shared_flags };
_Static_assert((int)SHARED_FLAG_COUNT <= (int)GK_MAX_SHARED_FLAGS, "raise GK_MAX_SHARED_FLAGS");

size_t gk_list_shared_flags(unsigned groups, gk_flag *flags) {
    size_t count = 0;
    for (size_t i = 0; i < SHARED_FLAG_COUNT; i++) {
        if (shared_flags[i].groups == EVERY_TOOL || (shared_flags[i].groups & groups)) {
            flags[count++] = shared_flags[i].flag;
        }
    }
    return count;
}

static void take_device(gk_device_request *request, gk_argument argument) {
    static const char numbered[] = "gpu:";
    request->is_numbered = strncmp(argument.text, numbered, strlen(numbered)) == 0;
    if (request->is_numbered) {
        argument.text += strlen(numbered);
        request->kind = GK_DEVICE_GPU;
        request->ordinal = (int)gk_argument_integer(argument, 0, INT_MAX);
    } else {
        request->kind = gk_argument_choice(argument, "auto|cpu|gpu|gpu:N");
    }
}

static char parse_delimiter(gk_argument argument) {
    if (strcmp(argument.text, "\\t") == 0 || strcmp(argument.text, "tab") == 0) {
        return '\t';
    }
    if (strcmp(argument.text, "space") == 0) {
        return ' ';
    }
    unsigned char c = (unsigned char)argument.text[0];
    if (strlen(argument.text) != 1 || c >= 0x80 || strchr("\"\r\n0123456789.+-", c)) {
        gk_fail_argument(argument, "tab, space, or one ASCII character that can separate numbers");
    }
    return (char)c;
}

static gk_format parse_format(gk_argument argument) {
    gk_format format = GK_FORMAT_DETECT;
    if (!gk_format_from_name(argument.text, &format)) {
        gk_fail_choice(argument, "csv|npy|fvecs|bvecs|ivecs|idx|libsvm|f32|f64");
    }
    return format;
}

// Someone who takes --plot for a switch would otherwise lose the input that follows it.
static const char *parse_picture_name(gk_argument argument) {
    const char *extension = strrchr(gk_argument_text(argument), '.');
    if (extension && !strchr(extension, '/') && strcasecmp(extension, ".svg") != 0) {
        gk_fail_argument(argument, "the name of an SVG file to write, such as plot.svg");
    }
    return argument.text;
}

// `-x a -x b` means `-x a,b`: dropping the first would quietly make a feature of it.
static void extend_list(const char **list, gk_argument argument) {
    const char *more = gk_argument_text(argument);
    *list = *list ? gk_format_text("%s,%s", *list, more) : more;
}

static void take_read_flag(gk_read_options *read, int key, gk_argument argument) {
    switch (key) {
    case 'c':
        extend_list(&read->columns, argument);
        break;
    case 'x':
        extend_list(&read->ignore, argument);
        break;
    case KEY_CATEGORICAL:
        extend_list(&read->categorical, argument);
        break;
    case KEY_ID:
        read->id = gk_argument_text(argument);
        break;
    case 'l':
        read->label = gk_argument_text(argument);
        break;
    case KEY_LABELS:
        read->labels = gk_argument_text(argument);
        break;
    case KEY_WEIGHT:
        read->weight = gk_argument_text(argument);
        break;
    case 'f':
        read->format = parse_format(argument);
        break;
    case KEY_WIDTH:
        read->width = gk_argument_integer(argument, 1, UINT32_MAX);
        break;
    case 'd':
        read->delimiter = parse_delimiter(argument);
        break;
    case KEY_DECIMAL:
        read->decimal = gk_argument_choice(argument, ".|,") == 0 ? '.' : ',';
        break;
    case KEY_HEADER:
        read->header = GK_HEADER_PRESENT;
        break;
    case KEY_NO_HEADER:
        read->header = GK_HEADER_ABSENT;
        break;
    case KEY_SKIP:
        read->skip = gk_argument_integer(argument, 0, SIZE_MAX);
        break;
    case KEY_PRECISION:
        read->precision = gk_argument_choice(argument, "32|64") == 0 ? 32 : 64;
        break;
    default:
        abort(); // a flag in the table that no case handles
    }
}

void gk_take_shared_flag(gk_options *options, int key, gk_argument argument) {
    switch (key) {
    case KEY_MISSING:
        options->read.missing = gk_argument_choice(argument, "error|skip|mean");
        options->missing_given = true;
        break;
    case KEY_SCALE:
        options->scale = gk_argument_choice(argument, "none|standard|minmax");
        break;
    case 'o':
        options->output = gk_argument_text(argument);
        break;
    case 'b':
        options->write.brief = true;
        break;
    case KEY_PREFIX:
        options->write.prefix = argument.text;
        break;
    case KEY_ESCAPE_FORMULAS:
        options->write.escape_formulas = true;
        break;
    case KEY_DEVICE:
        take_device(&options->device, argument);
        options->device_given = true;
        break;
    case 'j':
        options->threads = gk_argument_integer(argument, 1, GK_MAX_THREADS);
        break;
    case KEY_MEMORY:
        options->memory = gk_argument_size(argument);
        break;
    case KEY_GPU_MEMORY:
        options->device.memory = gk_argument_size(argument);
        break;
    case GK_KEY_MPI:
        options->read.across_ranks = true;
        break;
    case KEY_SEED:
        options->seed = gk_argument_integer(argument, 0, UINT64_MAX);
        break;
    case KEY_VERIFY:
        options->verify = gk_argument_integer(argument, 0, SIZE_MAX);
        break;
    case KEY_REPORT:
        options->report = gk_argument_text(argument);
        break;
    case KEY_PLOT:
        options->plot = parse_picture_name(argument);
        break;
    case KEY_STRICT:
        options->strict = true;
        break;
    case 'v':
        options->verbose = true;
        break;
    case 'q':
        options->quiet = true;
        break;
    default:
        take_read_flag(&options->read, key, argument);
    }
}

void gk_settle_shared_flags(gk_options *options, unsigned groups) {
    const char *device = getenv("GK_DEVICE");
    if ((groups & ANY_COMPUTE) && !options->device_given && device && *device) {
        take_device(&options->device, (gk_argument){"GK_DEVICE", device});
    }
    if (gk_ranks_have_joined()) {
        gk_find_card_sharers(&options->device);
    }
    gk_set_memory_budget(options->memory);
    gk_set_thread_count(options->threads);
    if (options->memory) {
        gk_watch_memory();
    }
    options->read.mapping = groups & GK_FLAGS_RANKS ? GK_MAP_BEYOND_BUDGET : GK_MAP_NEVER;
    options->read.keep_text = (groups & GK_FLAGS_ROWS_OUT) && !options->write.brief;
    if (options->read.label && options->read.labels) {
        gk_fail_usage("give --label or --labels, not both");
    }
}
