// Float64 sums whose order is set by their shape, never by which block finishes first.
#pragma once

#include "kernels/cuda/runtime/device.cuh"

namespace gk {

// Every lane gets the sum of its aligned group of `kLanes`.
template <int kLanes = kWarp, typename T>
__device__ T sum_over_lanes(T value) {
#pragma unroll
    for (int half = kLanes / 2; half > 0; half /= 2) {
        value += __shfl_xor_sync(kWholeWarp, value, half);
    }
    return value;
}

// The same for the largest.
template <int kLanes = kWarp, typename T>
__device__ T max_over_lanes(T value) {
#pragma unroll
    for (int half = kLanes / 2; half > 0; half /= 2) {
        T other = __shfl_xor_sync(kWholeWarp, value, half);
        value = other > value ? other : value;
    }
    return value;
}

// Every thread must call it, and gets the sum.
__device__ inline double sum_over_block(double value) {
    __shared__ double warp_sums[kWarp];
    value = sum_over_lanes(value);
    __syncthreads();
    if (threadIdx.x % kWarp == 0) {
        warp_sums[threadIdx.x / kWarp] = value;
    }
    __syncthreads();
    double sum = 0;
    for (unsigned warp = 0; warp < blockDim.x / kWarp; warp++) {
        sum += warp_sums[warp];
    }
    return sum;
}

// sums[i] is the sum of parts[part * length + i] over `count` parts.
void sum_parts(const double *parts, size_t count, size_t length, double *sums);

} // namespace gk
