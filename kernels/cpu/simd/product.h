// The float64 matrix product behind training and scoring on the CPU.
#ifndef GK_KERNELS_CPU_SIMD_PRODUCT_H
#define GK_KERNELS_CPU_SIMD_PRODUCT_H

#include "kernels/cpu/simd/ops.h"
#include "kernels/vectors.h"

// Uses several threads if the product is large.
void gk_add_product(gk_isa isa, const gk_product *product);

// The same where `right` is a square with only zeros below its diagonal, or else above it.
void gk_add_triangular_product(gk_isa isa, const gk_product *product, bool is_upper);

double gk_host_dot(const double *a, const double *b, size_t count);

// to[j][i] = from[i][j].
void gk_transpose(const double *from, size_t rows, size_t columns, size_t from_pitch, double *to,
                  size_t to_pitch);

#endif
