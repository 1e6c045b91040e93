// Exact distances for every pair of a tile, for work that no screen can narrow down.
#pragma once

#include "kernels/cuda/screen/exact.cuh"

namespace gk {

// Rows picked by a list, or all of them in order when the list is null.
struct RowChoice {
    gk_rows rows;
    const uint32_t *list;
    size_t count;

    __device__ size_t row(size_t position) const {
        return list ? list[position] : position;
    }
};

inline RowChoice all_of(const gk_rows &rows) {
    return {rows, nullptr, rows.count};
}

// A block measures kLeft rows against kRight rows. Each team takes 4 x 8 of the pairs and each of
// its threads one lane of all 32, so that a value read from shared memory serves several pairs.
struct DirectTile {
    static constexpr int kThreads = 256;
    static constexpr int kLeft = 32;
    static constexpr int kRight = 16;
    static constexpr int kResults = 2;

    // This thread's results are for left() against right() and right() + 1.
    __device__ static int left() {
        return team_left() + team_lane() / 4;
    }

    __device__ static int right() {
        return team_right() + team_lane() % 4 * kResults;
    }

    // The whole block calls it. Positions beyond a choice's count give meaningless results.
    template <gk_measure kMeasure>
    __device__ static void measure(const RowChoice &lefts, size_t first_left,
                                   const RowChoice &rights, size_t first_right,
                                   double (&results)[kResults]) {
        __shared__ double left_values[kLeft][kChunk];
        __shared__ double right_values[kRight][kChunk];
        double lanes[kTeamLeft * kTeamRight] = {};
        size_t width = lefts.rows.width;
        for (size_t chunk = 0; chunk < width; chunk += kChunk) {
            int columns = int(min(size_t(kChunk), round_up(width - chunk, GK_LANES)));
            __syncthreads();
            stage(lefts, first_left, chunk, left_values);
            stage(rights, first_right, chunk, right_values);
            __syncthreads();
            for (int column = team_lane(); column < columns; column += GK_LANES) {
#pragma unroll
                for (int pair = 0; pair < kTeamLeft * kTeamRight; pair++) {
                    lanes[pair] = gk_lane_step(
                        kMeasure, lanes[pair], left_values[team_left() + pair / kTeamRight][column],
                        right_values[team_right() + pair % kTeamRight][column]);
                }
            }
        }
        fold<8>(lanes);
        fold<4>(lanes);
        fold<2>(lanes);
        fold<1>(lanes);
        results[0] = lanes[0] + 0.0;
        results[1] = lanes[1] + 0.0;
    }

  private:
    static constexpr int kTeamLeft = 4;
    static constexpr int kTeamRight = 8;
    static constexpr int kChunk = 64;
    static constexpr int kTeams = kThreads / GK_LANES;

    __device__ static int team_left() {
        return threadIdx.x / kWarp * kTeamLeft;
    }

    __device__ static int team_right() {
        return threadIdx.x / GK_LANES % 2 * kTeamRight;
    }

    template <typename T, int kRows>
    __device__ static void stage_as(const RowChoice &choice, size_t first, size_t chunk,
                                    double (&staged)[kRows][kChunk]) {
        constexpr int kSteps = kChunk / GK_LANES;
        const gk_rows &rows = choice.rows;
#pragma unroll
        for (int base = 0; base < kRows; base += kTeams) {
            int slot = base + threadIdx.x / GK_LANES;
            size_t row = choice.row(min(first + slot, choice.count - 1));
            Stored<T> values = stored_values<T>(rows) + row * rows.width;
            Wide<T> stored[kSteps];
#pragma unroll
            for (int step = 0; step < kSteps; step++) {
                size_t column = chunk + step * GK_LANES + team_lane();
                stored[step] = value_or_zero(values, column, column < rows.width);
            }
#pragma unroll
            for (int step = 0; step < kSteps; step++) {
                size_t column = chunk + step * GK_LANES + team_lane();
                staged[slot][step * GK_LANES + team_lane()] =
                    column < rows.width ? gk_rows_transform(&rows, row, column, stored[step]) : 0.0;
            }
        }
    }

    template <int kRows>
    __device__ static void stage(const RowChoice &choice, size_t first, size_t chunk,
                                 double (&staged)[kRows][kChunk]) {
        with_value_type(choice.rows.type, [&](auto stored) {
            stage_as<decltype(stored)>(choice, first, chunk, staged);
        });
    }

    // One step of gk_fold_lanes for all pairs at once: two threads swap halves of their pairs, so
    // each is left with half as many to carry on with.
    template <int kHalf>
    __device__ static void fold(double (&lanes)[kTeamLeft * kTeamRight]) {
        constexpr int kKept = kHalf * kResults;
        bool upper = team_lane() & kHalf;
#pragma unroll
        for (int pair = 0; pair < kKept; pair++) {
            double kept = upper ? lanes[kKept + pair] : lanes[pair];
            double given = upper ? lanes[pair] : lanes[kKept + pair];
            lanes[pair] = kept + __shfl_xor_sync(kWholeWarp, given, kHalf);
        }
    }
};

} // namespace gk
