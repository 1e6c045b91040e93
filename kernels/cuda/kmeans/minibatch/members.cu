// Which cluster each point of a step joins. A point has a thread for each of its candidates.
#include "kernels/cuda/kmeans/minibatch/steps.cuh"

namespace gk::minibatch {
namespace {

constexpr int kPiece = sizeof(int4); // int8 values that a thread loads at once

__device__ int own_place() {
    return threadIdx.x % GK_CANDIDATES;
}

template <typename T>
__device__ T from_place(T value, int place) {
    return __shfl_sync(kWholeWarp, value, place, GK_CANDIDATES);
}

// A bit for each of the point's threads.
__device__ unsigned places_where(bool is_so) {
    return __ballot_sync(kWholeWarp, is_so) >> (threadIdx.x % kWarp - own_place()) &
           ((1U << GK_CANDIDATES) - 1);
}

__device__ int sum_of_places(int value) {
#pragma unroll
    for (int half = GK_CANDIDATES / 2; half > 0; half /= 2) {
        value += __shfl_xor_sync(kWholeWarp, value, half);
    }
    return value;
}

__device__ int4 piece_at(const int8_t *values) {
    return __ldg(reinterpret_cast<const int4 *>(values));
}

__device__ int plus_product(int sum, int4 a, int4 b) {
    return __dp4a(a.w, b.w, __dp4a(a.z, b.z, __dp4a(a.y, b.y, __dp4a(a.x, b.x, sum))));
}

// The point's threads call these two together.
__device__ int product_of(const int8_t *a, const int8_t *b, unsigned pitch) {
    int sum = 0;
#pragma unroll 3
    for (unsigned at = own_place() * kPiece; at < pitch; at += GK_CANDIDATES * kPiece) {
        sum = plus_product(sum, piece_at(a + at), piece_at(b + at));
    }
    return sum_of_places(sum);
}

// Each gets the point's product with its own candidate. They read every centroid together, so that
// they use whole lines of the cache.
__device__ int product_with_candidate(const Job &job, const int8_t *point, uint32_t candidate) {
    uint32_t clusters[GK_CANDIDATES];
    int sums[GK_CANDIDATES] = {};
#pragma unroll
    for (int place = 0; place < GK_CANDIDATES; place++) {
        clusters[place] = from_place(candidate, place);
    }
    for (unsigned at = own_place() * kPiece; at < job.pitch; at += GK_CANDIDATES * kPiece) {
        int4 own = piece_at(point + at);
        int4 others[GK_CANDIDATES];
#pragma unroll
        for (int place = 0; place < GK_CANDIDATES; place++) {
            others[place] = clusters[place] == GK_NOBODY
                                ? int4{}
                                : piece_at(job.centroid<int8_t>(clusters[place]) + at);
        }
#pragma unroll
        for (int place = 0; place < GK_CANDIDATES; place++) {
            sums[place] = plus_product(sums[place], own, others[place]);
        }
    }
    // Each exchange halves the sums that a thread is responsible for.
#pragma unroll
    for (int half = GK_CANDIDATES / 2; half > 0; half /= 2) {
        bool is_upper = own_place() & half;
#pragma unroll
        for (int i = 0; i < half; i++) {
            int given = is_upper ? sums[i] : sums[i + half];
            int kept = is_upper ? sums[i + half] : sums[i];
            sums[i] = kept + __shfl_xor_sync(kWholeWarp, given, half);
        }
    }
    return sums[0];
}

// `candidate` is GK_NOBODY where the result is not wanted. After a sweep its score tells the
// answer.
template <bool kSwept>
__device__ float distance_to(const Job &job, const int8_t *point, uint32_t candidate, int score) {
    int norm = candidate == GK_NOBODY ? 0 : job.clusters[candidate].squared_norm;
    int product =
        kSwept ? gk_int8_score(norm, 0) - score : product_with_candidate(job, point, candidate);
    int own_norm = product_of(point, point, job.pitch);
    return candidate == GK_NOBODY ? 0 : float(own_norm + norm - 2 * product);
}

template <bool kSwept>
__device__ float distance_to(const Job &job, const float *point, uint32_t candidate, int score) {
    if (kSwept || candidate == GK_NOBODY) {
        return __int_as_float(score);
    }
    float sum = 0;
#pragma unroll 4
    for (unsigned column = 0; column < job.pitch; column += 4) {
        Four<float> own = four_at(point + column);
        Four<float> other = four_at(job.centroid<float>(candidate) + column);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            sum = gk_plus_square(sum, own.value[i], other.value[i]);
        }
    }
    return sum;
}

__device__ float projection_of(const Job &job, const int8_t *point, uint32_t cluster) {
    const gk_minibatch_cluster &own = job.clusters[cluster];
    int offset = own.axis_offset;
    float length = own.axis_length;
    return float(product_of(point, job.axes + size_t(cluster) * job.pitch, job.pitch) - offset) /
           length;
}

__device__ float projection_of(const Job &job, const float *point, uint32_t cluster) {
    float sum = 0;
#pragma unroll 4
    for (unsigned column = 0; column < job.pitch; column += 4) {
        Four<float> own = four_at(point + column);
        Four<float> centroid = four_at(job.centroid<float>(cluster) + column);
        Four<int8_t> axis = four_at(job.axes + size_t(cluster) * job.pitch + column);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            sum += (own.value[i] - centroid.value[i]) * float(axis.value[i]);
        }
    }
    return sum / job.clusters[cluster].axis_length;
}

// Threads beyond the last point go through the shuffles with a cluster that exists, and write
// nothing.
template <typename T, bool kSwept>
__global__ void __launch_bounds__(kThreads) visit(Job job, gk_minibatch_step step) {
    size_t thread = thread_index();
    size_t at = thread / GK_CANDIDATES;
    bool is_real = at < step.count;
    size_t number = step.first + (is_real ? at : 0);
    const T *point = job.point<T>(number);
    uint32_t *stored = job.candidates + number * GK_CANDIDATES;

    uint32_t candidate = own_place() == 0 ? 0 : GK_NOBODY;
    int score = 0;
    if (kSwept && is_real) {
        unsigned long long key = job.swept.keys[thread];
        job.swept.keys[thread] = ~0ULL;
        if (key != ~0ULL) {
            candidate = job.order[uint32_t(key)];
            score = LowestOfClasses::score_of(key);
        }
    } else if (is_real) {
        candidate = stored[own_place()];
    }
    uint32_t former = from_place(candidate, 0);

    uint32_t examined = kSwept || own_place() < GK_KEPT_CANDIDATES ? candidate : GK_NOBODY;
    double mass = examined == GK_NOBODY ? 0 : job.clusters[examined].mass;
    int32_t weight = job.weight(number);
    float distance = distance_to<kSwept>(job, point, examined, score);
    float price =
        examined == GK_NOBODY
            ? INFINITY
            : gk_price(distance, weight, mass, step.kind == GK_STEP_HARTIGAN && own_place() == 0);
    int ahead = 0;
#pragma unroll
    for (int place = 0; place < GK_CANDIDATES; place++) {
        float other = from_place(price, place);
        ahead += other < price || (other == price && place < own_place());
    }
    uint32_t cluster = from_place(candidate, __ffs(places_where(ahead == 0)) - 1);
    int second_place = __ffs(places_where(ahead == 1)) - 1;
    uint32_t second = from_place(candidate, second_place);
    float second_price = from_place(price, second_place);
    float projection = step.kind == GK_STEP_AVERAGE ? projection_of(job, point, cluster) : 0;

    __syncwarp(); // all of the point's candidates have been read
    if (is_real) {
        stored[ahead] = candidate;
    }
    if (is_real && ahead == 0) {
        job.visits[at] = {distance, second_price - price, projection,
                          step.kind == GK_STEP_AVERAGE ? second : former};
        if (step.kind != GK_STEP_HARTIGAN || cluster != former) {
            atomicAdd(job.counts + cluster, 1);
        }
        if (step.kind == GK_STEP_HARTIGAN && cluster != former) {
            atomicAdd(job.counts + former, 1);
        }
    }
}

__global__ void __launch_bounds__(kThreads) count_members(Job job, gk_minibatch_step step) {
    size_t at = thread_index();
    if (at < step.count) {
        atomicAdd(job.counts + job.candidates[(step.first + at) * GK_CANDIDATES], 1);
    }
}

// The lists may lie in any order, so an atomic does for a prefix sum.
__global__ void __launch_bounds__(kThreads) reserve_lists(Job job) {
    unsigned cluster = blockIdx.x * kThreads + threadIdx.x;
    if (cluster < job.k) {
        uint32_t count = job.counts[cluster];
        job.counts[cluster] = 0;
        job.starts[cluster] = job.ends[cluster] = atomicAdd(job.listed, count);
    }
}

__global__ void __launch_bounds__(kThreads) fill_lists(Job job, gk_minibatch_step step) {
    size_t at = thread_index();
    if (at == 0) {
        *job.listed = 0;
    }
    if (at >= step.count) {
        return;
    }
    auto number = uint32_t(step.first + at);
    uint32_t cluster = job.candidates[size_t(number) * GK_CANDIDATES];
    if (step.kind == GK_STEP_HARTIGAN) {
        uint32_t former = job.visits[at].other;
        if (former == cluster) {
            return;
        }
        job.members[atomicAdd(job.ends + former, 1)] = number | GK_LEAVES;
    }
    job.members[atomicAdd(job.ends + cluster, 1)] = number;
}

// A cluster has a point's threads, with its centroid for the point and its neighbour for the first
// candidate.
template <typename T>
__global__ void __launch_bounds__(kThreads) summarise(Job job, gk_cluster_summary *taken) {
    size_t cluster = thread_index() / GK_CANDIDATES;
    bool leads = cluster < job.k && own_place() == 0;
    gk_cluster_summary summary = leads ? job.summaries[cluster] : gk_cluster_summary{};
    const T *centroid = job.centroid<T>(cluster < job.k ? cluster : 0);
    summary.neighbour_distance =
        distance_to<false>(job, centroid, summary.weight > 0 ? summary.neighbour : GK_NOBODY, 0);
    if (leads) {
        taken[cluster] = summary;
        gk_clear_summary(job.summaries + cluster);
    }
}

} // namespace

void find_members(const Job &job, const gk_minibatch_step &step) {
    if (step.kind == GK_STEP_RECOUNT) {
        launch(count_members, grid_of(step.count), kThreads, job, step);
    } else {
        with_point_type(job, [&](auto value) {
            using T = decltype(value);
            launch(step.sweeps ? visit<T, true> : visit<T, false>,
                   grid_of(step.count * GK_CANDIDATES), kThreads, job, step);
        });
    }
    launch(reserve_lists, grid_of(job.k), kThreads, job);
    launch(fill_lists, grid_of(step.count), kThreads, job, step);
}

void take_summaries(const Job &job, gk_cluster_summary *taken) {
    with_point_type(job, [&](auto value) {
        launch(summarise<decltype(value)>, grid_of(size_t(job.k) * GK_CANDIDATES), kThreads, job,
               taken);
    });
}

} // namespace gk::minibatch
