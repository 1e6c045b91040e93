#include "algo/train/cross_validation/card_scorer.h"

#include "algo/train/newton_cg/loss.h"
#include "common/memory.h"

#include <stdlib.h>

struct gk_card_scorer {
    const gk_training *job;
    gk_train_problem problem; // the job's, but for its rows
    const gk_back_end *back_end;
    gk_loss *loss;
    double *scores;
};

gk_card_scorer *gk_card_scorer_open(const gk_training *job, const gk_logreg_problem *rows) {
    const gk_logreg_problem *trained = &job->problem.data;
    if (!trained->gpu || job->stand_in.streamed_rows > 0) {
        return NULL;
    }
    gk_card_scorer *scorer = gk_alloc(1, sizeof *scorer);
    *scorer =
        (gk_card_scorer){job, job->problem, .back_end = gk_back_end_for_design(trained->gpu, NULL)};
    gk_logreg_problem *data = &scorer->problem.data;
    *data = *rows;
    data->centre = trained->centre;
    data->reach = trained->reach;
    data->gpu = trained->gpu;
    scorer->loss = gk_loss_open(&scorer->problem, gk_design_kernel_of(scorer->back_end, data));
    if (!scorer->loss) {
        free(scorer);
        return NULL;
    }
    scorer->scores = gk_alloc_big(rows->rows.count + 1, scorer->loss->lanes * sizeof(double));
    return scorer;
}

void gk_card_scorer_close(gk_card_scorer *scorer) {
    if (scorer) {
        gk_loss_close(scorer->loss);
        gk_free_big(scorer->scores);
        free(scorer);
    }
}

const double *gk_card_scores(gk_card_scorer *scorer) {
    const gk_loss *loss = scorer->loss;
    const gk_logreg_problem *data = &scorer->problem.data;
    double *parameters = gk_alloc(gk_parameter_count(&scorer->problem), sizeof *parameters);
    double *by_column = gk_alloc_zeroed(loss->design.columns, loss->lanes * sizeof *by_column);
    gk_get_vector(&scorer->job->objective, parameters, scorer->job->iterate.parameters);
    gk_to_by_column(loss, parameters, by_column);
    loss->kernel->multiply(loss->design.state, by_column, loss->scores);
    scorer->back_end->logreg->vectors->get(&(gk_vectors){.gpu = data->gpu}, scorer->scores,
                                           loss->scores, data->rows.count * loss->lanes);
    free(parameters);
    free(by_column);
    return scorer->scores;
}
