#include "kernels/cuda/kmeans/cluster_sums.cuh"

namespace gk {
namespace {

constexpr size_t kLimbsInAllCopies = size_t(1) << 16;
constexpr size_t kMostCopies = 32;

__device__ gk_wide total_of(const ClusterRecords &records, gk_sum_layout layout, size_t cluster,
                            size_t offset, size_t stride) {
    gk_wide sum = {0, 0};
    for (int limb = layout.limbs - 1; limb >= 0; limb--) {
        uint64_t units = 0; // one copy's share may wrap around, the total cannot
#pragma unroll 8
        for (unsigned copy = 0; copy < records.copies; copy++) {
            units += uint64_t(records.of(copy, cluster)[offset + limb * stride]);
        }
        sum = gk_wide_add_limb(sum, layout, limb, int64_t(units));
    }
    return sum;
}

__device__ gk_wide weight_of(const ClusterRecords &records, size_t cluster) {
    return total_of(records, records.weight_layout, cluster, records.weight_offset(), 1);
}

__global__ void __launch_bounds__(kThreads)
    weigh_clusters(ClusterRecords records, double *weights) {
    size_t cluster = thread_index();
    if (cluster < records.k) {
        weights[cluster] = weight_of(records, cluster).high;
    }
}

__global__ void __launch_bounds__(kThreads) take_means(ClusterRecords records, double *means) {
    size_t at = thread_index();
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

} // namespace

ClusterSums::ClusterSums(Arena &arena, const Assignment &job, const double *weights,
                         const gk_kmeans_problem &problem)
    : job_(job), weights_(weights), spherical_(problem.spherical), host_summary_(problem.k + 1) {
    constexpr size_t kLimbsPerSector = 4;
    size_t k = problem.k;
    size_t width = job.rows.width;
    size_t stride =
        round_up(width * problem.value_layout.limbs + problem.weight_layout.limbs, kLimbsPerSector);
    size_t copies = std::clamp<size_t>(kLimbsInAllCopies / (k * stride), 1, kMostCopies);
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
    move_relabelled_rows(job_, weights_, summed_labels_, records_, moved);
    launch(weigh_clusters, grid_of(k), kThreads, records_, summary_);
    download(job_.gpu, host_summary_.data(), summary_, k + 1);
    std::copy_n(host_summary_.data(), k, cluster_weights);
    return size_t(gk_bits_of(host_summary_[k]));
}

void ClusterSums::add_to(int64_t *host_records) const {
    static thread_local std::vector<int64_t> own; // fresh memory would cost more than the copy
    own.resize(records_.copies * records_.k * records_.stride);
    download(job_.gpu, own.data(), records_.limbs, own.size());
    size_t size = records_.width * records_.value_layout.limbs + records_.weight_layout.limbs;
    for (size_t at = 0; at < records_.copies * records_.k; at++) {
        gk_add_limbs(host_records + at % records_.k * size, &own[at * records_.stride], size);
    }
}

void ClusterSums::move_centroids(double *squared_shifts) {
    size_t k = records_.k;
    auto *centroids = static_cast<double *>(const_cast<void *>(job_.centroids.values));
    launch(take_means, grid_of(k * records_.width), kThreads, records_, means_);
    launch(adopt_means, grid_for_teams(k), kTeamBlockThreads, plain_rows(means_, k, records_.width),
           summary_, spherical_, centroids, shifts_);
    download(job_.gpu, squared_shifts, shifts_, k);
}

} // namespace gk
