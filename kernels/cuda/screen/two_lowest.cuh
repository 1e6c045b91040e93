// The two lowest of some scores, from which a screen tells whether the lowest is the nearest.
#pragma once

#include <cmath>
#include <cstdint>

namespace gk {

struct TwoLowest {
    float lowest = INFINITY;
    float second = INFINITY;
    uint32_t where = 0; // the lowest was found; meaningless when the two are equal

    // For a caller that keeps track of `where` in a cheaper way.
    __device__ void add(float score) {
        second = fminf(second, fmaxf(lowest, score));
        lowest = fminf(lowest, score);
    }

    __device__ void add(float score, uint32_t at) {
        where = score < lowest ? at : where;
        add(score);
    }

    __device__ void merge(const TwoLowest &other) {
        add(other.lowest, other.where);
        second = fminf(second, other.second);
    }

    // Swaps with the lane whose number differs by the bits of `gap`. The whole warp calls it.
    __device__ TwoLowest swapped(int gap) const {
        return {__shfl_xor_sync(~0U, lowest, gap), __shfl_xor_sync(~0U, second, gap),
                __shfl_xor_sync(~0U, where, gap)};
    }
};

} // namespace gk
