// Centroids in files: those that --init starts from and those that --centroids writes.
#ifndef GK_CMD_KMEANS_CENTROID_FILE_H
#define GK_CMD_KMEANS_CENTROID_FILE_H

#include "algo/kmeans/kmeans.h"
#include "model/model.h"

// A model, or a table of centroids in the input's units.
typedef struct {
    const char *name;
    char *path; // of a copy, if `name` is a pipe
    bool is_model;
    gk_model model;
    size_t k; // for a table, an estimate until it is loaded
} gk_centroid_file;

// Call it before reading the input, so that a bad file fails early.
gk_centroid_file gk_centroid_file_open(const char *name);

// The centroids in the input's feature space, which the caller frees. Features are matched by name
// where both sides have names, else by position. Closes the file, leaving only `k`.
double *gk_centroid_file_load(gk_centroid_file *file, const gk_kmeans_input *input,
                              bool input_is_named);

// In the input's units: an array if the path names one, else CSV.
void gk_centroid_file_write(const char *path, const gk_kmeans_input *input,
                            const gk_kmeans_result *result);

#endif
