// Where a job runs: what --device and GK_KERNEL ask for, and what is faster where they leave it
// open.
#ifndef GK_DEVICE_DEVICE_H
#define GK_DEVICE_DEVICE_H

#include "common/choices.h"
#include "device/row_blocks.h"
#include "kernels/cpu/simd/isa.h"
#include "kernels/gpu.h"
#include "table/options.h"

// Roughly how long the CPU would compute on a matrix of this size.
typedef double gk_cpu_estimate(const void *context, size_t rows, size_t width);

// The instruction set for a job on the CPU. False if the reference code has been forced instead.
bool gk_choose_isa(const char *forced_kernel, gk_isa *isa);

typedef enum {
    GK_CLUSTERING = 1,
    GK_SEARCHING = 2,
    GK_TRAINING = 4,
    GK_SCORING = 8,
    GK_ANY_JOB = 15,
} gk_job_kind;

typedef struct {
    gk_device_kind kind; // what was asked for; a forced kernel settles it
    gk_gpu_request card;
    const char *forced_kernel; // NULL leaves the choice to the algorithm

    gk_cpu_estimate *estimate;
    const void *estimate_context;

    gk_gpu *gpu; // NULL until CUDA is started
    double start_time;
} gk_device;

// Reads GK_KERNEL, and starts CUDA if only a GPU will do. A kernel that is unknown, that this
// processor or this job cannot use, or that contradicts the request, ends the process.
gk_device gk_device_open(gk_device_request request, gk_job_kind job, gk_cpu_estimate *estimate,
                         const void *estimate_context);

// Starts CUDA as soon as the input looks large enough, and copies rows while others are parsed.
gk_read_observer gk_device_observer(gk_device *device);

// The card to use for these rows, once it has started, or NULL for the CPU. Ends the process if
// only a GPU will do and there is none, and warns if a card is there but unusable.
gk_gpu *gk_device_choose(gk_device *device, size_t rows, size_t width);

// Ends the process unless the budget has room for what a job needs (see gk_require_memory). A job
// that would fit only without CUDA stays on the CPU, if it may.
void gk_device_require_memory(gk_device *device, size_t bytes);

gk_block_limits gk_device_block_limits(const gk_device *device, gk_gpu *gpu);

// For when the chosen card lacks the memory; `needed` is a --gpu-memory that would do, or 0.
// Returns only if the job may move to the CPU.
void gk_device_give_up_gpu(gk_device *device, size_t needed);

#endif
