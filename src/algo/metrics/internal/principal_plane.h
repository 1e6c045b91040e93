// The plane of a sample's first two principal components, by subspace (orthogonal) iteration
// with a Rayleigh-Ritz step at the end, on one thread.
#ifndef GK_ALGO_METRICS_INTERNAL_PRINCIPAL_PLANE_H
#define GK_ALGO_METRICS_INTERNAL_PRINCIPAL_PLANE_H

#include "rows/rows.h"

typedef struct {
    size_t width;
    double *mean;
    double *axes[2];   // orthogonal, with the largest entry positive; of length 1, or 0 if unused
    size_t leaders[2]; // where those entries are
    double shares[2];  // of the sample's variance; 0 if it has none
} gk_principal_plane;

// For one row or more. The work is bounded, so among components of nearly equal variance it
// may settle on a mixture. The shares are always those of the axes that it gives.
gk_principal_plane gk_principal_plane_fit(const gk_rows *rows);
void gk_principal_plane_free(gk_principal_plane *plane);

double gk_principal_coordinate(const gk_principal_plane *plane, size_t axis, const double *vector);

#endif
