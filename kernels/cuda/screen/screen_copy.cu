// Rounds vectors to float16 and measures what the rounding cost each of them.
#include "kernels/cuda/runtime/ordered_sum.cuh"
#include "kernels/cuda/screen/exact.cuh"
#include "kernels/cuda/screen/screen.cuh"

namespace gk {
namespace {

constexpr int kThreads = 256;
constexpr int kPitchStep = 8; // 16 bytes, which the copy engine and vector loads need

constexpr double kHalfLargest = 65504;
constexpr double kHalfSmallestNormal = 0x1p-14;

constexpr double kTypicalRounding = 2.1e-4; // of float16, as a share of a vector's norm

struct Measurements {
    double squared_norm = 0;
    double squared_residual = 0;
    bool clamped = false;

    __device__ __half round(double placed) {
        double value = placed;
        if (fabs(value) > kHalfLargest) {
            value = copysign(kHalfLargest, value);
            clamped = true;
        }
        // Flushing here, where the residual sees it, leaves the tensor cores nothing to flush.
        __half rounded = __float2half_rn(fabs(value) < kHalfSmallestNormal ? 0.0F : float(value));
        double residual = value - double(__half2float(rounded));
        squared_norm = fma(value, value, squared_norm);
        squared_residual = fma(residual, residual, squared_residual);
        return rounded;
    }

    template <int kThreadsPerVector>
    __device__ void add_across_threads() {
        squared_norm = sum_over_lanes<kThreadsPerVector>(squared_norm);
        squared_residual = sum_over_lanes<kThreadsPerVector>(squared_residual);
        clamped = max_over_lanes<kThreadsPerVector>(int(clamped));
    }

    __device__ float slack(size_t width, double underflow) const {
        gk_slack_rates rates =
            gk_slack_rates_for(kTypicalRounding, accumulation_error(width) / 2, underflow);
        return __double2float_ru(gk_slack(rates, squared_norm, squared_residual));
    }
};

__device__ void record(const Measurements &measured, size_t width, const Frame &frame,
                       Ranking ranking, const ScreenCopy &copy, size_t vector) {
    float slack = measured.slack(width, frame.underflow);
    copy.slack[vector] = measured.clamped ? kUnboundedSlack : slack;
    if (!copy.floor) {
        return;
    }
    // Clamping only brings vectors closer, so a distance keeps its floor. A dot product has none.
    copy.floor[bias_slot(vector)] = ranking == Ranking::kDistance
                                        ? __double2float_rd(measured.squared_norm / 2 - slack)
                                        : -copy.slack[vector];
}

template <typename T, int kThreadsPerVector>
__global__ void __launch_bounds__(kThreads)
    round_vectors(gk_rows rows, CopyOrder order, Frame frame, Ranking ranking, ScreenCopy copy) {
    constexpr int kLoadsInFlight = 4;
    constexpr int kStride = 4 * kThreadsPerVector;
    struct alignas(8) FourHalves {
        __half value[4];
    };
    size_t vector = (size_t(blockIdx.x) * kThreads + threadIdx.x) / kThreadsPerVector;
    int part = threadIdx.x % kThreadsPerVector;
    bool real = vector < copy.count;
    size_t row = real ? order.row(vector, rows.count) : 0;

    Measurements measured;
    for (size_t first = 4 * part; real && first < copy.pitch; first += kLoadsInFlight * kStride) {
        Wide<T> stored[kLoadsInFlight][4];
#pragma unroll
        for (int load = 0; load < kLoadsInFlight; load++) {
            load_four<T>(rows, row, first + load * kStride, stored[load]);
        }
#pragma unroll
        for (int load = 0; load < kLoadsInFlight; load++) {
            size_t start = first + load * kStride;
            FourHalves rounded = {};
#pragma unroll
            for (int i = 0; i < 4; i++) {
                if (start + i < rows.width) {
                    double value = gk_rows_transform(&rows, row, start + i, stored[load][i]);
                    rounded.value[i] = measured.round(frame.place(value, start + i));
                }
            }
            if (start < copy.pitch) {
                *reinterpret_cast<FourHalves *>(copy.values + vector * copy.pitch + start) =
                    rounded;
            }
        }
    }
    measured.add_across_threads<kThreadsPerVector>();
    if (part == 0 && real) {
        record(measured, rows.width, frame, ranking, copy, vector);
    } else if (part == 0 && copy.floor) {
        copy.floor[bias_slot(vector)] = kNeverNearest;
    }
}

__global__ void __launch_bounds__(kTeamBlockThreads)
    gather_values(ScreenCopy from, const uint32_t *list, ScreenCopy to) {
    for (size_t vector = team_index(); vector < to.count; vector += team_count()) {
        auto *source = reinterpret_cast<const uint4 *>(from.values + list[vector] * from.pitch);
        auto *target = reinterpret_cast<uint4 *>(to.values + vector * to.pitch);
        for (size_t piece = team_lane(); piece < to.pitch / kPitchStep; piece += GK_LANES) {
            target[piece] = source[piece];
        }
    }
}

} // namespace

ScreenCopy allocate_screen_copy(Arena &arena, size_t count, size_t width, bool with_floor) {
    ScreenCopy copy;
    copy.count = count;
    copy.pitch = round_up(width, kPitchStep);
    copy.values = arena.take<__half>(count * copy.pitch);
    copy.slack = arena.take<float>(count);
    copy.floor = with_floor ? arena.take<float>(round_up(count, kTileColumns)) : nullptr;
    return copy;
}

void make_screen_copy(const gk_rows &rows, CopyOrder order, const Frame &frame, Ranking ranking,
                      const ScreenCopy &copy) {
    // With few vectors, what counts is how soon each is done.
    constexpr int kFewThreads = 8;
    constexpr size_t kFewVectors = 4096;
    bool is_few = copy.count <= kFewVectors;
    size_t threads = round_up(copy.count, kTileColumns) * (is_few ? kWarp : kFewThreads);
    with_value_type(rows.type, [&](auto stored) {
        using T = decltype(stored);
        launch(is_few ? round_vectors<T, kWarp> : round_vectors<T, kFewThreads>,
               unsigned(threads / kThreads), kThreads, rows, order, frame, ranking, copy);
    });
}

void gather_screen_values(const ScreenCopy &from, const uint32_t *list, const ScreenCopy &to) {
    launch(gather_values, grid_for_teams(to.count), kTeamBlockThreads, from, list, to);
}

} // namespace gk
