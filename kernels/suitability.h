// How well a back end's operations suit a problem.
#ifndef GK_KERNELS_SUITABILITY_H
#define GK_KERNELS_SUITABILITY_H

typedef enum {
    GK_UNABLE,    // it must not be opened on this problem
    GK_ABLE,      // it gives the right answer, but a plainer back end would be as fast
    GK_PREFERRED, // it is worth choosing
} gk_suitability;

#endif
