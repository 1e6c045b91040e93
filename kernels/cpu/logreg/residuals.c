#include "kernels/cpu/logreg/residuals.h"

#include "common/sizes.h"
#include "kernels/cpu/simd/exponential.h"

// Takes four rows at a time. A last group is filled up with copies that have no weight.
GK_ALSO_FOR("avx2")
static gk_fit sigmoid_residuals(double *scores, size_t pitch, size_t rows, const uint32_t *labels,
                                const double *weights) {
    const gk_f64x4 zero = {0};
    gk_f64x4 losses = zero;
    gk_i64x4 errors = {0};
    for (size_t first = 0; first < rows; first += 4) {
        gk_f64x4 score = zero;
        gk_f64x4 sign = zero;
        gk_f64x4 weight = zero;
        _Pragma("GCC unroll 4") for (size_t at = 0; at < 4; at++) {
            size_t row = gk_least(first + at, rows - 1);
            score[at] = scores[row * pitch];
            sign[at] = 2 * (int)labels[row] - 1;
            weight[at] = row < first + at ? 0 : weights ? weights[row] : 1;
        }
        gk_f64x4 margin = sign * score;
        gk_f64x4 odds = GK_SELECT_F64X4(margin < 0, margin, -margin);
        gk_exp_four(&odds);
        gk_f64x4 miss = GK_SELECT_F64X4(margin < 0, zero + 1, odds) / (1 + odds);
        gk_f64x4 residual = -sign * weight * miss;
        gk_log1p_four(&odds);
        losses += weight * (odds - GK_SELECT_F64X4(margin < 0, margin, zero));
        errors -= (weight > 0) & ((score > 0) ^ (sign > 0));
        _Pragma("GCC unroll 4") for (size_t at = 0; at < 4; at++) {
            if (first + at < rows) {
                scores[(first + at) * pitch] = residual[at];
            }
        }
    }
    return (gk_fit){(losses[0] + losses[1]) + (losses[2] + losses[3]),
                    (double)(errors[0] + errors[1] + errors[2] + errors[3])};
}

GK_ALSO_FOR("avx2")
static gk_fit softmax_residuals(double *scores, size_t classes, size_t label, double weight) {
    size_t fours = gk_ceil_div(classes, 4);
    gk_f64x4 *four = (gk_f64x4 *)scores;
    const gk_i64x4 places = {0, 1, 2, 3};
    const gk_f64x4 lowest = (gk_f64x4){0} - (double)INFINITY;
    four[fours - 1] =
        GK_SELECT_F64X4(places < (int64_t)(classes + 4 - 4 * fours), four[fours - 1], lowest);
    gk_f64x4 tops = lowest;
    for (size_t at = 0; at < fours; at++) {
        tops = GK_SELECT_F64X4(four[at] > tops, four[at], tops);
    }
    double top = tops[0];
    for (size_t at = 1; at < 4; at++) {
        top = tops[at] > top ? tops[at] : top;
    }
    double shortfall = top - scores[label];

    gk_f64x4 sums = {0};
    gk_i64x4 earlier_ties = {0};
    for (size_t at = 0; at < fours; at++) {
        gk_i64x4 place = places + (int64_t)(4 * at);
        gk_f64x4 odds = four[at] - top;
        earlier_ties |= (odds == 0) & (place < (int64_t)label);
        gk_exp_four(&odds);
        four[at] = odds;
        sums += (gk_f64x4)((gk_i64x4)odds & (place != (int64_t)label));
    }
    double others = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double own = scores[label];
    double share = weight / (others + own);
    for (size_t at = 0; at < fours; at++) {
        four[at] *= share;
    }
    scores[label] = -others * share;
    bool is_wrong = (shortfall > 0) |
                    ((earlier_ties[0] | earlier_ties[1] | earlier_ties[2] | earlier_ties[3]) != 0);
    return (gk_fit){weight * (log1p(others + (own - 1)) + shortfall), weight > 0 && is_wrong};
}

gk_fit gk_cpu_residuals(double *scores, size_t pitch, size_t rows, size_t classes,
                        const uint32_t *labels, const double *weights) {
    if (classes == 2) {
        return sigmoid_residuals(scores, pitch, rows, labels, weights);
    }
    gk_fit fit = {0};
    for (size_t row = 0; row < rows; row++) {
        gk_fit_add(&fit, softmax_residuals(scores + row * pitch, classes, labels[row],
                                           weights ? weights[row] : 1));
    }
    return fit;
}
