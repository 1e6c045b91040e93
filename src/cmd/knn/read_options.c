#include "cmd/knn/read_options.h"

#include "table/format.h"

#include <string.h>
#include <strings.h>

static bool shows_its_format(const char *path) {
    return gk_format_of_file(path) != GK_FORMAT_DETECT;
}

// Raw floats have no structure to check, so a .npy reference that was read as the queries' --format
// would give wrong neighbours and no error.
static void divide_format(const gk_knn_flags *flags, gk_knn_read_options *options) {
    const gk_options *shared = &flags->shared;
    bool queries_show = shared->file_count > 0;
    for (size_t file = 0; queries_show && file < shared->file_count; file++) {
        queries_show = shows_its_format(shared->files[file]);
    }
    if (queries_show != shows_its_format(flags->reference.files.paths[0])) {
        (queries_show ? &options->queries : &options->reference)->format = GK_FORMAT_DETECT;
    }
}

static bool is_position(const char *column) {
    return column[strspn(column, "0123456789 ")] == '\0' || strcasecmp(column, "last") == 0;
}

// --label is then for the queries. A column of that name in the reference is still no feature, but
// one in that position may well be.
static void take_labels_from_file(const gk_knn_flags *flags, gk_knn_read_options *options) {
    const char *label = options->reference.label;
    options->reference.label = NULL;
    options->reference.labels = flags->reference_labels;
    if (label && !is_position(label)) {
        options->label = (gk_text_column){.flag = "--label", .column = label, .optional = true};
        options->reference.text_columns = &options->label;
        options->reference.text_column_count = 1;
    }
}

void gk_knn_divide_read_options(const gk_knn_flags *flags, gk_knn_read_options *options) {
    *options = (gk_knn_read_options){flags->shared.read, .queries = flags->shared.read};
    options->queries.refuse_extra_columns = true;
    options->queries.across_ranks = false;
    options->reference.id_is_optional = true;
    options->reference.keep_text = false;
    options->reference.labels = NULL;
    // --id is then for the other side.
    options->reference.ids = flags->reference_ids;
    options->reference.id = options->reference.ids ? NULL : options->reference.id;
    options->queries.id = options->queries.ids ? NULL : options->queries.id;
    if (flags->reference_labels) {
        take_labels_from_file(flags, options);
    }
    if (flags->shared.read.format != GK_FORMAT_DETECT) {
        divide_format(flags, options);
    }
}
