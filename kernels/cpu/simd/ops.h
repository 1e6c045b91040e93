// The inner loops of the CPU back ends, compiled once for each instruction set.
#ifndef GK_KERNELS_CPU_SIMD_OPS_H
#define GK_KERNELS_CPU_SIMD_OPS_H

#include "kernels/cpu/screen/screen.h"
#include "kernels/cpu/simd/isa.h"
#include "kernels/ref/distance.h"
#include "kernels/vectors.h"

#include <stdint.h>

enum { GK_PANEL_ROWS = 32 };
enum { GK_DIGIT_PADDING = 8 }; // a row of limbs is padded to a multiple of this

// Where the digits of weight * value go: limb i of column j is at [i * stride + j].
typedef struct {
    size_t width;
    size_t stride;
    int limbs;
    const double *rounders; // gk_sum_rounder of each limb
} gk_digit_rows;

// sums[i][j] = fma(left(i, k), right[k][j], sums[i][j]) for each k in turn, so the bits depend on
// neither the instruction set nor the threads. The rows of `right` and `sums` must reach to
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

// The same in float32, where the rows must reach to a multiple of this.
enum { GK_FLOAT_PITCH_STEP = 16 };

typedef struct {
    size_t rows;
    size_t columns;
    size_t depth;
    const float *left;
    size_t left_row_step;
    size_t left_depth_step;
    const float *right;
    size_t right_pitch;
    float *sums;
    size_t sums_pitch;
} gk_float_product;

typedef struct {
    gk_screen_ops screen; // in float32

    // gk_distance(GK_SQUARED, a, b, width).
    double (*squared_distance)(const double *a, const double *b, size_t width);

    // gk_distance from each of `count` consecutive rows to the query.
    void (*distances)(gk_measure measure, const double *rows, size_t count, const double *query,
                      size_t width, double *results);

    // The squared distances from a row to each of GK_PANEL_ROWS others, which are stored column by
    // column. Each is summed in the columns' order, so the bits are not those of gk_distance, but
    // are the same on every instruction set.
    void (*panel_distances)(const double *panel, const double *row, size_t width, double *squares);

    // Takes a row's digits out of one exact sum and puts them in another. Either may be NULL.
    void (*move_digits)(const gk_digit_rows *layout, const double *values, double weight,
                        int64_t *from, int64_t *to);

    void (*add_product)(const gk_product *product);
    void (*add_float_product)(const gk_float_product *product);
} gk_cpu_ops;

extern const gk_cpu_ops gk_baseline_ops;
extern const gk_cpu_ops gk_neon_ops;
extern const gk_cpu_ops gk_avx2_ops;
extern const gk_cpu_ops gk_avx512_ops;
extern const gk_screen_ops gk_avx512_bf16_screen;
extern const gk_screen_ops gk_amx_screen;
extern const gk_screen_ops gk_vnni_screen;
extern const gk_screen_ops gk_amx_int8_screen;

// For an instruction set that is usable.
static inline const gk_cpu_ops *gk_cpu_ops_for(gk_isa isa) {
#if defined(__x86_64__)
    if (isa != GK_ISA_BASELINE) {
        return isa == GK_ISA_AVX2 ? &gk_avx2_ops : &gk_avx512_ops;
    }
#elif defined(__aarch64__)
    if (isa == GK_ISA_NEON) {
        return &gk_neon_ops;
    }
#endif
    (void)isa;
    return &gk_baseline_ops;
}

// The screen to begin with. Narrow rows gain little from bfloat16, and it separates them poorly.
static inline const gk_screen_ops *gk_fastest_screen(gk_isa isa, size_t width) {
#ifdef GK_BFLOAT16_BUILT_IN
    if (width >= 24 && isa >= GK_ISA_AVX512_BF16) {
        return isa == GK_ISA_AMX ? &gk_amx_screen : &gk_avx512_bf16_screen;
    }
#endif
    (void)width;
    return &gk_cpu_ops_for(isa)->screen;
}

// NULL if the instruction set has none.
static inline const gk_screen_ops *gk_int8_screen(gk_isa isa) {
#ifdef GK_BFLOAT16_BUILT_IN
    if (isa >= GK_ISA_AVX512 && __builtin_cpu_supports("avx512vnni")) {
        return isa == GK_ISA_AMX ? &gk_amx_int8_screen : &gk_vnni_screen;
    }
#endif
    (void)isa;
    return NULL;
}

#endif
