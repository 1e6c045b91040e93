#include "kernels/cuda/runtime/ordered_sum.cuh"

namespace gk {
namespace {

constexpr int kThreads = 512;

// A block takes `kWidth` of the sums, and deals the parts out among the threads that it has for
// each.
template <int kWidth>
__global__ void __launch_bounds__(kThreads)
    add_parts(const double *parts, size_t count, size_t length, double *sums) {
    constexpr int kHands = kThreads / kWidth;
    __shared__ double hands[kThreads];
    size_t at = size_t(blockIdx.x) * kWidth + threadIdx.x % kWidth;
    double sum = 0;
#pragma unroll 8
    for (size_t part = threadIdx.x / kWidth; at < length && part < count; part += kHands) {
        sum += parts[part * length + at];
    }
    for (int half = kThreads / 2; half >= kWidth; half /= 2) {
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
        launch(add_parts<8>, unsigned(ceil_div(length, 8)), kThreads, parts, count, length, sums);
    } else {
        launch(add_parts<kThreads>, unsigned(ceil_div(length, kThreads)), kThreads, parts, count,
               length, sums);
    }
}

} // namespace gk
