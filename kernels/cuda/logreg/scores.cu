// The CUDA back end of kernels/scores.h: each thread keeps one score's chain of fma.
#include "kernels/cuda/back_ends.h"
#include "kernels/cuda/runtime/device.cuh"

#include <memory>

namespace gk {
namespace {

// A block takes this many rows and scores, and this many features at a time.
constexpr unsigned kTile = 16;

// The problem's arrays and the rows are on the card.
__global__ void score_tiles(gk_score_problem problem, gk_rows rows, double *scores, size_t pitch) {
    // The extra column keeps a tile's rows in different banks.
    __shared__ double values[kTile][kTile + 1];
    __shared__ double weights[kTile][kTile + 1];
    unsigned tile_row = threadIdx.x / kTile;
    unsigned place = threadIdx.x % kTile;
    size_t width = problem.width;
    size_t across = ceil_div(problem.score_count, kTile);
    size_t tiles = ceil_div(rows.count, kTile) * across;

    for (size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        size_t row = tile / across * kTile + tile_row;
        size_t first_score = tile % across * kTile;
        size_t own_score = first_score + place;
        size_t loaded_score = first_score + tile_row;
        bool has_score = own_score < problem.score_count;
        double sum = has_score ? problem.weights[own_score * (width + 1) + width] : 0;
        for (size_t first = 0; first < width; first += kTile) {
            size_t column = first + place;
            values[tile_row][place] =
                row < rows.count && column < width
                    ? gk_rows_value(&rows, row, column) - problem.centre[column]
                    : 0;
            weights[tile_row][place] = loaded_score < problem.score_count && column < width
                                           ? problem.weights[loaded_score * (width + 1) + column]
                                           : 0;
            __syncthreads();
            // Padding is left out, since adding 0 * 0 would turn a sum of -0 into 0.
            unsigned steps = width - first < kTile ? unsigned(width - first) : kTile;
            for (unsigned step = 0; step < steps; step++) {
                sum = fma(values[tile_row][step], weights[place][step], sum);
            }
            __syncthreads();
        }
        if (row < rows.count && own_score < pitch) {
            scores[row * pitch + own_score] = sum;
        }
    }
}

static_assert(kTile % GK_PITCH_STEP == 0, "tiles cover the padding, so all of it is written");

struct Scorer {
    explicit Scorer(const gk_score_problem &host)
        : problem(host), pitch(gk_pitch_for(host.score_count)), arena(host.gpu) {
        problem.shift = arena.copy_of(host.shift, host.width);
        problem.scale = arena.copy_of(host.scale, host.width);
        problem.centre = arena.copy_of(host.centre, host.width);
        problem.weights = arena.copy_of(host.weights, host.score_count * (host.width + 1));
        values = arena.take<double>(host.most_rows * host.width);
        scores = arena.take<double>(host.most_rows * pitch);
    }

    gk_score_problem problem;
    size_t pitch;
    Arena arena;
    double *values = nullptr; // room for a batch of either type
    double *scores = nullptr;
};

void *open_scorer(const gk_score_problem *problem) {
    use(problem->gpu);
    auto scorer = std::make_unique<Scorer>(*problem);
    return scorer->arena.exhausted() ? nullptr : scorer.release();
}

void close_scorer(void *state) {
    delete static_cast<Scorer *>(state);
}

void run_scorer(void *state, const gk_rows *stored, double *scores) {
    const auto &scorer = *static_cast<Scorer *>(state);
    gk_gpu *gpu = scorer.problem.gpu;
    use(gpu);
    upload_bytes(gpu, scorer.values, stored->values, gk_rows_bytes(stored));
    gk_rows rows = gk_rows_to_score(&scorer.problem, stored);
    rows.values = scorer.values;
    size_t tiles = ceil_div(rows.count, kTile) * ceil_div(scorer.problem.score_count, kTile);
    launch(score_tiles, grid_for(tiles), kTile * kTile, scorer.problem, rows, scorer.scores,
           scorer.pitch);
    download(gpu, scores, scorer.scores, rows.count * scorer.pitch);
}

} // namespace
} // namespace gk

const gk_score_kernel gk_score_direct_kernel = {gk::open_scorer, gk::close_scorer, gk::run_scorer};
