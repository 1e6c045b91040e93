#include "cmd/cli/shared_flags.h"

#include "common/error.h"
#include "common/memory.h"
#include "device/card_sharers.h"
#include "io/encoding.h"
#include "runtime/budget.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"
#include "runtime/ranks.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Which columns are used, and how.
typedef enum {
    KEY_COLUMNS = 'c',
    KEY_IGNORE = 'x',
    KEY_LABEL = 'l',
    KEY_ID = 2 * GK_FIRST_LONG_KEY,
    KEY_IDS,
    KEY_LABELS,
    KEY_WEIGHT,
    KEY_CATEGORICAL,
    KEY_MISSING,
    KEY_MAX_DRIFT,
    KEY_NA_VALUES,
    KEY_SCALE,
} column_key;

// How the input is laid out.
typedef enum {
    KEY_FORMAT = 'f',
    KEY_DELIMITER = 'd',
    KEY_WIDTH = 3 * GK_FIRST_LONG_KEY,
    KEY_DECIMAL,
    KEY_QUOTE,
    KEY_ESCAPE,
    KEY_ENCODING,
    KEY_FIRST_INDEX,
    KEY_HEADER,
    KEY_NO_HEADER,
    KEY_SKIP,
    KEY_PRECISION,
} format_key;

// What is written, and where.
typedef enum {
    KEY_OUTPUT = 'o',
    KEY_BRIEF = 'b',
    KEY_VERBOSE = 'v',
    KEY_QUIET = 'q',
    KEY_PREFIX = 4 * GK_FIRST_LONG_KEY,
    KEY_ESCAPE_FORMULAS,
    KEY_REPORT,
    KEY_PLOT,
    KEY_STRICT,
} output_key;

// Where the work runs, and with what resources.
typedef enum {
    KEY_THREADS = 'j',
    KEY_MPI = GK_KEY_MPI,
    KEY_NO_MPI,
    KEY_DEVICE,
    KEY_MEMORY,
    KEY_GPU_MEMORY,
    KEY_SEED,
    KEY_VERIFY,
} compute_key;

// Which class is flagged, and from what probability.
typedef enum {
    KEY_POSITIVE = 6 * GK_FIRST_LONG_KEY,
    KEY_THRESHOLD,
} decision_key;

enum {
    EVERY_TOOL = 0,
    ANY_FEATURES = GK_FLAGS_FEATURES | GK_FLAGS_MODEL_FEATURES,
    ANY_COMPUTE = GK_FLAGS_COMPUTE | GK_FLAGS_DEVICE,
};

static const struct {
    unsigned groups;
    gk_flag flag;
} shared_flags[] = {
    {GK_FLAGS_DECISION, {KEY_POSITIVE, "positive", "CLASS", "the class to flag, such as churned"}},
    {GK_FLAGS_DECISION,
     {KEY_THRESHOLD, "threshold", "X", "flag it where its probability is at least X"}},
    {ANY_FEATURES, {KEY_COLUMNS, "columns", "COLS", "the features: names, numbers, 2-5, emb_*"}},
    {ANY_FEATURES, {KEY_IGNORE, "ignore", "COLS", "columns that are not features"}},
    {GK_FLAGS_ID, {KEY_ID, "id", "COL", "the column that names each row"}},
    {GK_FLAGS_LABEL, {KEY_LABEL, "label", "COL", "the true class (--labels FILE: from a file)"}},
    {GK_FLAGS_FEATURES,
     {KEY_CATEGORICAL, "categorical", "COLS", "text columns, or auto: a 0 or 1 feature per value"}},
    {GK_FLAGS_FEATURES, {KEY_SCALE, "scale", "HOW", "none (default), standard or minmax"}},
    {ANY_FEATURES, {KEY_MISSING, "missing", "HOW", "error, skip or mean, for a missing feature"}},
    {EVERY_TOOL, {KEY_OUTPUT, "output", "FILE", "write here, whole or not at all"}},
    {GK_FLAGS_PLOT, {KEY_PLOT, "plot", "FILE", "also draw the result, as SVG"}},
    {GK_FLAGS_ROWS_OUT, {KEY_BRIEF, "brief", NULL, "write only ids, labels and results"}},
    {ANY_COMPUTE, {KEY_DEVICE, "device", "WHICH", "auto (default), cpu, gpu or gpu:N"}},
    {GK_FLAGS_ROWS_OUT, {KEY_IDS, "ids", "FILE", NULL}},
    {GK_FLAGS_LABEL, {KEY_LABELS, "labels", "FILE", NULL}},
    {GK_FLAGS_WEIGHT, {KEY_WEIGHT, "weight", "COL", NULL}},
    {GK_FLAGS_DRIFT, {KEY_MAX_DRIFT, "max-drift", "X", NULL}},
    {EVERY_TOOL, {KEY_NA_VALUES, "na-values", "LIST", NULL}},
    {EVERY_TOOL, {KEY_FORMAT, "format", "NAME", NULL}},
    {ANY_FEATURES, {KEY_WIDTH, "width", "N", NULL}},
    {EVERY_TOOL, {KEY_DELIMITER, "delimiter", "C", NULL}},
    {ANY_FEATURES, {KEY_DECIMAL, "decimal", "C", NULL}},
    {EVERY_TOOL, {KEY_QUOTE, "quote", "C", NULL}},
    {EVERY_TOOL, {KEY_ESCAPE, "escape", "C", NULL}},
    {ANY_FEATURES, {KEY_FIRST_INDEX, "first-index", "0|1", NULL}},
    {EVERY_TOOL, {KEY_ENCODING, "encoding", "NAME", NULL}},
    {EVERY_TOOL, {KEY_HEADER, "header", NULL, NULL}},
    {EVERY_TOOL, {KEY_NO_HEADER, "no-header", NULL, NULL}},
    {EVERY_TOOL, {KEY_SKIP, "skip", "N", NULL}},
    {ANY_FEATURES, {KEY_PRECISION, "precision", "32|64", NULL}},
    {GK_FLAGS_ROWS_OUT, {KEY_PREFIX, "prefix", "TEXT", NULL}},
    {GK_FLAGS_ROWS_OUT | GK_FLAGS_TEXT_OUT, {KEY_ESCAPE_FORMULAS, "escape-formulas", NULL, NULL}},
    {EVERY_TOOL, {KEY_THREADS, "threads", "N", NULL}},
    {EVERY_TOOL, {KEY_MEMORY, "memory", "SIZE", NULL}},
    {ANY_COMPUTE, {KEY_GPU_MEMORY, "gpu-memory", "SIZE", NULL}},
    {GK_FLAGS_RANKS, {KEY_MPI, "mpi", NULL, NULL}},
    {EVERY_TOOL, {KEY_NO_MPI, "no-mpi", NULL, NULL}},
    {ANY_COMPUTE, {KEY_SEED, "seed", "N", NULL}},
    {ANY_COMPUTE, {KEY_VERIFY, "verify", "N", NULL}},
    {GK_FLAGS_COMPUTE | GK_FLAGS_REPORT, {KEY_REPORT, "report", "FILE", NULL}},
    {GK_FLAGS_STRICT, {KEY_STRICT, "strict", NULL, NULL}},
    {GK_FLAGS_COMPUTE, {KEY_VERBOSE, "verbose", NULL, NULL}},
    {EVERY_TOOL, {KEY_QUIET, "quiet", NULL, NULL}},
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

static char parse_quoting(gk_argument argument, const char *expected) {
    if (strlen(argument.text) != 1 || !strchr("\"'`\\^~", argument.text[0])) {
        gk_fail_argument(argument, expected);
    }
    return argument.text[0];
}

static gk_format parse_format(gk_argument argument) {
    gk_format format = GK_FORMAT_DETECT;
    if (!gk_format_from_name(argument.text, &format)) {
        gk_fail_choice(argument, gk_format_choices());
    }
    return format;
}

// Someone who takes --plot for a switch would otherwise lose the input that follows it.
static const char *parse_picture_name(gk_argument argument) {
    const char *extension = strrchr(gk_argument_text(argument), '.');
    if (extension && !strchr(extension, '/') && !gk_has_extension(argument.text, ".svg")) {
        gk_fail_argument(argument, "the name of an SVG file to write, such as plot.svg");
    }
    return argument.text;
}

// `-x a -x b` means `-x a,b`: dropping the first would quietly make a feature of it.
static void extend_list(const char **list, gk_argument argument) {
    const char *more = gk_argument_text(argument);
    *list = *list ? gk_format_text("%s,%s", *list, more) : more;
}

static void take_column_flag(gk_options *options, int key, gk_argument argument) {
    gk_read_options *read = &options->read;
    switch ((column_key)key) {
    case KEY_COLUMNS:
        extend_list(&read->columns, argument);
        break;
    case KEY_IGNORE:
        extend_list(&read->ignore, argument);
        break;
    case KEY_LABEL:
        read->label = gk_argument_text(argument);
        break;
    case KEY_ID:
        read->id = gk_argument_text(argument);
        break;
    case KEY_IDS:
        read->ids = gk_argument_text(argument);
        break;
    case KEY_LABELS:
        read->labels = gk_argument_text(argument);
        break;
    case KEY_WEIGHT:
        read->weight = gk_argument_text(argument);
        break;
    case KEY_CATEGORICAL:
        if (strcmp(argument.text, "auto") == 0) {
            read->categorical_auto = true;
        } else {
            extend_list(&read->categorical, argument);
        }
        break;
    case KEY_MISSING:
        read->missing = gk_argument_choice(argument, "error|skip|mean");
        options->missing_given = true;
        break;
    case KEY_NA_VALUES:
        read->na_values = argument.text;
        break;
    case KEY_MAX_DRIFT:
        read->max_drift = gk_argument_number(argument, 0);
        read->limits_drift = true;
        break;
    case KEY_SCALE:
        options->scale = gk_argument_choice(argument, "none|standard|minmax");
        options->scale_given = true;
        break;
    }
}

static void take_format_flag(gk_options *options, int key, gk_argument argument) {
    gk_read_options *read = &options->read;
    switch ((format_key)key) {
    case KEY_FORMAT:
        read->format = parse_format(argument);
        break;
    case KEY_DELIMITER:
        read->delimiter = parse_delimiter(argument);
        break;
    case KEY_WIDTH:
        read->width = gk_argument_integer(argument, 1, UINT32_MAX);
        break;
    case KEY_DECIMAL:
        read->decimal = gk_argument_choice(argument, ".|,") == 0 ? '.' : ',';
        break;
    case KEY_QUOTE:
        read->quote = (char)(strcmp(argument.text, "none") == 0
                                 ? GK_QUOTE_NONE
                                 : parse_quoting(argument, "none, or a character such as \" or '"));
        break;
    case KEY_ESCAPE:
        read->escape = parse_quoting(argument, "a character such as \\");
        break;
    case KEY_FIRST_INDEX:
        read->first_index = GK_FIRST_INDEX_0 + gk_argument_choice(argument, "0|1");
        break;
    case KEY_ENCODING:
        read->encoding = gk_argument_text(argument);
        if (!gk_encoding_is_known(read->encoding)) {
            gk_fail_argument(argument, "an encoding that iconv -l lists, such as CP1252");
        }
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
    }
}

static void take_output_flag(gk_options *options, int key, gk_argument argument) {
    switch ((output_key)key) {
    case KEY_OUTPUT:
        options->output = gk_argument_text(argument);
        break;
    case KEY_BRIEF:
        options->write.brief = true;
        break;
    case KEY_VERBOSE:
        options->verbose = true;
        break;
    case KEY_QUIET:
        options->quiet = true;
        break;
    case KEY_PREFIX:
        options->write.prefix = argument.text;
        break;
    case KEY_ESCAPE_FORMULAS:
        options->write.escape_formulas = true;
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
    }
}

static void take_compute_flag(gk_options *options, int key, gk_argument argument) {
    switch ((compute_key)key) {
    case KEY_THREADS:
        options->threads = gk_argument_integer(argument, 1, GK_MAX_THREADS);
        break;
    case KEY_MPI:
        options->read.across_ranks = true;
        break;
    case KEY_NO_MPI:
        options->no_mpi = true;
        break;
    case KEY_DEVICE:
        take_device(&options->device, argument);
        options->device_given = true;
        break;
    case KEY_MEMORY:
        options->memory = gk_argument_size(argument);
        break;
    case KEY_GPU_MEMORY:
        options->device.memory = gk_argument_size(argument);
        break;
    case KEY_SEED:
        options->seed = gk_argument_integer(argument, 0, UINT64_MAX);
        break;
    case KEY_VERIFY:
        options->verify = gk_argument_integer(argument, 0, SIZE_MAX);
        break;
    }
}

static void take_decision_flag(gk_decision_flags *decision, int key, gk_argument argument) {
    switch ((decision_key)key) {
    case KEY_POSITIVE:
        decision->positive = gk_argument_text(argument);
        break;
    case KEY_THRESHOLD:
        decision->has_threshold = true;
        decision->threshold = gk_argument_number(argument, -INFINITY);
        break;
    }
}

void gk_take_shared_flag(gk_options *options, int key, gk_argument argument) {
    // No two of these share a key, so exactly one acts.
    take_column_flag(options, key, argument);
    take_format_flag(options, key, argument);
    take_output_flag(options, key, argument);
    take_compute_flag(options, key, argument);
    take_decision_flag(&options->decision, key, argument);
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
        gk_watch_memory(gk_thread_count());
    }
    options->read.mapping = groups & GK_FLAGS_RANKS ? GK_MAP_BEYOND_BUDGET : GK_MAP_NEVER;
    if ((groups & GK_FLAGS_DRIFT) && !options->read.limits_drift) {
        options->read.limits_drift = true;
        options->read.max_drift = 0.5;
    }
    options->write.path = groups & GK_FLAGS_ROWS_OUT ? options->output : NULL;
    options->read.output_format =
        options->output ? gk_format_of_extension(options->output) : GK_FORMAT_DETECT;
    options->read.keep_text = (groups & GK_FLAGS_ROWS_OUT) && !options->write.brief;
    char delimiter = options->read.delimiter;
    if (delimiter && (delimiter == options->read.quote || delimiter == options->read.escape)) {
        gk_fail_usage("--delimiter must differ from --quote and --escape");
    }
    if (options->read.label && options->read.labels) {
        gk_fail_usage("give --label or --labels, not both");
    }
}
