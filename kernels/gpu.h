// A GPU as host code sees it. In a build without CUDA every card is unusable, and says why.
#ifndef GK_KERNELS_GPU_H
#define GK_KERNELS_GPU_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

typedef struct gk_gpu gk_gpu;

// Whether this build holds the CUDA kernels.
bool gk_gpu_built_in(void);

// Returns at once: CUDA starts on a thread of its own.
gk_gpu *gk_gpu_start(int ordinal);

// Says that the first `ready` bytes at `values` are final, of at most `capacity`, so that they can
// be copied while the rest is parsed. It returns at once; call it again as `ready` grows. A kernel
// that is then opened on rows at this address adopts the copy. The bytes must stay mapped and
// unchanged until then, or until gk_gpu_withdraw.
void gk_gpu_offer(gk_gpu *gpu, const void *values, size_t capacity, size_t ready);

// Stops reading what was offered and drops the copy.
void gk_gpu_withdraw(gk_gpu *gpu);

// Waits for the start. NULL when the card is usable, else the reason.
const char *gk_gpu_problem(gk_gpu *gpu);

// Whether that problem is only that the machine offers no card.
bool gk_gpu_is_absent(const gk_gpu *gpu);

// The functions below need a usable card.

const char *gk_gpu_name(const gk_gpu *gpu);
bool gk_gpu_is_hopper(const gk_gpu *gpu);

// The most that gk has held on the card at once, apart from CUDA's own context.
size_t gk_gpu_peak_bytes(const gk_gpu *gpu);

// Close every kernel first. A process that is about to exit need not call it.
void gk_gpu_stop(gk_gpu *gpu);

GK_END_C

#endif
