#include "kernels/cuda/knn/search_screen.cuh"

#include "kernels/cuda/runtime/ordered_sum.cuh"

#include <cmath>

namespace gk {
namespace {

constexpr int kThreads = 256;

// A clamped row's dot product is unknown and it scores about -kUnboundedSlack: it must pass.
constexpr double kNarrowestLimit = -double(kUnboundedSlack) / 10;

__global__ void __launch_bounds__(kThreads)
    raise_floors(ScreenCopy reference, size_t columns, float *ceilings) {
    size_t column = size_t(blockIdx.x) * kThreads + threadIdx.x;
    if (column < columns) {
        size_t slot = bias_slot(column);
        ceilings[slot] = column < reference.count
                             ? __fmaf_ru(2, reference.slack[column], reference.floor[slot])
                             : kNeverNearest;
    }
}

// Integers in the same order as the floats.
__device__ uint32_t key_of(float value) {
    uint32_t bits = __float_as_uint(value);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

__device__ float value_of(uint32_t key) {
    return __uint_as_float(key >> 31 ? key ^ 1U << 31 : ~key);
}

// The minima are upper bounds for different rows, so the k-th lowest is one for the k-th nearest.
// A warp finds its leading bits one by one, and rounds up over those that the slack would swamp.
__global__ void __launch_bounds__(kThreads)
    limit_by_minima(ScreenCopy queries, const float *minima, uint32_t groups, uint32_t k,
                    float *limits) {
    size_t query = (size_t(blockIdx.x) * kThreads + threadIdx.x) / kWarp;
    if (query >= queries.count) {
        return;
    }
    constexpr uint32_t kIgnoredBits = 0xff;
    uint32_t key = 0;
    for (uint32_t bit = 1U << 31; bit > kIgnoredBits; bit /= 2) {
        uint32_t below = 0;
#pragma unroll 4
        for (uint32_t group = threadIdx.x % kWarp; group < groups; group += kWarp) {
            below += key_of(minima[query * groups + group]) < (key | bit);
        }
        key |= sum_over_lanes(below) < k ? bit : 0;
    }
    if (threadIdx.x % kWarp == 0) {
        limits[query] =
            fminf(__fmaf_ru(2, queries.slack[query], value_of(key | kIgnoredBits)), kWidestLimit);
    }
}

__global__ void __launch_bounds__(kThreads)
    limit_by_radius(ScreenCopy queries, double placed_limit, float *limits) {
    size_t query = size_t(blockIdx.x) * kThreads + threadIdx.x;
    if (query < queries.count) {
        limits[query] = limit_within(placed_limit, queries, query);
    }
}

struct ListInPlace {
    NeighbourLists lists;

    __device__ void operator()(const FoundPair &pair) const {
        lists.list(pair.position)[pair.candidate] = pair.found;
    }
};

template <gk_measure kMeasure, typename T, typename Sink>
__global__ void __launch_bounds__(kTeamBlockThreads)
    measure_candidates(Search search, QueryChoice queries, WithinLimit candidates, CopyOrder order,
                       Sink sink) {
    constexpr uint32_t kTeams = kTeamBlockThreads / GK_LANES;
    size_t position = blockIdx.x;
    uint32_t count = candidates.counts[position];
    if (count > candidates.capacity) {
        return;
    }
    size_t query = queries.query(position);
    const double *values =
        static_cast<const double *>(search.queries.values) + query * search.queries.width;
    for (uint32_t place = blockIdx.y * kTeams + threadIdx.x / GK_LANES; place < count;
         place += gridDim.y * kTeams) {
        size_t row = order.row(candidates.columns[position * candidates.capacity + place],
                               search.reference.count);
        double distance = team_distance<kMeasure, T>(search.reference, row, values);
        if (team_lane() == 0) {
            sink({position, query, {distance, row}, place});
        }
    }
}

template <typename Sink>
void measure_all(const Search &search, QueryChoice queries, const WithinLimit &candidates,
                 CopyOrder order, Sink sink) {
    dim3 grid(unsigned(queries.count),
              unsigned(ceil_div(size_t(4) * multiprocessors(search.gpu), queries.count)));
    with_value_type(search.reference.type, [&](auto stored) {
        using T = decltype(stored);
        launch(search.measure == GK_SQUARED ? measure_candidates<GK_SQUARED, T, Sink>
                                            : measure_candidates<GK_NEGATED_DOT, T, Sink>,
               grid, kTeamBlockThreads, search, queries, candidates, order, sink);
    });
}

// Enough splits to fill the card with few queries. With many, more splits would mean that blocks
// running together share too little of the reference.
unsigned most_splits(const gk_gpu *gpu, size_t queries) {
    return unsigned(
        std::max<size_t>(48, 2 * multiprocessors(gpu) / ceil_div(queries, kSweepBlockRows)));
}

} // namespace

std::optional<ReferenceScreen::Plan> ReferenceScreen::plan_for(const gk_knn_problem &problem) {
    constexpr double kExactPairCost = 800; // in screened pairs
    constexpr size_t kGroupsPerNeighbour = 4;
    constexpr double kSlotBytes = sizeof(gk_neighbour) + sizeof(uint32_t);
    const gk_rows &reference = problem.reference;
    size_t fewest_splits = ceil_div(kGroupsPerNeighbour * problem.k, GroupMinima::kGroups);
    if (problem.measure == GK_MANHATTAN || reference.count > kScreenMostVectors ||
        reference.width > kScreenMostWidth ||
        fewest_splits > ceil_div(reference.count, kTileColumns)) {
        return {};
    }

    // A sample of a share s of the rows costs s n screened pairs and leaves k / s candidates.
    auto rows = double(reference.count);
    auto k = double(std::max<size_t>(problem.k, 1));
    double share = std::min(std::sqrt(kExactPairCost * k / rows), 1.0);
    Plan plan;
    plan.fewest_sample_splits = unsigned(std::max<size_t>(fewest_splits, 1));
    plan.sample_rows = std::min(
        round_up(std::max(size_t(share * rows), fewest_splits * kTileColumns), kTileColumns),
        reference.count);
    plan.capacity = round_up(std::max<size_t>(2048, size_t((3 * k + 16) / share)), kWarp);

    // All that a search holds has to stay within 1.7 times the reference, as float32 at the
    // least, and a gigabyte.
    double copy_bytes = rows * double(2 * round_up(reference.width, 8) + 20);
    double spare_bytes =
        0.7 * rows * double(reference.width * gk_widened_size(reference.type)) + 0.7e9 - copy_bytes;
    double slots = std::min(spare_bytes / kSlotBytes, double(1 << 25));
    if (slots < double(std::max<size_t>(1 << 24, plan.capacity))) {
        return {};
    }
    slots = std::min(slots, double(scratch_bytes(problem.gpu)) / kSlotBytes);
    plan.most_queries = std::clamp<size_t>(size_t(slots) / plan.capacity, 1, problem.most_queries);
    return plan;
}

ReferenceScreen::ReferenceScreen(Arena &arena, const gk_knn_problem &problem, const Plan &plan,
                                 TensorCores cores)
    : plan_(plan), cores_(cores),
      ranking_(problem.measure == GK_SQUARED ? Ranking::kDistance : Ranking::kDotProduct),
      host_reference_(problem.reference), order_{0, scattering_step(problem.reference.count)} {
    size_t width = problem.reference.width;
    centre_ = arena.take<double>(width);
    reference_ = allocate_screen_copy(arena, problem.reference.count, width, true);
    queries_ = allocate_screen_copy(arena, plan.most_queries, width, true);
    ceilings_ = arena.take<float>(round_up(plan.sample_rows, kTileColumns));
    limits_ = arena.take<float>(plan.most_queries);
    candidates_ = {limits_, arena.take<uint32_t>(plan.most_queries),
                   arena.take<uint32_t>(plan.most_queries * plan.capacity),
                   uint32_t(plan.capacity)};
}

void ReferenceScreen::begin_batch(const Search &search, const gk_rows &host_queries) {
    bool by_distance = ranking_ == Ranking::kDistance;
    if (!copied_) {
        frame_ = fit_frame(search.gpu, host_reference_, by_distance, centre_);
        make_screen_copy(search.reference, order_, frame_, ranking_, reference_);
        size_t columns = round_up(plan_.sample_rows, kTileColumns);
        launch(raise_floors, unsigned(ceil_div(columns, kThreads)), kThreads, reference_, columns,
               ceilings_);
        copied_ = true;
    }
    // Dot products keep their order when the queries get a unit of their own.
    query_frame_ = by_distance ? frame_ : fit_frame(search.gpu, host_queries, false, centre_);
}

Sweep ReferenceScreen::copy_queries(const Search &search, QueryChoice run) {
    Sweep sweep = {queries_, reference_, reference_.floor, 1};
    sweep.rows.count = run.count;
    make_screen_copy(search.queries, {run.first, 1}, query_frame_, ranking_, sweep.rows);
    return sweep;
}

// `minima` has room for 4 * capacity floats for each query.
void ReferenceScreen::find_limits(const Search &search, Sweep sweep, float *minima) {
    size_t queries = sweep.rows.count;
    auto most = unsigned(
        std::min<size_t>(std::max(most_splits(search.gpu, queries), 2 * plan_.fewest_sample_splits),
                         4 * plan_.capacity / GroupMinima::kGroups));
    sweep.columns.count = plan_.sample_rows;
    sweep.bias = ceilings_;
    sweep.splits = choose_splits(search.gpu, queries, plan_.sample_rows, reference_.pitch,
                                 plan_.fewest_sample_splits, most);
    run_sweep(search.gpu, cores_, sweep, GroupMinima{minima});
    launch(limit_by_minima, unsigned(ceil_div(queries * kWarp, kThreads)), kThreads, sweep.rows,
           minima, sweep.splits * GroupMinima::kGroups, uint32_t(search.k), limits_);
}

std::vector<uint32_t> ReferenceScreen::list_candidates(const Search &search, Sweep sweep) {
    size_t queries = sweep.rows.count;
    sweep.splits = choose_splits(search.gpu, queries, reference_.count, reference_.pitch, 1,
                                 most_splits(search.gpu, queries));
    fill_bytes(candidates_.counts, queries, 0);
    run_sweep(search.gpu, cores_, sweep, candidates_);
    std::vector<uint32_t> counts(queries);
    download(search.gpu, counts.data(), candidates_.counts, queries);
    return counts;
}

std::vector<uint32_t> ReferenceScreen::nearest(const Search &search, QueryChoice run,
                                               gk_neighbour *room) {
    Sweep sweep = copy_queries(search, run);
    find_limits(search, sweep, reinterpret_cast<float *>(room));
    std::vector<uint32_t> counts = list_candidates(search, sweep);
    if (*std::min_element(counts.begin(), counts.end()) < search.k) {
        gk_fail(GK_EXIT_DEVICE, "GPU failure: the screen's error is beyond its bound on this card");
    }
    NeighbourLists lists = {room, candidates_.counts, candidates_.capacity};
    measure_all(search, run, candidates_, order_, ListInPlace{lists});
    keep_nearest(search, run, lists, nullptr);
    return counts;
}

std::vector<uint32_t> ReferenceScreen::list_within(const Search &search, QueryChoice run,
                                                   double limit) {
    Sweep sweep = copy_queries(search, run);
    int exponent = std::ilogb(frame_.scale) + std::ilogb(query_frame_.scale);
    double placed = std::ldexp(limit, ranking_ == Ranking::kDistance ? exponent - 1 : exponent);
    launch(limit_by_radius, unsigned(ceil_div(run.count, kThreads)), kThreads, sweep.rows,
           std::max(placed, kNarrowestLimit), limits_);
    return list_candidates(search, sweep);
}

void ReferenceScreen::pool(const Search &search, QueryChoice run, QueryChoice part,
                           const NeighbourPool &pool) {
    WithinLimit candidates = candidates_;
    candidates.counts += part.first - run.first;
    candidates.columns += (part.first - run.first) * candidates.capacity;
    measure_all(search, part, candidates, order_, pool);
}

} // namespace gk
