#include "algo/train/hessian/survey.h"

#include "algo/train/hessian/hessian.h"
#include "common/memory.h"
#include "kernels/cpu/logreg/logreg_block.h"
#include "rows/simd.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

enum { BLOCK_ROWS = 32 };

typedef struct {
    const gk_survey *survey;
    double *by_column;
} surveying;

// Whether this rank has the row at a place in the survey, and if so which it is.
static bool find_row(const gk_survey *survey, size_t place, size_t *row) {
    bool is_sample = survey->rows < gk_row_total(survey->problem);
    return gk_holds_row(&survey->problem->data.rows,
                        is_sample ? gk_shuffled(&survey->order, place) : place, row);
}

GK_ALSO_FOR("avx2") static double bulk_of(const gk_train_problem *problem, const double *values) {
    gk_f64x4 squares = {0};
    for (size_t column = 0; column < problem->pitch; column += 4) {
        gk_f64x4 four =
            *(const gk_f64x4 *)(values + column) * *(const gk_f64x4 *)(problem->units + column);
        squares += four * four;
    }
    return fmax(1, (squares[0] + squares[1] + squares[2] + squares[3]) / (double)problem->pitch);
}

static void survey_row(const gk_survey *survey, const gk_logreg_block *block, size_t at,
                       size_t place) {
    const gk_train_problem *problem = survey->problem;
    size_t row = block->rows[at];
    double *chances = block->scores + at * block->score_pitch;
    gk_probabilities(chances, problem->data.classes, chances);
    gk_raise_chance(chances, problem->data.classes, problem->data.labels[row],
                    GK_CAUTIOUS_OWN_CHANCE);
    survey->bulks[place] = bulk_of(problem, block->values + at * block->pitch);
    double weight = gk_logreg_weight(&problem->data, row) * survey->bulks[place];
    for (size_t score = 0; score < problem->scores; score++) {
        size_t line = survey->lines > 1 ? score : 0;
        survey->importances[line * survey->rows + place] +=
            weight * chances[score] * (1 - chances[score]);
    }
}

static void survey_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const surveying *job = context;
    gk_logreg_block block =
        gk_logreg_block_open(&job->survey->problem->data, gk_isa_best(), BLOCK_ROWS);
    for (size_t place = begin; place < end;) {
        size_t places[BLOCK_ROWS] = {0};
        for (block.count = 0; block.count < BLOCK_ROWS && place < end; place++) {
            places[block.count] = place;
            block.count += find_row(job->survey, place, &block.rows[block.count]);
        }
        gk_logreg_block_score(&block, job->by_column);
        for (size_t at = 0; at < block.count; at++) {
            survey_row(job->survey, &block, at, places[at]);
        }
    }
    gk_logreg_block_close(&block);
}

gk_survey gk_survey_rows(const gk_train_problem *problem, const double *parameters, size_t rows,
                         size_t lines) {
    gk_survey survey = {.problem = problem,
                        .rows = rows,
                        .lines = lines,
                        .order = gk_shuffle_of(gk_scramble(rows), gk_row_total(problem)),
                        .importances = gk_alloc_big(lines + 1, rows * sizeof(double))};
    survey.bulks = survey.importances + lines * rows;
    surveying job = {&survey, gk_parameters_by_column(&problem->data, parameters)};
    gk_parallel_ranges(rows, (size_t)4 * BLOCK_ROWS, survey_range, &job);
    gk_reduce_across(problem->data.rows.spread, survey.importances, (lines + 1) * rows,
                     GK_ADD_NUMBERS);
    free(job.by_column);
    return survey;
}

void gk_survey_release(gk_survey *survey) {
    gk_free_big(survey->importances);
    *survey = (gk_survey){0};
}

// The importance from which a row is sure to be drawn. A few far rows may hold nearly all of the
// total, so it is lowered until the others get their share of the sample.
static double sure_importance(const double *importances, size_t count, size_t wanted) {
    enum { MOST_ROUNDS = 20 };
    double sure = INFINITY;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double rest = 0;
        size_t places = wanted;
        for (size_t place = 0; place < count; place++) {
            rest += importances[place] < sure ? importances[place] : 0;
            places -= importances[place] >= sure && places > 1;
        }
        if (!(rest > 0 && rest < 0.9 * sure * (double)places)) {
            break;
        }
        sure = rest / (double)places;
    }
    return sure;
}

gk_drawn_rows gk_survey_draw(const gk_survey *survey, size_t line, size_t wanted) {
    const double *importances = survey->importances + line * survey->rows;
    double sure = sure_importance(importances, survey->rows, wanted);
    double rows_for_each = (double)gk_row_total(survey->problem) / (double)survey->rows;
    gk_drawn_rows drawn = {.rows = gk_alloc(survey->rows, sizeof(size_t)),
                           .stands_for = gk_alloc(survey->rows, sizeof(double)),
                           .curvatures = gk_alloc(survey->rows, sizeof(double)),
                           .usual_curvature = sure * rows_for_each};
    gk_random draws = gk_random_stream(survey->order.key, line, 0);
    for (size_t place = 0; place < survey->rows; place++) {
        bool is_drawn = gk_random_unit(&draws) * sure < importances[place];
        drawn.total += is_drawn;
        if (is_drawn && find_row(survey, place, &drawn.rows[drawn.count])) {
            double stands_for = fmax(1, sure / importances[place]) * rows_for_each;
            drawn.stands_for[drawn.count] = stands_for;
            drawn.curvatures[drawn.count++] =
                stands_for * importances[place] / survey->bulks[place];
        }
    }
    return drawn;
}

void gk_drawn_rows_release(gk_drawn_rows *drawn) {
    free(drawn->rows);
    free(drawn->stands_for);
    free(drawn->curvatures);
    *drawn = (gk_drawn_rows){0};
}
