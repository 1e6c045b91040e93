// One float64 matrix step of a warp, on the tensor cores where the card has them for float64.
#pragma once

#include "kernels/cuda/runtime/device.cuh"

namespace gk {

// A lane's place in the fragments below.
__device__ inline int fragment_row() {
    return threadIdx.x % kWarp / 4;
}

__device__ inline int fragment_depth() {
    return threadIdx.x % 4;
}

// 8 x 8 sums over a depth of 4.
__device__ inline void multiply_eighths(double &even, double &odd, double left, double right) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(even), "+d"(odd)
        : "d"(left), "d"(right));
#else
#pragma unroll 1
    for (int depth = 0; depth < 4; depth++) {
        double factor = __shfl_sync(kWholeWarp, left, depth, 4);
        even = fma(factor, __shfl_sync(kWholeWarp, right, 8 * fragment_depth() + depth), even);
        odd = fma(factor, __shfl_sync(kWholeWarp, right, 8 * fragment_depth() + 4 + depth), odd);
    }
#endif
}

// 16 x 8 sums over a depth of 8. With g = fragment_row() and t = fragment_depth(), a lane holds
//   left   (g, t)   (g + 8, t)    (g, t + 4)   (g + 8, t + 4)
//   right  (t, g)   (t + 4, g)
//   sums   (g, 2t)  (g, 2t + 1)   (g + 8, 2t)  (g + 8, 2t + 1)
__device__ inline void multiply_fragments(double (&sums)[4], const double (&left)[4],
                                          double right_low, double right_high) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(left[0]), "d"(left[1]), "d"(left[2]), "d"(left[3]), "d"(right_low), "d"(right_high));
#else
    multiply_eighths(sums[0], sums[1], left[0], right_low);
    multiply_eighths(sums[2], sums[3], left[1], right_low);
    multiply_eighths(sums[0], sums[1], left[2], right_high);
    multiply_eighths(sums[2], sums[3], left[3], right_high);
#endif
}

} // namespace gk
