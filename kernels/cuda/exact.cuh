// The float64 distance of kernels/ref/distance.h on the card, with a thread for each of its lanes.
#pragma once

#include "kernels/cuda/device.cuh"
#include "kernels/ref/distance.h"

namespace gk {

// A team is the GK_LANES neighbouring threads that share one distance.
__device__ inline int team_lane() {
    return threadIdx.x % GK_LANES;
}

__device__ inline unsigned team_mask() {
    return 0xffffU << (threadIdx.x & GK_LANES);
}

__device__ inline size_t team_index() {
    return (size_t(blockIdx.x) * blockDim.x + threadIdx.x) / GK_LANES;
}

__device__ inline size_t team_count() {
    return size_t(gridDim.x) * blockDim.x / GK_LANES;
}

constexpr int kTeamBlockThreads = 256;

inline unsigned grid_for_teams(size_t teams) {
    return grid_for(ceil_div(teams, kTeamBlockThreads / GK_LANES));
}

// Addition commutes, so the butterfly gives every thread the bits of gk_fold_lanes.
__device__ inline double fold_team(double lane) {
    for (int half = GK_LANES / 2; half > 0; half /= 2) {
        lane += __shfl_xor_sync(team_mask(), lane, half);
    }
    return lane + 0.0;
}

inline gk_rows plain_rows(const double *values, size_t count, size_t width) {
    return {values, GK_FLOAT64, count, width, nullptr, nullptr, nullptr};
}

// The distance from a row, stored as T, to `other`. The whole team calls it and gets the result.
template <gk_measure kMeasure, typename T>
__device__ double team_distance(const gk_rows &rows, size_t row, const double *other) {
    constexpr int kLoadsInFlight = 8;
    const T *values = static_cast<const T *>(rows.values) + row * rows.width;
    double lane = 0;
    size_t column = team_lane();
    for (; column + (kLoadsInFlight - 1) * GK_LANES < rows.width;) {
        T stored[kLoadsInFlight];
        double others[kLoadsInFlight];
#pragma unroll
        for (int i = 0; i < kLoadsInFlight; i++) {
            stored[i] = values[column + i * GK_LANES];
            others[i] = other[column + i * GK_LANES];
        }
#pragma unroll
        for (int i = 0; i < kLoadsInFlight; i++, column += GK_LANES) {
            double value = gk_rows_transform(&rows, row, column, stored[i]);
            lane = gk_lane_step(kMeasure, lane, value, others[i]);
        }
    }
    for (; column < rows.width; column += GK_LANES) {
        double value = gk_rows_transform(&rows, row, column, values[column]);
        lane = gk_lane_step(kMeasure, lane, value, other[column]);
    }
    return fold_team(lane);
}

// Four stored values from `column`, a multiple of 4; zeros beyond the row's end.
template <typename T>
__device__ void load_four(const gk_rows &rows, size_t row, size_t column, T (&stored)[4]) {
    struct alignas(16) Four {
        T value[4];
    };
    const T *values = static_cast<const T *>(rows.values) + row * rows.width + column;
    if (rows.width % 4 == 0) {
        Four four = column < rows.width ? *reinterpret_cast<const Four *>(values) : Four{};
#pragma unroll
        for (int i = 0; i < 4; i++) {
            stored[i] = four.value[i];
        }
    } else {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            stored[i] = column + i < rows.width ? values[i] : T(0);
        }
    }
}

} // namespace gk
