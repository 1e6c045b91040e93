// gk_residuals (kernels/softmax.h) for many rows at once, with vectorised exponentials.
#ifndef GK_KERNELS_CPU_LOGREG_RESIDUALS_H
#define GK_KERNELS_CPU_LOGREG_RESIDUALS_H

#include "kernels/softmax.h"

#include <stdint.h>

// Each row's scores begin `pitch` values after the last's. With over two classes they are padded
// to a multiple of 4, and the padding becomes 0. `weights` may be NULL.
gk_fit gk_cpu_residuals(double *scores, size_t pitch, size_t rows, size_t classes,
                        const uint32_t *labels, const double *weights);

#endif
