// The table of back ends: each one's name, what it needs, what it costs and its operations.
#ifndef GK_DEVICE_BACK_ENDS_H
#define GK_DEVICE_BACK_ENDS_H

#include "kernels/cpu/simd/isa.h"
#include "kernels/design.h"
#include "kernels/kmeans.h"
#include "kernels/knn.h"
#include "kernels/logreg.h"
#include "kernels/scores.h"

GK_BEGIN_C

typedef enum { GK_NEEDS_NOTHING, GK_NEEDS_ISA, GK_NEEDS_CARD, GK_NEEDS_HOPPER } gk_hardware_need;

typedef struct {
    const char *name; // in GK_KERNEL and in reports
    gk_hardware_need needs;
    gk_isa isa; // for GK_NEEDS_ISA

    // For one CPU thread to screen one column of a pair of rows. A card's costs come from its own
    // attributes instead (device/costs.h).
    double seconds_per_term;

    // NULL for a job that it does not do.
    const gk_kmeans_kernel *kmeans;
    const gk_knn_kernel *knn;
    const gk_logreg_kernel *logreg;
    const gk_score_kernel *scores;
    const gk_design_kernel *dense_design;
    const gk_design_kernel *sparse_design;
} gk_back_end;

// Those of a card are in order of preference. The table ends with an entry that has no name.
extern const gk_back_end gk_back_ends[];

// "cpu" names the best for this processor. NULL if the name is unknown.
const gk_back_end *gk_back_end_named(const char *name);

const gk_back_end *gk_cpu_back_end(gk_isa isa);

// It only searches, and the search's own cost model chooses it.
const gk_back_end *gk_tree_back_end(void);

static inline bool gk_back_end_is_on_card(const gk_back_end *back_end) {
    return back_end->needs == GK_NEEDS_CARD || back_end->needs == GK_NEEDS_HOPPER;
}

typedef enum { GK_CLUSTERING, GK_SEARCHING, GK_TRAINING, GK_SCORING } gk_job_kind;

bool gk_back_end_does(const gk_back_end *back_end, gk_job_kind job);

// Whether this processor, or this usable card if it is not NULL, has what the back end needs.
bool gk_back_end_runs_on(const gk_back_end *back_end, const gk_gpu *gpu);

// The fastest back end for the problem on its device, unless `forced` is one for that kind of
// device. They return NULL if that one is unable to take the problem.
const gk_back_end *gk_back_end_for_kmeans(const gk_kmeans_problem *problem,
                                          const gk_back_end *forced);
const gk_back_end *gk_back_end_for_knn(const gk_knn_problem *problem, const gk_back_end *forced);
const gk_back_end *gk_back_end_for_logreg(const gk_logreg_problem *problem,
                                          const gk_back_end *forced);

// One back end does all scoring on a card, whichever was forced.
const gk_back_end *gk_back_end_for_scores(const gk_score_problem *problem,
                                          const gk_back_end *forced);

// Likewise for products with the design matrix. `gpu` is NULL for the CPU.
const gk_back_end *gk_back_end_for_design(const gk_gpu *gpu, const gk_back_end *forced);

// The fastest that trains in float64 alone, and so needs no rounded copies of the rows.
const gk_back_end *gk_back_end_for_exact_logreg(const gk_logreg_problem *problem);

GK_END_C

#endif
