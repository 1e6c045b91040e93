#include "kernels/cpu/simd/isa.h"

#include <pthread.h>

#ifdef GK_BFLOAT16_BUILT_IN
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

// Linux lends the tile registers only to a process that has asked. That covers all its threads.
static bool has_amx(void) {
    enum {
        AMX_BF16 = 1 << 22,
        AMX_TILE = 1 << 24,
        AMX_INT8 = 1 << 25,
        REQUEST_STATE = 0x1023,
        TILE_DATA = 18
    };
    unsigned unused = 0;
    unsigned features = 0;
    __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
    return (features & AMX_BF16) && (features & AMX_TILE) && (features & AMX_INT8) &&
           syscall(SYS_arch_prctl, (long)REQUEST_STATE, (long)TILE_DATA) == 0;
}
#endif

static bool usable[GK_ISA_COUNT];
static gk_isa best;

static void examine_processor(void) {
    usable[GK_ISA_BASELINE] = true;
#ifdef __aarch64__
    usable[GK_ISA_NEON] = true;
#endif
#ifdef __x86_64__
    usable[GK_ISA_AVX2] = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    usable[GK_ISA_AVX512] = usable[GK_ISA_AVX2] && __builtin_cpu_supports("avx512f") &&
                            __builtin_cpu_supports("avx512dq") &&
                            __builtin_cpu_supports("avx512vl") &&
                            __builtin_cpu_supports("avx512bw");
#endif
    bool has_slow_pairs = false;
#ifdef GK_BFLOAT16_BUILT_IN
    usable[GK_ISA_AVX512_BF16] = usable[GK_ISA_AVX512] && __builtin_cpu_supports("avx512bf16");
    usable[GK_ISA_AMX] = usable[GK_ISA_AVX512] && has_amx();
    // Intel's cores multiply a pair of bfloat16 values no faster than two of float32.
    has_slow_pairs = __builtin_cpu_is("intel");
#endif
    for (gk_isa isa = GK_ISA_BASELINE; isa < GK_ISA_COUNT; isa++) {
        if (usable[isa] && !(isa == GK_ISA_AVX512_BF16 && has_slow_pairs)) {
            best = isa;
        }
    }
}

static pthread_once_t examined = PTHREAD_ONCE_INIT;

bool gk_isa_usable(gk_isa isa) {
    pthread_once(&examined, examine_processor);
    return usable[isa];
}

gk_isa gk_isa_best(void) {
    pthread_once(&examined, examine_processor);
    return best;
}
