#include "kernels/cuda/kmeans/inertia.cuh"

#include "kernels/cuda/runtime/ordered_sum.cuh"

namespace gk {
namespace {

constexpr int kSumThreads = 64;

template <typename T>
__global__ void __launch_bounds__(kTeamBlockThreads)
    measure_rows(Assignment job, double *squared_distances) {
    auto *centroids = static_cast<const double *>(job.centroids.values);
    for (size_t row = team_index(); row < job.rows.count; row += team_count()) {
        const double *centroid = centroids + job.labels[row] * job.rows.width;
        double distance = team_distance<GK_SQUARED, T>(job.rows, row, centroid);
        if (team_lane() == 0) {
            squared_distances[row] = distance;
        }
    }
}

// gk_fold_lanes by a quad of threads. As each fold halves the lanes, they swap halves of their own.
__device__ double fold_quad(const double (&lanes)[4]) {
    auto fold = [](double lower, double upper, int gap) {
        bool is_upper = threadIdx.x & gap;
        return (is_upper ? upper : lower) +
               __shfl_xor_sync(kWholeWarp, is_upper ? lower : upper, gap);
    };
    double lane = fold(fold(lanes[0], lanes[2], 2), fold(lanes[1], lanes[3], 2), 1);
    return sum_over_lanes<4>(lane) + 0.0;
}

// A row with no more columns than there are lanes takes a quad of threads, with four lanes each.
template <typename T>
__global__ void __launch_bounds__(kTeamBlockThreads)
    measure_narrow_rows(Assignment job, double *squared_distances) {
    size_t first = size_t(blockIdx.x) * kTeamBlockThreads + threadIdx.x / 4;
    int column = threadIdx.x % 4 * 4;
    auto row_at = [&](int i) {
        return first + i * (kTeamBlockThreads / 4);
    };
    Wide<T> stored[4][4];
    gk_cluster labels[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        size_t row = min(row_at(i), job.rows.count - 1);
        load_four<T>(job.rows, row, column, stored[i]);
        labels[i] = job.labels[row];
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        size_t row = min(row_at(i), job.rows.count - 1);
        double centroid[4];
        double lanes[4] = {};
        load_four<double>(job.centroids, labels[i], column, centroid);
#pragma unroll
        for (int j = 0; j < 4; j++) {
            if (size_t(column + j) < job.rows.width) {
                double value = gk_rows_transform(&job.rows, row, column + j, stored[i][j]);
                lanes[j] = gk_lane_step(GK_SQUARED, 0, value, centroid[j]);
            }
        }
        double distance = fold_quad(lanes);
        if (column == 0 && row_at(i) < job.rows.count) {
            squared_distances[row] = distance;
        }
    }
}

// Each thread has a whole gk_total of its own, so nothing is shared until the end.
__global__ void __launch_bounds__(kSumThreads)
    add_up(const double *terms, const double *weights, size_t count, gk_total *total) {
    constexpr int kLoadsInFlight = 8;
    __shared__ int64_t limbs[GK_TOTAL_LIMBS][kSumThreads];
    int64_t *mine = &limbs[0][threadIdx.x];
    for (int limb = 0; limb < GK_TOTAL_LIMBS; limb++) {
        limbs[limb][threadIdx.x] = 0;
    }
    size_t threads = size_t(gridDim.x) * kSumThreads;
    for (size_t first = size_t(blockIdx.x) * kSumThreads + threadIdx.x; first < count;
         first += kLoadsInFlight * threads) {
        double loaded[kLoadsInFlight];
#pragma unroll
        for (int i = 0; i < kLoadsInFlight; i++) {
            size_t at = first + i * threads;
            loaded[i] = at < count ? terms[at] * (weights ? weights[at] : 1.0) : 0;
        }
#pragma unroll
        for (double term : loaded) {
            gk_total_add(mine, kSumThreads, term);
        }
    }
    gk_total_carry(mine, kSumThreads);
    __syncthreads();
    for (int limb = threadIdx.x; limb < GK_TOTAL_LIMBS; limb += kSumThreads) {
        unsigned long long sum = 0;
        for (int i = 0; i < kSumThreads; i++) {
            sum += limbs[limb][(i + threadIdx.x) % kSumThreads]; // staggered across the banks
        }
        if (sum != 0) {
            atomicAdd(reinterpret_cast<unsigned long long *>(&total->limbs[limb]), sum);
        }
    }
}

} // namespace

gk_total measure_inertia(const Assignment &job, const double *weights, double *squared_distances,
                         gk_total *total) {
    size_t rows = job.rows.count;
    with_value_type(job.rows.type, [&](auto stored) {
        using T = decltype(stored);
        if (job.rows.width <= GK_LANES) {
            launch(measure_narrow_rows<T>, unsigned(ceil_div(rows, kTeamBlockThreads)),
                   kTeamBlockThreads, job, squared_distances);
        } else {
            launch(measure_rows<T>, grid_for_teams(rows), kTeamBlockThreads, job,
                   squared_distances);
        }
    });
    fill_bytes(total, 1, 0);
    size_t blocks = std::min<size_t>(ceil_div(rows, 8 * kSumThreads), 6 * multiprocessors(job.gpu));
    launch(add_up, grid_for(blocks), kSumThreads, squared_distances, weights, rows, total);
    return download_one(job.gpu, total);
}

} // namespace gk
