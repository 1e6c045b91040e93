// Decides which of the flags that describe input apply to the reference, and which to the queries.
#ifndef GK_CMD_KNN_READ_OPTIONS_H
#define GK_CMD_KNN_READ_OPTIONS_H

#include "cmd/knn/flags.h"

typedef struct {
    gk_read_options reference;
    gk_read_options queries; // still to be given the reference's schema
    gk_text_column label;
} gk_knn_read_options;

// For a search with --ref. It may look at the files' first bytes. *options points into itself, so
// it must stay where it is.
void gk_knn_divide_read_options(const gk_knn_flags *flags, gk_knn_read_options *options);

#endif
