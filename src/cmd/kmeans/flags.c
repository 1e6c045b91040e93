#include "cmd/kmeans/flags.h"

#include "cmd/cli/file_clashes.h"
#include "common/error.h"

#include <stdlib.h>
#include <string.h>

typedef enum {
    KEY_K = 'k',
    KEY_INIT = GK_FIRST_LONG_KEY,
    KEY_RESTARTS,
    KEY_REFINE,
    KEY_MAX_ITER,
    KEY_TOL,
    KEY_LOSS_TOL,
    KEY_METRIC,
    KEY_SAVE,
    KEY_CENTROIDS,
    KEY_PROFILE,
} flag_key;

static const gk_flag own_flags[] = {
    {KEY_K, NULL, "N",
     "the number of clusters; A:B or A,B,C tries each,\nand keeps the one with the best "
     "silhouette"},
    {KEY_INIT, "init", "HOW",
     "auto (default), kmeans++, random, first, or a FILE\nof centroids or a model, which implies "
     "-k"},
    {KEY_RESTARTS, "restarts", "N", "starts to try (default: more for small jobs)"},
    {KEY_REFINE, "refine", "N", "centroid swaps to try afterwards (likewise)"},
    {KEY_MAX_ITER, "max-iter", "N", "the most iterations in a run (default 300)"},
    {KEY_TOL, "tol", "X", "stop when centroids move less (default 1e-4)"},
    {KEY_LOSS_TOL, "loss-tol", "X", NULL},
    {KEY_METRIC, "metric", "NAME", "euclidean (default) or cosine"},
    {KEY_SAVE, "save", "FILE", "write the model"},
    {KEY_CENTROIDS, "centroids", "FILE", "write the centroids, as CSV, .npy or .fbin"},
    {KEY_PROFILE, "profile", "FILE", "write what sets each cluster apart, as CSV"},
    {0},
};

static void take_init(gk_kmeans_flags *flags, gk_argument argument) {
    static const char *const methods[] = {[GK_INIT_AUTO] = "auto",
                                          [GK_INIT_PLUS_PLUS] = "kmeans++",
                                          [GK_INIT_RANDOM] = "random",
                                          [GK_INIT_FIRST] = "first"};
    const char *text = gk_argument_text(argument);
    flags->kmeans.init = GK_INIT_AUTO;
    while (flags->kmeans.init != GK_INIT_GIVEN && strcmp(text, methods[flags->kmeans.init]) != 0) {
        flags->kmeans.init++;
    }
    if (strcmp(text, "k-means++") == 0) { // scikit-learn's spelling
        flags->kmeans.init = GK_INIT_PLUS_PLUS;
    }
    flags->init_path = flags->kmeans.init == GK_INIT_GIVEN ? text : NULL;
}

static void take_k(gk_kmeans_flags *flags, gk_argument argument) {
    if (argument.text[0] && (strchr(argument.text + 1, '-') || strstr(argument.text, ".."))) {
        gk_fail_argument(argument, "a whole number, or a range such as 2:8");
    }
    free(flags->range.listed);
    flags->range.listed = NULL;
    if (strchr(argument.text, ',')) {
        size_t count = 0;
        flags->range.listed = gk_argument_integers(argument, 2, INT32_MAX, &count);
        flags->kmeans.k = flags->range.listed[0];
        flags->range.last_k = flags->range.listed[count - 1];
        return;
    }
    if (!strchr(argument.text, ':')) {
        flags->kmeans.k = gk_argument_integer(argument, 1, INT32_MAX);
        flags->range.last_k = 0;
        return;
    }
    // One cluster has no silhouette.
    gk_integer_range range = gk_argument_range(argument, 2, INT32_MAX);
    flags->kmeans.k = range.first;
    flags->range.last_k = range.last;
}

static void take_flag(void *context, int key, gk_argument argument) {
    gk_kmeans_flags *flags = context;
    switch ((flag_key)key) {
    case KEY_K:
        take_k(flags, argument);
        break;
    case KEY_INIT:
        take_init(flags, argument);
        break;
    case KEY_RESTARTS:
        flags->kmeans.restarts = gk_argument_integer(argument, 1, INT32_MAX);
        break;
    case KEY_REFINE:
        flags->kmeans.swaps = gk_argument_integer(argument, 0, INT32_MAX);
        break;
    case KEY_MAX_ITER:
        flags->kmeans.max_iterations = gk_argument_integer(argument, 0, INT64_MAX);
        break;
    case KEY_TOL:
        flags->kmeans.tol = gk_argument_number(argument, 0);
        flags->kmeans.tol_given = true;
        break;
    case KEY_LOSS_TOL:
        flags->kmeans.loss_tol = gk_argument_number(argument, 0);
        break;
    case KEY_METRIC:
        flags->cosine = gk_argument_choice(argument, "euclidean|cosine") == 1;
        flags->metric_given = true;
        break;
    case KEY_SAVE:
        flags->save_path = gk_argument_text(argument);
        break;
    case KEY_PROFILE:
        flags->profile_path = gk_argument_text(argument);
        break;
    case KEY_CENTROIDS:
        flags->centroids_path = gk_argument_text(argument);
        break;
    }
}

static const gk_tool tool = {
    .name = "gk-kmeans",
    .synopsis = "-k N [OPTION]... [FILE]...",
    .summary = "Group rows into N clusters. Each row is written back with its cluster and its\n"
               "distance to that cluster's centroid.\n",
    .examples = "  gk-kmeans -k 8 -x name,segment --scale standard customers.csv > out.csv\n"
                "  gk-kmeans -k 1024 --metric cosine --centroids codebook.npy vectors.npy\n"
                "  gk-kmeans -k 3 --label species iris.csv | gk-eval --label species\n",
    .shared_flags = GK_FLAGS_FEATURES | GK_FLAGS_RANKS | GK_FLAGS_ID | GK_FLAGS_LABEL |
                    GK_FLAGS_WEIGHT | GK_FLAGS_ROWS_OUT | GK_FLAGS_COMPUTE | GK_FLAGS_STRICT |
                    GK_FLAGS_PLOT,
    .flags = own_flags,
    .take_flag = take_flag,
};

void gk_parse_kmeans_flags(gk_kmeans_flags *flags, int argc, char **argv) {
    gk_kmeans_options *kmeans = &flags->kmeans;
    *kmeans = (gk_kmeans_options){
        .restarts = GK_BY_JOB_SIZE, .swaps = GK_BY_JOB_SIZE, .max_iterations = 300, .tol = 1e-4};
    flags->shared = gk_parse_options(&tool, flags, argc, argv);
    flags->shared.read.missing_weight_is_zero = true;
    kmeans->seed = flags->shared.seed;
    kmeans->verbose = flags->shared.verbose;
    if (kmeans->k == 0 && !flags->init_path) {
        gk_fail_usage("give the number of clusters with -k N");
    }
    flags->range.options = kmeans;
    if (flags->range.last_k != 0 && flags->init_path) {
        gk_fail_usage("--init FILE gives the number of clusters, so -k cannot be a range");
    }
    bool searches = (kmeans->restarts != GK_BY_JOB_SIZE && kmeans->restarts > 1) ||
                    (kmeans->swaps != GK_BY_JOB_SIZE && kmeans->swaps > 0);
    if (searches && (flags->init_path || kmeans->init == GK_INIT_FIRST)) {
        gk_fail_usage("--init %s means one plain run, with no --restarts or --refine",
                      flags->init_path ? "FILE" : "first");
    }
    if (flags->init_path && strcmp(flags->init_path, "-") == 0 &&
        gk_reads_standard_input(&flags->shared)) {
        gk_fail_usage("--init and the rows cannot both come from standard input");
    }
    gk_check_output_flag(&flags->shared, (gk_argument){"--save", flags->save_path});
    gk_check_output_flag(&flags->shared, (gk_argument){"--centroids", flags->centroids_path});
    gk_check_output_flag(&flags->shared, (gk_argument){"--profile", flags->profile_path});
    gk_check_start_flag((gk_argument){"--init", flags->init_path},
                        (const char *[]){"--save", "--centroids", NULL});
}
