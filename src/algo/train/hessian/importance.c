#include "algo/train/hessian/importance.h"

#include "algo/train/hessian/probability_floor.h"
#include "common/memory.h"
#include "kernels/cpu/logreg/logreg_block.h"
#include "rows/simd.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

enum { BLOCK_ROWS = 32 };

typedef struct {
    const gk_importances *importances;
    double *by_column;
} rating;

// Returns whether this rank holds the candidate at `place`, and if so sets *row to its local
// number.
static bool find_row(const gk_importances *importances, size_t place, size_t *row) {
    bool is_sample = importances->rows < gk_row_total(importances->problem);
    return gk_holds_row(&importances->problem->data.rows,
                        is_sample ? gk_shuffled(&importances->order, place) : place, row);
}

GK_ALSO_FOR("avx2")
static double mean_square_of(const gk_train_problem *problem, const double *values) {
    gk_f64x4 squares = {0};
    for (size_t column = 0; column < problem->pitch; column += 4) {
        gk_f64x4 four =
            *(const gk_f64x4 *)(values + column) * *(const gk_f64x4 *)(problem->units + column);
        squares += four * four;
    }
    return fmax(1, (squares[0] + squares[1] + squares[2] + squares[3]) / (double)problem->pitch);
}

static void rate_row(const gk_importances *importances, const gk_logreg_block *block, size_t at,
                     size_t place) {
    const gk_train_problem *problem = importances->problem;
    size_t row = block->rows[at];
    double *probabilities = block->scores + at * block->score_pitch;
    gk_probabilities(probabilities, problem->data.classes, probabilities);
    gk_floor_probability(probabilities, problem->data.classes, problem->data.labels[row],
                         GK_LABEL_PROBABILITY_FLOOR);
    importances->mean_squares[place] = mean_square_of(problem, block->values + at * block->pitch);
    double weight = gk_logreg_weight(&problem->data, row) * importances->mean_squares[place];
    for (size_t score = 0; score < problem->scores; score++) {
        size_t set = importances->sets > 1 ? score : 0;
        importances->values[set * importances->rows + place] +=
            weight * probabilities[score] * (1 - probabilities[score]);
    }
}

static void rate_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const rating *job = context;
    gk_logreg_block block =
        gk_logreg_block_open(&job->importances->problem->data, gk_isa_best(), BLOCK_ROWS);
    for (size_t place = begin; place < end;) {
        size_t places[BLOCK_ROWS] = {0};
        for (block.count = 0; block.count < BLOCK_ROWS && place < end; place++) {
            places[block.count] = place;
            block.count += find_row(job->importances, place, &block.rows[block.count]);
        }
        gk_logreg_block_score(&block, job->by_column);
        for (size_t at = 0; at < block.count; at++) {
            rate_row(job->importances, &block, at, places[at]);
        }
    }
    gk_logreg_block_close(&block);
}

gk_importances gk_importances_at(const gk_train_problem *problem, const double *parameters,
                                 size_t rows, size_t sets) {
    gk_importances importances = {.problem = problem,
                                  .rows = rows,
                                  .sets = sets,
                                  .order = gk_shuffle_of(gk_scramble(rows), gk_row_total(problem)),
                                  .values = gk_alloc_big(sets + 1, rows * sizeof(double))};
    importances.mean_squares = importances.values + sets * rows;
    rating job = {&importances, gk_parameters_by_column(&problem->data, parameters)};
    gk_parallel_ranges(rows, (size_t)4 * BLOCK_ROWS, rate_range, &job);
    gk_reduce_across(problem->data.rows.spread, importances.values, (sets + 1) * rows,
                     GK_ADD_NUMBERS);
    free(job.by_column);
    return importances;
}

void gk_importances_release(gk_importances *importances) {
    gk_free_big(importances->values);
    *importances = (gk_importances){0};
}

// Returns the importance from which a row is certain to be drawn. A few far rows may hold nearly
// all of the total, so the threshold is lowered until the others get their share of the sample.
static double certainty_threshold(const double *values, size_t count, size_t wanted) {
    enum { MOST_ROUNDS = 20 };
    double threshold = INFINITY;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double rest = 0;
        size_t places = wanted;
        for (size_t place = 0; place < count; place++) {
            rest += values[place] < threshold ? values[place] : 0;
            places -= values[place] >= threshold && places > 1;
        }
        if (!(rest > 0 && rest < 0.9 * threshold * (double)places)) {
            break;
        }
        threshold = rest / (double)places;
    }
    return threshold;
}

gk_importance_sample gk_draw_by_importance(const gk_importances *importances, size_t set,
                                           size_t wanted) {
    const double *values = importances->values + set * importances->rows;
    double threshold = certainty_threshold(values, importances->rows, wanted);
    double rows_for_each = (double)gk_row_total(importances->problem) / (double)importances->rows;
    gk_importance_sample sample = {.rows = gk_alloc(importances->rows, sizeof(size_t)),
                                   .multiplicities = gk_alloc(importances->rows, sizeof(double)),
                                   .curvatures = gk_alloc(importances->rows, sizeof(double)),
                                   .usual_curvature = threshold * rows_for_each};
    gk_random draws = gk_random_stream(importances->order.key, set, 0);
    for (size_t place = 0; place < importances->rows; place++) {
        bool is_drawn = gk_random_unit(&draws) * threshold < values[place];
        sample.total += is_drawn;
        if (is_drawn && find_row(importances, place, &sample.rows[sample.count])) {
            double multiplicity = fmax(1, threshold / values[place]) * rows_for_each;
            sample.multiplicities[sample.count] = multiplicity;
            sample.curvatures[sample.count++] =
                multiplicity * values[place] / importances->mean_squares[place];
        }
    }
    return sample;
}

void gk_importance_sample_release(gk_importance_sample *sample) {
    free(sample->rows);
    free(sample->multiplicities);
    free(sample->curvatures);
    *sample = (gk_importance_sample){0};
}
