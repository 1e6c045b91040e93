// What a build without the CUDA Toolkit has in place of the card and its back ends.
#include "kernels/cuda/back_ends.h"
#include "kernels/gpu.h"

struct gk_gpu {
    const char *problem;
};

bool gk_gpu_built_in(void) {
    return false;
}

gk_gpu *gk_gpu_start_with(gk_gpu_request request) {
    static gk_gpu absent = {"this gk was built without the CUDA Toolkit"};
    (void)request;
    return &absent;
}

void gk_gpu_offer(gk_gpu *gpu, const void *values, size_t capacity, size_t ready) {
    (void)gpu, (void)values, (void)capacity, (void)ready;
}

bool gk_gpu_offer_run(gk_gpu *gpu, const gk_stored_run *run) {
    (void)gpu, (void)run;
    return false;
}

const gk_mirror *gk_gpu_mirror(gk_gpu *gpu) {
    (void)gpu;
    return NULL;
}

void gk_gpu_withdraw(gk_gpu *gpu) {
    (void)gpu;
}

const char *gk_gpu_problem(gk_gpu *gpu) {
    return gpu->problem;
}

bool gk_gpu_is_absent(const gk_gpu *gpu) {
    (void)gpu;
    return true;
}

const char *gk_gpu_name(const gk_gpu *gpu) {
    (void)gpu;
    return "none";
}

bool gk_gpu_is_hopper(const gk_gpu *gpu) {
    (void)gpu;
    return false;
}

gk_gpu_rates gk_gpu_peak_rates(const gk_gpu *gpu) {
    (void)gpu;
    return (gk_gpu_rates){0};
}

size_t gk_gpu_peak_bytes(const gk_gpu *gpu) {
    (void)gpu;
    return 0;
}

size_t gk_gpu_held_bytes(gk_gpu *gpu) {
    (void)gpu;
    return 0;
}

size_t gk_gpu_room(gk_gpu *gpu) {
    (void)gpu;
    return 0;
}

void gk_gpu_limit_memory(gk_gpu *gpu, size_t bytes) {
    (void)gpu, (void)bytes;
}

void gk_gpu_recycle_memory(gk_gpu *gpu, bool recycles) {
    (void)gpu, (void)recycles;
}

bool gk_gpu_prefetch(gk_gpu *gpu, const gk_rows *rows, const void *pinned) {
    (void)gpu, (void)rows, (void)pinned;
    return false;
}

void gk_gpu_prefetch_part(gk_gpu *gpu, const gk_rows *part, const gk_rows *whole,
                          const size_t *chosen) {
    (void)gpu, (void)part, (void)whole, (void)chosen;
}

void gk_gpu_cancel_prefetches(gk_gpu *gpu) {
    (void)gpu;
}

bool gk_gpu_pin(gk_gpu *gpu, const void *bytes, size_t length) {
    (void)gpu, (void)bytes, (void)length;
    return false;
}

bool gk_gpu_withdraw_but_keep_pinned(gk_gpu *gpu, const void *values, size_t length) {
    (void)gpu, (void)values, (void)length;
    return false;
}

void gk_gpu_stop(gk_gpu *gpu) {
    (void)gpu;
}

const gk_kmeans_kernel gk_kmeans_narrow_kernel = {0};
const gk_kmeans_kernel gk_kmeans_sm90_kernel = {0};
const gk_kmeans_kernel gk_kmeans_mma_kernel = {0};
const gk_kmeans_kernel gk_kmeans_direct_kernel = {0};
const gk_knn_kernel gk_knn_sm90_kernel = {0};
const gk_knn_kernel gk_knn_mma_kernel = {0};
const gk_knn_kernel gk_knn_direct_kernel = {0};
const gk_logreg_kernel gk_logreg_narrow_kernel = {0};
const gk_logreg_kernel gk_logreg_tf32_kernel = {0};
const gk_logreg_kernel gk_logreg_sm90_kernel = {0};
const gk_logreg_kernel gk_logreg_mma_kernel = {0};
const gk_logreg_kernel gk_logreg_direct_kernel = {0};
const gk_score_kernel gk_score_direct_kernel = {0};
const gk_design_kernel gk_design_direct_kernel = {0};
