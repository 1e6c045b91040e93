// The CUDA back ends of kernels/knn.h.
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

constexpr gk_knn_kernel kernel_named(const char *name, void *(*open)(const gk_knn_problem *)) {
    return {name, open, close, load, nearest, fetch, within, exact_pairs};
}

const gk_knn_kernel kKernels[] = {
    kernel_named("cuda-sm90", open_screened<TensorCores::kHopper>),
    kernel_named("cuda-mma", open_screened<TensorCores::kPortable>),
    kernel_named("cuda-direct", open_direct),
};

} // namespace
} // namespace gk

const gk_knn_kernel *gk_knn_cuda_kernel(const char *name) {
    return gk::find_named(gk::kKernels, name);
}

const char *gk_knn_cuda_choice(const gk_knn_problem *problem) {
    if (problem->most_queries <= gk::kMostUnscreenedQueries ||
        !gk::ReferenceScreen::plan_for(*problem)) {
        return "cuda-direct";
    }
    return gk_gpu_is_hopper(problem->gpu) ? "cuda-sm90" : "cuda-mma";
}
