#include "kernels/cuda/logreg/vectors.cuh"

#include "kernels/cuda/logreg/product_f64.cuh"
#include "kernels/cuda/runtime/ordered_sum.cuh"

#include <memory>

namespace gk {
namespace {

constexpr size_t kMostDotParts = 256;

struct State {
    Arena arena;
    double *dot_parts = arena.take<double>(kMostDotParts * GK_MOST_TERMS);
    double *dots = arena.take<double>(GK_MOST_TERMS);

    explicit State(gk_gpu *gpu) : arena(gpu) {}
};

// Goes to a kernel as an argument, which costs no copy of its own.
template <typename Item>
struct List {
    Item items[GK_MOST_TERMS];
    size_t count;

    List(const Item *given, size_t given_count) : items(), count(given_count) {
        std::copy_n(given, count, items);
    }
};

__global__ void __launch_bounds__(kThreads)
    add_terms(const __grid_constant__ List<gk_term> terms, size_t length, double *target) {
    size_t at = thread_index();
    if (at >= length) {
        return;
    }
    double sum = 0;
#pragma unroll 4
    for (size_t i = 0; i < terms.count; i++) {
        const gk_term &term = terms.items[i];
        sum += term.factor * (term.vector[at] * (term.times ? term.times[at] : 1));
    }
    target[at] = sum;
}

// Blocks that run together take the same part of each pair, as the pairs often share a vector.
__global__ void __launch_bounds__(kThreads)
    multiply_pairs(const __grid_constant__ List<gk_vector_pair> pairs, size_t length,
                   double *parts) {
    gk_vector_pair pair = pairs.items[blockIdx.x];
    double sum = 0;
#pragma unroll 8
    for (size_t at = blockIdx.y * kThreads + threadIdx.x; at < length; at += gridDim.y * kThreads) {
        sum = fma(pair.left[at], pair.right[at], sum);
    }
    sum = sum_over_block(sum);
    if (threadIdx.x == 0) {
        parts[blockIdx.y * pairs.count + blockIdx.x] = sum;
    }
}

// A block takes GK_PITCH_STEP columns.
__global__ void __launch_bounds__(kThreads)
    subtract_mean(double *vector, size_t rows, size_t pitch) {
    constexpr int kHands = kThreads / GK_PITCH_STEP;
    __shared__ double hands[kHands][GK_PITCH_STEP];
    int hand = threadIdx.x / GK_PITCH_STEP;
    int place = threadIdx.x % GK_PITCH_STEP;
    double *column = vector + size_t(blockIdx.x) * GK_PITCH_STEP + place;
    double sum = 0;
#pragma unroll 8
    for (size_t row = hand; row < rows; row += kHands) {
        sum += column[row * pitch];
    }
    hands[hand][place] = sum;
    __syncthreads();
    sum = 0;
    for (const auto &sums : hands) {
        sum += sums[place];
    }
    double mean = sum / double(rows);
    for (size_t row = hand; row < rows; row += kHands) {
        column[row * pitch] -= mean;
    }
}

bool open(gk_vectors *vectors) {
    use(vectors->gpu);
    auto state = std::make_unique<State>(vectors->gpu);
    vectors->storage = state->arena.take<double>(vectors->storage_size);
    if (state->arena.exhausted()) {
        return false;
    }
    fill_bytes(vectors->storage, vectors->storage_size, 0);
    vectors->state = state.release();
    return true;
}

void close(gk_vectors *vectors) {
    delete static_cast<State *>(vectors->state);
}

void put(const gk_vectors *vectors, double *to, const double *host, size_t count) {
    use(vectors->gpu);
    upload(vectors->gpu, to, host, count);
}

void get(const gk_vectors *vectors, double *host, const double *from, size_t count) {
    use(vectors->gpu);
    download(vectors->gpu, host, from, count);
}

void combine(const gk_vectors *vectors, double *target, const gk_term *terms, size_t count) {
    use(vectors->gpu);
    size_t length = gk_vector_length(vectors);
    launch(add_terms, grid_of(length), kThreads, List(terms, count), length, target);
}

void dots(const gk_vectors *vectors, const gk_vector_pair *pairs, size_t count, double *results) {
    use(vectors->gpu);
    auto &state = *static_cast<State *>(vectors->state);
    size_t length = gk_vector_length(vectors);
    size_t parts = std::min(ceil_div(length, 32 * kThreads), kMostDotParts);
    launch(multiply_pairs, dim3(unsigned(count), unsigned(parts)), kThreads, List(pairs, count),
           length, parts == 1 ? state.dots : state.dot_parts);
    if (parts > 1) {
        sum_parts(state.dot_parts, parts, count, state.dots);
    }
    download(vectors->gpu, results, state.dots, count);
}

void transform(const gk_vectors *vectors, double *target, const double *source,
               const double *matrix, size_t side) {
    use(vectors->gpu);
    size_t rows = gk_vector_length(vectors) / side;
    multiply_in_float64(vectors->gpu, Factor<double, Depth::kAlongRows>{source, side, rows, side},
                        Factor<double, Depth::kAcrossRows>{matrix, side, side, side}, side,
                        {target, rows, side, side, 1});
}

void balance(const gk_vectors *vectors, double *vector) {
    use(vectors->gpu);
    launch(subtract_mean, unsigned(vectors->pitch / GK_PITCH_STEP), kThreads, vector, vectors->rows,
           vectors->pitch);
}

} // namespace

const gk_vector_ops kCardVectors = {open, close, put, get, combine, dots, transform, balance};

} // namespace gk
