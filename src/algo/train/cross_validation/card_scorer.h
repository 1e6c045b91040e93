// Scores a fold's held-out rows on the card that trains it, where they stay for the whole path. The
// host would take longer over them than the card takes for a fit.
#ifndef GK_ALGO_TRAIN_CROSS_VALIDATION_CARD_SCORER_H
#define GK_ALGO_TRAIN_CROSS_VALIDATION_CARD_SCORER_H

#include "algo/train/training.h"

typedef struct gk_card_scorer gk_card_scorer;

// NULL unless the job is wholly on a card that has room for these rows too. Both arguments must
// outlive the scorer.
gk_card_scorer *gk_card_scorer_open(const gk_training *job, const gk_logreg_problem *rows);

// Takes NULL too.
void gk_card_scorer_close(gk_card_scorer *scorer);

// The scores at the job's iterate, as a vector by row on the host (kernels/design.h). They last
// until the next call.
const double *gk_card_scores(gk_card_scorer *scorer);

#endif
