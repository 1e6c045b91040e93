#include "device/device.h"

#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "device/costs.h"
#include "runtime/budget.h"

#include <stdlib.h>
#include <string.h>

enum { CUDA_HOST_BYTES = 192 << 20 }; // for its libraries, its context and pinned buffers

bool gk_choose_isa(const char *forced_kernel, gk_isa *isa) {
    *isa = gk_isa_best();
    return !forced_kernel || gk_isa_from_name(forced_kernel, isa);
}

static const struct {
    const char *name;
    unsigned jobs;
} cuda_kernels[] = {
    {"cuda-sm90", GK_ANY_JOB},
    {"cuda-mma", GK_ANY_JOB},
    {"cuda-direct", GK_ANY_JOB},
    {"cuda-narrow", GK_CLUSTERING | GK_TRAINING | GK_SCORING},
    {"cuda-tf32", GK_TRAINING | GK_SCORING},
};

static gk_device_kind kind_of_kernel(const char *name, gk_job_kind job) {
    for (size_t at = 0; at < sizeof cuda_kernels / sizeof *cuda_kernels; at++) {
        if (strcmp(name, cuda_kernels[at].name) == 0) {
            if (!(cuda_kernels[at].jobs & job)) {
                gk_fail(GK_EXIT_USAGE,
                        "GK_KERNEL=%s is not for this job; cuda-sm90, cuda-mma and cuda-direct are "
                        "for all",
                        name);
            }
            return GK_DEVICE_GPU;
        }
    }
    gk_isa isa;
    if (gk_isa_from_name(name, &isa)) {
        if (!gk_isa_usable(isa)) {
            gk_fail(GK_EXIT_DEVICE, "GK_KERNEL=%s: this processor lacks the instructions", name);
        }
    } else if (strcmp(name, "ref") != 0) {
        gk_fail(GK_EXIT_USAGE,
                "GK_KERNEL: no kernel %s; choose ref, cpu, cpu-baseline, cpu-neon, cpu-avx2, "
                "cpu-avx512, cpu-avx512bf16, cpu-amx, cuda-sm90, cuda-mma, cuda-narrow, cuda-tf32 "
                "or cuda-direct",
                gk_quote(name).text);
    }
    return GK_DEVICE_CPU;
}

static void start_cuda(gk_device *device) {
    if (!device->gpu) {
        device->start_time = gk_seconds();
        device->gpu = gk_gpu_start_with(device->card);
    }
}

gk_device gk_device_open(gk_device_request request, gk_job_kind job, gk_cpu_estimate *estimate,
                         const void *estimate_context) {
    gk_gpu_request card = {request.is_numbered ? request.ordinal : (int)request.earlier_sharers,
                           !request.is_numbered, request.other_sharers + 1, request.memory};
    gk_device device = {.kind = request.kind,
                        .card = card,
                        .estimate = estimate,
                        .estimate_context = estimate_context};
    const char *forced = getenv("GK_KERNEL");
    if (forced && forced[0]) {
        device.forced_kernel = forced;
        device.kind = kind_of_kernel(forced, job);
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

static bool wants_gpu(const gk_device *device, size_t rows, size_t width) {
    if (device->kind != GK_DEVICE_AUTO) {
        return device->kind == GK_DEVICE_GPU;
    }
    double overhead = gk_gpu_overhead_seconds(rows * width, device->gpu != NULL,
                                              gk_seconds() - device->start_time);
    return gk_gpu_built_in() && device->estimate(device->estimate_context, rows, width) > overhead;
}

static void size_estimated(void *context, size_t rows, size_t width) {
    if (wants_gpu(context, rows, width)) {
        start_cuda(context);
    }
}

static void rows_ready(void *context, const void *values, size_t capacity, size_t ready) {
    gk_device *device = context;
    if (device->gpu) {
        gk_gpu_offer(device->gpu, values, capacity, ready);
    }
}

gk_read_observer gk_device_observer(gk_device *device) {
    return (gk_read_observer){device, size_estimated, rows_ready};
}

gk_gpu *gk_device_choose(gk_device *device, size_t rows, size_t width) {
    if (!wants_gpu(device, rows, width)) {
        if (device->gpu) {
            gk_gpu_withdraw(device->gpu);
        }
        return NULL;
    }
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
        return NULL;
    }
    const char *forced = device->forced_kernel;
    if (forced && strcmp(forced, "cuda-sm90") == 0 && !gk_gpu_is_hopper(device->gpu)) {
        gk_fail(GK_EXIT_DEVICE, "GK_KERNEL=cuda-sm90 needs a Hopper card, not the %s",
                gk_gpu_name(device->gpu));
    }
    return device->gpu;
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

void gk_device_give_up_gpu(gk_device *device, size_t needed) {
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
