// What the screens of narrow rows share. They read the rows as they are stored and keep them in
// registers, since a float16 copy would be too coarse for so few columns.
#pragma once

#include "kernels/cuda/kmeans/nearest.cuh"

namespace gk {

// The error of a screen, in the terms of ScreenCopy. Larger values are clamped in a centroid, and
// leave a row unsure.
struct NarrowBound {
    float per_squared_norm;
    float least;
    float largest_value;

    __device__ float slack(float squared_norm, const Frame &frame) const {
        return __fmaf_ru(per_squared_norm, squared_norm, __fadd_ru(least, frame.float32_underflow));
    }
};

// Padded with kNeverNearest to a multiple of kPadding.
struct NarrowCentroids {
    static constexpr size_t kPadding = 32;

    void *negated; // room for GK_NARROW_WIDTH floats each, in the screen's own layout
    float *bias;
    float *slack;
    size_t count;

    // Gives a centroid's negated values, and records its bias and slack.
    template <int kWidth>
    __device__ void place(const gk_rows &exact, size_t centroid, const Frame &frame,
                          NarrowBound bound, float (&values)[kWidth]) const {
        bool real = centroid < count;
        bool clamped = false;
        double squared_norm = 0;
#pragma unroll
        for (size_t column = 0; column < kWidth; column++) {
            double value = real && column < exact.width
                               ? frame.place(gk_rows_value(&exact, centroid, column), column)
                               : 0;
            clamped |= fabs(value) > bound.largest_value;
            value = fmin(fmax(value, -double(bound.largest_value)), double(bound.largest_value));
            squared_norm = fma(value, value, squared_norm);
            values[column] = -float(value);
        }
        float own_slack = bound.slack(__double2float_ru(squared_norm), frame);
        bias[centroid] = real ? __double2float_rd(squared_norm / 2 - own_slack) : kNeverNearest;
        slack[centroid] = clamped ? kUnboundedSlack : own_slack;
    }
};

// Four of a row's values in the frame, from `first_column`. `centre` is theirs, as float32.
template <typename T>
__device__ void place_four(const gk_rows &rows, size_t row, int first_column, const Frame &frame,
                           const float *centre, const T (&stored)[4], float *placed) {
    if (sizeof(T) == sizeof(float) && frame.fits_float32) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            placed[i] = (float(stored[i]) - centre[i]) * frame.float32_scale;
        }
        return;
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        placed[i] = 0;
        if (size_t column = first_column + i; column < rows.width) {
            placed[i] =
                float(frame.place(gk_rows_transform(&rows, row, column, stored[i]), column));
        }
    }
}

// A row's two lowest scores, taken in strips of kPlaces. A score's place in its strip replaces its
// last bits, and `where` is the first centroid of the lowest one's strip.
template <unsigned kPlaces>
struct LowestScores : TwoLowest {
    __device__ void add_marked(float score, unsigned place) {
        add(__uint_as_float((__float_as_uint(score) & ~(kPlaces - 1)) | place));
    }

    __device__ void end_strip(uint32_t strip, float lowest_before) {
        where = lowest < lowest_before ? strip : where;
    }

    __device__ unsigned place() const {
        return __float_as_uint(lowest) % kPlaces;
    }
};

struct NarrowFinding {
    TwoLowest scores;   // `where` is the cluster
    float squared_norm; // of the row, rounded up
};

// One assignment by a narrow screen.
struct NarrowPass {
    gk_rows rows;
    OpenRows open;
    Frame frame;
    NarrowCentroids centroids;
    gk_cluster *labels;
    Margin *margins;
    RowList unsure;

    __device__ void settle(size_t row, NarrowFinding found, NarrowBound bound) const {
        Margin margin = {0};
        bool is_sure = found.squared_norm < bound.largest_value * bound.largest_value;
        if (is_sure) {
            float slack = bound.slack(found.squared_norm, frame);
            float limit = __fmaf_ru(2, __fadd_ru(slack, centroids.slack[found.scores.where]),
                                    found.scores.lowest);
            is_sure = found.scores.second > limit;
            // Comparing scores cancels the row's own norm. A margin pays for its rounding with
            // more slack.
            float floor = __fmaf_rd(0.5F, found.squared_norm, -2 * slack);
            margin = margin_between(__fmaf_ru(0.5F, found.squared_norm, limit),
                                    __fadd_rd(floor, found.scores.second), frame);
        }
        margins[row] = margin;
        if (is_sure) {
            labels[row] = found.scores.where;
        } else {
            unsure.add(row);
        }
    }
};

constexpr size_t kFloat32MostWidth = 8;

void screen_in_float32(const Assignment &job, const NarrowPass &pass);
void screen_in_float16_pairs(const Assignment &job, const NarrowPass &pass);

} // namespace gk
