// The CUDA back ends of kernels/kmeans.h, which differ only in how they screen.
#include "kernels/cuda/back_ends.h"
#include "kernels/cuda/kmeans/cluster_sums.cuh"
#include "kernels/cuda/kmeans/inertia.cuh"
#include "kernels/cuda/kmeans/minibatch/minibatch.cuh"
#include "kernels/cuda/kmeans/nearest.cuh"
#include "kernels/cuda/kmeans/seed_trials.cuh"

#include <optional>

namespace gk {
namespace {

enum class Method { kHopper, kPortable, kNarrow, kDirect };

// After a screen has left most rows to the direct kernel, this many assignments go without it.
constexpr int kScreenRest = 7;

bool can_be_screened(const gk_kmeans_problem &problem) {
    return std::max(problem.rows.count, problem.k) <= kScreenMostVectors &&
           problem.rows.width <= kScreenMostWidth;
}

std::optional<ScreenedRows> room_to_screen(Arena &arena, const gk_rows &rows, Method method) {
    if (method != Method::kHopper && method != Method::kPortable) {
        return {};
    }
    return ScreenedRows{method == Method::kHopper ? TensorCores::kHopper : TensorCores::kPortable,
                        {},
                        allocate_screen_copy(arena, rows.count, rows.width, true)};
}

struct State {
    Arena arena;
    gk_rows host_rows;
    double *centroids;
    Assignment job;
    const double *weights;
    double *squared_distances;
    gk_total *total;
    double *centre;
    std::optional<Frame> frame; // once prepared
    std::optional<ScreenedRows> screened;
    ClusterSums sums;
    SeedTrials seeds;
    std::unique_ptr<CentroidScreen> screen;
    std::optional<Margins> margins; // with a screen
    int screen_rests = 0;

    State(const gk_kmeans_problem &problem, Method method)
        : arena(problem.gpu), host_rows(problem.rows),
          centroids(arena.take<double>(problem.k * problem.rows.width)),
          job{problem.gpu, arena.copy_of(problem.rows),
              plain_rows(centroids, problem.k, problem.rows.width),
              arena.take<gk_cluster>(round_up(problem.rows.count, kLabelPadding))},
          weights(arena.copy_of(problem.weights, problem.rows.count)),
          squared_distances(arena.take<double>(problem.rows.count)), total(arena.take<gk_total>(1)),
          centre(arena.take<double>(problem.rows.width)),
          screened(room_to_screen(arena, problem.rows, method)), sums(arena, job, weights, problem),
          seeds(arena, job, weights, problem.seed_trials, screened ? &*screened : nullptr) {
        if (method != Method::kDirect) {
            screen = screened ? behind_int8_screen(arena, problem, job, screened->cores,
                                                   make_tensor_screen(arena, job, *screened))
                              : make_narrow_screen(arena, job);
            margins.emplace(arena, job);
        }
    }

    size_t centroid_values() const {
        return job.centroids.count * job.centroids.width;
    }
};

State &enter(void *state) {
    auto &entered = *static_cast<State *>(state);
    use(entered.job.gpu);
    return entered;
}

template <Method kMethod>
void *open(const gk_kmeans_problem *problem) {
    use(problem->gpu);
    auto state =
        std::make_unique<State>(*problem, can_be_screened(*problem) ? kMethod : Method::kDirect);
    GK_CUDA(cudaStreamSynchronize(nullptr));
    return state->arena.exhausted() ? nullptr : state.release();
}

void close(void *state) {
    delete &enter(state);
}

void prepare(void *opaque) {
    State &state = enter(opaque);
    if (!state.screen || state.frame) {
        return;
    }
    state.frame = fit_frame(state.job.gpu, state.host_rows, true, state.centre);
    if (state.screened) {
        state.screened->frame = *state.frame;
        make_screen_copy(state.job.rows, {}, *state.frame, Ranking::kDistance,
                         state.screened->copy);
        wait_for_card(state.job.gpu); // so that the time is not put down to what follows
    }
}

void set_centroids(void *opaque, const double *centroids) {
    State &state = enter(opaque);
    upload(state.job.gpu, state.centroids, centroids, state.centroid_values());
}

void get_centroids(void *opaque, double *centroids) {
    State &state = enter(opaque);
    download(state.job.gpu, centroids, state.centroids, state.centroid_values());
}

size_t assign(void *opaque) {
    State &state = enter(opaque);
    size_t rows = state.job.rows.count;
    if (!state.screen || state.screen_rests > 0) {
        state.screen_rests -= state.screen_rests > 0;
        assign_directly(state.job, nullptr, rows);
        return rows;
    }
    OpenRows open = state.margins->open_rows(*state.frame);
    CentroidScreen::Outcome outcome =
        state.screen->assign(*state.frame, open, state.margins->of_rows());
    if (outcome.unscreened > rows / 10 * 9) {
        state.screen_rests = kScreenRest;
        state.margins->forget_all();
    }
    return outcome.rechecked;
}

void relabel(void *opaque, size_t row, gk_cluster cluster) {
    State &state = enter(opaque);
    upload(state.job.gpu, state.job.labels + row, &cluster, 1);
    if (state.margins) {
        state.margins->forget(row);
    }
}

size_t accumulate(void *state, double *cluster_weights) {
    return enter(state).sums.follow_labels(cluster_weights);
}

void add_sums(void *state, int64_t *records) {
    enter(state).sums.add_to(records);
}

void update(void *state, double *squared_shifts) {
    enter(state).sums.move_centroids(squared_shifts);
}

gk_total measure(void *opaque) {
    State &state = enter(opaque);
    return measure_inertia(state.job, state.weights, state.squared_distances, state.total);
}

void fetch(void *opaque, gk_cluster *labels, double *squared_distances) {
    State &state = enter(opaque);
    if (labels) {
        download(state.job.gpu, labels, state.job.labels, state.job.rows.count);
    }
    if (squared_distances) {
        download(state.job.gpu, squared_distances, state.squared_distances, state.job.rows.count);
    }
}

void seed_try(void *state, const size_t *candidates, size_t trials, bool first,
              double *block_sums) {
    prepare(state);
    enter(state).seeds.attempt(candidates, trials, first, block_sums);
}

const double *seed_keep(void *state, size_t trial) {
    return enter(state).seeds.keep(trial);
}

// What is lent is the room for the screen's copy, which `prepare` fills again.
gk_card_loan lend(void *opaque) {
    State &state = enter(opaque);
    if (!state.screened) {
        return {state.job.rows, nullptr, 0};
    }
    state.frame.reset();
    const ScreenCopy &copy = state.screened->copy;
    return {state.job.rows, copy.values, copy.count * copy.pitch * sizeof(__half)};
}

template <Method kMethod>
gk_suitability suits(const gk_kmeans_problem *problem) {
    if (kMethod == Method::kNarrow && problem->rows.width > GK_NARROW_WIDTH) {
        return GK_UNABLE;
    }
    return kMethod == Method::kDirect || can_be_screened(*problem) ? GK_PREFERRED : GK_ABLE;
}

template <Method kMethod>
constexpr gk_kmeans_kernel kKernel = {suits<kMethod>,
                                      open<kMethod>,
                                      close,
                                      prepare,
                                      set_centroids,
                                      get_centroids,
                                      assign,
                                      relabel,
                                      accumulate,
                                      add_sums,
                                      update,
                                      measure,
                                      fetch,
                                      seed_try,
                                      seed_keep,
                                      kMethod == Method::kHopper ? &kMinibatchOnHopper
                                                                 : &kMinibatchAnywhere,
                                      lend};

} // namespace
} // namespace gk

const gk_kmeans_kernel gk_kmeans_sm90_kernel = gk::kKernel<gk::Method::kHopper>;
const gk_kmeans_kernel gk_kmeans_mma_kernel = gk::kKernel<gk::Method::kPortable>;
const gk_kmeans_kernel gk_kmeans_narrow_kernel = gk::kKernel<gk::Method::kNarrow>;
const gk_kmeans_kernel gk_kmeans_direct_kernel = gk::kKernel<gk::Method::kDirect>;
