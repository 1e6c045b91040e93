// The inner loops of the CPU back ends, compiled once for each instruction set.
#ifndef GK_KERNELS_CPU_OPS_H
#define GK_KERNELS_CPU_OPS_H

#include "kernels/cpu/isa.h"
#include "kernels/cpu/product.h"
#include "kernels/cpu/screen.h"
#include "kernels/ref/distance.h"

#include <stdint.h>

enum {
    GK_MOST_ROW_LANES = 48,
    GK_DIGIT_PADDING = 8, // a row of limbs is padded to a multiple of this
};

// For each row of a panel: the two lowest scores, and the first target that has the lowest.
typedef struct {
    float best[GK_MOST_ROW_LANES];
    float second[GK_MOST_ROW_LANES];
    uint32_t target[GK_MOST_ROW_LANES];
} gk_top_two;

typedef void gk_candidate_function(void *context, size_t lane, size_t target);

// Where the digits of weight * value go: limb i of column j is at [i * stride + j].
typedef struct {
    size_t width;
    size_t stride;
    int limbs;
    const double *rounders; // gk_sum_rounder of each limb
} gk_digit_rows;

typedef struct {
    size_t row_lanes; // of a panel of rows
    size_t target_lanes;

    void (*top_two)(const float *panel, const gk_screen_copy *targets, gk_top_two *result);

    // Calls `found` for each pair, among the panel's first `rows`, whose score is not above the
    // row's limit. Each row meets its targets in rising order. There is a limit for every lane,
    // which `found` may lower.
    void (*candidates)(const float *panel, size_t rows, const float *limits,
                       const gk_screen_copy *targets, gk_candidate_function *found, void *context);

    // gk_distance(GK_SQUARED, a, b, width).
    double (*squared_distance)(const double *a, const double *b, size_t width);

    // gk_distance from each of `count` consecutive rows to the query.
    void (*distances)(gk_measure measure, const double *rows, size_t count, const double *query,
                      size_t width, double *results);

    // Takes a row's digits out of one exact sum and puts them in another. Either may be NULL.
    void (*move_digits)(const gk_digit_rows *layout, const double *values, double weight,
                        int64_t *from, int64_t *to);

    void (*add_product)(const gk_product *product);
} gk_cpu_ops;

extern const gk_cpu_ops gk_baseline_ops;
#ifdef __x86_64__
extern const gk_cpu_ops gk_avx2_ops;
extern const gk_cpu_ops gk_avx512_ops;
#endif

// For an instruction set that is usable.
static inline const gk_cpu_ops *gk_cpu_ops_for(gk_isa isa) {
#ifdef __x86_64__
    if (isa != GK_ISA_BASELINE) {
        return isa == GK_ISA_AVX2 ? &gk_avx2_ops : &gk_avx512_ops;
    }
#endif
    (void)isa;
    return &gk_baseline_ops;
}

#endif
