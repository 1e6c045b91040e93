// The passes of rows/mirror.h, over the copy of a table that was offered to the card.
#include "kernels/cuda/runtime/card.cuh"
#include "kernels/cuda/screen/exact.cuh"
#include "rows/mirror.h"

#include <cfloat>

namespace gk {
namespace {

constexpr int kHeldLimbs = 3; // most sums have no more

// The threads lie over `stride` whole rows, so each keeps to one column.
struct ColumnWalk {
    gk_rows rows;
    size_t stride;

    __device__ static size_t thread() {
        return thread_index();
    }

    __device__ bool is_idle() const {
        return thread() >= stride * rows.width;
    }

    __device__ size_t column() const {
        return thread() % rows.width;
    }

    template <typename T, typename Visit>
    __device__ void each_value(Visit visit) const {
        constexpr int kLoadsInFlight = 8;
        size_t own = column();
        size_t row = thread() / rows.width;
        size_t step = stride * rows.width;
        Stored<T> values = stored_values<T>(rows) + thread();
        bool as_stored = !rows.shift && !rows.norms;
        for (; row + (kLoadsInFlight - 1) * stride < rows.count; row += kLoadsInFlight * stride) {
            Wide<T> stored[kLoadsInFlight];
#pragma unroll
            for (int i = 0; i < kLoadsInFlight; i++, values += step) {
                stored[i] = values[0];
            }
#pragma unroll
            for (int i = 0; i < kLoadsInFlight; i++) {
                visit(as_stored ? stored[i]
                                : gk_rows_transform(&rows, row + i * stride, own, stored[i]));
            }
        }
        for (; row < rows.count; row += stride, values += step) {
            visit(gk_rows_transform(&rows, row, own, values[0]));
        }
    }
};

ColumnWalk walk_over(const gk_gpu *gpu, const gk_rows &rows) {
    constexpr size_t kThreadsPerProcessor = 4096;
    constexpr size_t kFewestRowsPerThread = 32; // each thread ends with atomics
    size_t stride = std::min(kThreadsPerProcessor * multiprocessors(gpu) / rows.width,
                             rows.count / kFewestRowsPerThread);
    return {rows, std::max<size_t>(stride, 1)};
}

unsigned blocks_of(const ColumnWalk &walk) {
    return grid_of(walk.stride * walk.rows.width);
}

// Turns the bits of a double into an integer that sorts as it does, and back again.
__host__ __device__ int64_t sortable(int64_t bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

template <typename T>
__global__ void __launch_bounds__(kThreads) lower_extremes(ColumnWalk walk, long long *keys) {
    if (walk.is_idle()) {
        return;
    }
    gk_extremes own = {DBL_MAX, DBL_MAX, DBL_MAX};
    walk.each_value<T>([&](double value) {
        constexpr int64_t kFraction = (int64_t(1) << 52) - 1;
        int64_t bits = gk_bits_of(value) & INT64_MAX;
        double unit = fabs(value) - gk_double_of(bits & kFraction ? bits & (bits - 1) : 0);
        own.least = value < own.least ? value : own.least;
        own.negated_most = -value < own.negated_most ? -value : own.negated_most;
        own.least_unit = bits != 0 && unit < own.least_unit ? unit : own.least_unit;
    });
    keys += 3 * walk.column();
    atomicMin(keys, sortable(gk_bits_of(own.least)));
    atomicMin(keys + 1, sortable(gk_bits_of(own.negated_most)));
    atomicMin(keys + 2, sortable(gk_bits_of(own.least_unit)));
}

// Adds up the limbs from `first_limb`, as many as a thread holds.
template <typename T>
__global__ void __launch_bounds__(kThreads)
    add_digits(ColumnWalk walk, gk_column_terms terms, int first_limb, unsigned long long *limbs) {
    if (walk.is_idle()) {
        return;
    }
    double factor = terms.factors[walk.column()];
    double centre = terms.centres ? terms.centres[walk.column()] : 0;
    int held = min(terms.layout.limbs - first_limb, kHeldLimbs);
    double rounders[kHeldLimbs];
    uint64_t sums[kHeldLimbs] = {};
#pragma unroll
    for (int i = 0; i < kHeldLimbs; i++) {
        rounders[i] = gk_sum_rounder(terms.layout, first_limb + i);
    }
    walk.each_value<T>([&](double value) {
        double rest = value * factor;
        if (terms.centres) {
            rest -= centre;
            rest *= rest;
        }
#pragma unroll 1
        for (int limb = terms.layout.limbs - 1; limb >= first_limb + kHeldLimbs; limb--) {
            gk_sum_take_digit(&rest, gk_sum_rounder(terms.layout, limb));
        }
#pragma unroll
        for (int i = kHeldLimbs - 1; i >= 0; i--) {
            if (i < held) {
                sums[i] += uint64_t(gk_sum_take_digit(&rest, rounders[i]));
            }
        }
    });
#pragma unroll
    for (int i = 0; i < kHeldLimbs; i++) {
        if (i < held) {
            atomicAdd(limbs + (first_limb + i) * walk.rows.width + walk.column(), sums[i]);
        }
    }
}

// A thread takes a row, and adds in the order of gk_norm: four lanes, and then what is left over.
template <typename T>
__global__ void __launch_bounds__(kThreads) measure_norms(gk_rows rows, double *norms) {
    size_t row = thread_index();
    if (row >= rows.count) {
        return;
    }
    double lanes[4] = {};
    size_t column = 0;
#pragma unroll 4
    for (; column + 4 <= rows.width; column += 4) {
        Wide<T> stored[4];
        load_four<T>(rows, row, column, stored);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            double value = gk_rows_transform(&rows, row, column + i, stored[i]);
            lanes[i] += value * value;
        }
    }
    double sum = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    for (; column < rows.width; column++) {
        double value = gk_rows_value(&rows, row, column);
        sum += value * value;
    }
    norms[row] = gk_is_safe_square(sum) ? sqrt(sum) : NAN;
}

// Calls `pass` with the rows as they are on the card, if they are there.
template <typename Pass>
bool on_offered_copy(void *context, const gk_rows *host, Pass pass) {
    auto *gpu = static_cast<gk_gpu *>(context);
    const void *values = host->count > 0 ? offered_copy(gpu, *host) : nullptr;
    if (!values) {
        return false;
    }
    use(gpu);
    Arena arena(gpu);
    return pass(gpu, arena, arena.view_of(*host, values));
}

bool find_extremes(void *context, const gk_rows *host, gk_extremes *columns) {
    return on_offered_copy(context, host, [&](gk_gpu *gpu, Arena &arena, const gk_rows &rows) {
        std::vector<long long> keys(3 * rows.width, gk_bits_of(DBL_MAX));
        long long *on_card = arena.copy_of(keys.data(), keys.size());
        if (arena.exhausted()) {
            return false;
        }
        ColumnWalk walk = walk_over(gpu, rows);
        with_value_type(rows.type, [&](auto stored) {
            launch(lower_extremes<decltype(stored)>, blocks_of(walk), kThreads, walk, on_card);
        });
        download(gpu, keys.data(), on_card, keys.size());
        for (size_t column = 0; column < rows.width; column++) {
            auto number = [&](size_t i) {
                return gk_double_of(sortable(keys[3 * column + i]));
            };
            columns[column] = {number(0), number(1), number(2)};
        }
        return true;
    });
}

bool sum_terms(void *context, const gk_rows *host, const gk_column_terms *terms, int64_t *limbs) {
    return on_offered_copy(context, host, [&](gk_gpu *gpu, Arena &arena, const gk_rows &rows) {
        size_t count = size_t(terms->layout.limbs) * rows.width;
        gk_column_terms on_card = {arena.copy_of(terms->factors, rows.width),
                                   arena.copy_of(terms->centres, rows.width), terms->layout};
        auto *sums = take_zeros<unsigned long long>(arena, count);
        if (arena.exhausted()) {
            return false;
        }
        ColumnWalk walk = walk_over(gpu, rows);
        for (int limb = 0; limb < terms->layout.limbs; limb += kHeldLimbs) {
            with_value_type(rows.type, [&](auto stored) {
                launch(add_digits<decltype(stored)>, blocks_of(walk), kThreads, walk, on_card, limb,
                       sums);
            });
        }
        download_bytes(gpu, limbs, sums, count * sizeof *limbs);
        return true;
    });
}

bool find_norms(void *context, const gk_rows *host, double *norms) {
    return on_offered_copy(context, host, [&](gk_gpu *gpu, Arena &arena, const gk_rows &rows) {
        double *on_card = arena.take<double>(rows.count);
        if (arena.exhausted()) {
            return false;
        }
        with_value_type(rows.type, [&](auto stored) {
            launch(measure_norms<decltype(stored)>, grid_of(rows.count), kThreads, rows, on_card);
        });
        download(gpu, norms, on_card, rows.count);
        return true;
    });
}

template <typename T>
__global__ void __launch_bounds__(kTeamBlockThreads)
    measure_distances(gk_rows rows, const double *place, double *squared_distances) {
    for (size_t row = team_index(); row < rows.count; row += team_count()) {
        double distance = team_distance<GK_SQUARED, T>(rows, row, place);
        if (team_lane() == 0) {
            squared_distances[row] = distance;
        }
    }
}

bool find_distances(void *context, const gk_rows *host, const double *place,
                    double *squared_distances) {
    return on_offered_copy(context, host, [&](gk_gpu *gpu, Arena &arena, const gk_rows &rows) {
        const double *place_on_card = arena.copy_of(place, rows.width);
        double *on_card = arena.take<double>(rows.count);
        if (arena.exhausted()) {
            return false;
        }
        with_value_type(rows.type, [&](auto stored) {
            launch(measure_distances<decltype(stored)>, grid_for_teams(rows.count),
                   kTeamBlockThreads, rows, place_on_card, on_card);
        });
        download(gpu, squared_distances, on_card, rows.count);
        return true;
    });
}

} // namespace
} // namespace gk

const gk_mirror *gk_gpu_mirror(gk_gpu *gpu) {
    gpu->mirror = {gpu, gk::find_extremes, gk::sum_terms, gk::find_norms, gk::find_distances};
    return &gpu->mirror;
}
