// The matrix step of mma_f64.cuh to about the precision of float32, as three TF32 products.
#pragma once

#include "kernels/cuda/ptx/mma_f64.cuh"

namespace gk {

constexpr int kOldestTf32Capability = 80;

// The tensor cores ignore the last 13 bits of each operand.
__device__ inline void multiply_tf32(float (&sums)[4], const float (&left)[4], float right_low,
                                     float right_high) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(__float_as_uint(left[0])), "r"(__float_as_uint(left[1])),
          "r"(__float_as_uint(left[2])), "r"(__float_as_uint(left[3])),
          "r"(__float_as_uint(right_low)), "r"(__float_as_uint(right_high)));
#else
    __trap();
#endif
}

__device__ inline float ignored_by_tf32(float value) {
    return value - __uint_as_float(__float_as_uint(value) & ~0x1fffU);
}

__device__ inline void multiply_fragments(float (&sums)[4], const float (&left)[4], float right_low,
                                          float right_high) {
    const float left_rest[] = {ignored_by_tf32(left[0]), ignored_by_tf32(left[1]),
                               ignored_by_tf32(left[2]), ignored_by_tf32(left[3])};
    multiply_tf32(sums, left_rest, right_low, right_high);
    multiply_tf32(sums, left, ignored_by_tf32(right_low), ignored_by_tf32(right_high));
    multiply_tf32(sums, left, right_low, right_high);
}

} // namespace gk
