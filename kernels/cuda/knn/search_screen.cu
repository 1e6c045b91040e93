#include "kernels/cuda/knn/search_screen.cuh"

#include <cmath>
#include <utility>

namespace gk {
namespace {

// A clamped row's dot product is unknown and it scores about -kUnboundedSlack: it must pass.
constexpr double kNarrowestLimit = -double(kUnboundedSlack) / 10;

__global__ void __launch_bounds__(kThreads)
    limit_by_radius(ScreenCopy queries, double placed_limit, float *limits) {
    size_t query = thread_index();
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

// The copy is in a scattered order so that its first rows are a sample, unless none is needed.
ReferenceScreen::ReferenceScreen(Arena &arena, const gk_knn_problem &problem, const Plan &plan,
                                 TensorCores cores)
    : plan_(plan), cores_(cores), copies_(arena, problem, plan.most_queries),
      order_{0, problem.k > 0 ? scattering_step(problem.reference.count) : 1},
      in_int8_(copies_.may_use_int8()), forces_int8_(problem.forces_int8) {
    sample_ = {
        {}, arena.take<float>(round_up(plan.sample_rows, kTileColumns)), plan.fewest_sample_splits};
    limits_ = arena.take<float>(plan.most_queries);
    candidates_ = {limits_, arena.take<uint32_t>(plan.most_queries),
                   arena.take<uint32_t>(plan.most_queries * plan.capacity),
                   uint32_t(plan.capacity)};
}

// Whether int8 tells the rows apart shows only in use. It is given up for good once it has lost as
// much as it can gain on a run.
void ReferenceScreen::choose_format(const Search &search) {
    if (in_int8_ && !forces_int8_ && int8_gain_ < -double(plan_.most_queries) / 2) {
        in_int8_ = has_ceilings_ = false;
    }
    copies_.copy_reference(search, in_int8_, order_);
}

void ReferenceScreen::note_crowded(size_t queries) {
    constexpr double kDirectCost = 50;
    int8_gain_ -= kDirectCost * double(queries);
}

void ReferenceScreen::begin_batch(const Search &search, const gk_rows &host_queries) {
    choose_format(search);
    copies_.begin_batch(search, host_queries);
}

std::vector<uint32_t> ReferenceScreen::list_candidates(const Search &search,
                                                       const ScreenCopy &queries,
                                                       const WithinLimit &candidates,
                                                       size_t first_column) {
    const ScreenCopy &all = copies_.reference();
    ScreenCopy columns = all.slice(first_column, all.count - first_column);
    unsigned splits = choose_splits(search.gpu, queries.count, columns.count, columns.pitch, 1,
                                    most_splits(search.gpu, queries.count));
    fill_bytes(candidates.counts, queries.count, 0);
    run_screen(search.gpu, cores_, {queries, columns, columns.floor, splits}, candidates);
    std::vector<uint32_t> counts(queries.count);
    download(search.gpu, counts.data(), candidates.counts, queries.count);
    if (in_int8_) {
        constexpr double kListingCost = 300; // in float16 pairs
        for (uint32_t count : counts) {
            int8_gain_ +=
                0.5 - kListingCost * std::min(count, candidates.capacity) / double(all.count);
        }
    }
    return counts;
}

std::vector<uint32_t> ReferenceScreen::nearest(const Search &search, QueryChoice queries,
                                               size_t capacity, gk_neighbour *room) {
    constexpr size_t kFloatsPerEntry = sizeof(gk_neighbour) / sizeof(float);
    auto *floats = reinterpret_cast<float *>(room);
    choose_format(search);
    if (!std::exchange(has_ceilings_, true)) {
        sample_.copy = copies_.reference().slice(0, plan_.sample_rows);
        sample_.raise_floors();
    }
    ScreenCopy copy = copies_.copy_queries(search, queries);
    WithinLimit candidates = candidates_;
    candidates.capacity = uint32_t(capacity);
    bound_by_sample(search.gpu, cores_, copy, sample_, search.k, floats, kFloatsPerEntry * capacity,
                    limits_);
    std::vector<uint32_t> counts = list_candidates(search, copy, candidates, 0);
    if (*std::min_element(counts.begin(), counts.end()) < search.k) {
        gk_fail(GK_EXIT_DEVICE, "GPU failure: the screen's error is beyond its bound on this card");
    }
    if (in_int8_) {
        prune_candidates(copy, copies_.reference(), search.k, candidates, floats);
        download(search.gpu, counts.data(), candidates.counts, queries.count);
    }
    NeighbourLists lists = {room, candidates.counts, candidates.capacity};
    measure_all(search, queries, candidates, order_, ListInPlace{lists});
    keep_nearest(search, queries, lists, nullptr);
    return counts;
}

std::vector<uint32_t> ReferenceScreen::list_within(const Search &search, QueryChoice run,
                                                   double limit, size_t first_row) {
    choose_format(search);
    ScreenCopy copy = copies_.copy_queries(search, run);
    launch(limit_by_radius, grid_of(run.count), kThreads, copy,
           std::max(copies_.place(limit), kNarrowestLimit), limits_);
    first_column_ = order_.step == 1 ? first_row / kTileColumns * kTileColumns : 0;
    return list_candidates(search, copy, candidates_, first_column_);
}

void ReferenceScreen::pool(const Search &search, QueryChoice run, QueryChoice part,
                           const NeighbourPool &pool) {
    WithinLimit candidates = candidates_;
    candidates.counts += part.first - run.first;
    candidates.columns += (part.first - run.first) * candidates.capacity;
    measure_all(search, part, candidates, {first_column_, order_.step}, pool);
}

} // namespace gk
