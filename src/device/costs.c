#include "device/costs.h"

#include "kernels/cpu/simd/isa.h"
#include "runtime/parallel.h"

#include <math.h>

// Threads share memory and often cores.
double gk_thread_speed_up(void) {
    return pow((double)gk_thread_count(), 0.78);
}

// NEON and the bfloat16 multiply-add are put with the kernels of their width.
double gk_screened_pair_seconds(size_t width) {
    static const double per_column[GK_ISA_COUNT] = {
        [GK_ISA_BASELINE] = 1e-10, [GK_ISA_NEON] = 1e-10,          [GK_ISA_AVX2] = 3e-11,
        [GK_ISA_AVX512] = 1.7e-11, [GK_ISA_AVX512_BF16] = 1.7e-11, [GK_ISA_AMX] = 3.5e-12,
    };
    const double per_selection = 1.3e-10;
    return per_selection + (double)width * per_column[gk_isa_best()];
}

double gk_gpu_overhead_seconds(size_t values, bool is_started, double elapsed) {
    const double start = 0.24;
    const double ending = 0.11; // which a process that has started CUDA pays in any case
    const double allocating = 0.02;
    const double values_per_second = 1.5e9;
    // Reading and starting slow each other down.
    double waiting = is_started ? fmax(start - elapsed / 2, allocating) : start + ending;
    return waiting + (double)values / values_per_second;
}
