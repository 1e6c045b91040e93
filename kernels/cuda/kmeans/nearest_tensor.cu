// The nearest centroid through the tensor-core screen. One sweep settles each row whose second
// score is clear of its lowest. A second sweep, of the other rows alone, lists their candidates for
// float64 to decide among. A row with too many goes to the direct kernel.
#include "kernels/cuda/kmeans/nearest.cuh"

namespace gk {
namespace {

constexpr unsigned kMostSplits = 16;

// After a tie the sweep does not know which column scored lowest, so it may be any of them.
__device__ float slack_of_lowest(const ScreenCopy &columns, TwoLowest best) {
    if (best.second > best.lowest) {
        return columns.slack[best.where];
    }
    float widest = 0;
#pragma unroll 16
    for (size_t column = 0; column < columns.count; column++) {
        widest = fmaxf(widest, columns.slack[column]);
    }
    return widest;
}

// What a sweep of some rows leaves for each of them.
struct Verdicts {
    gk_cluster *labels;
    Margin *margins;
    RowList unsure;
    float *limits; // in the order of `unsure`
};

// `list` gives the swept rows' places in `all_rows`, unless they are those.
__global__ void __launch_bounds__(kThreads)
    settle(Sweep sweep, LowestTwo lowest_two, ScreenCopy all_rows, const uint32_t *list,
           Frame frame, Verdicts out) {
    size_t position = thread_index();
    if (position >= sweep.rows.count) {
        return;
    }
    size_t row = list ? list[position] : position;
    TwoLowest best = lowest_two.results[position];
    for (unsigned split = 1; split < sweep.splits; split++) {
        best.merge(lowest_two.results[split * sweep.rows.count + position]);
    }
    float slack = __fadd_ru(all_rows.slack[row], slack_of_lowest(sweep.columns, best));
    float limit = __fmaf_ru(2, slack, best.lowest);
    float floor = all_rows.floor[bias_slot(row)];
    out.labels[row] = best.where;
    out.margins[row] =
        margin_between(__fadd_ru(floor, limit), __fadd_rd(floor, best.second), frame);
    if (best.second <= limit) {
        uint32_t place = atomicAdd(out.unsure.count, 1);
        out.unsure.rows[place] = uint32_t(row);
        out.limits[place] = limit;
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
    TensorScreen(Arena &arena, const Assignment &job, const ScreenedRows &screened)
        : job_(job), cores_(screened.cores) {
        size_t rows = job.rows.count;
        size_t width = job.rows.width;
        size_t k = job.centroids.count;
        size_t wave_rows = kSweepBlockRows * multiprocessors(job.gpu);
        sweep_.rows = screened.copy;
        sweep_.columns = allocate_screen_copy(arena, k, width, true);
        sweep_.bias = sweep_.columns.floor;
        sweep_.splits = choose_splits(job.gpu, rows, k, sweep_.rows.pitch, 1, kMostSplits);
        lowest_two_.results = arena.take<TwoLowest>(rows * sweep_.splits);

        counters_ = arena.take<uint32_t>(2);
        unsure_ = {arena.take<uint32_t>(rows), counters_};
        crowded_ = {arena.take<uint32_t>(rows), counters_ + 1};
        limits_ = arena.take<float>(rows);

        // Chosen rows are copied in batches, so that the worst case costs little memory.
        batch_ = allocate_screen_copy(arena, std::min(rows, round_up(rows / 6 + 1, wave_rows)),
                                      width, false);
        recheck_rows_ = std::min(batch_.count, rows / 16 + 1024);
        // Beyond this share of the centroids, the direct kernel is quicker than pair after pair.
        candidates_.capacity = uint32_t(std::clamp<size_t>(k / 8, 4, 64));
        candidates_.counts = arena.take<uint32_t>(recheck_rows_);
        candidates_.columns = arena.take<uint32_t>(recheck_rows_ * candidates_.capacity);
    }

    Outcome assign(const Frame &frame, const OpenRows &open, Margin *margins) override {
        make_screen_copy(job_.centroids, {}, frame, Ranking::kDistance, sweep_.columns);
        fill_bytes(counters_, 2, 0);
        auto screen = [&](const Sweep &sweep, const uint32_t *list) {
            run_sweep(job_.gpu, cores_, sweep, lowest_two_);
            launch(settle, grid_of(sweep.rows.count), kThreads, sweep, lowest_two_, sweep_.rows,
                   list, frame, Verdicts{job_.labels, margins, unsure_, limits_});
        };
        size_t open_count = open.list ? download_one(job_.gpu, open.listed) : open.all;
        if (is_worth_gathering(open_count)) {
            for (size_t first = 0; first < open_count; first += batch_.count) {
                size_t count = std::min(batch_.count, open_count - first);
                size_t most_splits = job_.rows.count * sweep_.splits / count;
                screen(gather(open.list + first, count, most_splits), open.list + first);
            }
        } else {
            screen(sweep_, nullptr);
        }
        size_t unsure = download_one(job_.gpu, unsure_.count);
        for (size_t first = 0; first < unsure; first += recheck_rows_) {
            recheck(first, std::min(recheck_rows_, unsure - first));
        }
        size_t crowded = unsure ? download_one(job_.gpu, crowded_.count) : 0;
        assign_directly(job_, crowded_.rows, crowded);
        return {unsure, crowded};
    }

  private:
    // The costs of a row are in centroids that it could be swept against instead.
    bool is_worth_gathering(size_t rows) const {
        constexpr size_t kReadingCost = 220;
        constexpr size_t kCopyingCost = 260;
        size_t sweeping_cost = std::max(job_.centroids.count, kReadingCost);
        return rows * (sweeping_cost + kCopyingCost) < job_.rows.count * sweeping_cost;
    }

    // The sweep of these rows alone.
    Sweep gather(const uint32_t *list, size_t count, size_t most_splits) const {
        Sweep sweep = sweep_;
        sweep.rows = batch_;
        sweep.rows.count = count;
        sweep.splits = choose_splits(job_.gpu, count, sweep.columns.count, batch_.pitch, 1,
                                     unsigned(std::min<size_t>(most_splits, kMostSplits)));
        gather_screen_values(sweep_.rows, list, sweep.rows);
        return sweep;
    }

    void recheck(size_t first, size_t count) {
        Sweep sweep = gather(unsure_.rows + first, count, kMostSplits);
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
    Sweep sweep_;
    LowestTwo lowest_two_;
    uint32_t *counters_;
    RowList unsure_;
    RowList crowded_;
    float *limits_;
    ScreenCopy batch_;
    size_t recheck_rows_;
    WithinLimit candidates_ = {};
};

} // namespace

std::unique_ptr<CentroidScreen> make_tensor_screen(Arena &arena, const Assignment &job,
                                                   const ScreenedRows &screened) {
    return std::make_unique<TensorScreen>(arena, job, screened);
}

} // namespace gk
