// Decides how a sweep is shared out among the multiprocessors.
#include "kernels/cuda/screen/screen.cuh"

namespace gk {

unsigned choose_splits(const gk_gpu *gpu, size_t rows, size_t columns, size_t pitch,
                       unsigned fewest, unsigned most) {
    constexpr size_t kResidentPitch = 256;           // wider rows are read again for every tile
    constexpr size_t kCacheShare = size_t(12) << 20; // what rows in flight may take of L2
    constexpr size_t kStartCostInTiles = 1;

    size_t processors = multiprocessors(gpu);
    size_t tiles = ceil_div(columns, kTileColumns);
    size_t upper = std::min<size_t>(most, tiles);
    size_t lower = fewest;
    if (pitch > kResidentPitch) {
        size_t in_flight = std::min(rows, processors * kSweepBlockRows) * pitch * sizeof(__half);
        lower = std::max(lower, ceil_div(in_flight, kCacheShare));
    }
    auto cost = [&](size_t splits) {
        size_t waves = ceil_div(ceil_div(rows, kSweepBlockRows) * splits, processors);
        return waves * (ceil_div(tiles, splits) + kStartCostInTiles);
    };
    size_t best = std::min(lower, upper);
    for (size_t splits = best + 1; splits <= upper; splits++) {
        best = cost(splits) < cost(best) ? splits : best;
    }
    return unsigned(best);
}

} // namespace gk
