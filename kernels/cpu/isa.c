#include "kernels/cpu/isa.h"

#include <string.h>

bool gk_isa_usable(gk_isa isa) {
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == GK_ISA_AVX2) {
        return avx2;
    }
    if (isa == GK_ISA_AVX512) {
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    }
#endif
    return isa == GK_ISA_BASELINE;
}

gk_isa gk_isa_best(void) {
    if (gk_isa_usable(GK_ISA_AVX512)) {
        return GK_ISA_AVX512;
    }
    return gk_isa_usable(GK_ISA_AVX2) ? GK_ISA_AVX2 : GK_ISA_BASELINE;
}

const char *gk_isa_name(gk_isa isa) {
    static const char *const names[GK_ISA_COUNT] = {"cpu-baseline", "cpu-avx2", "cpu-avx512"};
    return names[isa];
}

bool gk_isa_from_name(const char *name, gk_isa *isa) {
    if (strcmp(name, "cpu") == 0) {
        *isa = gk_isa_best();
        return true;
    }
    for (gk_isa each = GK_ISA_BASELINE; each < GK_ISA_COUNT; each++) {
        if (strcmp(name, gk_isa_name(each)) == 0) {
            *isa = each;
            return true;
        }
    }
    return false;
}
