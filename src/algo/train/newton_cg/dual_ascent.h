// Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang, 2013; Yu, Huang and Lin, 2011), for
// two classes of sparse rows under an L2 penalty. Where the rows are short beside the penalty, as
// normalised text is, it needs a few times fewer passes than Newton-CG, and no copy of the rows.
#ifndef GK_ALGO_TRAIN_NEWTON_CG_DUAL_ASCENT_H
#define GK_ALGO_TRAIN_NEWTON_CG_DUAL_ASCENT_H

#include "algo/train/newton_cg/loss.h"
#include "algo/train/objective.h"

bool gk_dual_ascent_suits(const gk_loss *loss);

// Evaluates the loss of such a problem at a vector by column, and adds the penalty.
gk_value gk_value_for_ascent(gk_loss *loss, const double *parameters);

typedef struct {
    gk_value value; // its objective is infinite if the ascent did not begin
    double gap;     // the duality gap, as a share of the objective
} gk_ascent_result;

// Runs until the gap is at most `tol`, or until it finds itself slower than Newton-CG would be.
// Writes a vector by column, and leaves the loss evaluated there. If `is_warm`, it starts from the
// probabilities at the point that the loss was last evaluated at.
gk_ascent_result gk_ascend_dual(gk_loss *loss, bool is_warm, double tol, double *parameters);

#endif
