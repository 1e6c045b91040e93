// A first screen in int8, for full passes over many centroids. Its bounds are too loose to settle a
// row alone, and a second sweep would cost what the first has saved. So the centroids are swept in
// as many splits as a team has threads, and float64 decides among the splits' winners. A row for
// which some split's runner-up could be the nearest goes on to the finer screen.
#include "kernels/cuda/kmeans/nearest.cuh"

#include <utility>

namespace gk {
namespace {

__device__ float least_in_team(float value) {
    for (int half = GK_LANES / 2; half > 0; half /= 2) {
        value = fminf(value, __shfl_xor_sync(team_mask(), value, half));
    }
    return value;
}

struct SplitVerdicts {
    Margin *margins;
    Frame margin_frame;
    RowList undecided;
    uint32_t *contested; // counts the rows that were decided among several centroids
};

template <typename T>
__global__ void __launch_bounds__(kTeamBlockThreads)
    decide_among_splits(Assignment job, Sweep sweep, LowestTwo lowest_two, CopyOrder order,
                        Frame frame, SplitVerdicts out) {
    auto *centroids = static_cast<const double *>(job.centroids.values);
    for (size_t position = team_index(); position < sweep.rows.count; position += team_count()) {
        size_t row = order.row(position, job.rows.count);
        TwoLowest split = unsigned(team_lane()) < sweep.splits
                              ? lowest_two.results[team_lane() * sweep.rows.count + position]
                              : TwoLowest{};
        // After a tie `where` may be any column of a tile, even one that pads it.
        gk_cluster winner = min(split.where, gk_cluster(job.centroids.count - 1));

        // The lowest scores go first, since each distance that is measured can lower the limit.
        Nearest nearest;
        float limit = kWidestLimit;
        float waiting = split.lowest;
        int measured = 0;
        for (float next; (next = least_in_team(waiting)) <= limit; measured++) {
            unsigned lanes = __ballot_sync(team_mask(), waiting == next) & team_mask();
            int lane = (__ffs(lanes) - 1) % GK_LANES;
            gk_cluster cluster = __shfl_sync(team_mask(), winner, lane, GK_LANES);
            const double *centroid = centroids + cluster * job.rows.width;
            nearest.consider(team_distance<GK_SQUARED, T>(job.rows, row, centroid), cluster);
            limit = limit_within(placed_in(frame, nearest.distance), sweep.rows, position);
            waiting = team_lane() == lane ? INFINITY : waiting;
        }
        bool is_decided = least_in_team(split.second) > limit;
        float others = least_in_team(winner == nearest.cluster ? split.second : split.lowest);
        if (team_lane() != 0) {
            continue;
        }
        if (!is_decided) {
            out.undecided.add(row);
            continue;
        }
        double ratio = out.margin_frame.scale / frame.scale;
        double others_at_least = __fadd_rd(sweep.rows.floor_of(position), others) * ratio * ratio;
        job.labels[row] = nearest.cluster;
        out.margins[row] = margin_between(
            __double2float_ru(placed_in(out.margin_frame, nearest.distance)),
            fminf(__double2float_rd(others_at_least), kUnboundedSlack), out.margin_frame);
        if (measured > 1) {
            atomicAdd(out.contested, 1);
        }
    }
}

ScreenCopy allocate_int8_copy(Arena &arena, size_t count, size_t width) {
    ScreenCopy copy = allocate_screen_copy(arena, count, ceil_div(width, 2), true);
    copy.is_int8 = true;
    return copy;
}

class Int8Screen final : public CentroidScreen {
  public:
    Int8Screen(Arena &arena, const Assignment &job, TensorCores cores, const Frame &frame,
               bool is_forced, std::unique_ptr<CentroidScreen> finer)
        : job_(job), cores_(cores), frame_(frame), is_forced_(is_forced), finer_(std::move(finer)) {
        size_t rows = job.rows.count;
        // Rounding the rows anew costs little beside such a sweep, so only a batch is ever held.
        batch_rows_ = std::min(rows, rows / 32 + 1024);
        sweep_.rows = allocate_int8_copy(arena, batch_rows_, job.rows.width);
        sweep_.columns = allocate_int8_copy(arena, job.centroids.count, job.rows.width);
        sweep_.bias = sweep_.columns.floor;
        sweep_.splits =
            unsigned(std::min<size_t>(GK_LANES, ceil_div(job.centroids.count, kTileColumns)));
        lowest_two_.results = arena.take<TwoLowest>(batch_rows_ * sweep_.splits);
        counters_ = arena.take<uint32_t>(2);
        undecided_ = {arena.take<uint32_t>(rows), counters_};
    }

    // Int8 leaves narrower margins, so it stands aside once they spare many rows.
    Outcome assign(const Frame &frame, const OpenRows &open, Margin *margins) override {
        size_t count = open.list ? download_one(job_.gpu, open.listed) : open.all;
        bool is_full_pass = count > open.all / 2;
        if (has_given_up_ || !(is_full_pass || is_forced_)) {
            return finer_->assign(frame, open, margins);
        }
        make_screen_copy(job_.centroids, {}, frame_, Ranking::kDistance, sweep_.columns);
        fill_bytes(counters_, 2, 0);
        for (size_t first = 0; first < count; first += batch_rows_) {
            sweep_.rows.count = std::min(batch_rows_, count - first);
            screen_batch({first, 1, open.list ? open.list + first : nullptr},
                         {margins, frame, undecided_, counters_ + 1});
            // Whether int8 tells the centroids apart shows only in use.
            size_t undecided = download_one(job_.gpu, undecided_.count);
            if (!is_forced_ && undecided > (first + sweep_.rows.count) / 3) {
                has_given_up_ = true;
                return finer_->assign(frame, open, margins);
            }
        }
        size_t contested = download_one(job_.gpu, counters_ + 1);
        Outcome outcome =
            finer_->assign(frame, {undecided_.rows, undecided_.count, open.all}, margins);
        outcome.rechecked = std::min(outcome.rechecked + contested, open.all);
        return outcome;
    }

  private:
    void screen_batch(CopyOrder order, const SplitVerdicts &out) {
        make_screen_copy(job_.rows, order, frame_, Ranking::kDistance, sweep_.rows);
        run_screen(job_.gpu, cores_, sweep_, lowest_two_);
        with_value_type(job_.rows.type, [&](auto stored) {
            launch(decide_among_splits<decltype(stored)>, grid_for_teams(sweep_.rows.count),
                   kTeamBlockThreads, job_, sweep_, lowest_two_, order, frame_, out);
        });
    }

    Assignment job_;
    TensorCores cores_;
    Frame frame_;
    bool is_forced_;
    bool has_given_up_ = false;
    std::unique_ptr<CentroidScreen> finer_;
    size_t batch_rows_;
    Sweep sweep_;
    LowestTwo lowest_two_;
    uint32_t *counters_;
    RowList undecided_;
};

} // namespace

std::unique_ptr<CentroidScreen> behind_int8_screen(Arena &arena, const gk_kmeans_problem &problem,
                                                   const Assignment &job, TensorCores cores,
                                                   std::unique_ptr<CentroidScreen> finer) {
    constexpr size_t kFewestCentroids = 16384; // to repay rounding and measuring every row
    constexpr size_t kNarrowest = 256; // below it the selection bounds a sweep in either format
    bool is_large = problem.k >= kFewestCentroids && problem.rows.width >= kNarrowest;
    if (!problem.columns || !(is_large || problem.forces_int8)) {
        return finer;
    }
    auto *centre = arena.take<double>(problem.rows.width);
    std::optional<Frame> frame =
        arena.exhausted() ? std::nullopt
                          : fit_int8_frame(job.gpu, problem.columns, problem.rows.width, centre);
    if (!frame || (frame->rounding > kRoughestUsefulInt8 && !problem.forces_int8)) {
        return finer;
    }
    return std::make_unique<Int8Screen>(arena, job, cores, *frame, problem.forces_int8,
                                        std::move(finer));
}

} // namespace gk
