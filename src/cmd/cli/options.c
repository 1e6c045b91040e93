#include "cmd/cli/options.h"

#include "cmd/cli/file_clashes.h"
#include "cmd/cli/help.h"
#include "cmd/cli/launch.h"
#include "cmd/cli/shared_flags.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/spelling.h"
#include "io/file_list.h"
#include "io/member_path.h"
#include "io/output.h"
#include "io/progress.h"
#include "runtime/budget.h"
#include "runtime/ranks.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FLAGS = 2 * GK_MAX_SHARED_FLAGS };

// A tool's flags, its own before the shared ones, and the same as getopt_long wants them.
typedef struct {
    gk_flag flags[MAX_FLAGS];
    size_t own_count;
    size_t count;
    char letters[3 * MAX_FLAGS + 2];
    struct option names[MAX_FLAGS + 1];
} flag_table;

// getopt_long's code for a flag given by name. It cannot be the flag's key, since a tool's own keys
// overlap those of the shared flags.
static int code_of(size_t position) {
    return GK_FIRST_LONG_KEY + (int)position;
}

static void build_table(flag_table *table, const gk_tool *tool) {
    for (const gk_flag *flag = tool->flags; flag && flag->key; flag++) {
        assert(table->own_count < MAX_FLAGS - GK_MAX_SHARED_FLAGS);
        table->flags[table->own_count++] = *flag;
    }
    table->count = table->own_count +
                   gk_list_shared_flags(tool->shared_flags, table->flags + table->own_count);

    char *letter = stpcpy(table->letters, ":");
    struct option *name = table->names;
    for (size_t i = 0; i < table->count; i++) {
        const gk_flag *flag = &table->flags[i];
        bool optional = flag->value && flag->value[0] == '[';
        if (flag->key < GK_FIRST_LONG_KEY) {
            *letter++ = (char)flag->key;
            letter = stpcpy(letter, optional ? "::" : flag->value ? ":" : "");
        }
        if (flag->name) {
            int takes = optional      ? optional_argument
                        : flag->value ? required_argument
                                      : no_argument;
            *name++ = (struct option){flag->name, takes, NULL, code_of(i)};
        }
    }
}

static size_t position_of(const flag_table *table, int code) {
    if (code >= GK_FIRST_LONG_KEY) {
        return (size_t)(code - GK_FIRST_LONG_KEY);
    }
    size_t position = 0;
    while (table->flags[position].key != code) {
        position++;
    }
    return position;
}

// The text lasts as long as the process, so that a tool may keep a gk_argument for later.
static const char *flag_name(const flag_table *table, size_t position) {
    static char names[MAX_FLAGS][32];
    const gk_flag *flag = &table->flags[position];
    if (flag->name) {
        snprintf(names[position], sizeof *names, "--%s", flag->name);
    } else {
        snprintf(names[position], sizeof *names, "-%c", flag->key);
    }
    return names[position];
}

GK_NORETURN static void refuse_name(const flag_table *table, const char *word) {
    size_t length = strcspn(word, "=");
    gk_quoted typed = gk_quote_bytes(word, length);
    gk_spelling spelling = {.typed = word + 2, .typed_length = length - 2};
    char matches[MAX_FLAGS * 32] = "";
    size_t used = 0;
    for (const struct option *option = table->names; option->name; option++) {
        gk_spelling_offer(&spelling, option->name, strlen(option->name));
        if (strncmp(option->name, word + 2, length - 2) == 0 && used < sizeof matches) {
            used += (size_t)snprintf(matches + used, sizeof matches - used, "%s--%s",
                                     used > 0 ? ", " : "", option->name);
        }
    }
    if (used > 0) { // getopt_long would have taken a single match
        gk_fail_usage("ambiguous option %s; it could be %s", typed.text, matches);
    }
    if (length == 3 && isalpha((unsigned char)word[2]) && strchr(table->letters, word[2])) {
        gk_fail_usage("unknown option %s; did you mean -%c?", typed.text, word[2]);
    }
    if (spelling.best) {
        gk_fail_usage("unknown option %s; did you mean --%s?", typed.text, spelling.best);
    }
    gk_fail_usage("unknown option %s", typed.text);
}

GK_NORETURN static void refuse(const flag_table *table, int code, const char *word) {
    if (code == ':') {
        gk_fail_usage("%s needs a value", flag_name(table, position_of(table, optopt)));
    }
    if (optopt >= GK_FIRST_LONG_KEY) {
        gk_fail_usage("%s takes no value", flag_name(table, position_of(table, optopt)));
    }
    if (optopt != 0) {
        gk_fail_usage("unknown option %s", gk_quote_bytes((char[]){'-', (char)optopt}, 2).text);
    }
    refuse_name(table, word);
}

// To getopt, -label is -l with the value "abel".
static void refuse_single_dash(const flag_table *table, const char *word) {
    for (const struct option *option = table->names; word && option->name; option++) {
        if (word[0] == '-' && strcmp(word + 1, option->name) == 0) {
            gk_fail_usage("unknown option %s; did you mean -%s?", gk_quote(word).text, word);
        }
    }
}

// The ranks join before any flag is judged, so that a mistake is reported once and not by each.
static bool asks_for_ranks(const flag_table *table, int argc, char **argv) {
    bool asks = false;
    char **words =
        memcpy(gk_alloc((size_t)argc, sizeof *words), argv, (size_t)argc * sizeof *words);
    for (int code; (code = getopt_long(argc, words, table->letters, table->names, NULL)) != -1;) {
        size_t position = code == '?' || code == ':' ? 0 : position_of(table, code);
        int key = position < table->own_count ? 0 : table->flags[position].key;
        if (key == 'h' || key == 'V') {
            asks = false;
            break;
        }
        asks |= key == GK_KEY_MPI;
    }
    free(words);
    optind = 0;
    return asks;
}

static void read_flags(const gk_tool *tool, void *context, int argc, char **argv,
                       gk_options *options) {
    flag_table table = {0};
    build_table(&table, tool);
    if (asks_for_ranks(&table, argc, argv)) {
        gk_ranks_join();
    }
    for (int code; (code = getopt_long(argc, argv, table.letters, table.names, NULL)) != -1;) {
        if (optarg == argv[optind - 1] + 2 || (code == '?' && optopt != 0)) {
            refuse_single_dash(&table, argv[code == '?' ? optind : optind - 1]);
        }
        if (code == '?' || code == ':') {
            refuse(&table, code, argv[optind - 1]);
        }
        size_t position = position_of(&table, code);
        int key = table.flags[position].key;
        gk_argument argument = {flag_name(&table, position), optarg};
        if (position < table.own_count) {
            tool->take_flag(context, key, argument);
        } else if (key == 'h') {
            gk_print_help(tool, table.flags, table.count);
            exit(GK_EXIT_OK);
        } else if (key == 'V') {
            gk_print_version(tool);
            exit(GK_EXIT_OK);
        } else {
            gk_take_shared_flag(options, key, argument);
        }
    }
}

gk_options gk_parse_options(const gk_tool *tool, void *context, int argc, char **argv) {
    gk_options options = {.started = gk_seconds()};
    gk_set_tool_name(tool->name);
    gk_output_prepare_process();

    read_flags(tool, context, argc, argv, &options);
    gk_settle_shared_flags(&options, tool->shared_flags);
    gk_check_launch(&options, tool);
    static gk_file_list files; // which the options point into until the process ends
    for (int word = optind; word < argc; word++) {
        gk_file_list_add(&files, argv[word]);
    }
    options.files = files.paths;
    options.file_count = files.count;

    if (!(tool->shared_flags & GK_FLAGS_RANKS)) {
        gk_require_memory(0); // a tool that holds its table checks once it knows the size
    }

    gk_set_quiet(options.quiet);
    if (!options.quiet && gk_rank() == 0) {
        gk_progress_enable();
    }
    gk_check_output_flag(&options,
                         (gk_argument){"--output", options.output ? options.output : "-"});
    gk_check_output_flag(&options, (gk_argument){"--report", options.report});
    gk_check_output_flag(&options, (gk_argument){"--plot", options.plot});
    // Nobody means to replace a file that a folder or a glob brought in.
    if (files.count > 0 && files.paths[0] != argv[optind]) {
        gk_protect_rows(&options);
    }
    options.read.keep_skipped_lines = gk_output_replaces_rows(&options);
    return options;
}

static void finish_outputs(void) {
    gk_output_commit();
    gk_progress_finish();
}

void gk_end_tool(gk_exit status) {
    gk_ranks_leave(finish_outputs, (int)status);
    _exit((int)status);
}

bool gk_reads_standard_input(const gk_options *options) {
    for (size_t file = 0; file < options->file_count; file++) {
        if (strcmp(options->files[file], "-") == 0) {
            return true;
        }
    }
    return options->file_count == 0;
}

void gk_require_probability_threshold(const gk_options *options) {
    double threshold = options->decision.threshold;
    if (threshold < 0 || threshold > 1) {
        gk_fail_usage("--threshold: %g is not a probability, from 0 to 1", threshold);
    }
}

gk_input_survey gk_survey_input(const gk_options *options) {
    gk_input_survey survey = {0};
    for (size_t file = 0; file == 0 || file < options->file_count; file++) {
        const char *path = options->file_count ? options->files[file] : "-";
        bool is_standard = strcmp(path, "-") == 0;
        struct stat status;
        if ((is_standard ? fstat(STDIN_FILENO, &status) : gk_stat_input(path, &status)) != 0) {
            gk_fail(GK_EXIT_IO, "cannot open %s: %s", is_standard ? "standard input" : path,
                    strerror(errno));
        }
        if (S_ISREG(status.st_mode)) {
            survey.bytes += (double)status.st_size;
        } else {
            survey.may_pause = true;
        }
    }
    return survey;
}
