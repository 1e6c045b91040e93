// Applies a k-means model to rows: a search of its centroids for each row's nearest.
#ifndef GK_ALGO_SCORE_ASSIGNER_H
#define GK_ALGO_SCORE_ASSIGNER_H

#include "algo/score/scoring_totals.h"
#include "model/model.h"
#include "rows/rows.h"

#include <stdint.h>

typedef struct gk_assigner gk_assigner;

// The caller's arrays, each with a place for every row.
typedef struct {
    uint32_t *clusters;
    double *distances;
} gk_assignments;

// The model must outlive the assigner. `input_bytes` is the size of the files to come, or 0.
gk_assigner *gk_assigner_open(const gk_model *model, gk_device_request request, double input_bytes);
void gk_assigner_close(gk_assigner *assigner);

// Takes any number of unscaled rows. If a distance could overflow it returns false, with the cell.
bool gk_assign(gk_assigner *assigner, const gk_rows *stored, const gk_assignments *assignments,
               size_t *row, size_t *column);

// Whether the plain reference code gives this row the same cluster and distance.
bool gk_assigner_agrees(const gk_assigner *assigner, const gk_rows *stored,
                        const gk_assignments *assignments, size_t row);

gk_scoring_totals gk_assigner_totals(const gk_assigner *assigner);

#endif
