// Atomics are what bounds moving rows between clusters. So a block sorts its moves by cluster, adds
// up each run in registers, and spends an atomic only when the cluster changes.
#include "kernels/cuda/kmeans/cluster_records.cuh"

#include <cub/block/block_scan.cuh>

namespace gk {
namespace {

constexpr int kMovedRows = 8;
constexpr int kMostBlockRows = kMovedRows * kThreads;
constexpr int kThreadBuckets = 4;
constexpr int kBuckets = kThreadBuckets * kThreads;

// A row joining a cluster, or leaving one.
struct alignas(8) Change {
    gk_cluster cluster;
    uint16_t row; // from the block's first
    bool leaves;
};

struct Changes {
    Change sorted[2 * kMostBlockRows];
    unsigned count;
};

// Sorts by cluster % kBuckets. Returns the number of rows that moved.
__device__ unsigned collect(const gk_cluster *labels, gk_cluster *summed_labels, unsigned rows,
                            Changes &changes) {
    using Scan = cub::BlockScan<unsigned, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage scan_room;
    __shared__ unsigned buckets[kThreads][kThreadBuckets];
    __shared__ unsigned moved;
    auto bucket_of = [&](gk_cluster cluster) {
        return &buckets[0][0] + cluster % kBuckets;
    };

    gk_cluster from[kMovedRows];
    gk_cluster to[kMovedRows];
#pragma unroll
    for (int i = 0; i < kMovedRows; i++) {
        unsigned row = i * kThreads + threadIdx.x;
        from[i] = row < rows ? summed_labels[row] : 0;
        to[i] = row < rows ? labels[row] : 0;
    }
    for (unsigned &bucket : buckets[threadIdx.x]) {
        bucket = 0;
    }
    if (threadIdx.x == 0) {
        moved = 0;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kMovedRows; i++) {
        if (from[i] != to[i]) {
            summed_labels[i * kThreads + threadIdx.x] = to[i];
            atomicAdd(&moved, 1);
            atomicAdd(bucket_of(to[i]), 1);
            if (from[i] != GK_NO_CLUSTER) {
                atomicAdd(bucket_of(from[i]), 1);
            }
        }
    }
    __syncthreads();
    unsigned count = 0;
    Scan(scan_room).ExclusiveSum(buckets[threadIdx.x], buckets[threadIdx.x], count);
    if (threadIdx.x == 0) {
        changes.count = count;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kMovedRows; i++) {
        auto row = uint16_t(i * kThreads + threadIdx.x);
        if (from[i] != to[i]) {
            changes.sorted[atomicAdd(bucket_of(to[i]), 1)] = {to[i], row, false};
            if (from[i] != GK_NO_CLUSTER) {
                changes.sorted[atomicAdd(bucket_of(from[i]), 1)] = {from[i], row, true};
            }
        }
    }
    __syncthreads();
    return moved;
}

// One column, or the weight, of the cluster that a thread is at.
class RunningSum {
  public:
    __device__ RunningSum(const ClusterRecords &records, gk_sum_layout layout, size_t offset,
                          size_t stride)
        : first_(records.of(blockIdx.x % records.copies, 0) + offset),
          record_stride_(records.stride), stride_(stride), layout_(layout) {
#pragma unroll
        for (int limb = 0; limb < kHeldLimbs; limb++) {
            rounders_[limb] = gk_sum_rounder(layout, limb);
        }
    }

    // Rounding to nearest is symmetric, so a negated term takes back exactly the digits it gave.
    __device__ void add(Change change, double term) {
        if (change.cluster != cluster_) {
            flush();
            cluster_ = change.cluster;
        }
        double rest = change.leaves ? -term : term;
#pragma unroll 1
        for (int limb = layout_.limbs - 1; limb >= kHeldLimbs; limb--) {
            store(limb, gk_sum_take_digit(&rest, gk_sum_rounder(layout_, limb)));
        }
#pragma unroll
        for (int limb = kHeldLimbs - 1; limb >= 0; limb--) {
            if (limb < layout_.limbs) {
                held_[limb] += gk_sum_take_digit(&rest, rounders_[limb]);
            }
        }
    }

    __device__ void flush() {
#pragma unroll
        for (int limb = 0; limb < kHeldLimbs; limb++) {
            store(limb, held_[limb]);
            held_[limb] = 0;
        }
    }

  private:
    static constexpr int kHeldLimbs = 2; // most data has no more

    __device__ void store(int limb, int64_t units) const {
        using Limb = unsigned long long;
        if (units != 0) {
            atomicAdd(reinterpret_cast<Limb *>(first_ + cluster_ * record_stride_ + limb * stride_),
                      Limb(units));
        }
    }

    int64_t *first_;
    size_t record_stride_;
    size_t stride_;
    gk_sum_layout layout_;
    gk_cluster cluster_ = 0;
    double rounders_[kHeldLimbs];
    int64_t held_[kHeldLimbs] = {};
};

struct Shape {
    unsigned block_rows;
    unsigned column_threads; // side by side in a row; each such group takes a stretch of changes
};

// `rows` and `weights` start at the block's first row.
template <typename T, bool kAsStored>
__device__ void move_values(const Changes &changes, const gk_rows &rows, const double *weights,
                            const ClusterRecords &records, unsigned column_threads) {
    constexpr int kLoadsInFlight = kAsStored ? 8 : 4;
    unsigned groups = kThreads / column_threads;
    unsigned group = threadIdx.x / column_threads;
    unsigned begin = group * changes.count / groups;
    unsigned end = (group + 1) * changes.count / groups;
    for (size_t column = threadIdx.x % column_threads; column < rows.width && begin < end;
         column += column_threads) {
        Stored<T> values = stored_values<T>(rows) + column;
        RunningSum sum(records, records.value_layout, column, rows.width);
        for (unsigned first = begin; first < end; first += kLoadsInFlight) {
            Wide<T> stored[kLoadsInFlight];
#pragma unroll
            for (int i = 0; i < kLoadsInFlight; i++) {
                stored[i] = values[changes.sorted[min(first + i, end - 1)].row * rows.width];
            }
#pragma unroll
            for (int i = 0; i < kLoadsInFlight; i++) {
                if (first + i < end) {
                    Change change = changes.sorted[first + i];
                    double term = stored[i];
                    if (!kAsStored) {
                        term = gk_rows_transform(&rows, change.row, column, term) *
                               (weights ? weights[change.row] : 1.0);
                    }
                    sum.add(change, term);
                }
            }
        }
        sum.flush();
    }
}

__device__ void move_weights(const Changes &changes, const double *weights,
                             const ClusterRecords &records) {
    RunningSum sum(records, records.weight_layout, records.weight_offset(), 1);
    unsigned end = (threadIdx.x + 1) * changes.count / kThreads;
    for (unsigned i = threadIdx.x * changes.count / kThreads; i < end; i++) {
        sum.add(changes.sorted[i], weights ? weights[changes.sorted[i].row] : 1.0);
    }
    sum.flush();
}

template <typename T, bool kAsStored>
__global__ void __launch_bounds__(kThreads, 4)
    move_rows(gk_rows rows, const double *weights, const gk_cluster *labels,
              gk_cluster *summed_labels, ClusterRecords records, Shape shape,
              unsigned long long *all_moved) {
    __shared__ Changes changes;
    size_t first = size_t(blockIdx.x) * shape.block_rows;
    unsigned moved = collect(labels + first, summed_labels + first,
                             unsigned(min(size_t(shape.block_rows), rows.count - first)), changes);
    if (moved == 0) {
        return;
    }
    if (threadIdx.x == 0) {
        atomicAdd(all_moved, static_cast<unsigned long long>(moved));
    }
    rows.values = gk_rows_stored(&rows, first);
    rows.norms = rows.norms ? rows.norms + first : nullptr;
    weights = weights ? weights + first : nullptr;
    move_values<T, kAsStored>(changes, rows, weights, records, shape.column_threads);
    move_weights(changes, weights, records);
}

Shape shape_for(const gk_gpu *gpu, const gk_rows &rows) {
    Shape shape = {0, 1};
    while (shape.column_threads < std::min<size_t>(rows.width, kThreads)) {
        shape.column_threads *= 2;
    }
    // As many rows to a block as leaves the card full, since longer runs save more atomics.
    size_t resident_blocks = size_t(4) * multiprocessors(gpu);
    shape.block_rows = unsigned(
        std::min<size_t>(round_up(ceil_div(rows.count, resident_blocks), kWarp), kMostBlockRows));
    return shape;
}

} // namespace

void move_relabelled_rows(const Assignment &job, const double *weights, gk_cluster *summed_labels,
                          const ClusterRecords &records, unsigned long long *moved) {
    Shape shape = shape_for(job.gpu, job.rows);
    bool as_stored = !weights && !job.rows.shift && !job.rows.norms;
    with_value_type(job.rows.type, [&](auto stored) {
        using T = decltype(stored);
        launch(as_stored ? move_rows<T, true> : move_rows<T, false>,
               unsigned(ceil_div(job.rows.count, shape.block_rows)), kThreads, job.rows, weights,
               job.labels, summed_labels, records, shape, moved);
    });
}

} // namespace gk
