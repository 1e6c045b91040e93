// The nearest centroid through the tensor-core screen. One sweep settles each row whose second
// score is clear of its lowest. A second sweep, of the other rows alone, lists their candidates for
// float64 to decide among. A row with too many goes to the direct kernel.
#include "kernels/cuda/nearest.cuh"

namespace gk {
namespace {

constexpr int kThreads = 256;
constexpr unsigned kMostSplits = 16;

// After a tie the sweep does not know which column scored lowest, so it may be any of them.
__device__ float slack_of_lowest(const ScreenCopy &columns, LowestTwo::Result best) {
    if (best.second > best.lowest) {
        return columns.slack[best.column];
    }
    float widest = 0;
#pragma unroll 16
    for (size_t column = 0; column < columns.count; column++) {
        widest = fmaxf(widest, columns.slack[column]);
    }
    return widest;
}

__global__ void __launch_bounds__(kThreads)
    settle(Sweep sweep, LowestTwo lowest_two, gk_cluster *labels, RowList unsure, float *limits) {
    size_t row = size_t(blockIdx.x) * kThreads + threadIdx.x;
    if (row >= sweep.rows.count) {
        return;
    }
    LowestTwo::Result best = lowest_two.results[row];
    for (unsigned split = 1; split < sweep.splits; split++) {
        LowestTwo::Result other = lowest_two.results[split * sweep.rows.count + row];
        float second = fminf(fmaxf(best.lowest, other.lowest), fminf(best.second, other.second));
        best = other.lowest < best.lowest ? other : best;
        best.second = second;
    }
    float slack = __fadd_ru(sweep.rows.slack[row], slack_of_lowest(sweep.columns, best));
    float limit = __fmaf_ru(2, slack, best.lowest);
    labels[row] = best.column;
    if (best.second <= limit) {
        uint32_t place = atomicAdd(unsure.count, 1);
        unsure.rows[place] = uint32_t(row);
        limits[place] = limit;
    }
}

template <typename T>
__global__ void __launch_bounds__(kTeamBlockThreads)
    decide(Assignment job, const uint32_t *rows, size_t count, WithinLimit candidates,
           RowList crowded) {
    auto *centroids = static_cast<const double *>(job.centroids.values);
    for (size_t position = team_index(); position < count; position += team_count()) {
        size_t row = rows[position];
        uint32_t listed = candidates.counts[position];
        // Only a card that breaks the bound could list none.
        if (listed == 0 || listed > candidates.capacity) {
            if (team_lane() == 0) {
                crowded.add(row);
            }
            continue;
        }
        Nearest nearest;
        for (uint32_t i = 0; i < listed; i++) {
            gk_cluster cluster = candidates.columns[position * candidates.capacity + i];
            const double *centroid = centroids + cluster * job.rows.width;
            nearest.consider(team_distance<GK_SQUARED, T>(job.rows, row, centroid), cluster);
        }
        if (team_lane() == 0) {
            job.labels[row] = nearest.cluster;
        }
    }
}

class TensorScreen final : public CentroidScreen {
  public:
    TensorScreen(Arena &arena, const Assignment &job, TensorCores cores)
        : job_(job), cores_(cores) {
        size_t rows = job.rows.count;
        size_t width = job.rows.width;
        size_t k = job.centroids.count;
        centre_ = arena.take<double>(width);
        sweep_.rows = allocate_screen_copy(arena, rows, width, false);
        sweep_.columns = allocate_screen_copy(arena, k, width, true);
        sweep_.bias = sweep_.columns.floor;
        sweep_.splits = choose_splits(job.gpu, rows, k, sweep_.rows.pitch, 1, kMostSplits);
        lowest_two_.results = arena.take<LowestTwo::Result>(rows * sweep_.splits);

        counters_ = arena.take<uint32_t>(2);
        unsure_ = {arena.take<uint32_t>(rows), counters_};
        crowded_ = {arena.take<uint32_t>(rows), counters_ + 1};
        limits_ = arena.take<float>(rows);

        // Unsure rows are copied in batches, so that the worst case costs little memory.
        batch_ = allocate_screen_copy(arena, std::min(rows, rows / 16 + 1024), width, false);
        // Beyond this share of the centroids, the direct kernel is quicker than pair after pair.
        candidates_.capacity = uint32_t(std::clamp<size_t>(k / 8, 4, 64));
        candidates_.counts = arena.take<uint32_t>(batch_.count);
        candidates_.columns = arena.take<uint32_t>(batch_.count * candidates_.capacity);
    }

    void prepare(const gk_rows &host_rows) override {
        frame_ = fit_frame(job_.gpu, host_rows, true, centre_);
        make_screen_copy(job_.rows, {}, frame_, Ranking::kDistance, sweep_.rows);
    }

    Outcome assign() override {
        make_screen_copy(job_.centroids, {}, frame_, Ranking::kDistance, sweep_.columns);
        run_sweep(job_.gpu, cores_, sweep_, lowest_two_);
        fill_bytes(counters_, 2, 0);
        launch(settle, unsigned(ceil_div(job_.rows.count, kThreads)), kThreads, sweep_, lowest_two_,
               job_.labels, unsure_, limits_);
        size_t unsure = download_one(job_.gpu, unsure_.count);
        for (size_t first = 0; first < unsure; first += batch_.count) {
            recheck(first, std::min(batch_.count, unsure - first));
        }
        size_t crowded = unsure ? download_one(job_.gpu, crowded_.count) : 0;
        assign_directly(job_, crowded_.rows, crowded);
        return {unsure, crowded};
    }

  private:
    void recheck(size_t first, size_t count) {
        Sweep sweep = sweep_;
        sweep.rows = batch_;
        sweep.rows.count = count;
        sweep.splits =
            choose_splits(job_.gpu, count, sweep.columns.count, batch_.pitch, 1, kMostSplits);
        gather_screen_values(sweep_.rows, unsure_.rows + first, sweep.rows);
        candidates_.limits = limits_ + first;
        fill_bytes(candidates_.counts, count, 0);
        run_sweep(job_.gpu, cores_, sweep, candidates_);
        with_value_type(job_.rows.type, [&](auto stored) {
            launch(decide<decltype(stored)>, grid_for_teams(count), kTeamBlockThreads, job_,
                   unsure_.rows + first, count, candidates_, crowded_);
        });
    }

    Assignment job_;
    TensorCores cores_;
    double *centre_;
    Frame frame_ = {};
    Sweep sweep_;
    LowestTwo lowest_two_;
    uint32_t *counters_;
    RowList unsure_;
    RowList crowded_;
    float *limits_;
    ScreenCopy batch_;
    WithinLimit candidates_ = {};
};

} // namespace

std::unique_ptr<CentroidScreen> make_tensor_screen(Arena &arena, const Assignment &job,
                                                   TensorCores cores) {
    return std::make_unique<TensorScreen>(arena, job, cores);
}

} // namespace gk
