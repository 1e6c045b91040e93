// The float64 distance of kernels/ref/distance.h on the card, with a thread for each of its lanes.
#pragma once

#include "kernels/cuda/runtime/device.cuh"
#include "kernels/ref/distance.h"

namespace gk {

// A team is the GK_LANES neighbouring threads that share one distance.
__device__ inline int team_lane() {
    return threadIdx.x % GK_LANES;
}

__device__ inline unsigned team_mask() {
    return 0xffffU << (threadIdx.x & GK_LANES);
}

__device__ inline unsigned team_ballot(bool vote) {
    return __ballot_sync(team_mask(), vote) >> (threadIdx.x & GK_LANES) & 0xffff;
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

// Division by a divisor that is known in advance, correctly rounded (Brisebarre, Muller and Raina,
// 2004). Nothing may underflow, which holds for float32 values and their norm. Zeros lose their
// sign.
struct DividedBy {
    double divisor;
    double reciprocal;

    __device__ explicit DividedBy(double divisor) : divisor(divisor), reciprocal(1 / divisor) {}

    __device__ double operator()(double value) const {
        double quotient = value * reciprocal;
        return fma(fma(-quotient, divisor, value), reciprocal, quotient);
    }
};

// The distances from some rows, stored as T, to some other vectors, row by row. The whole team
// calls it and gets the results.
template <gk_measure kMeasure, typename T, int kRows, int kOthers>
__device__ void team_distances(const gk_rows &table, const size_t (&rows)[kRows],
                               const double *const (&others)[kOthers],
                               double (&distances)[kRows * kOthers]) {
    constexpr int kLoadsInFlight = kRows > 1 && sizeof(T) == sizeof(double) ? 4 : 8; // for each row
    double lanes[kRows * kOthers] = {};
    auto load = [&](int row, size_t column, bool is_inside = true) {
        return value_or_zero(stored_values<T>(table), rows[row] * table.width + column, is_inside);
    };
    auto add = [&](int row, size_t column, double value) {
#pragma unroll
        for (int other = 0; other < kOthers; other++) {
            double &lane = lanes[row * kOthers + other];
            lane = gk_lane_step(kMeasure, lane, value, __ldg(others[other] + column));
        }
    };
    size_t column = team_lane();
    auto add_whole_runs = [&](auto transform) {
        for (; column + (kLoadsInFlight - 1) * GK_LANES < table.width;
             column += kLoadsInFlight * GK_LANES) {
            Wide<T> stored[kLoadsInFlight * kRows];
#pragma unroll
            for (int i = 0; i < kLoadsInFlight * kRows; i++) {
                stored[i] = load(i % kRows, column + i / kRows * GK_LANES);
            }
#pragma unroll
            for (int i = 0; i < kLoadsInFlight * kRows; i++) {
                add(i % kRows, column + i / kRows * GK_LANES, transform(stored[i]));
            }
        }
    };
    // Divisions would crowd out the registers that keep the loads in flight.
    if (!table.shift && !table.norms) {
        add_whole_runs([](double value) { return value; });
    } else if (!table.shift && kRows == 1 && sizeof(Wide<T>) == sizeof(float)) {
        add_whole_runs(DividedBy(table.norms[rows[0]]));
    }
    constexpr int kLoadsAhead = 4;
    for (; column < table.width; column += kLoadsAhead * GK_LANES) {
        Wide<T> stored[kLoadsAhead * kRows];
#pragma unroll
        for (int i = 0; i < kLoadsAhead * kRows; i++) {
            size_t at = column + i / kRows * GK_LANES;
            stored[i] = load(i % kRows, at, at < table.width);
        }
#pragma unroll
        for (int i = 0; i < kLoadsAhead * kRows; i++) {
            size_t at = column + i / kRows * GK_LANES;
            if (at < table.width) {
                add(i % kRows, at, gk_rows_transform(&table, rows[i % kRows], at, stored[i]));
            }
        }
    }
#pragma unroll
    for (int pair = 0; pair < kRows * kOthers; pair++) {
        distances[pair] = fold_team(lanes[pair]);
    }
}

template <gk_measure kMeasure, typename T>
__device__ double team_distance(const gk_rows &table, size_t row, const double *other) {
    double distance[1];
    team_distances<kMeasure, T, 1, 1>(table, {row}, {other}, distance);
    return distance[0];
}

} // namespace gk
