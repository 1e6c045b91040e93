// How a step or a relocation changes the clusters. A block has one cluster, and each of its threads
// reads and writes only its own columns of that cluster's vectors, four at a time.
#include "kernels/cuda/kmeans/minibatch/steps.cuh"

namespace gk::minibatch {
namespace {

constexpr int kClusterThreads = 128;
constexpr unsigned kStride = 4 * kClusterThreads;

struct Add {
    template <typename T>
    __device__ T operator()(T a, T b) const {
        return a + b;
    }
};

struct Most {
    template <typename T>
    __device__ T operator()(T a, T b) const {
        return a > b ? a : b;
    }
};

struct Least {
    template <typename T>
    __device__ T operator()(T a, T b) const {
        return a < b ? a : b;
    }
};

// Every thread gets the result.
template <typename T, typename Combine>
__device__ T across_warp(T value, Combine combine) {
#pragma unroll
    for (int half = kWarp / 2; half > 0; half /= 2) {
        value = combine(value, __shfl_xor_sync(kWholeWarp, value, half));
    }
    return value;
}

template <typename T, typename Combine>
__device__ T across_block(T value, Combine combine) {
    __shared__ T of_warps[kClusterThreads / kWarp];
    value = across_warp(value, combine);
    __syncthreads();
    if (threadIdx.x % kWarp == 0) {
        of_warps[threadIdx.x / kWarp] = value;
    }
    __syncthreads();
    static_assert(kClusterThreads == 4 * kWarp, "four are combined");
    return combine(combine(of_warps[0], of_warps[1]), combine(of_warps[2], of_warps[3]));
}

__device__ int as_word(Four<int8_t> four) {
    int word;
    memcpy(&word, &four, sizeof word);
    return word;
}

__device__ void renew_axis(const Job &job, unsigned cluster) {
    const float *covariance = job.covariances + size_t(cluster) * job.pitch;
    int8_t *axis = job.axes + size_t(cluster) * job.pitch;
    float largest = 0;
    for (unsigned first = 4 * threadIdx.x; first < job.pitch; first += kStride) {
        for (float value : Four<float>(four_at(covariance + first)).value) {
            largest = fmaxf(largest, fabsf(value));
        }
    }
    int levels = gk_axis_levels(&job.format);
    gk_fixed_point fixed = gk_fixed_point_for(across_block(largest, Most()), levels);
    long long squares = 0;
    for (unsigned first = 4 * threadIdx.x; first < job.pitch; first += kStride) {
        Four<int8_t> rounded;
        if (fixed.unit > 0) {
            Four<float> four = four_at(covariance + first);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                rounded.value[i] = gk_as_int8(four.value[i] * fixed.per_unit, levels);
            }
            four_at(axis + first) = rounded;
        } else {
            rounded = four_at(axis + first);
        }
        squares += __dp4a(as_word(rounded), as_word(rounded), 0);
    }
    squares = across_block(squares, Add());
    if (threadIdx.x == 0) {
        auto length = float(sqrt(double(squares)));
        job.clusters[cluster].axis_length = length;
        job.summaries[cluster].variance = length * fixed.unit;
    }
}

__device__ double inverse_norm_of(const gk_point_format &format, const float *mean) {
    double inverse_scale = 1 / format.scale;
    long long squares = 0;
    for (unsigned first = 4 * threadIdx.x; first < format.width; first += kStride) {
        Four<float> four = four_at(mean + first);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (first + i < format.width) {
                auto term = static_cast<long long>(
                    gk_norm_term(four.value[i], format.centre[first + i], inverse_scale));
                squares += term * term;
            }
        }
    }
    return gk_inverse_norm(across_block(squares, Add()));
}

template <typename T>
__device__ void renew_centroid(const Job &job, unsigned cluster) {
    const gk_point_format &format = job.format;
    const float *mean = job.means + size_t(cluster) * job.pitch;
    const int8_t *axis = job.axes + size_t(cluster) * job.pitch;
    double inverse_norm = job.spherical ? inverse_norm_of(format, mean) : 1;
    int squared_norm = 0;
    int axis_offset = 0;
    for (unsigned first = 4 * threadIdx.x; first < job.pitch; first += kStride) {
        Four<float> four = four_at(mean + first);
        Four<T> rounded;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            double value = four.value[i];
            if (job.spherical && first + i < format.width) {
                value = gk_on_sphere(four.value[i], format.centre[first + i], format.scale,
                                     inverse_norm);
            }
            rounded.value[i] =
                sizeof(T) == 1 ? T(gk_as_int8(value, format.levels)) : T(gk_as_float32(value));
        }
        four_at(job.centroid<T>(cluster) + first) = rounded;
        if constexpr (sizeof(T) == 1) {
            squared_norm = __dp4a(as_word(rounded), as_word(rounded), squared_norm);
            axis_offset = __dp4a(as_word(rounded), as_word(four_at(axis + first)), axis_offset);
        }
    }
    if constexpr (sizeof(T) == 1) {
        // The norm is not negative and fits the lower half, so the two are summed as one.
        long long both = across_block(axis_offset * (1LL << 32) + squared_norm, Add());
        if (threadIdx.x == 0) {
            job.clusters[cluster].squared_norm = int(both);
            job.clusters[cluster].axis_offset = int(both >> 32);
        }
    }
}

struct Member {
    uint32_t point;
    int32_t weight; // negative if it leaves
};

struct Members {
    const Job &job;
    const gk_minibatch_step &step;
    uint32_t begin;
    uint32_t end;

    __device__ Member operator[](uint32_t at) const {
        uint32_t entry = job.members[at];
        int32_t weight = job.weight(entry & ~GK_LEAVES);
        return {entry & ~GK_LEAVES, entry & GK_LEAVES ? -weight : weight};
    }

    __device__ gk_visit_record visit_of(Member member) const {
        return job.visits[member.point - step.first];
    }

    __device__ int32_t pull_of(Member member, gk_fixed_point pulls) const {
        return int32_t(
            gk_whole(double(member.weight) * visit_of(member).projection * pulls.per_unit));
    }
};

struct Totals {
    double weight;
    double pull;
    gk_fixed_point pulls;
};

// One warp calls these two.
__device__ Totals weigh_members(const Members &members) {
    int32_t weight = 0;
#pragma unroll 4
    for (uint32_t at = members.begin + threadIdx.x; at < members.end; at += kWarp) {
        weight += members[at].weight;
    }
    return {double(across_warp(weight, Add())), 0, {0, 0}};
}

__device__ Totals summarise_members(const Members &members, gk_cluster_summary *summary) {
    double most_cost = 0;
    double most_gap = 0;
    double most_pull = 0;
    int32_t weight = 0;
    uint32_t first = GK_NOBODY;
#pragma unroll 4
    for (uint32_t at = members.begin + threadIdx.x; at < members.end; at += kWarp) {
        Member one = members[at];
        gk_visit_record visit = members.visit_of(one);
        most_cost = fmax(most_cost, double(one.weight) * visit.distance);
        most_gap = fmax(most_gap, double(one.weight) * visit.gap);
        most_pull = fmax(most_pull, double(one.weight) * fabsf(visit.projection));
        weight += one.weight;
        first = min(first, one.point);
    }
    first = across_warp(first, Least());
    uint32_t neighbour = members.visit_of({first, 0}).other;
    most_cost = across_warp(most_cost, Most());
    gk_fixed_point costs = gk_fixed_point_for(most_cost, GK_COST_STEPS);
    gk_fixed_point gaps = gk_fixed_point_for(across_warp(most_gap, Most()), GK_COST_STEPS);
    gk_fixed_point pulls = gk_fixed_point_for(across_warp(most_pull, Most()), GK_PULL_STEPS);
    double cost = 0;
    double gap = 0;
    double pull = 0;
    uint32_t farthest = GK_NOBODY;
#pragma unroll 4
    for (uint32_t at = members.begin + threadIdx.x; at < members.end; at += kWarp) {
        Member one = members[at];
        gk_visit_record visit = members.visit_of(one);
        cost += gk_whole(double(one.weight) * visit.distance * costs.per_unit);
        gap += gk_whole(double(one.weight) * visit.gap * gaps.per_unit);
        pull += members.pull_of(one, pulls);
        farthest =
            double(one.weight) * visit.distance == most_cost ? min(farthest, one.point) : farthest;
    }
    Totals totals = {double(across_warp(weight, Add())), across_warp(pull, Add()), pulls};
    cost = across_warp(cost, Add());
    gap = across_warp(gap, Add());
    farthest = across_warp(farthest, Least());
    if (threadIdx.x == 0) {
        gk_add_to_summary(summary, {totals.weight, cost * costs.unit, gap * gaps.unit, most_cost,
                                    farthest, neighbour, 0, 0});
    }
    return totals;
}

__device__ gk_fixed_point units_of_offsets(const Members &members, const float *mean) {
    const Job &job = members.job;
    float largest = 0;
    for (unsigned first = 4 * threadIdx.x; first < job.pitch; first += kStride) {
        Four<float> own = four_at(mean + first);
#pragma unroll 8
        for (uint32_t at = members.begin; at < members.end; at++) {
            Four<float> four = four_at(job.point<float>(job.members[at] & ~GK_LEAVES) + first);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                largest = fmaxf(largest, fabsf(four.value[i] - own.value[i]));
            }
        }
    }
    return gk_fixed_point_for(across_block(largest, Most()), GK_OFFSET_STEPS);
}

struct ColumnSums {
    long long weighted[4];
    long long pulled[4];
};

// The whole block calls it, and puts the members in shared memory a blockful at a time. Places
// beyond the last member hold a copy of it that weighs nothing.
template <typename T>
__device__ ColumnSums sum_members(const Members &members, unsigned first, Four<float> mean,
                                  gk_fixed_point pulls, gk_fixed_point offsets) {
    constexpr int kLoadsInFlight = 8;
    struct alignas(16) Staged {
        const T *values;
        int32_t weight;
        int32_t pull;
    };
    __shared__ Staged staged[kClusterThreads];
    const Job &job = members.job;
    ColumnSums sums = {};
    for (uint32_t begin = members.begin; begin < members.end; begin += kClusterThreads) {
        uint32_t count = min(uint32_t(kClusterThreads), members.end - begin);
        __syncthreads();
        if (threadIdx.x < round_up(count, kLoadsInFlight)) {
            bool is_real = threadIdx.x < count;
            Member one = members[begin + min(threadIdx.x, count - 1)];
            staged[threadIdx.x] = {job.point<T>(one.point), is_real ? one.weight : 0,
                                   is_real && pulls.unit > 0 ? members.pull_of(one, pulls) : 0};
        }
        __syncthreads();
        for (uint32_t at = 0; first < job.pitch && at < count; at += kLoadsInFlight) {
            Four<T> fours[kLoadsInFlight];
#pragma unroll
            for (int load = 0; load < kLoadsInFlight; load++) {
                fours[load] = four_at(staged[at + load].values + first);
            }
#pragma unroll
            for (int load = 0; load < kLoadsInFlight; load++) {
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    T value = fours[load].value[i];
                    int32_t whole =
                        sizeof(T) == 1
                            ? int32_t(value)
                            : int32_t(gk_whole((value - mean.value[i]) * offsets.per_unit));
                    sums.weighted[i] += static_cast<long long>(staged[at + load].weight) * whole;
                    sums.pulled[i] += static_cast<long long>(staged[at + load].pull) * whole;
                }
            }
        }
    }
    return sums;
}

template <typename T>
__global__ void __launch_bounds__(kClusterThreads, 8)
    update(const __grid_constant__ Job job, const __grid_constant__ gk_minibatch_step step) {
    __shared__ gk_cluster_change change;
    __shared__ gk_fixed_point pulls;
    unsigned cluster = blockIdx.x;
    Members members = {job, step, job.starts[cluster], job.ends[cluster]};
    bool learns = step.kind == GK_STEP_AVERAGE;
    if (members.begin == members.end) {
        if (threadIdx.x == 0) {
            gk_decay_cluster(job.clusters + cluster, &step);
        }
        return;
    }
    float *mean = job.means + size_t(cluster) * job.pitch;
    float *covariance = job.covariances + size_t(cluster) * job.pitch;
    gk_fixed_point offsets = sizeof(T) == 1 ? gk_fixed_point{} : units_of_offsets(members, mean);
    if (threadIdx.x < kWarp) {
        gk_minibatch_cluster own = job.clusters[cluster];
        Totals totals =
            learns ? summarise_members(members, job.summaries + cluster) : weigh_members(members);
        __syncwarp();
        if (threadIdx.x == 0) {
            gk_decay_cluster(&own, &step);
            pulls = totals.pulls;
            change = gk_change_cluster(&own, sizeof(T) == 1, totals.weight, totals.pull,
                                       totals.pulls, offsets, learns);
            job.clusters[cluster] = own;
        }
    }
    for (unsigned block_first = 0; block_first < job.pitch; block_first += kStride) {
        unsigned first = block_first + 4 * threadIdx.x;
        bool is_real = first < job.pitch;
        Four<float> means = is_real ? four_at(mean + first) : Four<float>{};
        Four<float> covariances = is_real && learns ? four_at(covariance + first) : Four<float>{};
        __syncthreads();
        ColumnSums sums = sum_members<T>(members, first, means, pulls, offsets);
        if (is_real && learns) {
#pragma unroll
            for (int i = 0; i < 4; i++) {
                covariances.value[i] = gk_changed_covariance(
                    &change, covariances.value[i], means.value[i], double(sums.pulled[i]));
            }
            four_at(covariance + first) = covariances;
        }
        if (is_real) {
#pragma unroll
            for (int i = 0; i < 4; i++) {
                means.value[i] = gk_changed_mean(&change, means.value[i], double(sums.weighted[i]));
            }
            four_at(mean + first) = means;
        }
    }
    if (learns) {
        renew_axis(job, cluster);
    }
    renew_centroid<T>(job, cluster);
}

template <typename T>
__device__ void begin_afresh(const Job &job, unsigned cluster) {
    for (unsigned first = 4 * threadIdx.x; first < job.pitch; first += kStride) {
        four_at(job.covariances + size_t(cluster) * job.pitch + first) = {};
    }
    if (threadIdx.x == 0) {
        job.clusters[cluster].axis_mass = 0;
    }
    renew_axis(job, cluster);
    renew_centroid<T>(job, cluster);
}

template <typename T>
__global__ void __launch_bounds__(kClusterThreads)
    relocate(const __grid_constant__ Job job, const gk_relocation *relocations) {
    auto [cluster, donor, point] = relocations[blockIdx.x];
    bool splits = point == GK_NOBODY;
    double offset =
        splits ? gk_split_offset(job.clusters + donor, job.summaries[donor].variance) : 0;
    for (unsigned first = 4 * threadIdx.x; first < job.pitch; first += kStride) {
        for (unsigned column = first; column < first + 4 && column < job.format.width; column++) {
            size_t from = size_t(donor) * job.pitch + column;
            size_t to = size_t(cluster) * job.pitch + column;
            if (splits) {
                job.means[to] = float(job.means[from] + offset * job.axes[from]);
                job.means[from] = float(job.means[from] - offset * job.axes[from]);
                job.axes[to] = job.axes[from];
            } else {
                job.means[to] = job.point<T>(point)[column];
                job.axes[to] = gk_random_axis(job.key, cluster, column);
            }
        }
    }
    if (threadIdx.x == 0) {
        job.clusters[cluster].mass = splits ? job.clusters[donor].mass /= 2 : 0;
    }
    begin_afresh<T>(job, cluster);
    if (donor != GK_NOBODY) {
        begin_afresh<T>(job, donor);
    }
}

} // namespace

void update_clusters(const Job &job, const gk_minibatch_step &step) {
    with_point_type(job, [&](auto value) {
        launch(update<decltype(value)>, job.k, kClusterThreads, job, step);
    });
}

void relocate_clusters(const Job &job, const gk_relocation *relocations, size_t count) {
    with_point_type(job, [&](auto value) {
        launch(relocate<decltype(value)>, unsigned(count), kClusterThreads, job, relocations);
    });
}

} // namespace gk::minibatch
