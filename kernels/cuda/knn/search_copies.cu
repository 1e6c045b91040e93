#include "kernels/cuda/knn/search_copies.cuh"

#include <cmath>

namespace gk {

SearchCopies::SearchCopies(Arena &arena, const gk_knn_problem &problem, size_t most_queries)
    : ranking_(problem.measure == GK_SQUARED ? Ranking::kDistance : Ranking::kDotProduct),
      host_reference_(problem.reference) {
    constexpr size_t kNarrowestInt8 = 96; // below it the selection bounds a sweep in either format
    constexpr double kLeastInt8Terms = 2e11;
    size_t width = problem.reference.width;
    centre_ = arena.take<double>(2 * width);
    reference_ = allocate_screen_copy(arena, problem.reference.count, width, true);
    queries_ = allocate_screen_copy(arena, most_queries, width, true);
    double terms = double(problem.reference.count) * double(problem.most_queries) * double(width);
    bool is_large = width >= kNarrowestInt8 && terms >= kLeastInt8Terms;
    if (problem.columns && ranking_ == Ranking::kDistance && !arena.exhausted() &&
        (is_large || problem.forces_int8)) {
        int8_frame_ = fit_int8_frame(problem.gpu, problem.columns, width, centre_ + width);
    }
    if (int8_frame_ && int8_frame_->rounding > kRoughestUsefulInt8 && !problem.forces_int8) {
        int8_frame_.reset();
    }
}

void SearchCopies::copy_reference(const Search &search, bool in_int8, CopyOrder order) {
    if (frame_ && frame_->is_int8 == in_int8 && order_.step == order.step) {
        return;
    }
    frame_ = in_int8
                 ? int8_frame_
                 : fit_frame(search.gpu, host_reference_, ranking_ == Ranking::kDistance, centre_);
    query_frame_ = *frame_;
    order_ = order;
    reference_ = copy_like_reference(search.reference, order, reference_);
}

ScreenCopy SearchCopies::copy_like_reference(const gk_rows &rows, CopyOrder order,
                                             ScreenCopy room) const {
    ScreenCopy copy = in_format_of(*frame_, room, rows.width);
    make_screen_copy(rows, order, *frame_, ranking_, copy);
    return copy;
}

// Dot products keep their order when the queries get a unit of their own.
void SearchCopies::begin_batch(const Search &search, const gk_rows &host_queries) {
    if (ranking_ == Ranking::kDotProduct) {
        query_frame_ = fit_frame(search.gpu, host_queries, false, centre_);
    }
}

ScreenCopy SearchCopies::copy_queries(const Search &search, QueryChoice run) const {
    ScreenCopy copy = in_format_of(query_frame_, queries_, search.queries.width);
    copy.count = run.count;
    make_screen_copy(search.queries, {run.first, 1, run.list}, query_frame_, ranking_, copy);
    return copy;
}

// The product of two float16 frames' scales may be beyond float64. The rounding of an int8 frame's
// is far within the slack.
double SearchCopies::place(double distance) const {
    if (frame_->is_int8) {
        return distance * (frame_->scale * frame_->scale / 2);
    }
    int exponent = std::ilogb(frame_->scale) + std::ilogb(query_frame_.scale);
    return std::ldexp(distance, ranking_ == Ranking::kDistance ? exponent - 1 : exponent);
}

} // namespace gk
