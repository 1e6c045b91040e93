// gk-knn's command line.
#ifndef GK_CMD_KNN_FLAGS_H
#define GK_CMD_KNN_FLAGS_H

#include "algo/knn/vote.h"
#include "cmd/cli/options.h"
#include "cmd/knn/reference_files.h"

typedef struct {
    gk_options shared;
    gk_search_options search;
    gk_reference_files reference; // none under --self
    const char *reference_labels;
    const char *reference_ids;
    bool votes;
    gk_vote_weights weights;
    bool groups;
    bool unique;
    bool duplicates;
    const char *show;
    gk_format format; // of the neighbours: an array's, or CSV for any list
} gk_knn_flags;

// Does not return if the flags contradict each other.
gk_knn_flags gk_parse_knn_flags(int argc, char **argv);

#endif
