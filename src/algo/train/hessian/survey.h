// A look at many rows, to sample those that hold most of the curvature: rows in doubt, and rows
// with rare values. An even sample of the same size would miss the latter, and find their columns
// flat.
#ifndef GK_ALGO_TRAIN_HESSIAN_SURVEY_H
#define GK_ALGO_TRAIN_HESSIAN_SURVEY_H

#include "algo/train/problem.h"

// A line is the curvature of one class or, if there is only one line, of all together.
typedef struct {
    const gk_train_problem *problem;
    size_t rows;
    size_t lines;
    gk_shuffle order;
    double *importances; // [line][row]: its weight and curvature, times its bulk
    double *bulks;       // each row's mean square in the problem's units, or 1 if that is more
} gk_survey;

gk_survey gk_survey_rows(const gk_train_problem *problem, const double *parameters, size_t rows,
                         size_t lines);
void gk_survey_release(gk_survey *survey);

typedef struct {
    size_t total; // on all the ranks; the rest are this one's
    size_t count;
    size_t *rows;
    double *stands_for;     // how many of the problem's rows
    double *curvatures;     // weighted, of the rows that it stands for
    double usual_curvature; // of one that was drawn by chance, if it has no bulk
} gk_drawn_rows;

// Draws about `wanted` rows, each with a chance in proportion to its importance; none if no row has
// any.
gk_drawn_rows gk_survey_draw(const gk_survey *survey, size_t line, size_t wanted);
void gk_drawn_rows_release(gk_drawn_rows *drawn);

#endif
