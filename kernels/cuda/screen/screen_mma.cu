// The sweep for any card with tensor cores, from compute capability 7.5.
#include "kernels/cuda/logreg/logreg_sweeps.cuh"
#include "kernels/cuda/ptx/mma_f16.cuh"
#include "kernels/cuda/ptx/mma_s8.cuh"

namespace gk {
namespace {

constexpr int kMmaWarps = 4;
constexpr int kMmaThreads = kMmaWarps * kWarp;
constexpr int kBlockRows = 32 * kMmaWarps;
constexpr int kChunk = 32; // features in shared memory at a time
constexpr int kPiece = 8;  // features in 16 bytes

static_assert(kBlockRows == kTileColumns, "rows and columns share one panel type");

// The padding puts the eight rows of an ldmatrix in different banks.
using Panel = __half[kBlockRows][kChunk + kPiece];

__device__ unsigned shared_address(const void *pointer) {
    return unsigned(__cvta_generic_to_shared(pointer));
}

__device__ void start_loading(Panel &panel, const ScreenCopy &copy, const __half *values,
                              size_t first, size_t feature) {
    constexpr int kPieces = kChunk / kPiece;
    int offset = threadIdx.x % kPieces * kPiece;
#pragma unroll
    for (int base = 0; base < kBlockRows; base += kMmaThreads / kPieces) {
        int slot = base + threadIdx.x / kPieces;
        bool inside = first + slot < copy.count && feature + offset < copy.pitch;
        const __half *source =
            values + (inside ? (first + slot) * copy.pitch + feature + offset : 0);
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                         shared_address(&panel[slot][offset])),
                     "l"(source), "r"(inside ? 16 : 0)
                     : "memory");
#else
        *reinterpret_cast<uint4 *>(&panel[slot][offset]) =
            inside ? *reinterpret_cast<const uint4 *>(source) : uint4{};
#endif
    }
}

__device__ void finish_loading() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

// Sixteen vectors by sixteen features. Parts 0 and 1 are the first 8 features of the first and the
// last 8 vectors; parts 2 and 3 are the other 8 features.
__device__ void load_square(unsigned (&parts)[4], const Panel &panel, int first, int feature) {
    int lane = threadIdx.x % kWarp;
    load_fragment(parts, shared_address(&panel[first + lane % 16][feature + lane / 16 * kPiece]));
}

template <typename Sum>
__device__ void multiply_chunk(ProductsOf<Sum> &products, const Panel &rows, const Panel &columns) {
    int first_row = threadIdx.x / kWarp * 32;
#pragma unroll
    for (int feature = 0; feature < kChunk; feature += 16) {
        unsigned row_parts[2][4];
        load_square(row_parts[0], rows, first_row, feature);
        load_square(row_parts[1], rows, first_row + 16, feature);
#pragma unroll
        for (int column = 0; column < kTileColumns; column += 16) {
            unsigned parts[4];
            load_square(parts, columns, column, feature);
#pragma unroll
            for (int half = 0; half < 2; half++) {
                multiply_add(&products[half][column / 2], row_parts[half], parts[0], parts[2]);
                multiply_add(&products[half][column / 2 + 4], row_parts[half], parts[1], parts[3]);
            }
        }
    }
}

template <typename Selection>
__global__ void __launch_bounds__(kMmaThreads, 2) sweep_mma(Sweep sweep, Selection selection) {
    __shared__ __align__(16) Panel row_panels[2];
    __shared__ __align__(16) Panel column_panels[2];
    Work work(sweep, blockIdx.x, kBlockRows);
    ThreadRows rows = {work.first_row + threadIdx.x / kWarp * 32, 16};
    Selector<Selection> selector(selection, sweep, rows);

    unsigned next_tile = work.first_tile;
    int next_term = sweep.first_term();
    size_t next_feature = 0;
    auto start_next = [&](int side) {
        start_loading(row_panels[side], sweep.rows,
                      next_term == Sweep::kRowRemainders ? sweep.row_remainders : sweep.rows.values,
                      work.first_row, next_feature);
        start_loading(column_panels[side], sweep.columns,
                      next_term == Sweep::kColumnRemainders ? sweep.column_remainders
                                                            : sweep.columns.values,
                      size_t(next_tile) * kTileColumns, next_feature);
        next_feature += kChunk;
        if (next_feature >= sweep.rows.pitch) {
            next_feature = 0;
            if (++next_term == Sweep::kTerms) {
                next_term = sweep.first_term();
                next_tile++;
            }
        }
    };
    auto chunks =
        unsigned(ceil_div(sweep.rows.pitch, kChunk)) * (Sweep::kTerms - sweep.first_term());
    int side = 0;
    start_next(side);
    for (unsigned tile = work.first_tile; tile < work.end_tile; tile++) {
        ProductsOf<typename SumOf<Selection>::Type> products = {};
        for (unsigned chunk = 0; chunk < chunks; chunk++, side ^= 1) {
            finish_loading();
            if (next_tile < work.end_tile) {
                start_next(side ^ 1);
            }
            multiply_chunk(products, row_panels[side], column_panels[side]);
        }
        selector.add(selection, rows, tile, {products, Biases(sweep.bias, tile)});
    }
    selector.finish(selection, sweep, rows, work.split);
}

} // namespace

template <typename Selection>
void sweep_portably(const Sweep &sweep, const Selection &selection) {
    auto blocks = unsigned(ceil_div(sweep.rows.count, kBlockRows) * sweep.splits);
    launch(sweep_mma<Selection>, blocks, kMmaThreads, sweep, selection);
}

template void sweep_portably(const Sweep &, const LowestTwo &);
template void sweep_portably(const Sweep &, const WithinLimit &);
template void sweep_portably(const Sweep &, const GroupMinima &);
template void sweep_portably(const Sweep &, const PairsWithin &);
template void sweep_portably(const Sweep &, const InInt8<LowestTwo> &);
template void sweep_portably(const Sweep &, const InInt8<WithinLimit> &);
template void sweep_portably(const Sweep &, const InInt8<GroupMinima> &);
template void sweep_portably(const Sweep &, const InInt8<PairsWithin> &);
template void sweep_portably(const Sweep &, const LowestOfClasses &);
template void sweep_portably(const Sweep &, const Odds &);
template void sweep_portably(const Sweep &, const BatchScores &);

} // namespace gk
