#include "kernels/cuda/logreg/design/sparse_matrix.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace gk {
namespace {

constexpr uint32_t kEndsPiece = 1U << 31;
constexpr int kChunkThreads = 1024;

__global__ void mark_ends(SortedEntries entries, uint32_t *ends) {
    size_t at = thread_index();
    if (at <= entries.count) {
        ends[at] = at < entries.count &&
                   ((at + 1) % kChunk == 0 || entries.outputs[at] != entries.outputs[at + 1]);
    }
}

// `pieces` has each entry's, and then their number.
__global__ void store_entries(SparseMatrix matrix, SortedEntries entries, const uint32_t *pieces) {
    size_t at = thread_index();
    if (at >= entries.count) {
        return;
    }
    size_t place = entries.places ? entries.places[at] : at;
    uint32_t piece = pieces[at];
    bool ends_piece = pieces[at + 1] != piece;
    auto input = uint32_t(gk_least(entries.inputs[place], matrix.input_count - 1)); // for padding
    matrix.inputs[at] = input | (ends_piece ? kEndsPiece : 0);
    if (entries.are_float32) {
        matrix.narrow_values[at] = float(entries.values[place]);
    } else {
        matrix.wide_values[at] = entries.values[place];
    }
    if (at % kChunk == 0) {
        matrix.chunk_pieces[at / kChunk] = piece;
    }
    if (ends_piece) {
        matrix.piece_starts[piece + 1] = uint32_t(at + 1);
        matrix.piece_outputs[piece] = entries.outputs[at];
    }
}

__global__ void find_output_pieces(SparseMatrix matrix) {
    size_t output = thread_index();
    if (output <= matrix.output_count) {
        matrix.output_pieces[output] =
            uint32_t(gk_count_below(matrix.piece_outputs, matrix.pieces, output));
    }
}

// One lane's part of a chunk.
template <typename T>
struct alignas(16) Run {
    T item[kLaneEntries];
};

// Entries are read once, so they must not push the vector out of the caches.
template <typename T>
__device__ Run<T> stream_run(const T *items, size_t chunk) {
    Run<T> run;
    auto *from = reinterpret_cast<const uint4 *>(items + chunk * kChunk +
                                                 threadIdx.x % kWarp * kLaneEntries);
#pragma unroll
    for (size_t at = 0; at < sizeof run / sizeof(uint4); at++) {
        uint4 bits = __ldcs(from + at);
        memcpy(reinterpret_cast<char *>(&run) + at * sizeof bits, &bits, sizeof bits);
    }
    return run;
}

// A segmented sum by a whole warp. Each lane passes on what follows the last piece that ends in it.
__device__ void store_piece_sums(const Run<uint32_t> &inputs, const double (&terms)[kLaneEntries],
                                 double *sums) {
    unsigned lane = threadIdx.x % kWarp;
    unsigned lower_lanes = (1U << lane) - 1;
    unsigned ending_lanes = 1;
    double rest = 0;
#pragma unroll
    for (int at = 0; at < kLaneEntries; at++) {
        bool ends_piece = inputs.item[at] & kEndsPiece;
        unsigned ending = __ballot_sync(kWholeWarp, ends_piece);
        ending_lanes |= ending;
        sums += __popc(ending & lower_lanes);
        rest = ends_piece ? 0 : rest + terms[at];
    }
    int reach = __clz(int(ending_lanes << (kWarp - 1 - lane)));
#pragma unroll
    for (int distance = 1; distance < kWarp; distance *= 2) {
        double earlier = __shfl_up_sync(kWholeWarp, rest, distance);
        rest += distance <= reach ? earlier : 0;
    }
    double sum = __shfl_up_sync(kWholeWarp, rest, 1);
    sum = lane > 0 ? sum : 0;
#pragma unroll
    for (int at = 0; at < kLaneEntries; at++) {
        sum += terms[at];
        if (inputs.item[at] & kEndsPiece) {
            *sums++ = sum;
            sum = 0;
        }
    }
}

// Chunks of one tile, with others that belong to no tile spread evenly among them. The first kind
// waits for memory and the second for the L2 cache, so a multiprocessor takes both at once.
struct Mixture {
    unsigned first_tiled;
    unsigned first_other;
    unsigned count;
    uint64_t share; // of the others, in units of 2^-32 and rounded up

    // A place past the end gives the last chunk again.
    __device__ unsigned chunk_at(unsigned place) const {
        place = min(place, count - 1);
        auto others = unsigned(place * share >> 32);
        return (place + 1) * share >> 32 > others ? first_other + others
                                                  : first_tiled + place - others;
    }
};

// Each warp reads its next chunk while it sums this one.
template <typename T>
__device__ void sum_mixture(const SparseMatrix &matrix, const T *values, const double *in,
                            const Mixture &mixture, const double *window, uint32_t base,
                            uint32_t held) {
    constexpr unsigned kWarps = kChunkThreads / kWarp;
    unsigned place = threadIdx.x / kWarp;
    unsigned chunk = mixture.chunk_at(place);
    Run<uint32_t> inputs = stream_run(matrix.inputs, chunk);
    Run<T> factors = stream_run(values, chunk);
    for (; place < mixture.count; place += kWarps) {
        double *sums = matrix.piece_sums + matrix.chunk_pieces[chunk];
        chunk = mixture.chunk_at(place + kWarps);
        Run<uint32_t> next_inputs = stream_run(matrix.inputs, chunk);
        Run<T> next_factors = stream_run(values, chunk);
        double terms[kLaneEntries];
#pragma unroll
        for (int at = 0; at < kLaneEntries; at++) {
            uint32_t input = inputs.item[at] & ~kEndsPiece;
            terms[at] = input - base < held ? window[input - base] : __ldg(in + input);
        }
#pragma unroll
        for (int at = 0; at < kLaneEntries; at++) {
            terms[at] *= factors.item[at];
        }
        store_piece_sums(inputs, terms, sums);
        inputs = next_inputs;
        factors = next_factors;
    }
}

// For one lane and no map. A block takes its share of the tiles' chunks, tile by tile, and its
// share of the other chunks along with the last of those.
template <typename T>
__global__ void __launch_bounds__(kChunkThreads)
    sum_chunks(SparseMatrix matrix, const T *values, const double *in, size_t most_held) {
    extern __shared__ double window[];
    size_t tiled = ceil_div(matrix.tiles.entries, kChunk);
    auto first = unsigned(tiled * blockIdx.x / gridDim.x);
    auto end = unsigned(tiled * (blockIdx.x + 1) / gridDim.x);
    auto first_other = unsigned(tiled + (matrix.chunks - tiled) * blockIdx.x / gridDim.x);
    auto end_other = unsigned(tiled + (matrix.chunks - tiled) * (blockIdx.x + 1) / gridDim.x);
    do {
        unsigned stop = end;
        uint32_t base = 0;
        uint32_t held = 0;
        if (first < end) {
            size_t tile = matrix.piece_outputs[matrix.chunk_pieces[first]] / matrix.tiles.outputs;
            size_t piece = matrix.output_pieces[(tile + 1) * matrix.tiles.outputs];
            stop = min(end, unsigned(ceil_div(matrix.piece_starts[piece], kChunk)));
            base = uint32_t(tile * kWindow);
            held = uint32_t(gk_least(most_held, matrix.input_count - base));
        }
        __syncthreads();
#pragma unroll 8
        for (uint32_t at = threadIdx.x; at < held; at += kChunkThreads) {
            window[at] = in[base + at];
        }
        __syncthreads();
        unsigned others = stop == end ? end_other - first_other : 0;
        if (unsigned count = stop - first + others; count > 0) {
            sum_mixture(matrix, values, in,
                        {first, first_other, count, ceil_div(uint64_t(others) << 32, count)},
                        window, base, held);
        }
        first = stop;
    } while (first < end);
}

// For any lanes and any map. A `team` of threads takes a piece, with `across` of them on each of
// its entries, and each of those on kOwn lanes at a time.
template <typename T, int kOwn>
__global__ void __launch_bounds__(kThreads, 4)
    sum_pieces(SparseMatrix matrix, const T *values, EntryMap map, const double *in, unsigned team,
               unsigned across) {
    struct alignas(kOwn == 1 ? 8 : 16) Own {
        double lane[kOwn];
    };
    size_t piece = thread_index() / team;
    bool is_real = piece < matrix.pieces && matrix.piece_outputs[piece] < matrix.output_count;
    unsigned thread = threadIdx.x % team;
    uint32_t start = is_real ? matrix.piece_starts[piece] + thread / across : 0;
    uint32_t end = is_real ? matrix.piece_starts[piece + 1] : 0;
    double centre = 0;
    double unit = 1;
    if (is_real && map.map != GK_VALUES) {
        uint32_t column = map.columns[matrix.piece_outputs[piece]];
        centre = map.folded ? map.folded[column] : 0;
        unit = map.units[column];
    }
    double zero = gk_map_entry(map.map, -centre, unit);
    size_t owns = matrix.lanes / kOwn;
    for (size_t first = 0; first < owns; first += across) {
        size_t own = gk_least(first + thread % across, owns - 1);
        Own sums = {};
#pragma unroll 4
        for (uint32_t at = start; at < end; at += team / across) {
            Own terms =
                reinterpret_cast<const Own *>(in)[(matrix.inputs[at] & ~kEndsPiece) * owns + own];
            double factor = values[at];
            if (map.map != GK_VALUES) {
                factor = gk_map_entry(map.map, factor - centre, unit) - zero;
            }
#pragma unroll
            for (int lane = 0; lane < kOwn; lane++) {
                sums.lane[lane] = fma(factor, terms.lane[lane], sums.lane[lane]);
            }
        }
        for (unsigned half = team / 2; half >= across; half /= 2) {
#pragma unroll
            for (double &sum : sums.lane) {
                sum += __shfl_xor_sync(kWholeWarp, sum, int(half));
            }
        }
        if (is_real && thread < across && first + thread < owns) {
            reinterpret_cast<Own *>(matrix.piece_sums)[piece * owns + own] = sums;
        }
    }
}

__global__ void sum_outputs(SparseMatrix matrix, double *out) {
    size_t at = thread_index();
    size_t output = matrix.lanes == 1 ? at : at / matrix.lanes;
    if (output >= matrix.output_count) {
        return;
    }
    const double *sums = matrix.piece_sums + (at - output * matrix.lanes);
    uint32_t end = matrix.output_pieces[output + 1];
    double sum = 0;
#pragma unroll 4
    for (uint32_t piece = matrix.output_pieces[output]; piece < end; piece++) {
        sum += sums[piece * matrix.lanes];
    }
    out[at] = sum;
}

template <typename T>
void sum_every_piece(const SparseMatrix &matrix, const T *values, const EntryMap &map,
                     const double *in) {
    if (matrix.lanes == 1 && map.map == GK_VALUES) {
        constexpr size_t kBlocksEach = 8;
        size_t held = std::min(kWindow, shared_bytes_per_block(matrix.gpu) / sizeof(double));
        size_t blocks = std::min(ceil_div(matrix.chunks, 2 * kWarp),
                                 kBlocksEach * size_t(multiprocessors(matrix.gpu)));
        launch_with_shared(sum_chunks<T>, unsigned(blocks), kChunkThreads, held * sizeof(double),
                           matrix, values, in, held);
        return;
    }
    unsigned across = 1;
    while (across < std::min<size_t>(matrix.lanes / 4, kWarp)) {
        across *= 2;
    }
    unsigned team = std::clamp<unsigned>(2 * across, 8, kWarp);
    launch_for_items(matrix.lanes == 1 ? sum_pieces<T, 1> : sum_pieces<T, 4>, matrix.pieces * team,
                     matrix, values, map, in, team, across);
}

// Calls a function of CUB twice: to learn how much room it needs, and with that room.
template <typename Call>
bool call_with_room(Arena &arena, Call call) {
    size_t bytes = 0;
    GK_CUDA(call(nullptr, bytes));
    void *room = arena.take<char>(bytes);
    if (room) {
        GK_CUDA(call(room, bytes));
    }
    return room != nullptr;
}

} // namespace

void SparseMatrix::build(Arena &arena, const SortedEntries &entries, uint32_t *scratch) {
    launch_for_items(mark_ends, entries.count + 1, entries, scratch);
    if (!call_with_room(arena, [&](void *room, size_t &bytes) {
            return cub::DeviceScan::ExclusiveSum(room, bytes, scratch, scratch,
                                                 int(entries.count + 1));
        })) {
        return;
    }
    chunks = entries.count / kChunk;
    pieces = download_one(gpu, scratch + entries.count);
    inputs = arena.take<uint32_t>(entries.count);
    narrow_values = entries.are_float32 ? arena.take<float>(entries.count) : nullptr;
    wide_values = entries.are_float32 ? nullptr : arena.take<double>(entries.count);
    chunk_pieces = arena.take<uint32_t>(chunks);
    output_pieces = arena.take<uint32_t>(output_count + 1);
    piece_starts = take_zeros<uint32_t>(arena, pieces + 1);
    piece_outputs = arena.take<uint32_t>(pieces);
    piece_sums = arena.take<double>(pieces * lanes);
    if (!arena.exhausted()) {
        launch_for_items(store_entries, entries.count, *this, entries, scratch);
        launch_for_items(find_output_pieces, output_count + 1, *this);
    }
}

void SparseMatrix::multiply(const EntryMap &map, const double *in, double *out) const {
    if (narrow_values) {
        sum_every_piece(*this, narrow_values, map, in);
    } else {
        sum_every_piece(*this, wide_values, map, in);
    }
    launch_for_items(sum_outputs, output_count * lanes, *this, out);
}

bool sort_by_key(gk_gpu *gpu, SortSpace &keys, SortSpace &items, size_t count, size_t most_key) {
    Arena arena(gpu);
    cub::DoubleBuffer<uint32_t> own_keys(keys.first, keys.second);
    cub::DoubleBuffer<uint32_t> own_items(items.first, items.second);
    int bits = 1;
    while (most_key >> bits) {
        bits++;
    }
    bool is_sorted = call_with_room(arena, [&](void *room, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(room, bytes, own_keys, own_items, int(count), 0,
                                               bits);
    });
    keys = {own_keys.Current(), own_keys.Alternate()};
    items = {own_items.Current(), own_items.Alternate()};
    return is_sorted;
}

} // namespace gk
