// gk-kmeans's command line.
#ifndef GK_CMD_KMEANS_FLAGS_H
#define GK_CMD_KMEANS_FLAGS_H

#include "algo/kmeans/kmeans_range.h"
#include "cmd/cli/options.h"

typedef struct {
    gk_options shared;
    gk_kmeans_options kmeans;
    gk_kmeans_range range; // points at `kmeans`, so these flags must not be copied
    bool cosine;
    bool metric_given;
    const char *init_path;
    const char *save_path;
    const char *centroids_path;
    const char *profile_path;
} gk_kmeans_flags;

// Does not return if the flags contradict each other.
void gk_parse_kmeans_flags(gk_kmeans_flags *flags, int argc, char **argv);

#endif
