// The CPU loops for any processor, on 16-byte vectors.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define OPS gk_baseline_ops
#define TARGET

enum { ROW_VECTORS = 2, TARGET_LANES = 4 };

typedef float floats __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(16)));
typedef int32_t masks __attribute__((vector_size(16)));

static inline floats splat(float value) {
    return (floats){value, value, value, value};
}

static inline floats minus_product(floats sum, floats a, floats b) {
    return sum - a * b;
}

static inline floats choose(masks mask, floats chosen, floats other) {
    return (floats)((mask & (masks)chosen) | (~mask & (masks)other));
}

static inline floats lesser(floats a, floats b) {
    return choose(a < b, a, b);
}

static inline floats greater(floats a, floats b) {
    return choose(a > b, a, b);
}

static inline uint64_t lanes_not_above(floats values, floats limits) {
    masks bits = ~(values > limits) & (masks){1, 2, 4, 8};
    return (uint64_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}

// Lanes from `count`, which is at least 1, are zero.
static inline doubles load_doubles(const double *values, size_t count) {
    return (doubles){values[0], count > 1 ? values[1] : 0};
}

static inline doubles plus_product(doubles sum, doubles a, doubles b) {
    return (doubles){fma(a[0], b[0], sum[0]), fma(a[1], b[1], sum[1])};
}

static inline double fold(doubles lanes) {
    return lanes[0] + lanes[1];
}

#include "kernels/cpu/ops_body.h"
