// The margins (kernels/bounds.h) that let a screen pass over rows that cannot change cluster.
#pragma once

#include "kernels/cuda/kmeans/assignment.cuh"
#include "kernels/cuda/screen/frame.cuh"

namespace gk {

// Every margin is read and written in every iteration, so only its leading bits are kept.
struct Margin {
    uint16_t bits;

    // Rounded towards zero. NaN counts as no margin.
    __device__ static Margin of(float value) {
        return {uint16_t(__float_as_uint(fmaxf(value, 0)) >> 16)};
    }

    __device__ float value() const {
        return __uint_as_float(uint32_t(bits) << 16);
    }
};

__device__ inline Margin margin_between(float own_at_most, float others_at_least,
                                        const Frame &frame) {
    return Margin::of(gk_margin_between(own_at_most, others_at_least, frame.unseen_distance));
}

// The rows that need a screen. Their count stays on the card, so that a kernel can go straight on.
struct OpenRows {
    const uint32_t *list; // null for all the rows
    const uint32_t *listed;
    size_t all;

    __device__ uint32_t count() const {
        return list ? *listed : uint32_t(all);
    }

    __device__ uint32_t row(uint32_t position) const {
        return list ? list[position] : position;
    }
};

class Margins {
  public:
    Margins(Arena &arena, const Assignment &job);

    // Takes the centroids' drift since the last call off the margins, and gives the rows that have
    // none left. The screen must then write new margins for at least those.
    OpenRows open_rows(const Frame &frame);

    Margin *of_rows() const {
        return margins_;
    }

    // For labels that did not come from the screen.
    void forget_all();
    void forget(size_t row);

  private:
    Assignment job_;
    Margin *margins_;
    double *former_centroids_;
    float *drifts_;
    uint32_t *tally_; // the largest drift, and then the count of open rows
    uint32_t *open_;
    bool known_ = false;
};

} // namespace gk
