#include "device/back_ends.h"

#include "kernels/cpu/kmeans/kmeans.h"
#include "kernels/cpu/knn/knn.h"
#include "kernels/cpu/logreg/design.h"
#include "kernels/cpu/logreg/logreg.h"
#include "kernels/cpu/logreg/scores.h"
#include "kernels/cuda/back_ends.h"
#include "kernels/ref/design.h"
#include "kernels/ref/kmeans.h"
#include "kernels/ref/knn.h"
#include "kernels/ref/logreg.h"
#include "kernels/ref/scores.h"

#include <string.h>

#define CPU(name, isa, seconds_per_term)                                                           \
    {                                                                                              \
        name, GK_NEEDS_ISA, isa, seconds_per_term, &gk_kmeans_cpu_kernels[isa],                    \
            &gk_knn_cpu_kernels[isa], &gk_logreg_cpu_kernels[isa], &gk_score_cpu_kernels[isa],     \
            &gk_dense_design_kernel, &gk_sparse_design_kernel                                      \
    }

// The costs were measured on Sapphire Rapids. NEON and the bfloat16 multiply-add are given those
// of the back ends with the same vector width.
const gk_back_end gk_back_ends[] = {
    [GK_ISA_BASELINE] = CPU("cpu-baseline", GK_ISA_BASELINE, 1e-10),
    [GK_ISA_NEON] = CPU("cpu-neon", GK_ISA_NEON, 1e-10),
    [GK_ISA_AVX2] = CPU("cpu-avx2", GK_ISA_AVX2, 3e-11),
    [GK_ISA_AVX512] = CPU("cpu-avx512", GK_ISA_AVX512, 1.7e-11),
    [GK_ISA_AVX512_BF16] = CPU("cpu-avx512bf16", GK_ISA_AVX512_BF16, 1.7e-11),
    [GK_ISA_AMX] = CPU("cpu-amx", GK_ISA_AMX, 3.5e-12),
    [GK_ISA_COUNT] = {"ref", GK_NEEDS_NOTHING, .kmeans = &gk_kmeans_ref_kernel,
                      .knn = &gk_knn_ref_kernel, .logreg = &gk_logreg_ref_kernel,
                      .scores = &gk_score_ref_kernel, .dense_design = &gk_design_ref_kernel,
                      .sparse_design = &gk_design_ref_kernel},
    {"cpu-tree", GK_NEEDS_NOTHING, .knn = &gk_knn_tree_kernel},
    {"cuda-tf32", GK_NEEDS_CARD, .logreg = &gk_logreg_tf32_kernel},
    {"cuda-narrow", GK_NEEDS_CARD, .kmeans = &gk_kmeans_narrow_kernel,
     .logreg = &gk_logreg_narrow_kernel},
    {"cuda-sm90", GK_NEEDS_HOPPER, .kmeans = &gk_kmeans_sm90_kernel, .knn = &gk_knn_sm90_kernel,
     .logreg = &gk_logreg_sm90_kernel},
    {"cuda-mma", GK_NEEDS_CARD, .kmeans = &gk_kmeans_mma_kernel, .knn = &gk_knn_mma_kernel,
     .logreg = &gk_logreg_mma_kernel},
    {"cuda-direct", GK_NEEDS_CARD, .kmeans = &gk_kmeans_direct_kernel, .knn = &gk_knn_direct_kernel,
     .logreg = &gk_logreg_direct_kernel, .scores = &gk_score_direct_kernel,
     .dense_design = &gk_design_direct_kernel, .sparse_design = &gk_design_direct_kernel},
    {0},
};

const gk_back_end *gk_cpu_back_end(gk_isa isa) {
    return &gk_back_ends[isa];
}

const gk_back_end *gk_tree_back_end(void) {
    return &gk_back_ends[GK_ISA_COUNT + 1];
}

const gk_back_end *gk_back_end_named(const char *name) {
    for (const gk_back_end *each = gk_back_ends; each->name; each++) {
        if (strcmp(name, each->name) == 0) {
            return each;
        }
    }
    return strcmp(name, "cpu") == 0 ? gk_cpu_back_end(gk_isa_best()) : NULL;
}

bool gk_back_end_does(const gk_back_end *back_end, gk_job_kind job) {
    switch (job) {
    case GK_CLUSTERING:
        return back_end->kmeans != NULL;
    case GK_SEARCHING:
        return back_end->knn != NULL;
    case GK_TRAINING:
        return back_end->logreg != NULL;
    case GK_SCORING:
        return back_end->scores != NULL;
    }
    return false;
}

bool gk_back_end_runs_on(const gk_back_end *back_end, const gk_gpu *gpu) {
    switch (back_end->needs) {
    case GK_NEEDS_NOTHING:
        return !gpu;
    case GK_NEEDS_ISA:
        return !gpu && gk_isa_usable(back_end->isa);
    case GK_NEEDS_CARD:
        return gpu != NULL;
    case GK_NEEDS_HOPPER:
        return gpu && gk_gpu_is_hopper(gpu);
    }
    return false;
}

typedef gk_suitability judge(const gk_back_end *back_end, const void *problem);

static const gk_back_end *choose(judge *suits, const void *problem, const gk_gpu *gpu,
                                 const gk_back_end *forced) {
    if (forced && gk_back_end_runs_on(forced, gpu)) {
        return suits(forced, problem) == GK_UNABLE ? NULL : forced;
    }
    if (!gpu) {
        return gk_cpu_back_end(gk_isa_best());
    }
    const gk_back_end *each = gk_back_ends;
    while (!gk_back_end_runs_on(each, gpu) || suits(each, problem) != GK_PREFERRED) {
        each++; // the last is preferred for every problem
    }
    return each;
}

#define SUITABILITY(kernel, problem)                                                               \
    (!(kernel) ? GK_UNABLE : (kernel)->suits ? (kernel)->suits(problem) : GK_PREFERRED)

static gk_suitability suits_kmeans(const gk_back_end *back_end, const void *problem) {
    return SUITABILITY(back_end->kmeans, problem);
}

static gk_suitability suits_knn(const gk_back_end *back_end, const void *problem) {
    return SUITABILITY(back_end->knn, problem);
}

static gk_suitability suits_logreg(const gk_back_end *back_end, const void *problem) {
    return SUITABILITY(back_end->logreg, problem);
}

static gk_suitability suits_exact_logreg(const gk_back_end *back_end, const void *problem) {
    bool is_exact = back_end->logreg && back_end->logreg->roughest == GK_EXACT;
    return is_exact ? suits_logreg(back_end, problem) : GK_UNABLE;
}

static gk_suitability suits_scores(const gk_back_end *back_end, const void *problem) {
    (void)problem;
    return back_end->scores ? GK_PREFERRED : GK_UNABLE;
}

static gk_suitability suits_design(const gk_back_end *back_end, const void *problem) {
    (void)problem;
    return back_end->dense_design ? GK_PREFERRED : GK_UNABLE;
}

const gk_back_end *gk_back_end_for_kmeans(const gk_kmeans_problem *problem,
                                          const gk_back_end *forced) {
    return choose(suits_kmeans, problem, problem->gpu, forced);
}

const gk_back_end *gk_back_end_for_knn(const gk_knn_problem *problem, const gk_back_end *forced) {
    return choose(suits_knn, problem, problem->gpu, forced);
}

const gk_back_end *gk_back_end_for_logreg(const gk_logreg_problem *problem,
                                          const gk_back_end *forced) {
    return choose(suits_logreg, problem, problem->gpu, forced);
}

const gk_back_end *gk_back_end_for_exact_logreg(const gk_logreg_problem *problem) {
    return choose(suits_exact_logreg, problem, problem->gpu, NULL);
}

const gk_back_end *gk_back_end_for_design(const gk_gpu *gpu, const gk_back_end *forced) {
    return choose(suits_design, NULL, gpu, gpu ? NULL : forced);
}

const gk_back_end *gk_back_end_for_scores(const gk_score_problem *problem,
                                          const gk_back_end *forced) {
    return choose(suits_scores, problem, problem->gpu, problem->gpu ? NULL : forced);
}
