// The bfloat16 screen on Intel's matrix unit.
#include "kernels/cpu/simd/ops.h"

#ifdef GK_BFLOAT16_BUILT_IN
#define FURTHER_FEATURES ",amx-tile,amx-bf16,amx-int8"
#include "kernels/cpu/simd/simd_avx512.h"

static const gk_screen_format screen_format = GK_SCREEN_BFLOAT16;

#include "kernels/cpu/screen/amx_tile.h"
#include "kernels/cpu/screen/screen_body.h"

const gk_screen_ops gk_amx_screen = SCREEN_OPS;
#endif
