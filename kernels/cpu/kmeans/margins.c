#include "kernels/cpu/kmeans/margins.h"

#include "common/memory.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

gk_margins gk_margins_open(const gk_frame *frame, size_t rows, size_t k) {
    return (gk_margins){.of_rows = gk_alloc_big(rows, sizeof(float)),
                        .k = k,
                        .targets = gk_alloc_zeroed(k, frame->width * sizeof(double)),
                        .losses = gk_alloc(k, sizeof(float)),
                        .unseen = gk_unseen_distance(frame->underflow)};
}

void gk_margins_close(gk_margins *margins) {
    gk_free_big(margins->of_rows);
    free(margins->targets);
    free(margins->losses);
    *margins = (gk_margins){0};
}

void gk_margins_move(gk_margins *margins, const gk_cpu_ops *ops, const gk_frame *frame,
                     const double *targets) {
    size_t width = frame->width;
    float greatest = 0;
    float runner_up = 0;
    for (size_t target = 0; target < margins->k; target++) {
        double square = ops->squared_distance(margins->targets + target * width,
                                              targets + target * width, width);
        float drift = gk_drift(sqrt(square) * frame->scale, margins->unseen);
        margins->losses[target] = drift;
        runner_up = fmaxf(runner_up, fminf(greatest, drift));
        greatest = fmaxf(greatest, drift);
    }
    for (size_t target = 0; target < margins->k; target++) {
        margins->losses[target] += margins->losses[target] == greatest ? runner_up : greatest;
    }
    memcpy(margins->targets, targets, margins->k * width * sizeof *targets);
}

size_t gk_margins_list_unsure(const gk_margins *margins, const uint32_t *nearest, size_t begin,
                              size_t end, size_t *unsure) {
    float *of_rows = margins->of_rows;
    const float *losses = margins->losses;
    size_t count = 0;
    for (size_t row = begin; row < end; row++) {
        float margin = gk_margin_after(of_rows[row], losses[nearest[row]]);
        of_rows[row] = margin;
        unsure[count] = row;
        count += !(margin > 0);
    }
    return count;
}
