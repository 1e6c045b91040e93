#include "kernels/cuda/seed_trials.cuh"

namespace gk {
namespace {

constexpr int kThreads = 128;

struct CandidateRows {
    size_t row[GK_SEED_MAX_TRIALS];
};

__global__ void __launch_bounds__(kThreads)
    copy_candidates(gk_rows rows, CandidateRows candidates, double *values) {
    for (size_t column = threadIdx.x; column < rows.width; column += kThreads) {
        values[blockIdx.x * rows.width + column] =
            gk_rows_value(&rows, candidates.row[blockIdx.x], column);
    }
}

// `kept` is null for the first centroid.
__global__ void __launch_bounds__(DirectTile::kThreads, 2)
    try_candidates(RowChoice rows, RowChoice candidates, const double *weights, const double *kept,
                   double *potentials, double *block_sums) {
    static_assert(GK_SEED_BLOCK % DirectTile::kLeft == 0, "a block is whole tiles");
    __shared__ double terms[GK_SEED_MAX_TRIALS][GK_SEED_BLOCK + 1];
    size_t first_row = size_t(blockIdx.x) * GK_SEED_BLOCK;
    int block_rows = int(min(size_t(GK_SEED_BLOCK), rows.count - first_row));
    for (int left = 0; left < block_rows; left += DirectTile::kLeft) {
        for (size_t right = 0; right < candidates.count; right += DirectTile::kRight) {
            double distances[DirectTile::kResults];
            DirectTile::measure<GK_SQUARED>(rows, first_row + left, candidates, right, distances);
            int place = left + DirectTile::left();
            size_t row = first_row + place;
            for (int i = 0; i < DirectTile::kResults; i++) {
                size_t trial = right + DirectTile::right() + i;
                if (place < block_rows && trial < candidates.count) {
                    double potential = distances[i] * (weights ? weights[row] : 1.0);
                    potential = kept ? fmin(potential, kept[row]) : potential;
                    potentials[trial * rows.count + row] = potential;
                    terms[trial][place] = potential;
                }
            }
        }
    }
    __syncthreads();
    if (threadIdx.x < candidates.count) {
        double sum = 0;
        for (int place = 0; place < block_rows; place++) {
            sum += terms[threadIdx.x][place];
        }
        block_sums[size_t(threadIdx.x) * gridDim.x + blockIdx.x] = sum;
    }
}

} // namespace

SeedTrials::SeedTrials(Arena &arena, const Assignment &job, const double *weights,
                       size_t most_trials)
    : job_(job), weights_(weights) {
    if (most_trials == 0) {
        return;
    }
    size_t rows = job.rows.count;
    candidates_ = arena.take<double>(most_trials * job.rows.width);
    potentials_ = arena.take<double>(most_trials * rows);
    block_sums_ = arena.take<double>(most_trials * ceil_div(rows, GK_SEED_BLOCK));
    kept_ = arena.take<double>(rows);
    host_kept_.resize(rows);
}

void SeedTrials::attempt(const size_t *candidates, size_t trials, bool first, double *block_sums) {
    CandidateRows chosen = {};
    std::copy_n(candidates, trials, chosen.row);
    launch(copy_candidates, unsigned(trials), kThreads, job_.rows, chosen, candidates_);
    size_t blocks = ceil_div(job_.rows.count, GK_SEED_BLOCK);
    launch(try_candidates, unsigned(blocks), DirectTile::kThreads, all_of(job_.rows),
           all_of(plain_rows(candidates_, trials, job_.rows.width)), weights_,
           first ? nullptr : kept_, potentials_, block_sums_);
    download(job_.gpu, block_sums, block_sums_, trials * blocks);
}

const double *SeedTrials::keep(size_t trial) {
    size_t rows = job_.rows.count;
    GK_CUDA(cudaMemcpyAsync(kept_, potentials_ + trial * rows, rows * sizeof(double),
                            cudaMemcpyDeviceToDevice));
    download(job_.gpu, host_kept_.data(), kept_, rows);
    return host_kept_.data();
}

} // namespace gk
