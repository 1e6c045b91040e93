// Turns a failed CUDA call into gk's error and exit code.
#pragma once

#include "common/error.h"

#include <cuda_runtime.h>

inline void gk_check_cuda(cudaError_t status, const char *file, int line) {
    if (status != cudaSuccess) {
        gk_fail(GK_EXIT_DEVICE, "GPU failure: %s (%s:%d)", cudaGetErrorString(status), file, line);
    }
}

#define GK_CUDA(call) gk_check_cuda((call), __FILE__, __LINE__)
