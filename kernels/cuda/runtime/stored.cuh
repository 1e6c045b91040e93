// How kernels read rows of any value type. They are compiled three times: for float, for double,
// and once for all the compact types, which become float as they are loaded into registers. A copy
// for each compact type would double the time that every job spends loading kernels.
#pragma once

#include "rows/rows.h"

#include <cuda_fp16.h>
#include <type_traits>

namespace gk {

struct Compact {};

template <typename T>
constexpr bool kIsCompact = std::is_same_v<T, Compact>;

// What a value of type T is in a register.
template <typename T>
using Wide = std::conditional_t<kIsCompact<T>, float, T>;

// Calls `body` with a float, a double or a Compact. Kernels may call it too.
#pragma nv_exec_check_disable
template <typename Body>
__host__ __device__ void with_value_type(gk_value_type type, Body body) {
    switch (type) {
    case GK_FLOAT32:
        return body(float());
    case GK_FLOAT64:
        return body(double());
    case GK_FLOAT16:
    case GK_BFLOAT16:
    case GK_INT8:
    case GK_UINT8:
        return body(Compact());
    }
}

// Acts as a pointer to float. It decodes by selection, since a branch between two loads would stop
// them from being in flight together.
class CompactPointer {
  public:
    CompactPointer() = default;

    __host__ __device__ CompactPointer(const void *values, gk_value_type type)
        : bytes_(static_cast<const uint8_t *>(values)), type_(type) {}

    __host__ __device__ CompactPointer operator+(ptrdiff_t count) const {
        return {bytes_ + count * (is_byte() ? 1 : 2), type_};
    }

    __host__ __device__ CompactPointer &operator+=(ptrdiff_t count) {
        return *this = *this + count;
    }

    __device__ float operator[](ptrdiff_t index) const {
        return at_or_zero(index, true);
    }

    // Only the load is conditional. With the decoding under the condition too, a thread would wait
    // for each value before it asked for the next.
    __device__ float at_or_zero(ptrdiff_t index, bool is_inside) const {
        unsigned bits = 0;
        if (is_inside && is_byte()) {
            bits = __ldg(bytes_ + index);
        }
        if (is_inside && !is_byte()) {
            bits = __ldg(reinterpret_cast<const uint16_t *>(bytes_) + index);
        }
        return widen(bits);
    }

    __host__ __device__ const void *address() const {
        return bytes_;
    }

    __host__ __device__ bool is_aligned_to_four() const {
        return uintptr_t(bytes_) % (is_byte() ? 4 : 8) == 0;
    }

    // The bits of four values from `index`, which must be aligned to four.
    __device__ uint2 four_at(ptrdiff_t index) const {
        auto *halves = reinterpret_cast<const uint16_t *>(bytes_);
        return is_byte() ? uint2{__ldg(reinterpret_cast<const unsigned *>(bytes_ + index)), 0}
                         : __ldg(reinterpret_cast<const uint2 *>(halves + index));
    }

    __device__ float4 widen_four(uint2 bits) const {
        unsigned step = is_byte() ? 8 : 16;
        unsigned upper = is_byte() ? bits.x >> 16 : bits.y;
        return {widen(bits.x), widen(bits.x >> step), widen(upper), widen(upper >> step)};
    }

  private:
    __host__ __device__ bool is_byte() const {
        return type_ == GK_INT8 || type_ == GK_UINT8;
    }

    // A bfloat16 is the top half of a float. A byte becomes the last bits of 2^23, which is then
    // subtracted; that is several times quicker than the instruction that converts integers.
    __device__ float widen(unsigned low_bits) const {
        unsigned sign = type_ == GK_INT8 ? 0x80 : 0;
        unsigned placed = __byte_perm(low_bits ^ sign, 0x4B000000, is_byte() ? 0x7440 : 0x1044);
        float other = __uint_as_float(placed) - (is_byte() ? 0x1p23F + float(sign) : 0);
        return type_ == GK_FLOAT16 ? __half2float(__ushort_as_half(uint16_t(low_bits))) : other;
    }

    const uint8_t *bytes_;
    gk_value_type type_;
};

static_assert(GK_VALUE_TYPES == 6, "CompactPointer decodes every compact type");

template <typename T>
using Stored = std::conditional_t<kIsCompact<T>, CompactPointer, const T *>;

template <typename T>
__host__ __device__ Stored<T> stored_values(const gk_rows &rows) {
    if constexpr (kIsCompact<T>) {
        return {rows.values, rows.type};
    } else {
        return static_cast<const T *>(rows.values);
    }
}

template <typename T>
__device__ T value_or_zero(const T *values, ptrdiff_t index, bool is_inside) {
    return is_inside ? values[index] : T(0);
}

__device__ inline float value_or_zero(CompactPointer values, ptrdiff_t index, bool is_inside) {
    return values.at_or_zero(index, is_inside);
}

// Four values from `column`, a multiple of 4; zeros beyond the row's end.
template <typename T>
__device__ void load_four(const gk_rows &rows, size_t row, size_t column, Wide<T> (&stored)[4]) {
    struct alignas(16) Four {
        Wide<T> value[4];
    };
    Stored<T> values = stored_values<T>(rows) + (row * rows.width + column);
    if (rows.width % 4 == 0) {
        Four four;
        if constexpr (kIsCompact<T>) {
            float4 wide = values.widen_four(column < rows.width ? values.four_at(0) : uint2{0, 0});
            four = {wide.x, wide.y, wide.z, wide.w};
        } else {
            four = column < rows.width ? *reinterpret_cast<const Four *>(values) : Four{};
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            stored[i] = four.value[i];
        }
    } else {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            stored[i] = value_or_zero(values, i, column + i < rows.width);
        }
    }
}

} // namespace gk
