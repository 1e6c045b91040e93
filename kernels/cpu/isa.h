// The instruction sets that the CPU kernels are compiled for.
#ifndef GK_KERNELS_CPU_ISA_H
#define GK_KERNELS_CPU_ISA_H

#include "common/portable.h"

#include <stdbool.h>

GK_BEGIN_C

// From slowest to fastest.
typedef enum { GK_ISA_BASELINE, GK_ISA_AVX2, GK_ISA_AVX512, GK_ISA_COUNT } gk_isa;

bool gk_isa_usable(gk_isa isa);
gk_isa gk_isa_best(void);

// The name in GK_KERNEL and in reports, such as "cpu-avx2".
const char *gk_isa_name(gk_isa isa);

// Also takes "cpu", for the best.
bool gk_isa_from_name(const char *name, gk_isa *isa);

GK_END_C

#endif
