#include "kernels/cuda/inertia.cuh"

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

// A row with no more columns than there are lanes is not worth a team.
template <typename T>
__global__ void __launch_bounds__(kTeamBlockThreads)
    measure_narrow_rows(Assignment job, double *squared_distances) {
    size_t row = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (row >= job.rows.count) {
        return;
    }
    T stored[GK_LANES / 4][4];
    double centroid[GK_LANES / 4][4];
#pragma unroll
    for (int i = 0; i < GK_LANES / 4; i++) {
        load_four(job.rows, row, 4 * i, stored[i]);
        load_four(job.centroids, job.labels[row], 4 * i, centroid[i]);
    }
    double lanes[GK_LANES] = {};
#pragma unroll
    for (int column = 0; column < GK_LANES; column++) {
        if (size_t(column) < job.rows.width) {
            double value =
                gk_rows_transform(&job.rows, row, column, stored[column / 4][column % 4]);
            lanes[column] = gk_lane_step(GK_SQUARED, 0, value, centroid[column / 4][column % 4]);
        }
    }
    squared_distances[row] = gk_fold_lanes(lanes);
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

double measure_inertia(const Assignment &job, const double *weights, double *squared_distances,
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
    return gk_total_value(download_one(job.gpu, total));
}

} // namespace gk
