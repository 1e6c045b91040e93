// A whole epoch of mini-batch descent in one launch. The replicas go in step: the grid finds the
// residuals of every replica's batch, waits for itself, and then updates every replica.
#include "kernels/cuda/logreg/logreg.cuh"

#include <cooperative_groups.h>

namespace gk {
namespace {

constexpr int kScoresAtOnce = kWarps;

struct Descent {
    Examples examples;
    EpochSpace space;
    gk_epoch epoch;

    // How many rows a replica has in the batch that begins `done` rows into its share.
    __device__ size_t batch_size(size_t replica, size_t done) const {
        size_t share = gk_share_start(&examples, replica + 1) - gk_share_start(&examples, replica);
        return share > done ? min(share - done, examples.batch) : 0;
    }

    __host__ __device__ size_t column_groups() const {
        return ceil_div(examples.rows.width + 1, kWarp);
    }

    __host__ __device__ size_t tiles_per_replica() const {
        return column_groups() * ceil_div(examples.scores, kScoresAtOnce);
    }

    template <typename T>
    __device__ double centred(size_t row, size_t column) const {
        Wide<T> stored = 0;
        if constexpr (kIsCompact<T>) {
            stored = value_or_zero(examples.row<T>(row), column, column < examples.rows.width);
        } else {
            stored = column < examples.rows.width ? __ldg(examples.row<T>(row) + column) : 0;
        }
        return stored - __ldg(examples.centre + column);
    }
};

// By a warp.
template <typename T>
__device__ void find_residuals(const Descent &job, size_t row, const double *parameters,
                               double *scores) {
    const Examples &examples = job.examples;
    unsigned lane = threadIdx.x % kWarp;
    unsigned label = examples.labels[row];
    double weight = gk_logreg_weight(&examples, row);
    for (size_t first = 0; first < examples.scores; first += kScoresAtOnce) {
        int count = int(min(examples.scores - first, size_t(kScoresAtOnce)));
        double sums[kScoresAtOnce] = {};
#pragma unroll 4
        for (size_t column = lane; column <= examples.rows.width; column += kWarp) {
            double value = job.centred<T>(row, column);
#pragma unroll
            for (int i = 0; i < kScoresAtOnce; i++) {
                double coefficient =
                    i < count ? parameters[(first + i) * examples.pitch + column] : 0;
                sums[i] = fma(value, coefficient, sums[i]);
            }
        }
#pragma unroll
        for (int i = 0; i < kScoresAtOnce; i++) {
            if (i < count) {
                double sum = sum_over_lanes(sums[i]);
                if (lane == 0) {
                    scores[first + i] = sum;
                }
            }
        }
    }
    __syncwarp();
    if (examples.classes > 2) {
        residuals_by_warp(scores, unsigned(examples.classes), label, weight);
    } else if (lane == 0) {
        gk_sigmoid_residual(scores, label == 1, weight);
    }
}

// By a block, whose warps share out the batch and then each update one score's row.
template <typename T>
__device__ void update_tile(const Descent &job, size_t replica, size_t tile, size_t batch_size) {
    __shared__ double warp_sums[kWarps][kScoresAtOnce][kWarp];
    const Examples &examples = job.examples;
    unsigned lane = threadIdx.x % kWarp;
    unsigned warp = threadIdx.x / kWarp;
    size_t column = tile % job.column_groups() * kWarp + lane;
    size_t first = tile / job.column_groups() * kScoresAtOnce;
    int count = int(min(examples.scores - first, size_t(kScoresAtOnce)));
    double sums[kScoresAtOnce] = {};
#pragma unroll 4
    for (size_t at = warp; at < batch_size; at += kWarps) {
        size_t slot = replica * examples.batch + at;
        double value = job.centred<T>(job.space.rows[slot], column);
#pragma unroll
        for (int i = 0; i < kScoresAtOnce; i++) {
            double residual =
                i < count ? job.space.residuals[slot * examples.scores + first + i] : 0;
            sums[i] = fma(residual, value, sums[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < kScoresAtOnce; i++) {
        warp_sums[warp][i][lane] = sums[i];
    }
    __syncthreads();
    if (int(warp) < count && column <= examples.rows.width) {
        double gradient = 0;
        for (const auto &part : warp_sums) {
            gradient += part[warp][lane];
        }
        double &value =
            job.space
                .replicas[replica * examples.length() + (first + warp) * examples.pitch + column];
        value = gk_descend(&job.epoch, column, value, gradient);
    }
    __syncthreads();
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 2)
    descend(const __grid_constant__ Descent job, double *parameters) {
    auto grid = cooperative_groups::this_grid();
    const Examples &examples = job.examples;
    size_t length = examples.length();
    size_t thread = thread_index();
    size_t threads = size_t(gridDim.x) * kThreads;
    for (size_t at = thread; at < examples.replicas * length; at += threads) {
        job.space.replicas[at] = parameters[at % length];
    }
    grid.sync();

    size_t longest_share = gk_share_start(&examples, 1);
    size_t tiles = job.tiles_per_replica();
    for (size_t done = 0; done < longest_share; done += examples.batch) {
        // Neighbouring rows go to different blocks, so that a small batch fills the card.
        for (size_t slot = threadIdx.x / kWarp * gridDim.x + blockIdx.x;
             slot < examples.replicas * examples.batch; slot += threads / kWarp) {
            size_t replica = slot / examples.batch;
            size_t at = slot % examples.batch;
            if (at < job.batch_size(replica, done)) {
                size_t row =
                    gk_shuffled(&job.epoch.order, gk_share_start(&examples, replica) + done + at);
                if (threadIdx.x % kWarp == 0) {
                    job.space.rows[slot] = row;
                }
                find_residuals<T>(job, row, job.space.replicas + replica * length,
                                  job.space.residuals + slot * examples.scores);
            }
        }
        grid.sync();
        for (size_t tile = blockIdx.x; tile < examples.replicas * tiles; tile += gridDim.x) {
            if (size_t size = job.batch_size(tile / tiles, done)) {
                update_tile<T>(job, tile / tiles, tile % tiles, size);
            }
        }
        grid.sync();
    }

    for (size_t at = thread; at < length; at += threads) {
        double sum = 0;
        for (size_t replica = 0; replica < examples.replicas; replica++) {
            sum += job.space.replicas[replica * length + at];
        }
        parameters[at] = sum / double(examples.replicas);
    }
}

} // namespace

EpochSpace::EpochSpace(Arena &arena, const Examples &examples)
    : replicas(arena.take<double>(examples.replicas * examples.length())),
      residuals(arena.take<double>(examples.replicas * examples.batch * examples.scores)),
      rows(arena.take<size_t>(examples.replicas * examples.batch)) {}

// No sum depends on the size of the grid.
void run_epoch(const Examples &examples, const EpochSpace &space, const gk_epoch &epoch,
               double *parameters) {
    Descent job = {examples, space, epoch};
    void (*kernel)(Descent, double *) = nullptr;
    with_value_type(examples.rows.type, [&](auto stored) { kernel = descend<decltype(stored)>; });
    int resident = 0;
    GK_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, kThreads, 0));
    size_t wanted = examples.replicas * std::max(examples.batch, job.tiles_per_replica());
    auto blocks = unsigned(std::min(wanted, size_t(resident) * multiprocessors(examples.gpu)));
    void *arguments[] = {&job, &parameters};
    GK_CUDA(cudaLaunchCooperativeKernel(reinterpret_cast<const void *>(kernel), blocks, kThreads,
                                        arguments));
}

} // namespace gk
