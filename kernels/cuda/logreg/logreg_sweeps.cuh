// What training keeps of a sweep's scores.
#pragma once

#include "kernels/cuda/screen/selections.cuh"

namespace gk {

// Values of at most 1 are stored times this, so that float16's range covers the small ones.
constexpr int kHalfScaleBits = 14;
constexpr float kHalfScale = 1 << kHalfScaleBits;

// Where to put each of 128 rows in a sweep so that every thread's four are neighbours, and it can
// store them transposed in one piece.
__device__ inline int place_in_sweep(int row, TensorCores cores) {
    int warp = row / kWarp;
    int accumulator = row % 4 / 2;
    int first =
        cores == TensorCores::kHopper ? warp * 16 + accumulator * 64 : warp * 32 + accumulator * 16;
    return first + row % 2 * 8 + row % kWarp / 4;
}

struct TileOdds {
    float top; // the row's highest score in this tile of classes
    float sum; // of the odds that were stored
};

// Stores each class's odds against the highest of its tile, times 2^scale_bits.
struct Odds {
    const float *sharpness;
    float scale_bits;
    const uint32_t *labels;
    size_t real_rows; // the rest are padding
    unsigned classes;
    unsigned padded_classes;
    unsigned span;
    __half *rounded;   // [batch][padded_classes][span]
    __half *remainder; // may be null
    TileOdds *tiles;   // [tile][row]
    float *label_scores;
};

// Stores the scores of a batched sweep.
struct BatchScores {
    float *scores; // [batch][real_rows][batch's columns]
    unsigned real_rows;
};

// On Hopper a batched sweep can multiply the odds by a factor for each example and tile of classes
// as it reads them, which spares them a pass of their own.
struct OddsFactors {
    __half *values; // [tile][factor_slot(example)]
    size_t pitch;
};

// Of every 64 examples, a thread finds its 16 side by side.
__device__ inline size_t factor_slot(size_t example) {
    return example / 64 * 64 + example % 8 / 2 * 16 + example % 64 / 8 * 2 + example % 2;
}

// An unused tile is taken to begin with a column of ones, and that column's scores are stored too.
void sweep_scaled_odds(const gk_gpu *gpu, const Sweep &sweep, OddsFactors factors,
                       const BatchScores &out);

template <>
struct Selector<Odds> {
    size_t first;
    size_t row_count;
    size_t offset;
    float sharpness;
    unsigned labels[kThreadRows];

    __device__ Selector(const Odds &out, const Sweep &sweep, ThreadRows rows)
        : row_count(sweep.rows.count), sharpness(*out.sharpness) {
        unsigned row = rows.first / 128 * 128 + threadIdx.x % 128 / 4 * 4;
        first = row;
        offset = size_t(row / out.span) * out.padded_classes * out.span + row % out.span;
#pragma unroll
        for (int i = 0; i < kThreadRows; i++) {
            labels[i] = first + i < out.real_rows ? out.labels[first + i] : 0;
        }
    }

    // The highest of a row's scores in this tile. Stores the label's on the way, if this thread has
    // it.
    __device__ float survey(const Odds &out, int row, unsigned tile, Scores scores) const {
        unsigned label = labels[row];
        float top = -INFINITY;
        float picked = 0;
#pragma unroll
        for (int pair = 0; pair < kThreadColumns / 2; pair++) {
            float even = scores(row, 2 * pair);
            float odd = scores(row, 2 * pair + 1);
            top = fmaxf(top, fmaxf(even, odd));
            picked = label % kTileColumns / 8 != pair ? picked : label % 2 ? odd : even;
        }
        if (label / kTileColumns == tile && label % 8 / 2 == quad_lane()) {
            out.label_scores[first + row] = picked;
        }
        top = fmaxf(top, __shfl_xor_sync(kWholeWarp, top, 1));
        return fmaxf(top, __shfl_xor_sync(kWholeWarp, top, 2));
    }

    __device__ static float power_of_two(float exponent) {
        float power;
        asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
        return power;
    }

    template <bool kWithRemainder>
    __device__ void store(const Odds &out, unsigned tile, Scores scores,
                          TileOdds (&odds)[kThreadRows]) const {
        struct alignas(8) FourHalves {
            __half2 pairs[2];
        };
        // If the compiler could see that the scores are the survey's, it would keep those and
        // spill.
        float minus_one = copysignf(1, -sharpness);
        unsigned first_class = tile * kTileColumns + column_of_element(quad_lane(), 0);
        size_t first_at = offset + size_t(first_class) * out.span;
#pragma unroll
        for (int element = 0; element < kThreadColumns; element++) {
            FourHalves rounded;
            FourHalves remainder;
#pragma unroll
            for (int half = 0; half < 2; half++) {
                float values[2];
#pragma unroll
                for (int i = 0; i < 2; i++) {
                    int row = 2 * half + i;
                    float score =
                        fmaf(minus_one, scores.product(row, element), scores.biases.value[element]);
                    values[i] =
                        power_of_two(fmaf(score - odds[row].top, sharpness, out.scale_bits));
                    odds[row].sum += values[i];
                }
                rounded.pairs[half] = __floats2half2_rn(values[0], values[1]);
                float2 back = __half22float2(rounded.pairs[half]);
                remainder.pairs[half] = __floats2half2_rn(values[0] - back.x, values[1] - back.y);
            }
            unsigned step = column_of_element(0, element);
            if (first_class + step < out.classes) {
                size_t at = first_at + step * out.span;
                *reinterpret_cast<FourHalves *>(out.rounded + at) = rounded;
                if (kWithRemainder) {
                    *reinterpret_cast<FourHalves *>(out.remainder + at) = remainder;
                }
            }
        }
    }

    __device__ void add(const Odds &out, ThreadRows, unsigned tile, Scores scores) {
        TileOdds odds[kThreadRows];
#pragma unroll
        for (int row = 0; row < kThreadRows; row++) {
            odds[row] = {survey(out, row, tile, scores), 0};
        }
        if (out.remainder) {
            store<true>(out, tile, scores, odds);
        } else {
            store<false>(out, tile, scores, odds);
        }
#pragma unroll
        for (int row = 0; row < kThreadRows; row++) {
            odds[row].sum += __shfl_xor_sync(kWholeWarp, odds[row].sum, 1);
            odds[row].sum += __shfl_xor_sync(kWholeWarp, odds[row].sum, 2);
            if (quad_lane() == row) {
                out.tiles[tile * row_count + first + row] = odds[row];
            }
        }
    }

    __device__ void finish(const Odds &, const Sweep &, ThreadRows, unsigned) {}
};

template <>
struct Selector<BatchScores> {
    unsigned batch_rows;
    unsigned batch_tiles;

    __device__ Selector(const BatchScores &, const Sweep &sweep, ThreadRows)
        : batch_rows(sweep.batch_rows), batch_tiles(sweep.batch_tiles) {}

    // Null for a row that only pads its batch.
    __device__ float *place_of(const BatchScores &out, size_t row, unsigned tile) const {
        size_t batch = tile / batch_tiles;
        size_t row_in_batch = row - batch * batch_rows;
        size_t tiles_before =
            (batch * out.real_rows + row_in_batch) * batch_tiles + tile % batch_tiles;
        return row_in_batch < out.real_rows ? out.scores + tiles_before * kTileColumns : nullptr;
    }

    __device__ void add(const BatchScores &out, ThreadRows rows, unsigned tile, Scores scores) {
#pragma unroll
        for (int row = 0; row < kThreadRows; row++) {
            float *target = place_of(out, rows[row], tile);
#pragma unroll
            for (int element = 0; element < kThreadColumns; element += 2) {
                if (target) {
                    *reinterpret_cast<float2 *>(target +
                                                column_of_element(quad_lane(), element)) = {
                        scores(row, element), scores(row, element + 1)};
                }
            }
        }
    }

    __device__ void finish(const BatchScores &, const Sweep &, ThreadRows, unsigned) {}
};

} // namespace gk
