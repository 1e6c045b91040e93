// The mini-batch loops for any processor.
#include "kernels/cpu/kmeans/minibatch/loops.h"
#include "kernels/cpu/simd/simd_baseline.h"

enum { PANELS = 2, TILE_POINTS = 4, BYTE_OFFSET = 0 };

// Two products of values within 127 fit 16 bits.
static inline indices plus_byte_products(indices sums, indices a, indices b) {
    typedef int16_t pairs __attribute__((vector_size(16)));
    typedef uint16_t pair_bits __attribute__((vector_size(16)));
    typedef uint32_t word_bits __attribute__((vector_size(16)));
    pairs low = ((pairs)((pair_bits)a << 8) >> 8) * ((pairs)((pair_bits)b << 8) >> 8);
    indices two = (indices)(low + ((pairs)a >> 8) * ((pairs)b >> 8));
    return sums + ((indices)((word_bits)two << 16) >> 16) + (two >> 16);
}

#define LOOPS gk_minibatch_baseline_loops
#include "kernels/cpu/kmeans/minibatch/loops_body.h"
