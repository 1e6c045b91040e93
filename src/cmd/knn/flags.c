#include "cmd/knn/flags.h"

#include "cmd/cli/file_clashes.h"
#include "table/write/array_writer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_K = 5 };

typedef enum {
    KEY_REF = 'r',
    KEY_K = 'k',
    KEY_REF_LABELS = GK_FIRST_LONG_KEY,
    KEY_REF_IDS,
    KEY_SELF,
    KEY_RADIUS,
    KEY_METRIC,
    KEY_VOTE,
    KEY_GROUPS,
    KEY_UNIQUE,
    KEY_DUPLICATES,
    KEY_SHOW,
} flag_key;

static const gk_flag own_flags[] = {
    {KEY_REF, "ref", "FILE", "the rows to search; each other FILE holds queries"},
    {KEY_SELF, "self", NULL, "search the input against itself instead"},
    {KEY_K, NULL, "N", "the number of neighbours (default 5)"},
    {KEY_RADIUS, "radius", "R", "every neighbour at a distance of at most R"},
    {KEY_METRIC, "metric", "NAME", "euclidean, cosine, dot, manhattan or haversine"},
    {KEY_SHOW, "show", "COLS", "add these columns of the query and the neighbour"},
    {KEY_VOTE, "vote", "[HOW]", "predict labels; uniform (default) or by distance"},
    {KEY_REF_LABELS, "ref-labels", "FILE", "the reference's labels, from a file"},
    {KEY_REF_IDS, "ref-ids", "FILE", NULL},
    {KEY_GROUPS, "groups", NULL, "with --self --radius: group rows that are linked"},
    {KEY_UNIQUE, "unique", NULL, "with --radius: drop the near duplicates"},
    {KEY_DUPLICATES, "duplicates", NULL, "with --radius: add the row that each duplicates"},
    {0},
};

static void take_flag(void *context, int key, gk_argument argument) {
    gk_knn_flags *flags = context;
    switch ((flag_key)key) {
    case KEY_REF:
        gk_take_reference(&flags->reference, argument);
        break;
    case KEY_REF_LABELS:
        flags->reference_labels = gk_argument_text(argument);
        break;
    case KEY_REF_IDS:
        flags->reference_ids = gk_argument_text(argument);
        break;
    case KEY_SELF:
        flags->search.self = true;
        break;
    case KEY_K:
        flags->search.k = gk_argument_integer(argument, 1, INT64_MAX);
        break;
    case KEY_RADIUS:
        flags->search.radius = gk_argument_number(argument, -INFINITY);
        break;
    case KEY_METRIC:
        flags->search.metric =
            gk_argument_choice(argument, "euclidean|cosine|dot|manhattan|haversine");
        break;
    case KEY_VOTE:
        flags->votes = true;
        flags->weights =
            argument.text ? gk_argument_choice(argument, "uniform|distance") : GK_VOTE_UNIFORM;
        break;
    case KEY_GROUPS:
        flags->groups = true;
        break;
    case KEY_UNIQUE:
        flags->unique = true;
        break;
    case KEY_DUPLICATES:
        flags->duplicates = true;
        break;
    case KEY_SHOW:
        flags->show = gk_argument_text(argument);
        break;
    }
}

static const gk_tool tool = {
    .name = "gk-knn",
    .synopsis = "--ref FILE|--self [OPTION]... [FILE]...",
    .summary = "List each query's exact nearest neighbours as query,rank,neighbor,distance, or\n"
               "as a matrix of row numbers with -o FILE.npy, .ivecs or .ibin.\n",
    .examples = "  gk-knn -k 10 --metric cosine --ref catalogue.npy queries.npy > neighbours.csv\n"
                "  gk-knn --self --radius 0.05 --unique --id sku products.csv > distinct.csv\n"
                "  gk-knn --vote -l species --ref train.csv test.csv | gk-eval -l species\n",
    .shared_flags = GK_FLAGS_FEATURES | GK_FLAGS_RANKS | GK_FLAGS_ID | GK_FLAGS_LABEL |
                    GK_FLAGS_ROWS_OUT | GK_FLAGS_COMPUTE | GK_FLAGS_PLOT | GK_FLAGS_DRIFT,
    .flags = own_flags,
    .take_flag = take_flag,
};

static int is_dash(const char *path) {
    return path && strcmp(path, "-") == 0;
}

static void check_inputs(const gk_knn_flags *flags) {
    const gk_file_list *reference = &flags->reference.files;
    if (flags->search.self == (reference->count > 0)) {
        gk_fail_usage("give the rows to search with --ref FILE, or give --self%s",
                      flags->search.self ? ", but not both" : "");
    }
    if (flags->search.self && flags->reference_labels) {
        gk_fail_usage("--ref-labels needs --ref; with --self, use --labels");
    }
    if (flags->search.self && flags->reference_ids) {
        gk_fail_usage("--ref-ids needs --ref; with --self, use --ids");
    }
    int readers = is_dash(flags->reference_ids) + is_dash(flags->shared.read.ids) +
                  is_dash(flags->reference_labels) + is_dash(flags->shared.read.labels) +
                  gk_reads_standard_input(&flags->shared);
    for (size_t file = 0; file < reference->count; file++) {
        readers += is_dash(reference->paths[file]);
    }
    if (readers > 1) {
        gk_fail_usage(
            "only one of the queries, the reference, the ids and the labels can come from "
            "standard input");
    }
}

static void check_vote(const gk_knn_flags *flags) {
    // getopt takes an optional value only after "=", and leaves any other as a file's name.
    for (size_t file = 0; file < flags->shared.file_count; file++) {
        const char *word = flags->shared.files[file];
        if ((strcmp(word, "uniform") == 0 || strcmp(word, "distance") == 0) &&
            access(word, F_OK) != 0) {
            gk_fail_usage("write --vote=%s, with no space", word);
        }
    }
    if (flags->weights == GK_VOTE_DISTANCE && flags->search.metric == GK_DOT) {
        gk_fail_usage("--vote=distance needs distances that are never negative, not --metric dot");
    }
}

static void check_groups(const gk_knn_flags *flags) {
    if (!flags->search.self || isinf(flags->search.radius)) {
        gk_fail_usage("--groups needs --self and --radius");
    }
    if (flags->search.k) {
        gk_fail_usage("--groups links every pair within the radius, so it takes no -k");
    }
}

// The flag that chooses another output than a plain list, or NULL.
static const char *output_flag(const gk_knn_flags *flags) {
    const char *given[] = {flags->groups ? "--groups" : NULL, flags->unique ? "--unique" : NULL,
                           flags->duplicates ? "--duplicates" : NULL,
                           flags->votes ? "--vote" : NULL, flags->show ? "--show" : NULL};
    const char *first = NULL;
    for (size_t at = 0; at < sizeof given / sizeof *given; at++) {
        if (first && given[at]) {
            gk_fail_usage("give %s or %s, not both", first, given[at]);
        }
        first = first ? first : given[at];
    }
    return first;
}

// Against a reference, a duplicate is a query whose nearest neighbour is within the radius.
static void search_for_duplicates(gk_search_options *search, const char *flag) {
    if (isinf(search->radius)) {
        gk_fail_usage("%s needs --radius, which is 0 for exact copies", flag);
    }
    if (search->k) {
        gk_fail_usage("%s looks at every row within the radius, so it takes no -k", flag);
    }
    if (search->self) {
        search->wanted = GK_NEAREST_KEPT;
    } else {
        search->k = 1;
    }
}

static gk_format matrix_format_or_csv(gk_format format) {
    bool is_matrix = gk_can_write_array(format, GK_ARRAY_OF_INTEGERS) ||
                     gk_can_write_array(format, GK_ARRAY_OF_NUMBERS);
    return is_matrix ? format : GK_FORMAT_CSV;
}

static void check_matrix(const gk_knn_flags *flags) {
    if (output_flag(flags) || isfinite(flags->search.radius)) {
        gk_fail_usage("-o %s is a matrix of k neighbours for each query, so it cannot go with %s",
                      flags->shared.output, output_flag(flags) ? output_flag(flags) : "--radius");
    }
    if (flags->search.k > INT32_MAX) {
        gk_fail_usage("-o %s can hold at most %d neighbours for each query", flags->shared.output,
                      INT32_MAX);
    }
}

gk_knn_flags gk_parse_knn_flags(int argc, char **argv) {
    gk_knn_flags flags = {.search.radius = INFINITY, .reference.words = argv};
    gk_options shared = gk_parse_options(&tool, &flags, argc, argv);
    flags.shared = shared;
    flags.format = matrix_format_or_csv(shared.read.output_format);
    check_inputs(&flags);
    gk_check_reference_files(&flags.reference, &flags.shared);
    gk_check_input_flag((gk_argument){"--ref-labels", flags.reference_labels});
    gk_check_input_flag((gk_argument){"--ref-ids", flags.reference_ids});
    if (flags.search.radius < 0 && flags.search.metric != GK_DOT) {
        gk_fail_usage("--radius can be negative only with --metric dot");
    }
    if (flags.search.metric == GK_HAVERSINE &&
        (shared.scale != GK_SCALE_NONE || shared.read.categorical)) {
        gk_fail_usage("--metric haversine takes degrees as they are, so it cannot go with %s",
                      shared.read.categorical ? "--categorical" : "--scale");
    }
    const char *output = output_flag(&flags);
    if (flags.unique || flags.duplicates) {
        search_for_duplicates(&flags.search, output);
    }
    if (flags.groups) {
        check_groups(&flags);
    }
    if (flags.votes) {
        check_vote(&flags);
    }
    if (flags.format != GK_FORMAT_CSV) {
        check_matrix(&flags);
    } else {
        gk_row_output_format(shared.output);
    }
    if (flags.search.k == 0) {
        flags.search.k = isfinite(flags.search.radius) ? SIZE_MAX : DEFAULT_K;
    }
    flags.search.unordered = flags.groups;
    if (flags.groups && !shared.plot) { // the picture needs each row's nearest neighbour
        flags.search.wanted = GK_CONNECTIONS;
    }
    flags.shared.read.show = flags.show;
    flags.shared.read.keep_text &= output && !flags.show;
    if (!flags.shared.read.keep_text) {
        gk_protect_rows(&flags.shared);
    }
    return flags;
}
