// Blocks of rows are dealt to stripes, whose number depends only on the problem's shape. Each
// stripe sums its blocks in order and the stripes are then summed in order, so the thread count
// changes no bit.
#include "algo/train/hessian/hessian.h"

#include "algo/train/hessian/importance.h"
#include "algo/train/hessian/probability_floor.h"
#include "common/memory.h"
#include "kernels/cpu/logreg/logreg_block.h"
#include "kernels/cpu/simd/product.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_ROWS = 128, BAND = 48, TILE_COLUMNS = 128 };
enum { MOST_STRIPES = 32, STRIPE_VALUES_IN_ALL = 1 << 21 };

typedef struct {
    const gk_train_problem *problem;
    gk_hessian_recipe recipe;
    gk_shuffle order;
    size_t count;                 // of this rank's rows in the sample
    const size_t *rows;           // NULL for all of them in order
    const double *multiplicities; // the sampled rows' weights; NULL for 1 each
    gk_importance_sample sample;
    double *by_column;
    const double *basis;
    double rows_for_each; // the problem's rows divided by the sample's
    size_t side;
    size_t stripes;
    size_t stripe_size; // a matrix, then the classes' curvatures
    double *sums;
} estimate;

// One stripe's work. Its block holds the rows that have curvature, with probabilities in place of
// their scores.
typedef struct {
    const estimate *job;
    gk_logreg_block block;
    double weights[BLOCK_ROWS];
    double *scratch; // as large as the block's values
    double *matrix;
} stripe;

size_t gk_hessian_side(const gk_train_problem *problem, bool is_whole) {
    return is_whole ? gk_parameter_count(problem) : problem->pitch;
}

// The share of the sampled rows that is expected to survive thinning.
static double kept_share(gk_hessian_recipe recipe) {
    return recipe.negligible > 0 ? fmin(1, 20 * recipe.negligible) : 1;
}

double gk_hessian_work(const gk_train_problem *problem, gk_hessian_recipe recipe) {
    double side = (double)gk_hessian_side(problem, recipe.is_whole);
    double scoring = (double)(gk_pitch_for(problem->scores) + 16) * (double)problem->pitch;
    const double work_per_entry = 1000; // for the fresh memory of the matrix and its factors
    return (double)recipe.rows * (scoring + kept_share(recipe) * side * side / 2) +
           side * side * (side + work_per_entry);
}

// Returns 1 - p. If p is large that is summed from the other classes, so that it keeps its digits.
static double complement(const double *probabilities, size_t classes, size_t label) {
    if (probabilities[label] <= 0.5) {
        return 1 - probabilities[label];
    }
    double others = 0;
    for (size_t other = 0; other < classes; other++) {
        others += other == label ? 0 : probabilities[other];
    }
    return others;
}

static void rule_out_classes(double *probabilities, size_t classes, double least) {
    double dropped = 0;
    for (size_t label = 0; label < classes; label++) {
        if (probabilities[label] < least) {
            dropped += probabilities[label];
            probabilities[label] = 0;
        }
    }
    probabilities[gk_highest(probabilities, classes)] += dropped;
}

// Turns a row's scores into probabilities, and returns the sum of p (1 - p).
static double curvature_of_scores(const estimate *job, double *scores, size_t row) {
    const double most_ruled_out = 1e-2; // in all, which a loose tolerance would exceed
    size_t classes = job->problem->data.classes;
    double weight = gk_logreg_weight(&job->problem->data, row);
    gk_probabilities(scores, classes, scores);
    gk_floor_probability(scores, classes, job->problem->data.labels[row], job->recipe.label_floor);
    if (job->recipe.settled > 0) {
        rule_out_classes(scores, classes,
                         fmin(job->recipe.settled / (weight * job->rows_for_each),
                              most_ruled_out / (double)classes));
    }
    if (classes == 2) {
        return scores[0] * scores[1];
    }
    double sum = 0;
    for (size_t label = 0; label < classes; label++) {
        sum += scores[label] * complement(scores, classes, label);
    }
    return sum;
}

// Moves the rows that have curvature to the front of the block. A row with little is kept with a
// probability in proportion to it, and weighted by the reciprocal (Russian roulette).
static void keep_curved_rows(stripe *part, const double *multiplicities, double *curvatures) {
    const gk_train_problem *problem = part->job->problem;
    gk_logreg_block *block = &part->block;
    size_t kept = 0;
    for (size_t at = 0; at < block->count; at++) {
        double *scores = block->scores + at * block->score_pitch;
        double *values = block->values + kept * block->pitch;
        double squares = 0;
        for (size_t column = 0; column < block->pitch; column++) {
            values[column] = block->values[at * block->pitch + column] * problem->units[column];
            squares += values[column] * values[column];
        }
        double weight = gk_logreg_weight(&problem->data, block->rows[at]);
        double curvature = curvature_of_scores(part->job, scores, block->rows[at]);
        double importance = weight * curvature * fmax(1, squares / (double)block->pitch);
        double negligible = part->job->recipe.negligible;
        double survival = importance < negligible ? importance / negligible : 1;
        gk_random draw = gk_random_stream(part->job->order.key, 0,
                                          gk_first_row(&problem->data.rows) + block->rows[at]);
        if (importance > 0 && gk_random_unit(&draw) < survival) {
            memmove(block->scores + kept * block->score_pitch, scores,
                    problem->data.classes * sizeof *scores);
            part->weights[kept] = weight / survival * (multiplicities ? multiplicities[at] : 1);
            curvatures[kept++] = curvature;
        }
    }
    block->count = kept;
}

static void change_basis(const stripe *part) {
    const gk_logreg_block *block = &part->block;
    size_t pitch = block->pitch;
    memcpy(part->scratch, block->values, block->count * pitch * sizeof(double));
    memset(block->values, 0, block->count * pitch * sizeof(double));
    gk_add_product(block->isa, &(gk_product){block->count, pitch, pitch, part->scratch, pitch, 1,
                                             part->job->basis, pitch, block->values, pitch});
}

// A rectangle of the matrix with one class's rows, of which only the upper triangle is wanted.
typedef struct {
    const stripe *part;
    size_t first_row;
    size_t first_column;
    size_t columns;
    double *weighted; // for each of the block's rows: its values, times each class's curvature
} tile;

static void weigh_row(const tile *area, size_t at, size_t column, double curvature) {
    const gk_logreg_block *block = &area->part->block;
    double *weighted = area->weighted + at * area->columns + column - area->first_column;
    double factor = area->part->weights[at] * curvature;
    for (size_t feature = 0; feature < block->pitch; feature++) {
        weighted[feature] = factor * block->values[at * block->pitch + feature];
    }
}

static void add_bands(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const tile *area = context;
    const gk_logreg_block *block = &area->part->block;
    size_t side = area->part->job->side;
    for (size_t band = begin; band < end; band++) {
        size_t row = area->first_row + band * BAND;
        size_t column = gk_most(row, area->first_column);
        gk_add_product(block->isa,
                       &(gk_product){.rows = gk_least(BAND, block->pitch - band * BAND),
                                     .columns = area->first_column + area->columns - column,
                                     .depth = block->count,
                                     .left = block->values + band * BAND,
                                     .left_row_step = 1,
                                     .left_depth_step = block->pitch,
                                     .right = area->weighted + column - area->first_column,
                                     .right_pitch = area->columns,
                                     .sums = area->part->matrix + row * side + column,
                                     .sums_pitch = side});
    }
}

// A small tile is not worth waking other threads for.
static void add_weighted_rows(tile *area) {
    const size_t fewest_shared_bands = 5;
    size_t bands = gk_ceil_div(area->part->block.pitch, BAND);
    gk_parallel_ranges(bands, bands < fewest_shared_bands ? bands : 1, add_bands, area);
}

static size_t classes_per_tile(const gk_train_problem *problem) {
    return gk_ceil_div(TILE_COLUMNS, problem->pitch);
}

// A large matrix leaves room for few stripes, so the threads share its tiles. They are numbered by
// class, and then by distance from the diagonal; those beyond the right edge are empty.
static void add_to_tile_of_whole(void *context, size_t number, size_t worker) {
    (void)worker;
    const stripe *part = context;
    size_t scores = part->job->problem->scores;
    size_t pitch = part->block.pitch;
    size_t score = number % scores;
    size_t first = score + number / scores * classes_per_tile(part->job->problem);
    size_t end = gk_least(first + classes_per_tile(part->job->problem), scores);
    if (first >= end) {
        return;
    }
    size_t columns = (end - first) * pitch;
    tile area = {part, score * pitch, first * pitch, columns,
                 gk_alloc_aligned(BLOCK_ROWS, columns * sizeof(double))};
    for (size_t at = 0; at < part->block.count; at++) {
        const double *probabilities = part->block.scores + at * part->block.score_pitch;
        for (size_t other = first; other < end; other++) {
            weigh_row(&area, at, other * pitch,
                      probabilities[score] * (other == score
                                                  ? complement(probabilities, scores, score)
                                                  : -probabilities[other]));
        }
    }
    add_weighted_rows(&area);
    free(area.weighted);
}

static void add_to_shared(stripe *part, const double *curvatures) {
    double *class_curvatures = part->matrix + part->job->side * part->job->side;
    tile area = {part, 0, 0, part->block.pitch, part->scratch};
    for (size_t at = 0; at < part->block.count; at++) {
        const double *probabilities = part->block.scores + at * part->block.score_pitch;
        for (size_t score = 0; score < part->job->problem->scores; score++) {
            class_curvatures[score] +=
                part->weights[at] * probabilities[score] * (1 - probabilities[score]);
        }
        weigh_row(&area, at, 0, curvatures[at]);
    }
    add_weighted_rows(&area);
}

static void run_stripe(void *context, size_t number, size_t worker) {
    (void)worker;
    const estimate *job = context;
    const gk_logreg_problem *data = &job->problem->data;
    stripe part = {.job = job,
                   .block = gk_logreg_block_open(data, gk_isa_best(), BLOCK_ROWS),
                   .scratch = gk_alloc_aligned(BLOCK_ROWS, job->problem->pitch * sizeof(double)),
                   .matrix = job->sums + number * job->stripe_size};
    for (size_t first = number * BLOCK_ROWS; first < job->count;
         first += job->stripes * BLOCK_ROWS) {
        part.block.count = gk_least(job->count - first, BLOCK_ROWS);
        for (size_t at = 0; at < part.block.count; at++) {
            part.block.rows[at] = job->rows ? job->rows[first + at] : first + at;
        }
        double curvatures[BLOCK_ROWS] = {0};
        gk_logreg_block_score(&part.block, job->by_column);
        keep_curved_rows(&part, job->multiplicities ? job->multiplicities + first : NULL,
                         curvatures);
        if (job->basis) {
            change_basis(&part);
        }
        size_t scores = job->problem->scores;
        if (job->recipe.is_whole && scores > 1) {
            gk_parallel_for(scores * gk_ceil_div(scores, classes_per_tile(job->problem)),
                            add_to_tile_of_whole, &part);
        } else {
            add_to_shared(&part, curvatures);
        }
    }
    free(part.scratch);
    gk_logreg_block_close(&part.block);
}

static void sum_stripes(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const estimate *job = context;
    for (size_t at = begin; at < end; at++) {
        double sum = 0;
        for (size_t number = 0; number < job->stripes; number++) {
            sum += job->sums[number * job->stripe_size + at];
        }
        job->sums[at] = sum * job->rows_for_each;
    }
}

// Turns the classes' curvatures into shares. These have a floor, or a class that is rare in the
// sample would take enormous steps.
static void normalise_shares(double *curvatures, size_t scores) {
    const double least_share = 1e-3; // of an even one
    double total = 0;
    for (size_t score = 0; score < scores; score++) {
        total += curvatures[score];
    }
    double even = 1 / (double)scores;
    for (size_t score = 0; score < scores; score++) {
        curvatures[score] = total > 0 ? fmax(curvatures[score] / total, least_share * even) : even;
    }
}

// Switches to importance sampling where columns have rare values. Scoring a wide row costs far less
// than adding its outer product, so the sample can be drawn from many more candidates. The sample
// stays uniform on a card, which would wait too long, and in a check of convergence, which sets
// `settled`.
static void choose_sample(estimate *job, const double *parameters) {
    const double rare_ratio = 30;
    const gk_train_problem *problem = job->problem;
    gk_hessian_recipe recipe = job->recipe;
    size_t breadth = job->side / (gk_pitch_for(problem->scores) + 16);
    size_t candidates = gk_least(breadth * recipe.rows, gk_row_total(problem));
    if (problem->data.gpu || recipe.settled > 0 || problem->outlier_ratio < rare_ratio ||
        candidates < 4 * recipe.rows) {
        return;
    }
    gk_importances importances = gk_importances_at(problem, parameters, candidates, 1);
    job->sample = gk_draw_by_importance(&importances, 0,
                                        (size_t)ceil((double)recipe.rows * kept_share(recipe)));
    gk_importances_release(&importances);
    if (job->sample.total > 0) {
        job->count = job->sample.count;
        job->rows = job->sample.rows;
        job->multiplicities = job->sample.multiplicities;
        job->recipe.negligible = 0;
        job->rows_for_each = 1;
    }
}

gk_hessian gk_hessian_estimate(const gk_train_problem *problem, gk_hessian_recipe recipe,
                               const double *parameters, const double *basis) {
    size_t side = gk_hessian_side(problem, recipe.is_whole);
    estimate job = {.problem = problem,
                    .recipe = recipe,
                    .order = gk_shuffle_of(gk_scramble(recipe.rows), gk_row_total(problem)),
                    .by_column = gk_parameters_by_column(&problem->data, parameters),
                    .basis = basis,
                    .count = problem->data.rows.count,
                    .rows_for_each = (double)gk_row_total(problem) / (double)recipe.rows,
                    .side = side,
                    .stripe_size = side * side + gk_pitch_for(problem->scores)};
    choose_sample(&job, parameters);
    size_t *uniform = NULL;
    if (!job.rows && recipe.rows < gk_row_total(problem)) {
        job.rows = uniform =
            gk_own_rows_among(&problem->data.rows, job.order, recipe.rows, &job.count);
    }
    job.stripes = gk_clamp(job.count / BLOCK_ROWS / 2, 1,
                           gk_least(MOST_STRIPES, STRIPE_VALUES_IN_ALL / job.stripe_size));
    job.sums = gk_alloc_big(job.stripes, job.stripe_size * sizeof(double));
    gk_parallel_for(job.stripes, run_stripe, &job);
    gk_parallel_ranges(job.stripe_size, 65536 / job.stripes, sum_stripes, &job);
    gk_add_triangles_across(problem->data.rows.spread, job.sums, side);
    gk_reduce_across(problem->data.rows.spread, job.sums + side * side, problem->scores,
                     GK_ADD_NUMBERS);
    gk_free_big(uniform);
    free(job.by_column);
    gk_importance_sample_release(&job.sample);
    normalise_shares(job.sums + side * side, problem->scores);
    return (gk_hessian){side, job.sums, job.sums + side * side};
}

double *gk_hessian_rows(const gk_train_problem *problem, gk_hessian_recipe recipe,
                        const double *parameters) {
    const gk_logreg_problem *data = &problem->data;
    estimate job = {.problem = problem, .recipe = recipe, .rows_for_each = 1};
    double *by_column = gk_parameters_by_column(data, parameters);
    gk_logreg_block block = gk_logreg_block_open(data, gk_isa_best(), 1);
    double *roots =
        gk_alloc_big(gk_pitch_for(gk_row_total(problem)), problem->pitch * sizeof *roots);
    double *own_roots = roots + gk_first_row(&data->rows) * problem->pitch;
    block.count = 1;
    for (size_t row = 0; row < data->rows.count; row++) {
        block.rows[0] = row;
        gk_logreg_block_score(&block, by_column);
        double root =
            sqrt(gk_logreg_weight(data, row) * curvature_of_scores(&job, block.scores, row));
        for (size_t column = 0; column < problem->pitch; column++) {
            own_roots[row * problem->pitch + column] =
                root * (block.values[column] * problem->units[column]);
        }
    }
    gk_logreg_block_close(&block);
    free(by_column);
    gk_reduce_across(data->rows.spread, roots, gk_row_total(problem) * problem->pitch,
                     GK_ADD_NUMBERS);
    return roots;
}

void gk_hessian_release(gk_hessian *hessian) {
    gk_free_big(hessian->matrix);
    *hessian = (gk_hessian){0};
}
