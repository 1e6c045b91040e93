#include "kernels/cuda/kmeans/seed_trials.cuh"

namespace gk {
namespace {

constexpr int kTrialThreads = 128;

struct CandidateRows {
    size_t row[GK_SEED_MAX_TRIALS];
};

__global__ void __launch_bounds__(kTrialThreads)
    copy_candidates(gk_rows rows, CandidateRows candidates, double *values) {
    for (size_t column = threadIdx.x; column < rows.width; column += kTrialThreads) {
        values[blockIdx.x * rows.width + column] =
            gk_rows_value(&rows, candidates.row[blockIdx.x], column);
    }
}

using Potentials = SeedTrials::Potentials;

// The potentials of one block's rows, in every trial.
struct BlockTerms {
    double terms[GK_SEED_MAX_TRIALS][GK_SEED_BLOCK + 1];

    __device__ static size_t first_row() {
        return size_t(blockIdx.x) * GK_SEED_BLOCK;
    }

    __device__ static int rows_of(size_t all_rows) {
        return int(min(size_t(GK_SEED_BLOCK), all_rows - first_row()));
    }

    __device__ void start(const Potentials &potentials, size_t all_rows, int trials,
                          bool is_first) {
        int place = threadIdx.x % GK_SEED_BLOCK;
        double kept = is_first || place >= rows_of(all_rows) ? INFINITY
                                                             : potentials.kept[first_row() + place];
        for (int trial = threadIdx.x / GK_SEED_BLOCK; trial < trials;
             trial += blockDim.x / GK_SEED_BLOCK) {
            terms[trial][place] = kept;
        }
        __syncthreads();
    }

    __device__ void lower(const Potentials &potentials, int trial, int place, double distance) {
        double weight = potentials.weights ? potentials.weights[first_row() + place] : 1.0;
        terms[trial][place] = fmin(distance * weight, terms[trial][place]);
    }

    __device__ void finish(const Potentials &potentials, size_t all_rows, int trials) const {
        __syncthreads();
        int rows = rows_of(all_rows);
        for (int at = threadIdx.x; at < trials * GK_SEED_BLOCK; at += blockDim.x) {
            if (int trial = at / GK_SEED_BLOCK, place = at % GK_SEED_BLOCK; place < rows) {
                potentials.tried[trial * all_rows + first_row() + place] = terms[trial][place];
            }
        }
        if (int(threadIdx.x) < trials) {
            double sum = 0;
#pragma unroll 8
            for (int place = 0; place < rows; place++) {
                sum += terms[threadIdx.x][place];
            }
            potentials.block_sums[size_t(threadIdx.x) * gridDim.x + blockIdx.x] = sum;
        }
    }
};

__global__ void __launch_bounds__(DirectTile::kThreads, 2)
    try_every_pair(RowChoice rows, RowChoice candidates, bool is_first, Potentials potentials) {
    static_assert(GK_SEED_BLOCK % DirectTile::kLeft == 0, "a block is whole tiles");
    __shared__ BlockTerms block;
    int trials = int(candidates.count);
    int block_rows = block.rows_of(rows.count);
    block.start(potentials, rows.count, trials, is_first);
    for (int left = 0; left < block_rows; left += DirectTile::kLeft) {
        for (int right = 0; right < trials; right += DirectTile::kRight) {
            double distances[DirectTile::kResults];
            DirectTile::measure<GK_SQUARED>(rows, block.first_row() + left, candidates, right,
                                            distances);
            int place = left + DirectTile::left();
            for (int i = 0; i < DirectTile::kResults; i++) {
                if (int trial = right + DirectTile::right() + i;
                    place < block_rows && trial < trials) {
                    block.lower(potentials, trial, place, distances[i]);
                }
            }
        }
    }
    block.finish(potentials, rows.count, trials);
}

// Leaves the lists empty for the next sweep.
template <typename T>
__global__ void __launch_bounds__(kTeamBlockThreads)
    try_listed_pairs(gk_rows rows, const double *candidates, int trials, WithinLimit nearer,
                     Potentials potentials) {
    __shared__ BlockTerms block;
    __shared__ uint16_t pairs[GK_SEED_BLOCK * GK_SEED_MAX_TRIALS];
    __shared__ unsigned pair_count;
    if (threadIdx.x == 0) {
        pair_count = 0;
    }
    bool has_row = int(threadIdx.x) < block.rows_of(rows.count);
    size_t row = block.first_row() + threadIdx.x;
    uint32_t listed = has_row ? nearer.counts[row] : 0;
    block.start(potentials, rows.count, trials, false);
    if (listed > 0) {
        nearer.counts[row] = 0;
        unsigned first = atomicAdd(&pair_count, listed);
        for (uint32_t i = 0; i < listed; i++) {
            uint32_t trial = nearer.columns[row * nearer.capacity + i];
            pairs[first + i] = uint16_t(trial * GK_SEED_BLOCK + threadIdx.x);
        }
    }
    __syncthreads();
    for (unsigned at = threadIdx.x / GK_LANES; at < pair_count; at += blockDim.x / GK_LANES) {
        int trial = pairs[at] / GK_SEED_BLOCK;
        int place = pairs[at] % GK_SEED_BLOCK;
        double distance = team_distance<GK_SQUARED, T>(rows, block.first_row() + place,
                                                       candidates + trial * rows.width);
        if (team_lane() == 0) {
            block.lower(potentials, trial, place, distance);
        }
    }
    block.finish(potentials, rows.count, trials);
}

// With a screen, also sets the limit within which a candidate could lower each row's potential.
__global__ void __launch_bounds__(kTrialThreads)
    keep_trial(Potentials potentials, size_t rows, size_t trial, bool is_first,
               ScreenedRows screened, float *limits) {
    size_t row = size_t(blockIdx.x) * kTrialThreads + threadIdx.x;
    if (row >= rows) {
        return;
    }
    double potential = potentials.tried[trial * rows + row];
    if (!is_first && potential == potentials.kept[row]) {
        return;
    }
    potentials.kept[row] = potentials.kept_on_host[row] = potential;
    if (limits) {
        double distance =
            potentials.weights ? __ddiv_ru(potential, potentials.weights[row]) : potential;
        double placed = placed_in(screened.frame, distance);
        limits[row] = potential > 0 ? limit_within(placed, screened.copy, row) : -INFINITY;
    }
}

} // namespace

SeedTrials::SeedTrials(Arena &arena, const Assignment &job, const double *weights,
                       size_t most_trials, const ScreenedRows *screened)
    : job_(job), screened_(screened) {
    if (most_trials == 0) {
        return;
    }
    size_t rows = job.rows.count;
    candidates_ = arena.take<double>(most_trials * job.rows.width);
    potentials_ = {weights, arena.take<double>(most_trials * rows),
                   arena.take<double>(most_trials * ceil_div(rows, GK_SEED_BLOCK)),
                   arena.take<double>(rows), arena.take_on_host<double>(rows)};
    if (screened) {
        candidate_copy_ = allocate_screen_copy(arena, most_trials, job.rows.width, true);
        limits_ = arena.take<float>(rows);
        nearer_ = {limits_, take_zeros<uint32_t>(arena, rows),
                   arena.take<uint32_t>(rows * most_trials), uint32_t(most_trials)};
    }
}

void SeedTrials::attempt(const size_t *candidates, size_t trials, bool first, double *block_sums) {
    is_first_ = first;
    CandidateRows chosen = {};
    std::copy_n(candidates, trials, chosen.row);
    launch(copy_candidates, unsigned(trials), kTrialThreads, job_.rows, chosen, candidates_);
    gk_rows exact = plain_rows(candidates_, trials, job_.rows.width);
    auto blocks = unsigned(ceil_div(job_.rows.count, GK_SEED_BLOCK));
    if (screened_ && !first) {
        candidate_copy_.count = trials;
        make_screen_copy(exact, {}, screened_->frame, Ranking::kDistance, candidate_copy_);
        run_sweep(job_.gpu, screened_->cores,
                  Sweep{screened_->copy, candidate_copy_, candidate_copy_.floor, 1}, nearer_);
        with_value_type(job_.rows.type, [&](auto stored) {
            launch(try_listed_pairs<decltype(stored)>, blocks, kTeamBlockThreads, job_.rows,
                   candidates_, int(trials), nearer_, potentials_);
        });
    } else {
        launch(try_every_pair, blocks, DirectTile::kThreads, all_of(job_.rows), all_of(exact),
               first, potentials_);
    }
    download(job_.gpu, block_sums, potentials_.block_sums, trials * blocks);
}

const double *SeedTrials::keep(size_t trial) {
    size_t rows = job_.rows.count;
    launch(keep_trial, unsigned(ceil_div(rows, kTrialThreads)), kTrialThreads, potentials_, rows,
           trial, is_first_, screened_ ? *screened_ : ScreenedRows{}, limits_);
    wait_for_card(job_.gpu);
    return potentials_.kept_on_host;
}

} // namespace gk
