// Products with the design matrix in plain loops, for dense rows or sparse.
#ifndef GK_KERNELS_REF_DESIGN_H
#define GK_KERNELS_REF_DESIGN_H

#include "kernels/design.h"

extern const gk_design_kernel gk_design_ref_kernel;

#endif
