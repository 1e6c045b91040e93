#include "cmd/knn/reference_files.h"

#include "cmd/cli/file_clashes.h"
#include "common/error.h"

#include <string.h>
#include <unistd.h>

// Whether the paths differ, but only in their numbers.
static bool are_siblings(const char *a, const char *b) {
    static const char digits[] = "0123456789";
    bool differ = strcmp(a, b) != 0;
    while (*a && *b) {
        size_t in_a = strspn(a, digits);
        size_t in_b = strspn(b, digits);
        bool are_numbers = in_a > 0 && in_b > 0;
        if (!are_numbers && *a != *b) {
            return false;
        }
        a += are_numbers ? in_a : 1;
        b += are_numbers ? in_b : 1;
    }
    return differ && *a == *b;
}

void gk_take_reference(gk_reference_files *reference, gk_argument argument) {
    gk_file_list_add(&reference->files, gk_argument_text(argument));
    const char *next = reference->words[optind];
    if (argument.text == reference->words[optind - 1] && next &&
        are_siblings(argument.text, next)) {
        reference->before_sibling = argument.text;
        reference->sibling = next;
    }
}

void gk_check_reference_files(const gk_reference_files *reference, const gk_options *shared) {
    // Queries that are all siblings, as in --ref part1.csv part2.csv, are what they seem.
    for (size_t file = 0; reference->sibling && file < shared->file_count; file++) {
        if (!are_siblings(reference->before_sibling, shared->files[file])) {
            gk_fail(
                GK_EXIT_USAGE,
                "--ref takes only %s, so %s would be queries; quote the glob or repeat --ref to "
                "search both, or put -- before the queries",
                reference->before_sibling, reference->sibling);
        }
    }
    for (size_t file = 0; file < reference->files.count; file++) {
        gk_check_input_flag((gk_argument){"--ref", reference->files.paths[file]});
    }
}
