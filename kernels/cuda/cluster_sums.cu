#include "kernels/cuda/cluster_sums.cuh"

namespace gk {
namespace {

using Records = ClusterSums::Records;

constexpr int kThreads = 256;
constexpr int kMostBlockRows = 8 * kThreads;
constexpr size_t kLimbsWorthSpreadingOver = size_t(1) << 16;
constexpr size_t kMostCopies = 32;

__device__ int64_t *record_of(const Records &records, unsigned copy, size_t cluster) {
    return records.limbs + (copy * records.k + cluster) * records.stride;
}

__device__ size_t weight_offset(const Records &records) {
    return records.width * records.value_layout.limbs;
}

// Adds a term to the limbs at `to`, and takes it from those at `from` unless that is null.
__device__ void transfer(gk_sum_layout layout, double term, int64_t *to, int64_t *from,
                         size_t offset, size_t stride) {
    using Limb = unsigned long long;
    for (int limb = layout.limbs - 1; limb >= 0; limb--) {
        int64_t digit = gk_sum_take_digit(&term, gk_sum_rounder(layout, limb));
        size_t at = offset + limb * stride;
        if (digit != 0) {
            atomicAdd(reinterpret_cast<Limb *>(to + at), Limb(digit));
            if (from) {
                atomicAdd(reinterpret_cast<Limb *>(from + at), Limb(-digit));
            }
        }
    }
}

struct Move {
    unsigned row; // from the block's first
    gk_cluster from;
    gk_cluster to;
};

struct MoveShape {
    unsigned block_rows;
    unsigned threads_per_row;
};

template <typename T>
__device__ void apply(const Move &move, const gk_rows &rows, size_t row, double weight,
                      const Records &records, unsigned threads_per_row) {
    constexpr int kLoadsInFlight = 4;
    unsigned copy = blockIdx.x % records.copies;
    int64_t *to = record_of(records, copy, move.to);
    int64_t *from = move.from == GK_NO_CLUSTER ? nullptr : record_of(records, copy, move.from);
    const T *values = static_cast<const T *>(rows.values) + row * rows.width;
    unsigned part = threadIdx.x % threads_per_row;
    for (size_t first = part; first < rows.width; first += kLoadsInFlight * threads_per_row) {
        T stored[kLoadsInFlight];
#pragma unroll
        for (int i = 0; i < kLoadsInFlight; i++) {
            size_t column = first + i * threads_per_row;
            stored[i] = column < rows.width ? values[column] : T(0);
        }
#pragma unroll
        for (int i = 0; i < kLoadsInFlight; i++) {
            size_t column = first + i * threads_per_row;
            if (column < rows.width) {
                double term = weight * gk_rows_transform(&rows, row, column, stored[i]);
                transfer(records.value_layout, term, to, from, column, rows.width);
            }
        }
    }
    if (part == 0) {
        transfer(records.weight_layout, weight, to, from, weight_offset(records), 1);
    }
}

template <typename T>
__global__ void __launch_bounds__(kThreads)
    move_rows(gk_rows rows, const double *weights, const gk_cluster *labels,
              gk_cluster *summed_labels, Records records, MoveShape shape,
              unsigned long long *moved) {
    constexpr int kThreadRows = kMostBlockRows / kThreads;
    __shared__ Move moves[kMostBlockRows];
    __shared__ unsigned move_count;
    if (threadIdx.x == 0) {
        move_count = 0;
    }
    __syncthreads();
    size_t first_row = size_t(blockIdx.x) * shape.block_rows;
    Move mine[kThreadRows];
#pragma unroll
    for (int i = 0; i < kThreadRows; i++) {
        unsigned row = i * kThreads + threadIdx.x;
        bool real = row < shape.block_rows && first_row + row < rows.count;
        mine[i] = {row, real ? summed_labels[first_row + row] : 0,
                   real ? labels[first_row + row] : 0};
    }
#pragma unroll
    for (const Move &move : mine) {
        if (move.from != move.to) {
            moves[atomicAdd(&move_count, 1)] = move;
            summed_labels[first_row + move.row] = move.to;
        }
    }
    __syncthreads();
    if (threadIdx.x == 0 && move_count > 0) {
        atomicAdd(moved, static_cast<unsigned long long>(move_count));
    }
    for (unsigned i = threadIdx.x / shape.threads_per_row; i < move_count;
         i += kThreads / shape.threads_per_row) {
        size_t row = first_row + moves[i].row;
        apply<T>(moves[i], rows, row, weights ? weights[row] : 1.0, records, shape.threads_per_row);
    }
}

__device__ gk_wide total_of(const Records &records, gk_sum_layout layout, size_t cluster,
                            size_t offset, size_t stride) {
    gk_wide sum = {0, 0};
    for (int limb = layout.limbs - 1; limb >= 0; limb--) {
        uint64_t units = 0; // one copy's share may wrap around, the total cannot
#pragma unroll 8
        for (unsigned copy = 0; copy < records.copies; copy++) {
            units += uint64_t(record_of(records, copy, cluster)[offset + limb * stride]);
        }
        sum = gk_wide_add_limb(sum, layout, limb, int64_t(units));
    }
    return sum;
}

__device__ gk_wide weight_of(const Records &records, size_t cluster) {
    return total_of(records, records.weight_layout, cluster, weight_offset(records), 1);
}

__global__ void __launch_bounds__(kThreads) weigh_clusters(Records records, double *weights) {
    size_t cluster = size_t(blockIdx.x) * kThreads + threadIdx.x;
    if (cluster < records.k) {
        weights[cluster] = weight_of(records, cluster).high;
    }
}

__global__ void __launch_bounds__(kThreads) take_means(Records records, double *means) {
    size_t at = size_t(blockIdx.x) * kThreads + threadIdx.x;
    size_t cluster = at / records.width;
    if (cluster >= records.k) {
        return;
    }
    gk_wide weight = weight_of(records, cluster);
    gk_wide sum =
        total_of(records, records.value_layout, cluster, at % records.width, records.width);
    means[at] = weight.high > 0 ? gk_wide_divide(sum, weight) : 0;
}

// A thread reads and writes only the columns of its own lane, so the team needs no barrier.
__global__ void __launch_bounds__(kTeamBlockThreads)
    adopt_means(gk_rows means, const double *weights, bool spherical, double *centroids,
                double *squared_shifts) {
    for (size_t cluster = team_index(); cluster < means.count; cluster += team_count()) {
        const double *mean = static_cast<const double *>(means.values) + cluster * means.width;
        double *centroid = centroids + cluster * means.width;
        double norm =
            spherical ? sqrt(-team_distance<GK_NEGATED_DOT, double>(means, cluster, mean)) : 1;
        double lane = 0;
        if (weights[cluster] > 0 && norm > 0) {
#pragma unroll 4
            for (size_t column = team_lane(); column < means.width; column += GK_LANES) {
                double value = spherical ? __ldg(mean + column) / norm : __ldg(mean + column);
                lane = gk_lane_step(GK_SQUARED, lane, value, centroid[column]);
                centroid[column] = value;
            }
        }
        double shift = fold_team(lane);
        if (team_lane() == 0) {
            squared_shifts[cluster] = shift;
        }
    }
}

MoveShape shape_for(const gk_gpu *gpu, const gk_rows &rows) {
    MoveShape shape = {kMostBlockRows, 1};
    while (shape.threads_per_row < std::min<size_t>(rows.width, kWarp)) {
        shape.threads_per_row *= 2;
    }
    size_t wanted_blocks = size_t(32) * multiprocessors(gpu);
    while (shape.block_rows > kWarp && rows.count / shape.block_rows < wanted_blocks) {
        shape.block_rows /= 2;
    }
    return shape;
}

} // namespace

ClusterSums::ClusterSums(Arena &arena, const Assignment &job, const double *weights,
                         const gk_kmeans_problem &problem)
    : job_(job), weights_(weights), spherical_(problem.spherical), host_summary_(problem.k + 1) {
    constexpr size_t kLimbsPerSector = 4;
    size_t k = problem.k;
    size_t width = job.rows.width;
    size_t stride =
        round_up(width * problem.value_layout.limbs + problem.weight_layout.limbs, kLimbsPerSector);
    size_t copies = std::clamp<size_t>(kLimbsWorthSpreadingOver / (k * stride), 1, kMostCopies);
    records_ = {arena.take<int64_t>(copies * k * stride),
                problem.value_layout,
                problem.weight_layout,
                k,
                width,
                stride,
                unsigned(copies)};
    summed_labels_ = arena.take<gk_cluster>(job.rows.count);
    means_ = arena.take<double>(k * width);
    shifts_ = arena.take<double>(k);
    summary_ = arena.take<double>(k + 1);
    if (!arena.exhausted()) {
        static_assert(GK_NO_CLUSTER == 0xffffffffU, "filled in byte by byte");
        fill_bytes(records_.limbs, copies * k * stride, 0);
        fill_bytes(summed_labels_, job.rows.count, 0xff);
        fill_bytes(summary_, k, 0);
    }
}

size_t ClusterSums::follow_labels(double *cluster_weights) {
    size_t k = records_.k;
    auto *moved = reinterpret_cast<unsigned long long *>(summary_ + k);
    fill_bytes(moved, 1, 0);
    MoveShape shape = shape_for(job_.gpu, job_.rows);
    with_value_type(job_.rows.type, [&](auto stored) {
        launch(move_rows<decltype(stored)>, unsigned(ceil_div(job_.rows.count, shape.block_rows)),
               kThreads, job_.rows, weights_, job_.labels, summed_labels_, records_, shape, moved);
    });
    launch(weigh_clusters, unsigned(ceil_div(k, kThreads)), kThreads, records_, summary_);
    download(job_.gpu, host_summary_.data(), summary_, k + 1);
    std::copy_n(host_summary_.data(), k, cluster_weights);
    return size_t(gk_bits_of(host_summary_[k]));
}

void ClusterSums::move_centroids(double *squared_shifts) {
    size_t k = records_.k;
    auto *centroids = static_cast<double *>(const_cast<void *>(job_.centroids.values));
    launch(take_means, unsigned(ceil_div(k * records_.width, kThreads)), kThreads, records_,
           means_);
    launch(adopt_means, grid_for_teams(k), kTeamBlockThreads, plain_rows(means_, k, records_.width),
           summary_, spherical_, centroids, shifts_);
    download(job_.gpu, squared_shifts, shifts_, k);
}

} // namespace gk
