// What gk-lrtrain does about a run that has not converged.
#ifndef GK_CMD_TRAIN_CONVERGENCE_H
#define GK_CMD_TRAIN_CONVERGENCE_H

#include "algo/train/training.h"

// For a job that has ended. If it has not converged this says why: in a warning where the user set
// the limit that it reached or there is no optimum, and otherwise, or if `strict`, by exit 6.
void gk_check_convergence(const gk_training *training, bool strict);

#endif
