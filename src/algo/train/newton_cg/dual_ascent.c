// Each row has a dual variable a, which at the optimum is the probability of its wrong class, and
// the coefficients are kept at the sum of sign * weight * a * row / penalty. An epoch visits the
// rows in a random order and moves each a towards that probability, on one thread.
//
// An intercept has no penalty, so it demands that sign * weight * a sums to zero. That is met by
// the method of multipliers: for an epoch the intercept is a constant column, whose penalty is on
// its distance from where the last epoch left it.
#include "algo/train/newton_cg/dual_ascent.h"

#include "algo/train/newton_cg/pieces.h"
#include "kernels/cpu/logreg/design.h"
#include "kernels/cpu/simd/exponential.h"
#include "runtime/region.h"

#include <string.h>

// The rows of a batch all see the same coefficients, so that they can share an exponential.
enum { BATCH = 4, ROWS_AHEAD = 8, MOST_EPOCHS = 80 };

typedef struct {
    double dual;
    size_t start; // of its entries
    uint32_t count;
    uint32_t row;
    float sign;      // 0 in the padding after the last row
    float stiffness; // how far its margin moves for each unit of `dual`, without the intercept
} visit;

typedef struct {
    gk_loss *loss;
    const gk_logreg_problem *data;
    visit *visits; // in the order of the epoch
    double *coefficients;
    double inverse_penalty;
    double longest;        // the greatest squared length of a row, over the penalty
    double intercept_rate; // the constant column's square, over the penalty
    double imbalance;      // the sum that should be zero
} ascent;

// Of the columns that vary. It is 0 unless they all have the same penalty and no centre.
static double common_root(const gk_train_problem *problem) {
    double root = 0;
    for (size_t column = 0; column < problem->data.rows.width; column++) {
        double own = problem->roots[column];
        if (problem->centre[column] != 0 || (own > 0 && root > 0 && own != root)) {
            return 0;
        }
        root = own > 0 ? own : root;
    }
    return root;
}

bool gk_dual_ascent_suits(const gk_loss *loss) {
    const gk_train_problem *problem = loss->problem;
    const gk_rows *rows = &problem->data.rows;
    return loss->kernel == &gk_sparse_design_kernel && problem->scores == 1 && !problem->has_l1 &&
           !rows->spread && rows->count <= UINT32_MAX && common_root(problem) > 0;
}

// Returns the sum of the stiffnesses, and sets `most` to the longest row.
static gk_totals list_visits(const void *context, size_t begin, size_t end) {
    const ascent *job = context;
    const gk_sparse_rows rows = *job->data->sparse;
    gk_totals totals = {0};
    for (size_t row = begin; row < end; row++) {
        size_t start = rows.starts[row];
        size_t count = rows.starts[row + 1] - start;
        gk_will_touch(rows.values + start);
        double length = 0;
        for (size_t at = start; at < start + count; at++) {
            length += rows.values[at] * rows.values[at];
        }
        length *= job->inverse_penalty;
        double stiffness = length * gk_logreg_weight(job->data, row);
        job->visits[row] = (visit){0,
                                   start,
                                   (uint32_t)count,
                                   (uint32_t)row,
                                   job->data->labels[row] ? 1 : -1,
                                   (float)stiffness};
        totals.sums[0] += stiffness;
        totals.most = length > totals.most ? length : totals.most;
    }
    return totals;
}

static void shuffle(const ascent *job, size_t epoch) {
    uint64_t key = gk_scramble(epoch + 1);
    for (size_t at = 1; at < job->data->rows.count; at++) {
        size_t other = (gk_scramble(key + at) >> 32) * (at + 1) >> 32;
        visit kept = job->visits[at];
        job->visits[at] = job->visits[other];
        job->visits[other] = kept;
    }
}

static inline double score_of(const gk_sparse_rows *rows, const visit *own,
                              const double *coefficients) {
    const uint32_t *columns = rows->columns + own->start;
    const double *values = rows->values + own->start;
    double even = 0;
    double odd = 0;
    size_t at = 0;
    for (; at + 2 <= own->count; at += 2) {
        even += values[at] * coefficients[columns[at]];
        odd += values[at + 1] * coefficients[columns[at + 1]];
    }
    return even + odd + (at < own->count ? values[at] * coefficients[columns[at]] : 0);
}

static inline void add_row(const gk_sparse_rows *rows, const visit *own, double factor,
                           double *restrict coefficients) {
    const uint32_t *columns = rows->columns + own->start;
    const double *values = rows->values + own->start;
    for (size_t at = 0; at < own->count; at++) {
        coefficients[columns[at]] += factor * values[at];
    }
}

// A fixed number of cache lines, since a loop that depends on the row would be mispredicted.
static inline void fetch_row(const gk_sparse_rows *rows, const visit *own) {
    gk_will_touch(rows->values + own->start);
    gk_will_touch(rows->columns + own->start);
    for (size_t at = 0; at < 40; at += 8) {
        __builtin_prefetch(rows->values + own->start + at);
    }
    for (size_t at = 0; at < 48; at += 16) {
        __builtin_prefetch(rows->columns + own->start + at);
    }
}

// Returns an estimate of the gap as a share of the objective, from each row as it was found.
//
// The exact move solves a = sigmoid(-margin - stiffness * move). This is a Newton step on that,
// with the sigmoid's greatest slope on the way. It is over-relaxed, but never passes the
// probability, so a stays between 0 and 1.
GK_ALSO_FOR("avx2") static double run_epoch(ascent *job) {
    const double relaxation = 0.7;
    const gk_sparse_rows rows = *job->data->sparse;
    const gk_f64x4 zero = {0};
    double *coefficients = job->coefficients;
    double intercept = coefficients[rows.width];
    gk_f64x4 gap = {0};
    gk_f64x4 objective = {0};
    for (visit *batch = job->visits; batch < job->visits + rows.count; batch += BATCH) {
        gk_f64x4 margins = zero;
        gk_f64x4 duals = zero;
        gk_f64x4 signs = zero;
        gk_f64x4 stiffnesses = zero;
        gk_f64x4 weights = zero;
        _Pragma("GCC unroll 4") for (size_t at = 0; at < BATCH; at++) {
            fetch_row(&rows, batch + at + ROWS_AHEAD);
            margins[at] = score_of(&rows, batch + at, coefficients);
            duals[at] = batch[at].dual;
            signs[at] = batch[at].sign;
            stiffnesses[at] = batch[at].stiffness;
            weights[at] = gk_logreg_weight(job->data, batch[at].row);
        }
        weights *= signs * signs;
        margins = signs * (margins + intercept);
        gk_f64x4 odds = GK_SELECT_F64X4(margins < 0, margins, -margins);
        gk_exp_four(&odds);
        gk_f64x4 misses = GK_SELECT_F64X4(margins < 0, zero + 1, odds) / (1 + odds);
        gk_f64x4 low = GK_SELECT_F64X4(misses < duals, misses, duals);
        gk_f64x4 high = GK_SELECT_F64X4(misses < duals, duals, misses);
        gk_f64x4 steepest =
            GK_SELECT_F64X4(high < 0.5, high, GK_SELECT_F64X4(low > 0.5, low, zero + 0.5));
        gk_f64x4 slopes = steepest * (1 - steepest);
        stiffnesses += weights * job->intercept_rate;
        gk_f64x4 moves = (misses - duals) / (1 + relaxation * stiffnesses * slopes);
        gk_f64x4 pulls = signs * weights * moves;
        _Pragma("GCC unroll 4") for (size_t at = 0; at < BATCH; at++) {
            batch[at].dual += moves[at];
            add_row(&rows, batch + at, pulls[at] * job->inverse_penalty, coefficients);
        }
        double pull = (pulls[0] + pulls[1]) + (pulls[2] + pulls[3]);
        job->imbalance += pull;
        intercept += job->intercept_rate * pull;
        gap += weights * (misses - duals) * (misses - duals) / (slopes + 0x1p-200);
        objective += weights * misses * (2 + GK_SELECT_F64X4(margins < 0, -margins, margins));
    }
    coefficients[rows.width] = intercept;
    return ((gap[0] + gap[1]) + (gap[2] + gap[3])) /
           ((objective[0] + objective[1]) + (objective[2] + objective[3]));
}

// A row's part of the gap is the Kullback-Leibler divergence between a and its probability. That is
// at most their squared difference over the variance at the probability, and over twice the lesser
// of the variances at the two. Also returns the intercept's curvature.
static gk_totals sum_gaps(const void *context, size_t begin, size_t end) {
    const ascent *job = context;
    gk_totals totals = {0};
    for (const visit *own = job->visits + begin; own < job->visits + end; own++) {
        double weight = gk_logreg_weight(job->data, own->row);
        double miss = weight > 0 ? fabs(job->loss->residuals[own->row]) / weight : own->dual;
        double variance = miss * (1 - miss);
        double twice = 2 * own->dual * (1 - own->dual);
        double divisor = twice < variance ? variance : twice < 2 * variance ? twice : 2 * variance;
        double square = (own->dual - miss) * (own->dual - miss);
        totals.sums[0] += square > 0 ? weight * square / divisor : 0;
        totals.sums[1] += weight * variance;
    }
    return totals;
}

typedef struct {
    const double *roots;
    const double *parameters;
} penalising;

static gk_totals sum_penalties(const void *context, size_t begin, size_t end) {
    const penalising *job = context;
    double sum = 0;
    for (size_t column = begin; column < end; column++) {
        double rooted = job->roots[column] * job->parameters[column];
        sum += rooted * rooted;
    }
    return (gk_totals){.sums = {sum / 2}};
}

gk_value gk_value_for_ascent(gk_loss *loss, const double *parameters) {
    gk_fit fit = gk_loss_evaluate(loss, parameters);
    penalising job = {loss->problem->roots, parameters};
    return (gk_value){
        fit.loss + gk_total_over_pieces(loss->design.columns, 1, sum_penalties, &job).sums[0], fit};
}

// An imbalance adds to the gap its product with the intercept's error. For a gap G, that error is
// at most sqrt(2 G) times `reach`: the intercept's own, and what the coefficients' error causes.
static gk_ascent_result measure(const ascent *job) {
    gk_value value = gk_value_for_ascent(job->loss, job->coefficients);
    gk_totals totals = gk_total_over_pieces(job->data->rows.count, 4, sum_gaps, job);
    double reach = job->intercept_rate > 0 ? 1 / sqrt(totals.sums[1]) + sqrt(job->longest) : 0;
    double root = sqrt(totals.sums[0]) + sqrt(2) * fabs(job->imbalance) * reach;
    job->loss->passes++;
    return (gk_ascent_result){value, root * root / value.objective};
}

static void warm_up(ascent *job) {
    for (visit *own = job->visits; own < job->visits + job->data->rows.count; own++) {
        double residual = job->loss->residuals[own->row];
        own->dual = residual != 0 ? fabs(residual) / gk_logreg_weight(job->data, own->row) : 0;
        fetch_row(job->data->sparse, own);
        add_row(job->data->sparse, own, -residual * job->inverse_penalty, job->coefficients);
        job->imbalance -= residual;
    }
    job->loss->passes++;
}

static gk_ascent_result ascend(ascent *job, double tol) {
    double last = INFINITY;
    double optimism = 1; // the measured gap over the forecast of it
    for (size_t epoch = 1;; epoch++) {
        shuffle(job, epoch);
        double estimate = run_epoch(job);
        job->loss->passes++;
        double rate = epoch > 1 ? estimate / last : 1;
        bool is_slow = epoch >= 10 && !(estimate * pow(rate, MOST_EPOCHS - (double)epoch) <= tol);
        if (is_slow || epoch == MOST_EPOCHS || estimate * rate * optimism <= tol) {
            gk_ascent_result result = measure(job);
            if (is_slow || epoch == MOST_EPOCHS || result.gap <= tol) {
                return result;
            }
            optimism = result.gap / (estimate * rate);
        }
        job->coefficients[job->data->rows.width] += job->intercept_rate * job->imbalance;
        last = estimate;
    }
}

gk_ascent_result gk_ascend_dual(gk_loss *loss, bool is_warm, double tol, double *parameters) {
    const double most_stiffness = 1000;  // on average; the epochs grow with it
    const double intercept_share = 0.05; // of a row's squared length
    const gk_train_problem *problem = loss->problem;
    size_t rows = problem->data.rows.count;
    size_t width = problem->data.rows.width;
    double root = common_root(problem);
    ascent job = {loss, &problem->data, gk_alloc_big(rows + BATCH + ROWS_AHEAD, sizeof(visit)),
                  parameters, .inverse_penalty = 1 / (root * root)};
    size_t row_work = gk_sparse_entries(problem->data.sparse) / rows + 4;
    gk_totals totals = gk_total_over_pieces(rows, row_work, list_visits, &job);
    job.longest = totals.most;
    job.intercept_rate =
        problem->units[width] * intercept_share * totals.sums[0] / problem->total_weight;
    gk_ascent_result result = {{.objective = INFINITY}, INFINITY};
    if (totals.sums[0] <= most_stiffness * (double)rows) {
        memset(parameters, 0, width * sizeof *parameters);
        if (is_warm) {
            warm_up(&job);
        }
        result = ascend(&job, tol);
    }
    gk_free_big(job.visits);
    return result;
}
