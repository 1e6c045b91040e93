// The screen's copies of a reference and of a run of queries, in float16 or int8.
#pragma once

#include "kernels/cuda/knn/search.cuh"
#include "kernels/cuda/screen/screen.cuh"

namespace gk {

class SearchCopies {
  public:
    SearchCopies(Arena &arena, const gk_knn_problem &problem, size_t most_queries);

    // Whether int8 can be used, and could save more than its extra steps cost.
    bool may_use_int8() const {
        return int8_frame_.has_value();
    }

    // Does nothing if that copy is there already.
    void copy_reference(const Search &search, bool in_int8, CopyOrder order);

    // Call it for each batch, after that.
    void begin_batch(const Search &search, const gk_rows &host_queries);

    ScreenCopy copy_queries(const Search &search, QueryChoice run) const;

    // Copies other rows as the reference is, into memory of the caller's.
    ScreenCopy copy_like_reference(const gk_rows &rows, CopyOrder order, ScreenCopy room) const;

    const ScreenCopy &reference() const {
        return reference_;
    }

    CopyOrder order() const {
        return order_;
    }

    const Frame &frame() const {
        return *frame_;
    }

    // A distance as a score's true value.
    double place(double distance) const;

  private:
    Ranking ranking_;
    gk_rows host_reference_;
    double *centre_;
    std::optional<Frame> int8_frame_;
    std::optional<Frame> frame_; // once the reference is copied
    Frame query_frame_ = {};
    CopyOrder order_;
    ScreenCopy reference_;
    ScreenCopy queries_;
};

} // namespace gk
