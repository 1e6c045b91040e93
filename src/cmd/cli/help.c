#include "cmd/cli/help.h"

#include "common/version.h"
#include "io/output.h"
#include "kernels/gpu.h"
#include "runtime/ranks.h"

#include <stdio.h>
#include <string.h>

enum { LINE_WIDTH = 80, HELP_COLUMN = 27 };

typedef struct {
    char text[96];
} spelling;

// "-c, --columns COLS", with `indent` before a flag that has no letter.
static spelling spell(const gk_flag *flag, const char *indent, const char *after_letter) {
    spelling result;
    char letter[8];
    if (flag->key < GK_FIRST_LONG_KEY) {
        snprintf(letter, sizeof letter, "-%c%s", flag->key, flag->name ? after_letter : "");
    } else {
        snprintf(letter, sizeof letter, "%s", indent);
    }
    const char *value = flag->value ? flag->value : "";
    const char *joint = *value ? " " : "";
    if (*value == '[') {
        joint = "[=";
        value++;
    }
    snprintf(result.text, sizeof result.text, "%s%s%s%s%s", letter, flag->name ? "--" : "",
             flag->name ? flag->name : "", joint, value);
    return result;
}

static void describe(gk_output *output, const gk_flag *flag) {
    spelling name = spell(flag, "    ", ", ");
    gk_output_printf(output, "  %s", name.text);
    int column = 2 + (int)strlen(name.text);
    if (column + 2 > HELP_COLUMN) {
        gk_output_text(output, "\n");
        column = 0;
    }
    for (const char *line = flag->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        gk_output_printf(output, "%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] == '\n');
    }
}

static void list_briefly(gk_output *output, const gk_flag *flags, size_t count) {
    size_t column = LINE_WIDTH;
    for (size_t i = 0; i < count; i++) {
        if (flags[i].help) {
            continue;
        }
        spelling name = spell(&flags[i], "", "|");
        size_t length = 2 + strlen(name.text);
        if (column + length > LINE_WIDTH) {
            gk_output_text(output, "\n");
            column = 0;
        }
        gk_output_printf(output, "  %s", name.text);
        column += length;
    }
}

void gk_print_help(const gk_tool *tool, const gk_flag *flags, size_t count) {
    gk_output *output = gk_output_open(NULL);
    gk_output_printf(output, "Usage: %s %s\n%s\n", tool->name, tool->synopsis, tool->summary);
    for (size_t i = 0; i < count; i++) {
        if (flags[i].help) {
            describe(output, &flags[i]);
        }
    }
    gk_output_printf(output, "\nMore, described in %s(1) and gk(7):", tool->name);
    list_briefly(output, flags, count);
    gk_output_printf(output, "\n\nExamples:\n%s", tool->examples);
    gk_output_close(output);
}

void gk_print_version(const gk_tool *tool) {
    gk_output *output = gk_output_open(NULL);
    gk_output_printf(output, "%s %s (back ends: ref cpu%s%s)\n", tool->name, GK_VERSION,
                     gk_gpu_built_in() ? " cuda" : "", gk_ranks_are_built_in() ? " mpi" : "");
    gk_output_close(output);
}
