// The CUDA back ends of kernels/knn.h.
#include "kernels/cuda/back_ends.h"
#include "kernels/cuda/knn/searcher.cuh"

#include <memory>

namespace gk {
namespace {

// Lists are counted in 32 bits. One this long would not fit a card in any case.
constexpr size_t kMostNeighbours = size_t(1) << 29;

Searcher &enter(void *state) {
    auto &searcher = *static_cast<Searcher *>(state);
    use(searcher.gpu());
    return searcher;
}

void *open_with(const gk_knn_problem *problem, std::optional<TensorCores> cores) {
    if (problem->k >= kMostNeighbours) {
        return nullptr;
    }
    use(problem->gpu);
    auto searcher = std::make_unique<Searcher>(*problem, cores);
    return searcher->has_its_memory() ? searcher.release() : nullptr;
}

template <TensorCores kCores>
void *open_screened(const gk_knn_problem *problem) {
    return open_with(problem, kCores);
}

void *open_direct(const gk_knn_problem *problem) {
    return open_with(problem, {});
}

void close(void *state) {
    delete &enter(state);
}

void load(void *state, const gk_rows *queries) {
    enter(state).load(*queries);
}

void load_own(void *state, const size_t *rows, size_t count) {
    enter(state).load_own(rows, count);
}

void nearest(void *state) {
    enter(state).nearest();
}

void fetch(void *state, gk_neighbour *neighbours) {
    enter(state).fetch(neighbours);
}

void within(void *state, double limit, gk_neighbour_sink *sink, void *context) {
    enter(state).within(limit, sink, context);
}

double exact_pairs(void *state) {
    return enter(state).exact_pairs();
}

void start_at(void *state, size_t first_row) {
    enter(state).start_at(first_row);
}

bool prepare_join(void *state, const gk_join_plan *plan) {
    return enter(state).prepare_join(*plan);
}

void join_nearest(void *state, const gk_self_join *join, const gk_shared_lists *lists) {
    enter(state).join(*join, *lists);
}

void join_linked(void *state, const gk_self_join *join, const gk_forest *forest) {
    enter(state).join(*join, *forest);
}

gk_suitability screen_suits(const gk_knn_problem *problem) {
    bool pays =
        problem->most_queries > kMostUnscreenedQueries && ReferenceScreen::plan_for(*problem);
    return pays ? GK_PREFERRED : GK_ABLE;
}

template <TensorCores kCores>
constexpr gk_knn_kernel kScreened = {
    screen_suits, open_screened<kCores>, close,       load,         nearest,  fetch,   within,
    exact_pairs,  join_nearest,          join_linked, prepare_join, start_at, load_own};

constexpr gk_knn_kernel kDirect = {nullptr, open_direct, close,  load,
                                   nearest, fetch,       within, exact_pairs};

} // namespace
} // namespace gk

const gk_knn_kernel gk_knn_sm90_kernel = gk::kScreened<gk::TensorCores::kHopper>;
const gk_knn_kernel gk_knn_mma_kernel = gk::kScreened<gk::TensorCores::kPortable>;
const gk_knn_kernel gk_knn_direct_kernel = gk::kDirect;
