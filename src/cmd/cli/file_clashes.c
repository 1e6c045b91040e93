#include "cmd/cli/file_clashes.h"

#include "cmd/cli/launch.h"
#include "common/error.h"
#include "io/file_identity.h"
#include "io/member_path.h"
#include "io/output.h"
#include "runtime/ranks.h"
#include "table/format.h"
#include "table/ranks/share.h"
#include "table/table.h"
#include "table/write/array_writer.h"

#include <assert.h>
#include <string.h>
#include <unistd.h>

enum { MAX_OUTPUTS = 8 };

typedef struct {
    gk_argument argument;
    char *destination; // NULL if it is written directly
    bool is_stream;
    bool holds_data; // a file or a pipe that exists, which `status` identifies
    struct stat status;
} output_file;

static output_file outputs[MAX_OUTPUTS];
static size_t output_count;

static output_file describe_output(gk_argument argument) {
    output_file output = {argument, gk_output_destination(argument.text),
                          .is_stream = gk_output_is_stream(argument.text)};
    // A terminal or a socket may well be both read and written.
    output.holds_data = gk_output_status(argument.text, &output.status) &&
                        !S_ISCHR(output.status.st_mode) && !S_ISSOCK(output.status.st_mode);
    return output;
}

static const char *name_of(const output_file *output) {
    return gk_output_is_standard(output->argument.text) ? "standard output" : output->argument.flag;
}

static bool is_at(const output_file *output, const struct stat *file) {
    return output->holds_data && gk_is_same_file(&output->status, file);
}

// Whether one output would overwrite the other. Two hard links do not, as each is replaced by a new
// file, and nor do two streams, which are written one after the other.
static bool collide(const output_file *a, const output_file *b) {
    if (a->destination && b->destination) {
        return gk_same_destination(a->destination, b->destination);
    }
    return !(a->is_stream && b->is_stream) && b->holds_data && is_at(a, &b->status);
}

static bool is_input(const output_file *output, const char *path) {
    struct stat file;
    return path && output->holds_data &&
           (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &file) : gk_stat_input(path, &file)) ==
               0 &&
           is_at(output, &file);
}

// Refuses an output that is the same file as `input`, whose `flag` is NULL for an operand.
static void protect_input(const output_file *output, gk_argument input) {
    if (is_input(output, input.text)) {
        gk_fail(GK_EXIT_USAGE, "%s would %s the input%s%s, %s", name_of(output),
                output->destination ? "replace" : "write into", input.flag ? " of " : "",
                input.flag ? input.flag : "",
                strcmp(input.text, "-") == 0 ? "standard input" : input.text);
    }
}

static const char *first_input(const gk_options *options) {
    return options->file_count > 0 ? options->files[0] : "-";
}

static void protect_later_files(const output_file *output, const gk_options *options) {
    for (size_t i = 1; i < options->file_count; i++) {
        protect_input(output, (gk_argument){NULL, options->files[i]});
    }
}

static void protect_rows(const output_file *output, const gk_options *options) {
    protect_input(output, (gk_argument){NULL, first_input(options)});
    protect_later_files(output, options);
}

static void watch_if_replaced(const output_file *output, const char *input) {
    if (is_input(output, input)) {
        gk_output_replaces_input(output->argument.text, &output->status);
    }
}

// Only an output that is renamed into place may replace an input. One that is written directly
// would overwrite the input while it is being read.
static bool may_replace(const output_file *output, const char *const *flags) {
    while (*flags && strcmp(*flags, output->argument.flag) != 0) {
        flags++;
    }
    return *flags && output->destination;
}

// Models, reports and the like are text. Rows are checked by their writer, which knows more.
static void refuse_misleading_name(const gk_options *options, gk_argument argument) {
    gk_format format = gk_format_of_extension(argument.text);
    bool is_rows = options->write.path && strcmp(argument.flag, "--output") == 0;
    bool is_centroids = gk_can_write_array(format, GK_ARRAY_OF_NUMBERS) &&
                        strcmp(argument.flag, "--centroids") == 0;
    const char *promised = NULL;
    if (format && !is_rows && !is_centroids && !gk_format_entry_of(format)->ops->has_lines) {
        promised = gk_format_entry_of(format)->name;
    }
    static const char *const foreign[] = {"xlsx", "xls", "zip", "xz", "bz2", "lz4"};
    const char *dot = strrchr(argument.text, '.');
    for (size_t i = 0; dot && i < sizeof foreign / sizeof *foreign; i++) {
        promised = strcasecmp(dot + 1, foreign[i]) == 0 ? foreign[i] : promised;
    }
    if (promised) {
        gk_fail(GK_EXIT_USAGE, "%s %s would not be %s, as its name says; give it another",
                argument.flag, argument.text, promised);
    }
}

void gk_check_output_flag(const gk_options *options, gk_argument argument) {
    if (!argument.text) {
        return;
    }
    gk_check_output_of_ranks(argument);
    gk_output_check(gk_argument_text(argument));
    refuse_misleading_name(options, argument);
    assert(output_count < MAX_OUTPUTS);
    output_file *output = &outputs[output_count++];
    *output = describe_output(argument);
    for (const output_file *earlier = outputs; earlier < output; earlier++) {
        if (collide(earlier, output)) {
            gk_fail(GK_EXIT_USAGE, "%s and %s name the same file, %s", name_of(earlier),
                    name_of(output), output->is_stream ? earlier->argument.text : argument.text);
        }
    }
    // Only the first file's title and header are written back.
    if (options->read.keep_text && may_replace(output, (const char *[]){"--output", NULL})) {
        watch_if_replaced(output, first_input(options));
        protect_later_files(output, options);
    } else {
        protect_rows(output, options);
    }
    protect_input(output, (gk_argument){"--labels", options->read.labels});
    protect_input(output, (gk_argument){"--ids", options->read.ids});
}

bool gk_output_replaces_rows(const gk_options *options) {
    return is_input(&outputs[0], first_input(options));
}

void gk_check_start_flag(gk_argument argument, const char *const *successors) {
    if (argument.text && gk_ranks_have_joined()) {
        gk_refuse_unshared_file(argument.text);
    }
    for (size_t i = 0; i < output_count; i++) {
        if (may_replace(&outputs[i], successors)) {
            watch_if_replaced(&outputs[i], argument.text);
        } else {
            protect_input(&outputs[i], argument);
        }
    }
}

void gk_check_input_flag(gk_argument argument) {
    gk_check_start_flag(argument, (const char *[]){NULL});
}

void gk_protect_rows(const gk_options *options) {
    for (size_t i = 0; i < output_count; i++) {
        protect_rows(&outputs[i], options);
    }
}

void gk_protect_unwritten_rows(const gk_options *options, const gk_reader *reader) {
    if (!gk_reader_can_write_back(reader)) {
        gk_protect_rows(options);
    }
}
