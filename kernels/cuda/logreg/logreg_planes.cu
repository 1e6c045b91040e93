#include "kernels/cuda/logreg/logreg_planes.cuh"

namespace gk {
namespace {

constexpr int kTileRows = 128;
constexpr int kTileWidth = 2 * kWarp;

__device__ __half plane_of(float value, Plane plane) {
    __half rounded = __float2half_rn(value);
    return plane == Plane::kRounded ? rounded : __float2half_rn(value - __half2float(rounded));
}

template <typename T>
__global__ void __launch_bounds__(kThreads)
    round_rows(Examples examples, PlaneShape shape, Plane plane, size_t first_row,
               RowPlanes planes) {
    __shared__ __align__(4) __half tile[kTileWidth][kTileRows + 2];
    size_t column_tiles = ceil_div(examples.rows.width + 1, kTileWidth);
    size_t tile_row = blockIdx.x / column_tiles * kTileRows;
    size_t tile_column = blockIdx.x % column_tiles * kTileWidth;
    int lane = threadIdx.x % kWarp;
    int warp = threadIdx.x / kWarp;
    size_t column = tile_column + 2 * lane;

    Wide<T> stored[kTileRows / kWarps][2];
#pragma unroll
    for (int i = 0; i < kTileRows / kWarps * 2; i++) {
        size_t row = first_row + tile_row + i / 2 * kWarps + warp;
        bool inside = row < examples.rows.count && column + i % 2 < examples.rows.width;
        stored[i / 2][i % 2] = value_or_zero(examples.row<T>(row), column + i % 2, inside);
    }
    const double centre[] = {examples.centre[column], examples.centre[column + 1]};
    const double scale[] = {shape.column_scales[column], shape.column_scales[column + 1]};
#pragma unroll
    for (int i = 0; i < kTileRows / kWarps; i++) {
        int row = i * kWarps + warp;
        bool is_real = first_row + tile_row + row < examples.rows.count;
        __half pair[2];
#pragma unroll
        for (int j = 0; j < 2; j++) {
            pair[j] =
                plane_of(is_real ? float((stored[i][j] - centre[j]) * scale[j]) : 0.0F, plane);
            tile[2 * lane + j][row] = pair[j];
        }
        if (column < shape.row_pitch) {
            size_t place = tile_row + place_in_sweep(row, shape.cores);
            *reinterpret_cast<__half2 *>(planes.by_row + place * shape.row_pitch + column) =
                __halves2half2(pair[0], pair[1]);
        }
    }
    __syncthreads();

    size_t first_column = tile_row / shape.span * shape.padded_columns + tile_column;
    __half *target = planes.by_column + first_column * shape.span + tile_row % shape.span;
    for (int offset = warp; offset < kTileWidth; offset += kWarps) {
        auto *pairs = reinterpret_cast<const unsigned *>(tile[offset]);
        reinterpret_cast<uint2 *>(target + offset * shape.span)[lane] = {pairs[2 * lane],
                                                                         pairs[2 * lane + 1]};
    }
}

// A block takes a class. The bits of positive doubles sort as they do.
__global__ void __launch_bounds__(kThreads)
    find_largest(Examples examples, PlaneShape shape, const double *parameters,
                 WeightPlanes planes) {
    const double *coefficients = parameters + blockIdx.x * examples.pitch;
    double largest =
        0x1p-40; // keeps the bias within float32 when the coefficients are all but zero
    for (size_t column = threadIdx.x; column < examples.rows.width; column += kThreads) {
        largest = fmax(largest, fabs(coefficients[column] / shape.column_scales[column]));
    }
    largest = max_over_lanes(largest);
    if (threadIdx.x % kWarp == 0) {
        atomicMax(planes.largest, __double_as_longlong(largest));
    }
}

// A block takes a class, or a place in the last tile beyond the classes.
__global__ void __launch_bounds__(kThreads)
    round_weights(Examples examples, PlaneShape shape, const double *parameters,
                  WeightPlanes planes) {
    double scale =
        scalbn(double(kHalfScale), -min(ilogb(__longlong_as_double(*planes.largest)), 1024));
    bool is_real = blockIdx.x < examples.classes;
    const double *coefficients = parameters + blockIdx.x * examples.pitch;
    if (threadIdx.x == 0) {
        planes.bias[bias_slot(blockIdx.x)] =
            is_real ? float(coefficients[examples.rows.width] * scale) : -INFINITY;
    }
    if (threadIdx.x == 0 && blockIdx.x == 0) {
        *planes.sharpness = float(M_LOG2E / scale);
    }
    for (size_t column = threadIdx.x; is_real && column < shape.row_pitch; column += kThreads) {
        float value = column < examples.rows.width
                          ? float(-coefficients[column] / shape.column_scales[column] * scale)
                          : 0;
        planes.rounded[blockIdx.x * shape.row_pitch + column] = plane_of(value, Plane::kRounded);
        planes.remainder[blockIdx.x * shape.row_pitch + column] =
            plane_of(value, Plane::kRemainder);
    }
}

} // namespace

void make_row_planes(const Examples &examples, const PlaneShape &shape, Plane plane,
                     size_t first_batch, size_t batches, const RowPlanes &planes) {
    size_t blocks =
        batches * shape.span / kTileRows * ceil_div(examples.rows.width + 1, kTileWidth);
    with_value_type(examples.rows.type, [&](auto stored) {
        launch(round_rows<decltype(stored)>, unsigned(blocks), kThreads, examples, shape, plane,
               first_batch * shape.span, planes);
    });
}

void make_weight_planes(const Examples &examples, const PlaneShape &shape, const double *parameters,
                        const WeightPlanes &planes) {
    fill_bytes(planes.largest, 1, 0);
    launch(find_largest, unsigned(examples.classes), kThreads, examples, shape, parameters, planes);
    launch(round_weights, unsigned(round_up(examples.classes, kTileColumns)), kThreads, examples,
           shape, parameters, planes);
}

} // namespace gk
