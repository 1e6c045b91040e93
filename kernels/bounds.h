// The arithmetic that makes a screen safe, for the CPU and the card alike. docs/screen.md has the
// proof. All of it is in a frame's units (kernels/frame.h).
#ifndef GK_KERNELS_BOUNDS_H
#define GK_KERNELS_BOUNDS_H

#include "common/portable.h"

#include <math.h>

// A vector's slack is its part of the error of any score that it enters. It is linear in the
// vector's squared norm, and in the squared norm of the residual that rounding took from it.
typedef struct {
    double per_squared_norm;
    double per_squared_residual;
    double underflow;
} gk_slack_rates;

// `rounding` weighs a residual against a norm. Any positive number is safe, and the format's
// typical relative error is tightest. `arithmetic` is the most that computing a score from the
// rounded vectors can lose, as a share of the sum of their squared norms.
GK_INLINE gk_slack_rates gk_slack_rates_for(double rounding, double arithmetic, double underflow) {
    // (norm + residual)^2 <= (1 + 2^-10) norm^2 + (1 + 2^10) residual^2 bounds the squared norm of
    // both the vector and its rounding. The last factor covers the rounding of the slack itself.
    double per_bound = (rounding / 2 + arithmetic) * (1 + 0x1p-10);
    gk_slack_rates rates = {per_bound * (1 + 0x1p-10),
                            per_bound * (1 + 0x1p10) + (1 + 0x1p-10) / (2 * rounding), underflow};
    return rates;
}

GK_INLINE double gk_slack(gk_slack_rates rates, double squared_norm, double squared_residual) {
    return squared_norm * rates.per_squared_norm + squared_residual * rates.per_squared_residual +
           rates.underflow;
}

// A row's margin is a lower bound on how much nearer its own centroid is than any other: Hamerly's
// two bounds (2010) as one number. By the triangle inequality a move of the centroids costs it at
// most the drift of its own and the greatest drift of the others. Margins and drifts are roots of
// half squared distances. Every step below errs against the row by far more than float32 and the
// float64 definition can round, so the definition agrees while a margin is above zero.

// Within 2^-22 of the root, or 2^-63 for a subnormal.
GK_INLINE float gk_rough_root(float square) {
#ifdef __CUDA_ARCH__
    float root;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(square));
    return root;
#else
    return sqrtf(square);
#endif
}

// A distance that the definition may not see, from a frame's `underflow`.
GK_INLINE float gk_unseen_distance(double underflow) {
    return (float)(sqrt(underflow) * (1 + 0x1p-20));
}

// From bounds on the half squared distances to the row's centroid and to all the others. A NaN in
// either gives no margin.
GK_INLINE float gk_margin_between(float own_at_most, float others_at_least, float unseen) {
    float own = gk_rough_root(own_at_most < 0 ? 0 : own_at_most);
    float others = gk_rough_root(others_at_least > 0 ? others_at_least : 0);
    return others * (1 - 0x1p-19F) - (own + 2 * unseen);
}

// Of a centroid that has moved this far.
GK_INLINE float gk_drift(double distance, float unseen) {
    return (float)(distance * M_SQRT1_2 * (1 + 0x1p-19) + unseen);
}

// `drifts` is the sum of the two that the row is charged.
GK_INLINE float gk_margin_after(float margin, float drifts) {
    return (margin - drifts) * (1 - 0x1p-22F);
}

#endif
