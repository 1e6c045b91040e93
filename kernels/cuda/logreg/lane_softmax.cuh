// A softmax across the lanes of half a warp.
#pragma once

#include "kernels/cuda/runtime/ordered_sum.cuh"

namespace gk {

constexpr int kSoftmaxLanes = 16;

// exp for arguments of at most 0, to within two units in the last place or 1e-304. It has no
// branch, so that the chains of two rows can interleave.
__device__ inline double odds_of(double gap) {
    gap = gap < -700 ? -700 : gap;
    constexpr double kRounder = 0x1.8p52;
    constexpr double kLn2Low = 0x1.abc9e3b39803fp-56;
    double rounded = fma(gap, M_LOG2E, kRounder);
    double whole = rounded - kRounder;
    double rest = fma(whole, -kLn2Low, fma(whole, -M_LN2, gap));
    double series = 1.0 / 6227020800; // 1 / 13!
    double factorial = 6227020800;
#pragma unroll
    for (int power = 13; power > 0; power--) {
        factorial /= power;
        series = fma(series, rest, 1 / factorial);
    }
    int high = __double2hiint(series) + __double2loint(rounded) * (1 << 20);
    return __hiloint2double(high, __double2loint(series));
}

// For a divisor from 1 to 16, and likewise without a branch.
__device__ inline double reciprocal_of(double divisor) {
    double guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(divisor));
    double error = fma(-divisor, guess, 1.0);
    return fma(guess, fma(error, error, error), guess);
}

__device__ inline float odds_of(float gap) {
    return __expf(gap);
}

__device__ inline float reciprocal_of(float divisor) {
    return __fdividef(1, divisor);
}

// gk_residuals by 16 lanes, one for each class. A row's logarithm is left with each of them in
// turn, so that a warp takes 32 at once.
template <typename Real>
struct LaneSoftmax {
    static constexpr int kLanes = kSoftmaxLanes;

    Real intercept_gradient = 0;
    double loss = 0;
    unsigned errors = 0;
    Real recent_loss = 0;
    Real waiting = 0;
    Real waiting_weight = 0;
    int turn = 0;

    __device__ Real residual(Real score, unsigned label, Real weight) {
        unsigned own = threadIdx.x % kLanes;
        Real gap = score - max_over_lanes<kLanes>(score);
        unsigned highest = __ballot_sync(kWholeWarp, gap == 0) >> (threadIdx.x & kLanes);
        Real odds = odds_of(gap);
        Real others = sum_over_lanes<kLanes>(own == label ? 0 : odds);
        Real label_odds = __shfl_sync(kWholeWarp, odds, label, kLanes);
        Real result = (own == label ? -others : odds) * weight * reciprocal_of(others + label_odds);
        recent_loss = fma(-weight, own == label ? gap : 0, recent_loss);
        errors += own == label && weight > 0 && __ffs(highest) - 1 != int(label);
        Real excess = others + (label_odds - 1);
        waiting = own == turn ? excess : waiting;
        waiting_weight = own == turn ? weight : waiting_weight;
        turn++;
        intercept_gradient += result;
        return result;
    }

    // Due whenever `turn` reaches kLanes, and at the end.
    __device__ void take_logarithms() {
        loss += recent_loss + waiting_weight * log1p(waiting);
        recent_loss = waiting = waiting_weight = 0;
        turn = 0;
    }
};

} // namespace gk
