// Training's second product on Hopper. The odds pass through registers on their way to the tensor
// cores, and are scaled to residuals there while the other warpgroup multiplies.
#include "kernels/cuda/logreg/logreg_sweeps.cuh"
#include "kernels/cuda/ptx/mma_f16.cuh"
#include "kernels/cuda/screen/sm90_pipeline.cuh"

namespace gk {
namespace {

using namespace sm90;

constexpr int kSteps = kChunk / 16;

// Two pairs for each step.
struct ChunkFactors {
    uint4 of_two_steps[kSteps / 2];

    __device__ __half2 pair(int number) const {
        return reinterpret_cast<const __half2 *>(of_two_steps)[number];
    }
};

// The left fragments of one chunk, for both of a warp's accumulators.
struct Residuals {
    uint32_t fragments[kSteps][2][4];

    // `address` is that of the warp's first row of odds in a swizzled panel.
    __device__ Residuals(uint32_t address, const ChunkFactors &factors) {
        unsigned lane = threadIdx.x % kWarp;
#pragma unroll
        for (int i = 0; i < kSteps * 2; i++) {
            int step = i / 2;
            uint32_t(&four)[4] = fragments[step][i % 2];
            load_fragment(four, address + (i % 2 * 64 + lane % 16) * kVectorBytes +
                                    ((2 * step + lane / 16) ^ lane % 8) * 16);
#pragma unroll
            for (int j = 0; j < 4; j++) {
                auto &pair = reinterpret_cast<__half2 &>(four[j]);
                pair = __hmul2(pair, factors.pair(2 * step + j / 2));
            }
        }
    }

    __device__ void add_up(float (&sums)[2][4]) const {
        constexpr uint32_t kOnes = 0x3c003c00;
#pragma unroll
        for (int i = 0; i < kSteps * 2; i++) {
            multiply_add(sums[i % 2], fragments[i / 2][i % 2], kOnes, kOnes);
        }
    }

    __device__ void start_products(Products &products, uint32_t columns, bool add) const {
        uint64_t panel = describe_panel(columns);
        begin_products();
#pragma unroll
        for (int i = 0; i < kSteps * 2; i++) {
            multiply(products[i % 2], fragments[i / 2][i % 2], panel + i / 2 * 2, add || i >= 2);
        }
        commit_products();
    }
};

// Each work is one tile, of an even number of chunks.
struct ScalingOdds {
    OddsFactors factors;
    BatchScores out;

    __device__ void operator()(const Sweep &sweep, Shape shape, int consumer, RowRing row_ring,
                               ColumnRing column_ring) const {
        unsigned first_row = consumer * kConsumerRows + threadIdx.x % kWarpgroup / kWarp * 16;
        Products products = {};
        for (size_t index = blockIdx.x; index < shape.works; index += gridDim.x) {
            Work work(sweep, index, kBlockRows);
            size_t class_tile = work.first_row % sweep.batch_rows / kTileColumns + consumer;
            size_t first_example = size_t(work.first_row / sweep.batch_rows) * sweep.rows.pitch;
            auto *own = reinterpret_cast<const ChunkFactors *>(
                            factors.values + class_tile * factors.pitch + first_example) +
                        quad_lane();
            auto factors_of = [&](unsigned chunk) {
                return own[min(chunk, shape.chunks - 1) * 4];
            };
            ChunkFactors coming[] = {factors_of(0), factors_of(1)};
            // The extra work goes round the blocks, which would otherwise keep their splits.
            size_t wave = (index - work.split) / gridDim.x;
            bool adds_up = sweep.unused_tiles > 0 && work.split == wave % sweep.splits;
            float row_sums[2][4] = {};
            auto add_chunk = [&](unsigned chunk, ChunkFactors &of_chunk) {
                wait_for_phase(row_ring.full(), row_ring.parity);
                Residuals residuals(row_ring.panel() + first_row * kVectorBytes, of_chunk);
                if (adds_up) {
                    residuals.add_up(row_sums);
                }
                wait_for_phase(column_ring.full(), column_ring.parity);
                residuals.start_products(products, column_ring.panel(), chunk > 0);
                row_ring.give_back();
                of_chunk = factors_of(chunk + 2);
                wait_for_products<0>();
                column_ring.give_back();
            };
            for (unsigned chunk = 0; chunk < shape.chunks; chunk += 2) {
                add_chunk(chunk, coming[0]);
                add_chunk(chunk + 1, coming[1]);
            }
            pin(products[0]);
            pin(products[1]);
            ThreadRows rows = {work.first_row + first_row, 64};
            Selector<BatchScores> selector(out, sweep, rows);
            selector.add(out, rows, work.first_tile,
                         {products, Biases(sweep.bias, work.first_tile)});
#pragma unroll
            for (int row = 0; row < kThreadRows; row++) {
                float *target =
                    selector.place_of(out, rows[row], work.first_tile - work.split + sweep.splits);
                if (adds_up && target && quad_lane() == 0) {
                    *target = -row_sums[row / 2][row % 2 * 2];
                }
            }
            __syncwarp();
        }
    }
};

} // namespace

void sweep_scaled_odds(const gk_gpu *gpu, const Sweep &sweep, OddsFactors factors,
                       const BatchScores &out) {
    run_pipeline(gpu, sweep, ScalingOdds{factors, out});
}

} // namespace gk
