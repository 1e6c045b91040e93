// How a sweep's operands reach the tensor cores on Hopper. In each persistent block one thread
// feeds shared memory with bulk tensor copies, and two warpgroups each multiply 128 of the block's
// rows.
#pragma once

#include "kernels/cuda/ptx/sm90_ptx.cuh"
#include "kernels/cuda/screen/selections.cuh"

namespace gk::sm90 {

constexpr int kConsumers = 2;
constexpr int kPipelineThreads = (kConsumers + 1) * kWarpgroup;
constexpr int kConsumerRows = 128;
constexpr int kBlockRows = kConsumers * kConsumerRows;
constexpr int kChunk = 64; // features in a panel: one 128-byte swizzle span
constexpr int kVectorBytes = kChunk * sizeof(__half);

// Slots for panels, each with a barrier that says "full" and one that says "empty".
template <int kSlotCount, int kVectors>
struct Ring {
    static constexpr int kSlots = kSlotCount;
    static constexpr int kPanelBytes = kVectors * kVectorBytes;
    static constexpr int kBytes = kSlots * kPanelBytes;
    static constexpr int kBarrierBytes = 2 * kSlots * sizeof(uint64_t);
    static_assert(kPanelBytes % 1024 == 0, "the swizzle repeats every 1024 bytes");

    uint32_t panels;
    uint32_t barriers;
    unsigned slot = 0;
    unsigned parity = 0;

    __device__ uint32_t panel() const {
        return panels + slot * kPanelBytes;
    }

    __device__ uint32_t full() const {
        return barriers + slot * 2 * sizeof(uint64_t);
    }

    __device__ uint32_t empty() const {
        return full() + sizeof(uint64_t);
    }

    __device__ void advance() {
        if (++slot == kSlots) {
            slot = 0;
            parity ^= 1;
        }
    }

    // Each consuming warp calls it when it is done with the slot in hand.
    __device__ void give_back() {
        if (threadIdx.x % kWarp == 0) {
            arrive(empty());
        }
        advance();
    }

    __device__ void init_barriers() const {
        for (Ring ring = *this; ring.parity == 0; ring.advance()) {
            init_barrier(ring.full(), 1);
            init_barrier(ring.empty(), kConsumers * kWarpgroup / kWarp);
        }
    }

    __device__ void fill(const CUtensorMap &map, unsigned chunk, unsigned vector) {
        wait_for_phase(empty(), parity ^ 1);
        arrive_expecting(full(), kPanelBytes);
        load_box(panel(), map, chunk * kChunk, vector, full());
        advance();
    }
};

using RowRing = Ring<4, kBlockRows>;
using ColumnRing = Ring<6, kTileColumns>;

constexpr int kSharedBytes = 1024 + RowRing::kBytes + ColumnRing::kBytes + RowRing::kBarrierBytes +
                             ColumnRing::kBarrierBytes;
static_assert(kSharedBytes <= 227 * 1024, "more shared memory than a block can have");

struct Shape {
    size_t works;
    unsigned term_chunks;
    unsigned chunks; // of all the terms
    bool rows_stay;  // they fit the ring, so they are loaded once for all of a work's tiles
};

struct Maps {
    CUtensorMap rows;
    CUtensorMap columns;
    CUtensorMap row_remainders;
    CUtensorMap column_remainders;
};

__device__ inline void feed(const Sweep &sweep, Shape shape, const Maps &maps, RowRing row_ring,
                            ColumnRing column_ring) {
    for (size_t index = blockIdx.x; index < shape.works; index += gridDim.x) {
        Work work(sweep, index, kBlockRows);
        for (unsigned tile = work.first_tile; tile < work.end_tile; tile++) {
            for (int term = sweep.first_term(); term < Sweep::kTerms; term++) {
                const auto &rows = term == Sweep::kRowRemainders ? maps.row_remainders : maps.rows;
                const auto &columns =
                    term == Sweep::kColumnRemainders ? maps.column_remainders : maps.columns;
                for (unsigned chunk = 0; chunk < shape.term_chunks; chunk++) {
                    if (!shape.rows_stay || tile == work.first_tile) {
                        row_ring.fill(rows, chunk, work.first_row);
                    }
                    column_ring.fill(columns, chunk, tile * kTileColumns);
                }
            }
            // The next rows may have to wait for a slot, but they can come as far as the cache.
            if (shape.rows_stay && tile == work.first_tile && index + gridDim.x < shape.works) {
                Work next(sweep, index + gridDim.x, kBlockRows);
                for (unsigned chunk = 0; chunk < shape.term_chunks; chunk++) {
                    prefetch_box(maps.rows, chunk * kChunk, next.first_row);
                }
            }
        }
    }
}

template <typename Consumer>
__global__ void __launch_bounds__(kPipelineThreads, 1)
    sweep_wgmma(const __grid_constant__ Maps maps, Sweep sweep, Consumer consume, Shape shape) {
    extern __shared__ char shared[];
    auto panels = uint32_t(round_up(__cvta_generic_to_shared(shared), 1024));
    uint32_t barriers = panels + RowRing::kBytes + ColumnRing::kBytes;
    RowRing row_ring = {panels, barriers};
    ColumnRing column_ring = {panels + RowRing::kBytes, barriers + RowRing::kBarrierBytes};
    if (threadIdx.x == 0) {
        row_ring.init_barriers();
        column_ring.init_barriers();
        publish_barriers();
    }
    __syncthreads();

    // The shuffle tells the compiler that a warp's threads agree, so it can use uniform registers.
    int warpgroup = __shfl_sync(kWholeWarp, threadIdx.x / kWarpgroup, 0);
    if (warpgroup == kConsumers) {
        give_up_registers<40>();
        if (threadIdx.x % kWarpgroup == 0) {
            feed(sweep, shape, maps, row_ring, column_ring);
        }
    } else {
        claim_registers<232>();
        consume(sweep, shape, warpgroup, row_ring, column_ring);
    }
}

// Found through the runtime, so that gk does not link with the driver and starts without one.
inline decltype(&cuTensorMapEncodeTiled) find_map_encoder() {
    void *function = nullptr;
#if CUDART_VERSION >= 12050
    GK_CUDA(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                             cudaEnableDefault, nullptr));
#else
    GK_CUDA(
        cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &function, cudaEnableDefault, nullptr));
#endif
    if (!function) {
        gk_fail(GK_EXIT_DEVICE, "GPU failure: the driver lacks cuTensorMapEncodeTiled");
    }
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
}

inline CUtensorMap map_of(const ScreenCopy &copy, __half *values, unsigned box_vectors) {
    static const auto encode = find_map_encoder();
    const cuuint64_t sizes[] = {copy.pitch, copy.count};
    const cuuint64_t strides[] = {copy.pitch * sizeof(__half)};
    const cuuint32_t box[] = {kChunk, box_vectors};
    const cuuint32_t steps[] = {1, 1};
    CUtensorMap map;
    CUresult status = encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, values, sizes, strides, box,
                             steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (status != CUDA_SUCCESS) {
        gk_fail(GK_EXIT_DEVICE, "GPU failure: cuTensorMapEncodeTiled gave error %d", int(status));
    }
    return map;
}

template <typename Consumer>
void run_pipeline(const gk_gpu *gpu, const Sweep &sweep, const Consumer &consume) {
    Shape shape;
    shape.works = ceil_div(sweep.rows.count, kBlockRows) * sweep.splits;
    shape.term_chunks = unsigned(ceil_div(sweep.rows.pitch, kChunk));
    shape.chunks = shape.term_chunks * (Sweep::kTerms - sweep.first_term());
    shape.rows_stay = shape.chunks <= RowRing::kSlots;
    auto blocks = unsigned(std::min<size_t>(shape.works, multiprocessors(gpu)));
    Maps maps = {};
    maps.rows = map_of(sweep.rows, sweep.rows.values, kBlockRows);
    maps.columns = map_of(sweep.columns, sweep.columns.values, kTileColumns);
    if (sweep.row_remainders) {
        maps.row_remainders = map_of(sweep.rows, sweep.row_remainders, kBlockRows);
        maps.column_remainders = map_of(sweep.columns, sweep.column_remainders, kTileColumns);
    }
    launch_with_shared(sweep_wgmma<Consumer>, blocks, kPipelineThreads, kSharedBytes, maps, sweep,
                       consume, shape);
}

} // namespace gk::sm90
