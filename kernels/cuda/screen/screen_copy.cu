// Rounds vectors to float16 or int8, and measures what the rounding cost each of them.
#include "kernels/cuda/runtime/ordered_sum.cuh"
#include "kernels/cuda/screen/exact.cuh"
#include "kernels/cuda/screen/screen.cuh"

namespace gk {
namespace {

constexpr int kPitchStep = 8; // 16 bytes, which the copy engine and vector loads need

constexpr double kHalfLargest = 65504;
constexpr double kHalfSmallestNormal = 0x1p-14;

struct Measurements {
    double squared_norm = 0;
    double squared_residual = 0;
    bool clamped = false;

    // Gives the value's bits in the format.
    template <bool kInt8>
    __device__ unsigned round(double placed) {
        double value = placed;
        if (fabs(value) > kHalfLargest) {
            value = copysign(kHalfLargest, value);
            clamped = true;
        }
        unsigned bits = 0;
        double residual = 0;
        if (kInt8) {
            constexpr double kRounder = 0x1.8p52; // leaves a whole number in the last bits
            int whole = __double2loint(value + kRounder);
            whole = max(min(whole, INT8_MAX), INT8_MIN);
            bits = unsigned(whole) & 0xff;
            residual = value - (__hiloint2double(0x43300000, whole + 128) - (0x1p52 + 128));
        } else {
            // Flushing here, where the residual sees it, leaves the tensor cores nothing to flush.
            __half rounded =
                __float2half_rn(fabs(value) < kHalfSmallestNormal ? 0.0F : float(value));
            bits = __half_as_ushort(rounded);
            residual = value - double(__half2float(rounded));
        }
        squared_norm = fma(value, value, squared_norm);
        squared_residual = fma(residual, residual, squared_residual);
        return bits;
    }

    template <int kThreadsPerVector>
    __device__ void add_across_threads() {
        squared_norm = sum_over_lanes<kThreadsPerVector>(squared_norm);
        squared_residual = sum_over_lanes<kThreadsPerVector>(squared_residual);
        clamped = max_over_lanes<kThreadsPerVector>(int(clamped));
    }

    // Int8 products are exact, but a score may be rounded to float32 afterwards.
    __device__ float slack(size_t width, const Frame &frame) const {
        double arithmetic = frame.is_int8 ? 0x1p-22 : accumulation_error(width) / 2;
        gk_slack_rates rates = gk_slack_rates_for(frame.rounding, arithmetic, frame.underflow);
        return __double2float_ru(gk_slack(rates, squared_norm, squared_residual));
    }
};

__device__ void record(const Measurements &measured, size_t width, const Frame &frame,
                       Ranking ranking, const ScreenCopy &copy, size_t vector) {
    float slack = measured.slack(width, frame);
    // An int8 floor is a whole number, and the slack allows for rounding it down.
    copy.slack[vector] = measured.clamped ? kUnboundedSlack : __fadd_ru(slack, frame.is_int8);
    if (!copy.floor) {
        return;
    }
    // Clamping only brings vectors closer, so a distance keeps its floor. A dot product has none.
    float floor = ranking == Ranking::kDistance
                      ? __double2float_rd(measured.squared_norm / 2 - slack)
                      : -copy.slack[vector];
    copy.floor[bias_slot(vector)] = copy.to_bias(frame.is_int8 ? floorf(floor) : floor);
}

template <typename T, int kThreadsPerVector, bool kInt8>
__global__ void __launch_bounds__(kThreads)
    round_vectors(gk_rows rows, CopyOrder order, Frame frame, Ranking ranking, ScreenCopy copy) {
    constexpr int kLoadsInFlight = 4;
    constexpr int kStride = 4 * kThreadsPerVector;
    size_t padded_width = kInt8 ? 2 * copy.pitch : copy.pitch;
    size_t vector = thread_index() / kThreadsPerVector;
    int part = threadIdx.x % kThreadsPerVector;
    bool real = vector < copy.count;
    size_t row = real ? order.row(vector, rows.count) : 0;

    Measurements measured;
    for (size_t first = 4 * part; real && first < padded_width; first += kLoadsInFlight * kStride) {
        Wide<T> stored[kLoadsInFlight][4];
#pragma unroll
        for (int load = 0; load < kLoadsInFlight; load++) {
            load_four<T>(rows, row, first + load * kStride, stored[load]);
        }
#pragma unroll
        for (int load = 0; load < kLoadsInFlight; load++) {
            size_t start = first + load * kStride;
            unsigned bits[4] = {};
#pragma unroll
            for (int i = 0; i < 4; i++) {
                if (start + i < rows.width) {
                    double value = gk_rows_transform(&rows, row, start + i, stored[load][i]);
                    bits[i] = measured.round<kInt8>(frame.place(value, start + i));
                }
            }
            __half *target = copy.values + vector * copy.pitch + (kInt8 ? start / 2 : start);
            if (kInt8 && start < padded_width) {
                *reinterpret_cast<unsigned *>(target) =
                    bits[0] | bits[1] << 8 | bits[2] << 16 | bits[3] << 24;
            } else if (start < padded_width) {
                *reinterpret_cast<uint2 *>(target) = {bits[0] | bits[1] << 16,
                                                      bits[2] | bits[3] << 16};
            }
        }
    }
    measured.add_across_threads<kThreadsPerVector>();
    if (part == 0 && real) {
        record(measured, rows.width, frame, ranking, copy, vector);
    } else if (part == 0 && copy.floor) {
        copy.floor[bias_slot(vector)] = copy.to_bias(kNeverNearest);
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

ScreenCopy in_format_of(const Frame &frame, ScreenCopy copy, size_t width) {
    copy.is_int8 = frame.is_int8;
    copy.pitch = round_up(frame.is_int8 ? ceil_div(width, 2) : width, kPitchStep);
    return copy;
}

void make_screen_copy(const gk_rows &rows, CopyOrder order, const Frame &frame, Ranking ranking,
                      const ScreenCopy &copy) {
    // With few vectors, what counts is how soon each is done.
    constexpr int kFewThreads = 8;
    constexpr size_t kFewVectors = 4096;
    bool is_few = copy.count <= kFewVectors;
    bool takes_warp = is_few && !frame.is_int8;
    size_t threads = round_up(copy.count, kTileColumns) * (takes_warp ? kWarp : kFewThreads);
    with_value_type(rows.type, [&](auto stored) {
        using T = decltype(stored);
        launch(takes_warp      ? round_vectors<T, kWarp, false>
               : frame.is_int8 ? round_vectors<T, kFewThreads, true>
                               : round_vectors<T, kFewThreads, false>,
               unsigned(threads / kThreads), kThreads, rows, order, frame, ranking, copy);
    });
}

void gather_screen_values(const ScreenCopy &from, const uint32_t *list, const ScreenCopy &to) {
    launch(gather_values, grid_for_teams(to.count), kTeamBlockThreads, from, list, to);
}

} // namespace gk
