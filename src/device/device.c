#include "device/device.h"

#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "runtime/budget.h"

#include <stdlib.h>

enum { CUDA_HOST_BYTES = 192 << 20 }; // for its libraries, its context and pinned buffers

// For scoring, any of a card's back ends may be named, and only chooses the device.
static bool does_job(const gk_back_end *back_end, gk_job_kind job) {
    return job == GK_SCORING || gk_back_end_does(back_end, job);
}

static char *names_for(gk_job_kind job) {
    char *names = gk_copy_text("cpu");
    for (const gk_back_end *each = gk_back_ends; each->name; each++) {
        if (does_job(each, job)) {
            char *longer = gk_format_text("%s, %s", names, each->name);
            free(names);
            names = longer;
        }
    }
    return names;
}

static const gk_back_end *forced_back_end(const char *name, gk_job_kind job) {
    const gk_back_end *back_end = gk_back_end_named(name);
    if (!back_end) {
        gk_fail(GK_EXIT_USAGE, "GK_KERNEL: no kernel %s; choose from %s", gk_quote(name).text,
                names_for(job));
    }
    if (!does_job(back_end, job)) {
        gk_fail(GK_EXIT_USAGE, "GK_KERNEL=%s is not for this job; choose from %s", name,
                names_for(job));
    }
    if (!gk_back_end_is_on_card(back_end) && !gk_back_end_runs_on(back_end, NULL)) {
        gk_fail(GK_EXIT_DEVICE, "GK_KERNEL=%s: this processor lacks the instructions", name);
    }
    return back_end;
}

static void start_cuda(gk_device *device) {
    if (!device->gpu) {
        device->start_time = gk_seconds();
        device->gpu = gk_gpu_start_with(device->card);
    }
}

gk_device gk_device_open(gk_device_request request, gk_job_kind job, gk_cost_estimate *estimate,
                         const void *estimate_context) {
    gk_gpu_request card = {request.is_numbered ? request.ordinal : (int)request.earlier_sharers,
                           !request.is_numbered, request.other_sharers + 1, request.memory};
    gk_device device = {.kind = request.kind,
                        .card = card,
                        .estimate = estimate,
                        .estimate_context = estimate_context};
    const char *forced = getenv("GK_KERNEL");
    if (forced && forced[0]) {
        device.forced = forced_back_end(forced, job);
        device.kind = gk_back_end_is_on_card(device.forced) ? GK_DEVICE_GPU : GK_DEVICE_CPU;
        if (request.kind != GK_DEVICE_AUTO && request.kind != device.kind) {
            gk_fail(GK_EXIT_USAGE, "GK_KERNEL=%s does not run on the device asked for, the %s",
                    forced, request.kind == GK_DEVICE_GPU ? "GPU" : "CPU");
        }
    }
    if (device.kind == GK_DEVICE_AUTO && gk_memory_budget_is_given() &&
        !gk_budget_affords(CUDA_HOST_BYTES)) {
        device.kind = GK_DEVICE_CPU;
    }
    if (device.kind == GK_DEVICE_GPU && gk_budget_affords(CUDA_HOST_BYTES)) {
        start_cuda(&device);
    }
    return device;
}

bool gk_device_wants_gpu(const gk_device *device, size_t rows, size_t width) {
    if (device->kind != GK_DEVICE_AUTO) {
        return device->kind == GK_DEVICE_GPU;
    }
    if (!gk_gpu_built_in()) {
        return false;
    }
    gk_job_cost cost = device->estimate(device->estimate_context, rows, width);
    double overhead = gk_gpu_overhead_seconds(rows * width, device->gpu != NULL,
                                              gk_seconds() - device->start_time);
    return cost.cpu_seconds > overhead + gk_gpu_compute_seconds(cost, device->rates);
}

static bool size_estimated(void *context, size_t rows, size_t width) {
    bool is_wanted = gk_device_wants_gpu(context, rows, width);
    if (is_wanted) {
        start_cuda(context);
    }
    return is_wanted;
}

static void rows_ready(void *context, const void *values, size_t capacity, size_t ready) {
    gk_device *device = context;
    if (device->gpu) {
        gk_gpu_offer(device->gpu, values, capacity, ready);
    }
}

static bool run_ready(void *context, const gk_stored_run *run) {
    const gk_device *device = context;
    return gk_gpu_offer_run(device->gpu, run);
}

static const gk_mirror *mirror(void *context) {
    const gk_device *device = context;
    return device->gpu ? gk_gpu_mirror(device->gpu) : NULL;
}

gk_read_observer gk_device_observer(gk_device *device) {
    return (gk_read_observer){device, size_estimated, rows_ready, run_ready, mirror};
}

// Waits for CUDA to start.
static bool is_usable(gk_device *device) {
    if (gk_memory_budget_is_given()) {
        gk_require_memory(CUDA_HOST_BYTES);
    }
    start_cuda(device);
    const char *problem = gk_gpu_problem(device->gpu);
    if (problem && device->kind == GK_DEVICE_GPU) {
        gk_fail(GK_EXIT_DEVICE, "cannot use GPU %d: %s", device->card.ordinal, problem);
    }
    if (problem) {
        if (!gk_gpu_is_absent(device->gpu)) {
            gk_warn("cannot use GPU %d, so this job runs on the CPU: %s", device->card.ordinal,
                    problem);
        }
        device->kind = GK_DEVICE_CPU;
        return false;
    }
    if (device->forced && !gk_back_end_runs_on(device->forced, device->gpu)) {
        gk_fail(GK_EXIT_DEVICE, "GK_KERNEL=%s needs a Hopper card, not the %s",
                device->forced->name, gk_gpu_name(device->gpu));
    }
    device->rates = gk_gpu_peak_rates(device->gpu);
    return true;
}

// The first answer assumes a fast card. The second knows this card's rates.
gk_gpu *gk_device_choose(gk_device *device, size_t rows, size_t width) {
    if (gk_device_wants_gpu(device, rows, width) && is_usable(device) &&
        gk_device_wants_gpu(device, rows, width)) {
        return device->gpu;
    }
    if (device->gpu) {
        gk_gpu_withdraw(device->gpu);
    }
    return NULL;
}

void gk_device_require_memory(gk_device *device, size_t bytes) {
    size_t with_cuda = bytes + (gk_memory_budget_is_given() ? CUDA_HOST_BYTES : 0);
    gk_require_memory(device->kind == GK_DEVICE_GPU ? with_cuda : bytes);
    if (!gk_budget_affords(with_cuda)) {
        device->kind = GK_DEVICE_CPU;
    }
}

// Unless the card or a limit was asked for, the CPU is better than a stream of small blocks.
gk_block_limits gk_device_block_limits(const gk_device *device, gk_gpu *gpu) {
    const size_t worthwhile_bytes = (size_t)32 << 20;
    bool is_asked_for = device->kind == GK_DEVICE_GPU || device->card.memory > 0;
    return (gk_block_limits){gpu, is_asked_for ? 0 : worthwhile_bytes, 0};
}

// Returns only if the job may move to the CPU.
static void give_up_gpu(gk_device *device, size_t needed) {
    size_t limit = device->card.memory;
    char *reason = limit > 0 && needed > limit
                       ? gk_format_text("this job needs --gpu-memory %s, not %s",
                                        gk_size_as_text(needed).text, gk_size_as_text(limit).text)
                       : gk_format_text("the %s has too little free memory for this job",
                                        gk_gpu_name(device->gpu));
    if (device->kind == GK_DEVICE_GPU) {
        gk_fail(GK_EXIT_DEVICE, "%s; try --device cpu", reason);
    }
    gk_warn("%s, so it runs on the CPU", reason);
    free(reason);
    gk_gpu_withdraw(device->gpu);
    device->kind = GK_DEVICE_CPU;
}

gk_gpu *gk_device_place(gk_device *device, gk_gpu *gpu, gk_job_opener *open, void *job) {
    size_t needed = 0;
    if (open(job, gpu, &needed)) {
        return gpu;
    }
    give_up_gpu(device, needed);
    open(job, NULL, &needed);
    return NULL;
}
