// Copies to shared memory that the __pipeline functions wait for.
#pragma once

#include "kernels/cuda/runtime/stored.cuh"

#include <cuda_pipeline_primitives.h>

namespace gk {

// Starts copying `count` values, and fills the rest of kValues, which is 1 or 16 bytes, with zeros.
template <int kValues, typename T>
__device__ void copy_or_zero(T *to, const T *from, int count = kValues) {
#if __CUDA_ARCH__ >= 800
    auto target = unsigned(__cvta_generic_to_shared(to));
    int bytes = count * int(sizeof(T));
    if constexpr (kValues * sizeof(T) == 16) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(from),
                     "r"(bytes)
                     : "memory");
    } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(target), "l"(from),
                     "n"(sizeof(T)), "r"(bytes)
                     : "memory");
    }
#else
    for (int i = 0; i < kValues; i++) {
        to[i] = i < count ? from[i] : T(0);
    }
#endif
}

// The copy engine cannot widen, so compact values pass through registers and are there at once.
template <int kValues>
__device__ void copy_or_zero(float *to, CompactPointer from, int count = kValues) {
    if (kValues == 4 && count == kValues) {
        *reinterpret_cast<float4 *>(to) = from.widen_four(from.four_at(0));
        return;
    }
    for (int i = 0; i < kValues; i++) {
        to[i] = from.at_or_zero(i, i < count);
    }
}

// Whether `from` suits a copy of more than one value.
template <typename T>
__device__ bool is_aligned_for_copies(const T *from) {
    return uintptr_t(from) % 16 == 0;
}

__device__ inline bool is_aligned_for_copies(CompactPointer from) {
    return from.is_aligned_to_four();
}

} // namespace gk
