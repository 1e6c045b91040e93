// Where a job runs: what --device and GK_KERNEL ask for, and what is faster where they leave it
// open.
#ifndef GK_DEVICE_DEVICE_H
#define GK_DEVICE_DEVICE_H

#include "common/choices.h"
#include "device/back_ends.h"
#include "device/costs.h"
#include "device/row_blocks.h"
#include "kernels/gpu.h"
#include "table/options.h"

// What the job would cost on a matrix of this size.
typedef gk_job_cost gk_cost_estimate(const void *context, size_t rows, size_t width);

typedef struct {
    gk_device_kind kind; // what was asked for; a forced kernel settles it
    gk_gpu_request card;
    const gk_back_end *forced; // by GK_KERNEL; usually NULL

    gk_cost_estimate *estimate;
    const void *estimate_context;

    gk_gpu *gpu; // NULL until CUDA is started
    double start_time;
    gk_gpu_rates rates; // zero until the card is known to be usable
} gk_device;

// Reads GK_KERNEL, and starts CUDA if only a GPU will do. A kernel that is unknown, that this
// processor or this job cannot use, or that contradicts the request, ends the process.
gk_device gk_device_open(gk_device_request request, gk_job_kind job, gk_cost_estimate *estimate,
                         const void *estimate_context);

// Starts CUDA as soon as the input looks large enough, and copies rows while others are parsed.
gk_read_observer gk_device_observer(gk_device *device);

// Whether a card would be chosen for these rows if there is one. It starts nothing.
bool gk_device_wants_gpu(const gk_device *device, size_t rows, size_t width);

// The card to use for these rows, once it has started, or NULL for the CPU. Ends the process if
// only a GPU will do and there is none, and warns if a card is there but unusable.
gk_gpu *gk_device_choose(gk_device *device, size_t rows, size_t width);

// Ends the process unless the budget has room for what a job needs (see gk_require_memory). A job
// that would fit only without CUDA stays on the CPU, if it may.
void gk_device_require_memory(gk_device *device, size_t bytes);

gk_block_limits gk_device_block_limits(const gk_device *device, gk_gpu *gpu);

// Opens a job's back end on the card, or on the CPU if `gpu` is NULL. It returns false if the card
// lacks the memory, and may then set `needed` to a --gpu-memory that would do.
typedef bool gk_job_opener(void *job, gk_gpu *gpu, size_t *needed);

// Opens the job on `gpu`, which may be NULL. If the card has no room, the job moves to the CPU with
// a warning, or the process ends if only a GPU will do. Returns the card that the job is on.
gk_gpu *gk_device_place(gk_device *device, gk_gpu *gpu, gk_job_opener *open, void *job);

#endif
