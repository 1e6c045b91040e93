// A GPU as host code sees it. In a build without CUDA every card is unusable, and says why.
#ifndef GK_KERNELS_GPU_H
#define GK_KERNELS_GPU_H

#include "rows/rows.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

typedef struct gk_gpu gk_gpu;

// Whether this build holds the CUDA kernels.
bool gk_gpu_built_in(void);

typedef struct {
    int ordinal;
    bool wraps;       // an ordinal beyond the machine's cards counts round them again
    size_t processes; // that share the machine's cards, or this one unless it wraps; 0 means 1
    size_t memory;    // the most to hold on the card; 0 for no limit
} gk_gpu_request;

// Returns at once: CUDA starts on a thread of its own.
gk_gpu *gk_gpu_start_with(gk_gpu_request request);

static inline gk_gpu *gk_gpu_start(int ordinal) {
    gk_gpu_request request = {ordinal, false, 1, 0};
    return gk_gpu_start_with(request);
}

// Says that the first `ready` bytes at `values` are final, of at most `capacity`, so that they can
// be copied while the rest is parsed. It returns at once; call it again as `ready` grows. A kernel
// that is then opened on rows at this address adopts the copy. The bytes must stay mapped and
// unchanged until then, or until gk_gpu_withdraw. If the card lacks room they are pinned instead,
// and only withdrawing ends that.
void gk_gpu_offer(gk_gpu *gpu, const void *values, size_t capacity, size_t ready);

// Offers rows that stay in mapped files, one run of bytes after another. It waits for the start,
// and returns when the run has been copied. If there is no usable card, no room or no reading the
// run, it withdraws the offer and returns false.
bool gk_gpu_offer_run(gk_gpu *gpu, const gk_stored_run *run);

// Finds the statistics of offered rows on the card, once it has started.
const gk_mirror *gk_gpu_mirror(gk_gpu *gpu);

// Stops reading what was offered and drops the copy.
void gk_gpu_withdraw(gk_gpu *gpu);

// Waits for the start. NULL when the card is usable, else the reason.
const char *gk_gpu_problem(gk_gpu *gpu);

// Whether that problem is only that the machine offers no card.
bool gk_gpu_is_absent(const gk_gpu *gpu);

// The functions below need a usable card.

const char *gk_gpu_name(const gk_gpu *gpu);
bool gk_gpu_is_hopper(const gk_gpu *gpu);

// Operations and bytes a second, on paper.
typedef struct {
    double float16; // on the tensor cores, summed in float32
    double float64;
    double memory;
} gk_gpu_rates;

gk_gpu_rates gk_gpu_peak_rates(const gk_gpu *gpu);

// The most that gk has held on the card at once, apart from CUDA's own context.
size_t gk_gpu_peak_bytes(const gk_gpu *gpu);

size_t gk_gpu_held_bytes(gk_gpu *gpu);

// How much more it may take. The second replaces the request's limit.
size_t gk_gpu_room(gk_gpu *gpu);
void gk_gpu_limit_memory(gk_gpu *gpu, size_t bytes);

// The rest serve a job that opens a kernel on one block of rows after another.

// While it is on, memory that a kernel gives up is kept for the next.
void gk_gpu_recycle_memory(gk_gpu *gpu, bool recycles);

enum {
    GK_MOST_PREFETCHES = 2,
    GK_LEAST_PINNED_BYTES = 64 << 20, // so large a table shares no page with other data
};

// Starts copying the rows beside the card's work, unless they are on their way. A kernel that is
// opened on the same rows adopts the copy. False when there is no room for it. `pinned` is NULL,
// or the same bytes in pinned memory.
bool gk_gpu_prefetch(gk_gpu *gpu, const gk_rows *rows, const void *pinned);
void gk_gpu_cancel_prefetches(gk_gpu *gpu);

// The same for a copy of the `chosen` rows of those on offer, which is gathered on the card and so
// never crosses the bus. If the card has no ample room for both, the offer is withdrawn instead.
void gk_gpu_prefetch_part(gk_gpu *gpu, const gk_rows *part, const gk_rows *whole,
                          const size_t *chosen);

// Lets these bytes go straight over the bus, and returns whether the system allows it. NULL undoes
// it.
bool gk_gpu_pin(gk_gpu *gpu, const void *bytes, size_t length);

// Withdraws the offer. If it had pinned these bytes they stay so, as by gk_gpu_pin, and it is true.
bool gk_gpu_withdraw_but_keep_pinned(gk_gpu *gpu, const void *values, size_t length);

// Close every kernel first. A process that is about to exit need not call it.
void gk_gpu_stop(gk_gpu *gpu);

GK_END_C

#endif
