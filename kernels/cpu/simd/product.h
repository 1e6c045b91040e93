// The float64 matrix product behind training and scoring on the CPU.
#ifndef GK_KERNELS_CPU_SIMD_PRODUCT_H
#define GK_KERNELS_CPU_SIMD_PRODUCT_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/vectors.h"

// sums[i][j] = fma(left(i, k), right[k][j], sums[i][j]) for each k in turn, so the bits depend on
// neither the instruction set nor the threads. The lines of `right` and `sums` must reach to
// gk_pitch_for(columns), and some of that padding is multiplied too.
typedef struct {
    size_t rows;
    size_t columns;
    size_t depth;
    const double *left; // left(i, k) is left[i * left_row_step + k * left_depth_step]
    size_t left_row_step;
    size_t left_depth_step;
    const double *right;
    size_t right_pitch;
    double *sums;
    size_t sums_pitch;
} gk_product;

// Uses several threads if the product is large.
void gk_add_product(gk_isa isa, const gk_product *product);

double gk_host_dot(const double *a, const double *b, size_t count);

// to[j][i] = from[i][j].
void gk_transpose(const double *from, size_t rows, size_t columns, size_t from_pitch, double *to,
                  size_t to_pitch);

#endif
