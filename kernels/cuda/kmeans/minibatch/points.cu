// Making the points, and sweeping them against the centroids.
#include "kernels/cuda/kmeans/minibatch/steps.cuh"
#include "kernels/cuda/screen/exact.cuh"

namespace gk::minibatch {
namespace {

template <typename Stored, typename T>
__global__ void __launch_bounds__(kTeamBlockThreads)
    round_rows(Job job, gk_rows rows, gk_coreset coreset) {
    constexpr int kLoadsInFlight = 3;
    constexpr int kStride = 4 * GK_LANES;
    const gk_point_format &format = job.format;
    for (size_t index = team_index(); index < coreset.count; index += team_count()) {
        size_t row = coreset.rows ? coreset.rows[index] : index;
        T *point = static_cast<T *>(job.points) + gk_point_of(&coreset, index) * job.pitch;
        for (size_t first = 4 * team_lane(); first < job.pitch; first += kLoadsInFlight * kStride) {
            Wide<Stored> stored[kLoadsInFlight][4];
#pragma unroll
            for (int load = 0; load < kLoadsInFlight; load++) {
                load_four<Stored>(rows, row, first + load * kStride, stored[load]);
            }
#pragma unroll
            for (int load = 0; load < kLoadsInFlight; load++) {
                size_t start = first + load * kStride;
                Four<T> rounded = {};
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    if (start + i < rows.width) {
                        double value = gk_rows_transform(&rows, row, start + i, stored[load][i]);
                        value = (value - __ldg(format.centre + start + i)) * format.scale;
                        rounded.value[i] = sizeof(T) == 1 ? T(gk_as_int8(value, format.levels))
                                                          : T(gk_as_float32(value));
                    }
                }
                if (start < job.pitch) {
                    four_at(point + start) = rounded;
                }
            }
        }
    }
}

// Copies the centroids to their places. A team has each place of the whole tiles.
__global__ void __launch_bounds__(kTeamBlockThreads) deal_centroids(Job job, uint64_t deal) {
    size_t pieces = gk_point_bytes(&job.format) / sizeof(int4);
    for (size_t place = team_index(); place < round_up(job.k, kTileColumns);
         place += team_count()) {
        int bias = INT32_MAX;
        if (place < job.k) {
            uint32_t cluster = gk_cluster_in_place(deal, job.k, place);
            for (size_t piece = team_lane(); piece < pieces; piece += GK_LANES) {
                static_cast<int4 *>(job.dealt)[place * pieces + piece] =
                    static_cast<const int4 *>(job.centroids)[cluster * pieces + piece];
            }
            bias = LowestOfClasses::bias_for(gk_int8_score(job.clusters[cluster].squared_norm, 0),
                                             unsigned(place));
            if (team_lane() == 0) {
                job.order[place] = cluster;
            }
        }
        if (team_lane() == 0) {
            job.biases[bias_slot(place)] = bias;
        }
    }
}

constexpr int kSweepThreads = 128;

// A thread has one point. Its warp reads each centroid together, which the cache broadcasts. The
// grid's second dimension shares out the tiles.
__global__ void __launch_bounds__(kSweepThreads) sweep_float32(Job job, gk_minibatch_step step) {
    size_t at = size_t(blockIdx.x) * kSweepThreads + threadIdx.x;
    if (at >= step.count) {
        return;
    }
    const float *point = job.point<float>(step.first + at);
    float lowest[GK_CANDIDATES];
    unsigned nearest[GK_CANDIDATES];
#pragma unroll
    for (int i = 0; i < GK_CANDIDATES; i++) {
        lowest[i] = INFINITY;
        nearest[i] = GK_NOBODY;
    }
    for (unsigned first = blockIdx.y * kFloat32Tile; first < job.k;
         first += gridDim.y * kFloat32Tile) {
        float sums[kFloat32Tile] = {};
        for (unsigned column = 0; column < job.pitch; column += 4) {
            float4 own = __ldg(reinterpret_cast<const float4 *>(point + column));
            const float *centroid =
                static_cast<const float *>(job.dealt) + size_t(first) * job.pitch + column;
#pragma unroll
            for (float &sum : sums) {
                float4 other = __ldg(reinterpret_cast<const float4 *>(centroid));
                sum = gk_plus_square(gk_plus_square(sum, own.x, other.x), own.y, other.y);
                sum = gk_plus_square(gk_plus_square(sum, own.z, other.z), own.w, other.w);
                centroid += job.pitch;
            }
        }
#pragma unroll
        for (int i = 0; i < kFloat32Tile; i++) {
            if (sums[i] < lowest[i % GK_CANDIDATES] && first + i < job.k) {
                lowest[i % GK_CANDIDATES] = sums[i];
                nearest[i % GK_CANDIDATES] = first + i;
            }
        }
    }
#pragma unroll
    for (int i = 0; i < GK_CANDIDATES; i++) {
        if (nearest[i] != GK_NOBODY) {
            job.swept.offer(at, __float_as_int(lowest[i]), nearest[i]);
        }
    }
}

ScreenCopy as_screen_copy(void *values, size_t first, size_t count, size_t pitch) {
    return {static_cast<__half *>(values) + first * pitch / 2, nullptr, nullptr, count, pitch / 2};
}

} // namespace

void make_points(const Job &job, const gk_rows &rows, const gk_coreset &coreset) {
    with_value_type(rows.type, [&](auto stored) {
        using Stored = decltype(stored);
        launch(job.format.levels ? round_rows<Stored, int8_t> : round_rows<Stored, float>,
               grid_for_teams(coreset.count), kTeamBlockThreads, job, rows, coreset);
    });
}

void sweep(const gk_gpu *gpu, TensorCores cores, const Job &job, const gk_minibatch_step &step) {
    constexpr unsigned kMostSplits = 16;
    launch(deal_centroids, grid_for_teams(round_up(job.k, kTileColumns)), kTeamBlockThreads, job,
           step.deal);
    if (job.format.levels) {
        Sweep sweep = {as_screen_copy(job.points, step.first, step.count, job.pitch),
                       as_screen_copy(job.dealt, 0, job.k, job.pitch),
                       reinterpret_cast<const float *>(job.biases),
                       choose_splits(gpu, step.count, job.k, job.pitch / 2, 1, kMostSplits)};
        run_sweep(gpu, cores, sweep, job.swept);
        return;
    }
    constexpr size_t kBlocksPerProcessor = 32;
    size_t blocks = ceil_div(step.count, kSweepThreads);
    size_t splits = std::min(ceil_div(job.k, kFloat32Tile),
                             ceil_div(kBlocksPerProcessor * multiprocessors(gpu), blocks));
    launch(sweep_float32, dim3(unsigned(blocks), unsigned(splits)), kSweepThreads, job, step);
}

} // namespace gk::minibatch
