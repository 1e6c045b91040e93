#include "kernels/cuda/kmeans/margins.cuh"

#include <cub/block/block_scan.cuh>
#include <utility>

namespace gk {
namespace {

constexpr int kMarginRows = 8;

// The bits of positive floats sort as they do.
__global__ void __launch_bounds__(kTeamBlockThreads)
    measure_drifts(gk_rows centroids, Frame frame, double *former, float *drifts,
                   uint32_t *largest) {
    auto *present = static_cast<const double *>(centroids.values);
    for (size_t cluster = team_index(); cluster < centroids.count; cluster += team_count()) {
        double lane = 0;
#pragma unroll 4
        for (size_t column = team_lane(); column < centroids.width; column += GK_LANES) {
            size_t at = cluster * centroids.width + column;
            double value = __ldg(present + at);
            double step = (value - former[at]) * frame.scale;
            lane = fma(step, step, lane);
            former[at] = value;
        }
        float drift = gk_drift(sqrt(fold_team(lane)), frame.unseen_distance);
        if (team_lane() == 0) {
            drifts[cluster] = drift;
            atomicMax(largest, __float_as_uint(drift));
        }
    }
}

// A block lists its open rows in order, with one atomic. The arrays are padded to whole threads.
__global__ void __launch_bounds__(kThreads)
    spend_margins(Assignment job, const float *drifts, const uint32_t *largest, Margin *margins,
                  RowList open) {
    struct alignas(16) Stretch {
        Margin margin[kMarginRows];
    };
    struct alignas(16) Labels {
        gk_cluster label[kMarginRows];
    };
    using Scan = cub::BlockScan<uint32_t, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage scan_room;
    __shared__ uint32_t block_start;
    __shared__ uint32_t listed[kThreads * kMarginRows];

    size_t first = thread_index() * kMarginRows;
    unsigned spent = 0;
    if (first < job.rows.count) {
        float others = __uint_as_float(*largest);
        Stretch mine = *reinterpret_cast<const Stretch *>(margins + first);
        Labels labels = *reinterpret_cast<const Labels *>(job.labels + first);
#pragma unroll
        for (int i = 0; i < kMarginRows; i++) {
            if (first + i < job.rows.count) {
                float drift = __ldg(drifts + labels.label[i]) + others;
                mine.margin[i] = Margin::of(gk_margin_after(mine.margin[i].value(), drift));
                spent |= unsigned(mine.margin[i].value() == 0) << i;
            }
        }
        *reinterpret_cast<Stretch *>(margins + first) = mine;
    }
    uint32_t place = 0;
    uint32_t count = 0;
    Scan(scan_room).ExclusiveSum(uint32_t(__popc(spent)), place, count);
    if (threadIdx.x == 0) {
        block_start = atomicAdd(open.count, count);
    }
    for (; spent; spent &= spent - 1) {
        listed[place++] = uint32_t(first + __ffs(spent) - 1);
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < count; i += kThreads) {
        open.rows[block_start + i] = listed[i];
    }
}

static_assert(kLabelPadding % kMarginRows == 0, "a thread loads whole stretches");

} // namespace

Margins::Margins(Arena &arena, const Assignment &job)
    : job_(job), margins_(arena.take<Margin>(round_up(job.rows.count, kMarginRows))),
      former_centroids_(arena.take<double>(job.centroids.count * job.centroids.width)),
      drifts_(arena.take<float>(job.centroids.count)), tally_(arena.take<uint32_t>(2)),
      open_(arena.take<uint32_t>(job.rows.count)) {}

OpenRows Margins::open_rows(const Frame &frame) {
    const gk_rows &centroids = job_.centroids;
    if (!std::exchange(known_, true)) {
        copy_on_card(former_centroids_, static_cast<const double *>(centroids.values),
                     centroids.count * centroids.width);
        return {nullptr, nullptr, job_.rows.count};
    }
    RowList open = {open_, tally_ + 1};
    fill_bytes(tally_, 2, 0);
    launch(measure_drifts, grid_for_teams(centroids.count), kTeamBlockThreads, centroids, frame,
           former_centroids_, drifts_, tally_);
    launch(spend_margins, unsigned(ceil_div(job_.rows.count, kThreads * kMarginRows)), kThreads,
           job_, drifts_, tally_, margins_, open);
    return {open.rows, open.count, job_.rows.count};
}

void Margins::forget_all() {
    known_ = false;
}

void Margins::forget(size_t row) {
    fill_bytes(margins_ + row, 1, 0);
}

} // namespace gk
