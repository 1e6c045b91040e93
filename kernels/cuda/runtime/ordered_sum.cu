#include "kernels/cuda/runtime/ordered_sum.cuh"

namespace gk {
namespace {

constexpr int kSumThreads = 512;

// A block takes `kWidth` of the sums, and deals the parts out among the threads that it has for
// each.
template <int kWidth>
__global__ void __launch_bounds__(kSumThreads)
    add_parts(const double *parts, size_t count, size_t length, double *sums) {
    constexpr int kHands = kSumThreads / kWidth;
    __shared__ double hands[kSumThreads];
    size_t at = size_t(blockIdx.x) * kWidth + threadIdx.x % kWidth;
    double sum = 0;
#pragma unroll 8
    for (size_t part = threadIdx.x / kWidth; at < length && part < count; part += kHands) {
        sum += parts[part * length + at];
    }
    for (int half = kSumThreads / 2; half >= kWidth; half /= 2) {
        hands[threadIdx.x] = sum;
        __syncthreads();
        sum += threadIdx.x < half ? hands[threadIdx.x + half] : 0;
        __syncthreads();
    }
    if (threadIdx.x < kWidth && at < length) {
        sums[at] = sum;
    }
}

} // namespace

void sum_parts(const double *parts, size_t count, size_t length, double *sums) {
    if (count > 32) {
        launch(add_parts<8>, unsigned(ceil_div(length, 8)), kSumThreads, parts, count, length,
               sums);
    } else {
        launch(add_parts<kSumThreads>, unsigned(ceil_div(length, kSumThreads)), kSumThreads, parts,
               count, length, sums);
    }
}

} // namespace gk
