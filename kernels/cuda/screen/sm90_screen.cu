// The sweep for Hopper. One warpgroup selects from its scores while the other has the tensor cores.
#include "kernels/cuda/logreg/logreg_sweeps.cuh"
#include "kernels/cuda/screen/sm90_pipeline.cuh"

namespace gk {
namespace {

using namespace sm90;

template <typename Sum>
__device__ void multiply_chunk(ProductsOf<Sum> &products, uint32_t rows, uint32_t columns,
                               bool add) {
    constexpr int kStepBytes = 16 * sizeof(__half);
    uint64_t row_panel = describe_panel(rows);
    uint64_t column_panel = describe_panel(columns);
    begin_products();
#pragma unroll
    for (int step = 0; step < kVectorBytes; step += kStepBytes) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            multiply(products[half], row_panel + ((half * 64 * kVectorBytes + step) >> 4),
                     column_panel + (step >> 4), add || step > 0);
        }
    }
    commit_products();
}

// The slots that a chunk's products are still reading.
struct Borrowed {
    uint32_t row_slot = 0; // 0 for a slot that is kept
    uint32_t column_slot = 0;

    __device__ void give_back() const {
        if (threadIdx.x % kWarp == 0) {
            if (row_slot) {
                arrive(row_slot);
            }
            arrive(column_slot);
        }
    }
};

// Left alone, the warpgroups would multiply together and then leave the tensor cores idle together.
// Wide rows cannot take turns, as the ring holds less than a tile of them, and have little need to.
struct Turns {
    bool enabled;
    int consumer;

    __device__ void take() const {
        if (enabled) {
            wait_at_named_barrier(1 + consumer, kConsumers * kWarpgroup);
        }
    }

    __device__ void pass() const {
        if (enabled) {
            pass_named_barrier(2 - consumer, kConsumers * kWarpgroup);
        }
    }
};

template <typename Selection>
__device__ void consume(const Sweep &sweep, const Selection &selection, Shape shape, int consumer,
                        RowRing row_ring, ColumnRing column_ring) {
    Turns turns = {shape.rows_stay, consumer};
    if (consumer == 1) {
        turns.pass();
    }
    ProductsOf<typename SumOf<Selection>::Type> products = {};
    for (size_t index = blockIdx.x; index < shape.works; index += gridDim.x) {
        Work work(sweep, index, kBlockRows);
        ThreadRows rows = {
            work.first_row + consumer * kConsumerRows + threadIdx.x % kWarpgroup / kWarp * 16, 64};
        Selector<Selection> selector(selection, sweep, rows);
        for (unsigned tile = work.first_tile; tile < work.end_tile; tile++) {
            Biases biases(sweep.bias, tile);
            bool rows_done = !shape.rows_stay || tile + 1 == work.end_tile;
            RowRing row_cursor = row_ring;
            Borrowed borrowed;
            turns.take();
            for (unsigned chunk = 0; chunk < shape.chunks; chunk++) {
                wait_for_phase(row_cursor.full(), row_cursor.parity);
                wait_for_phase(column_ring.full(), column_ring.parity);
                multiply_chunk(products,
                               row_cursor.panel() + consumer * kConsumerRows * kVectorBytes,
                               column_ring.panel(), chunk > 0);
                if (chunk + 1 == shape.chunks) {
                    turns.pass();
                }
                wait_for_products<1>();
                if (chunk > 0) {
                    borrowed.give_back();
                }
                borrowed = {rows_done ? row_cursor.empty() : 0, column_ring.empty()};
                row_cursor.advance();
                column_ring.advance();
            }
            wait_for_products<0>();
            pin(products[0]);
            pin(products[1]);
            borrowed.give_back();
            if (rows_done) {
                row_ring = row_cursor;
            }
            selector.add(selection, rows, tile, {products, biases});
            __syncwarp();
        }
        selector.finish(selection, sweep, rows, work.split);
        __syncwarp();
    }
    if (consumer == 0) {
        turns.take(); // the last one passed to it
    }
}

template <typename Selection>
struct Selecting {
    Selection selection;

    __device__ void operator()(const Sweep &sweep, Shape shape, int consumer, RowRing row_ring,
                               ColumnRing column_ring) const {
        consume(sweep, selection, shape, consumer, row_ring, column_ring);
    }
};

} // namespace

template <typename Selection>
void sweep_on_hopper(const gk_gpu *gpu, const Sweep &sweep, const Selection &selection) {
    run_pipeline(gpu, sweep, Selecting<Selection>{selection});
}

template void sweep_on_hopper(const gk_gpu *, const Sweep &, const LowestTwo &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const WithinLimit &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const GroupMinima &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const PairsWithin &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const InInt8<LowestTwo> &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const InInt8<WithinLimit> &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const InInt8<GroupMinima> &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const InInt8<PairsWithin> &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const LowestOfClasses &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const Odds &);
template void sweep_on_hopper(const gk_gpu *, const Sweep &, const BatchScores &);

} // namespace gk
