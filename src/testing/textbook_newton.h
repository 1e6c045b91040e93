// The answers for the solver's tests: damped Newton steps in long double, on orthonormal columns.
// It shares no code with the solver.
#ifndef GK_TESTING_TEXTBOOK_NEWTON_H
#define GK_TESTING_TEXTBOOK_NEWTON_H

#include "testing/hard_cases.h"

enum { TEXTBOOK_MOST_CLASSES = 64 };

// The intercept's column comes first. Below the rows is one for each column, whose scores are the
// penalty's square roots.
typedef struct {
    const hard_case *test;
    size_t height;
    size_t width;
    size_t scores;
    long double *columns;
} design;

static inline design design_of(const hard_case *test) {
    const case_plan *plan = test->plan;
    design table = {test, plan->rows + plan->width, plan->width + 1,
                    plan->classes == 2 ? 1 : plan->classes, NULL};
    table.columns = gk_alloc_zeroed(table.width * table.height, sizeof(long double));
    for (size_t row = 0; row < plan->rows; row++) {
        table.columns[row] = !plan->lacks_intercept;
    }
    for (size_t column = 0; column < plan->width; column++) {
        long double *values = table.columns + (column + 1) * table.height;
        for (size_t row = 0; row < plan->rows; row++) {
            values[row] = test->values[row * plan->width + column];
        }
        values[plan->rows + column] = sqrtl(plan->l2);
    }
    return table;
}

// The dot product of two columns. Far rows are left out, or they would dominate it and make the
// columns look dependent.
static inline long double product_of(const design *table, const long double *a,
                                     const long double *b) {
    long double sum = 0;
    for (size_t row = 0; row < table->height; row++) {
        bool is_far = row < table->test->plan->rows && is_far_row(table->test->plan, row);
        sum += is_far ? 0 : a[row] * b[row];
    }
    return sum;
}

// Gram-Schmidt with reorthogonalisation. Columns that depend on earlier ones are dropped.
static inline void make_orthonormal(design *table) {
    size_t kept = 0;
    for (size_t column = 0; column < table->width; column++) {
        long double *values = table->columns + column * table->height;
        long double before = sqrtl(product_of(table, values, values));
        for (size_t turn = 0; turn < 2 * kept; turn++) {
            const long double *other = table->columns + turn % kept * table->height;
            long double share = product_of(table, values, other);
            for (size_t row = 0; row < table->height; row++) {
                values[row] -= share * other[row];
            }
        }
        long double after = sqrtl(product_of(table, values, values));
        for (size_t row = 0; after > 1e-15L * before && row < table->height; row++) {
            table->columns[kept * table->height + row] = values[row] / after;
        }
        kept += after > 1e-15L * before;
    }
    table->width = kept;
}

// One row's term of the objective, and its derivatives by the row's scores.
typedef struct {
    long double value;
    long double slopes[TEXTBOOK_MOST_CLASSES];
    long double curvatures[TEXTBOOK_MOST_CLASSES][TEXTBOOK_MOST_CLASSES];
} row_term;

static inline void penalty_term(const long double *scores, size_t count, row_term *term) {
    term->value = 0;
    for (size_t score = 0; score < count; score++) {
        term->value += scores[score] * scores[score] / 2;
        term->slopes[score] = scores[score];
        for (size_t other = 0; other < count; other++) {
            term->curvatures[score][other] = score == other;
        }
    }
}

// Of two classes, the one with a score is put first.
static inline void loss_term(const hard_case *test, size_t row, long double *scores,
                             row_term *term) {
    size_t classes = test->plan->classes;
    size_t label = classes == 2 ? 1 - test->labels[row] : test->labels[row];
    long double weight = test->weights[row];
    long double top = scores[label];
    for (size_t at = 0; at < classes; at++) {
        top = fmaxl(top, scores[at]);
    }
    long double shortfall = top - scores[label];
    long double total = 0;
    for (size_t at = 0; at < classes; at++) {
        total += scores[at] = expl(scores[at] - top);
    }
    term->value = weight * (logl(total) + shortfall);
    for (size_t at = 0; at < classes; at++) {
        long double probability = scores[at] / total;
        long double rest = 0;
        for (size_t other = 0; other < classes; other++) {
            term->curvatures[at][other] = -weight * probability * scores[other] / total;
            rest += other == at ? 0 : scores[other] / total;
        }
        term->curvatures[at][at] = weight * probability * rest;
        term->slopes[at] = weight * (at == label ? -rest : probability);
    }
}

// A system is the Hessian's upper triangle, with the gradient as one more column.
static inline void add_to_system(const design *table, size_t row, const row_term *term,
                                 long double *system) {
    size_t scores = table->scores;
    size_t side = table->width * scores;
    for (size_t first = 0; first < table->width; first++) {
        long double value = table->columns[first * table->height + row];
        for (size_t own = 0; own < scores; own++) {
            long double *entries = system + (first * scores + own) * (side + 1);
            for (size_t column = first; column < table->width; column++) {
                long double product = value * table->columns[column * table->height + row];
                for (size_t score = 0; score < scores; score++) {
                    entries[column * scores + score] += product * term->curvatures[own][score];
                }
            }
            entries[side] += value * term->slopes[own];
        }
    }
}

// Parameters are by column. `system` may be NULL.
static inline long double textbook_objective(const design *table, const long double *parameters,
                                             long double *system) {
    static row_term term;
    long double objective = 0;
    for (size_t row = 0; row < table->height; row++) {
        long double scores[TEXTBOOK_MOST_CLASSES] = {0};
        for (size_t column = 0; column < table->width; column++) {
            for (size_t score = 0; score < table->scores; score++) {
                scores[score] += table->columns[column * table->height + row] *
                                 parameters[column * table->scores + score];
            }
        }
        if (row < table->test->plan->rows) {
            loss_term(table->test, row, scores, &term);
        } else {
            penalty_term(scores, table->scores, &term);
        }
        objective += term.value;
        if (system) {
            add_to_system(table, row, &term, system);
        }
    }
    return objective;
}

// Solves for Newton's step by Gaussian elimination, and returns the squared Newton decrement. A
// softmax's Hessian is singular, hence the ridge.
static inline long double solve_system(long double *system, size_t side, long double *solution) {
    size_t pitch = side + 1;
    for (size_t at = 0; at < side; at++) {
        system[at * pitch + at] *= 1 + 1e-16L;
    }
    long double decrement = 0;
    for (size_t at = 0; at < side; at++) {
        const long double *entries = system + at * pitch;
        decrement += entries[side] * entries[side] / entries[at];
        for (size_t below = at + 1; below < side; below++) {
            long double share = entries[below] / entries[at];
            for (size_t column = below; column <= side; column++) {
                system[below * pitch + column] -= share * entries[column];
            }
        }
    }
    for (size_t at = side; at-- > 0;) {
        const long double *entries = system + at * pitch;
        solution[at] = entries[side];
        for (size_t column = at + 1; column < side; column++) {
            solution[at] -= entries[column] * solution[column];
        }
        solution[at] /= entries[at];
    }
    return decrement;
}

static inline double minimise(const hard_case *test) {
    const case_plan *plan = test->plan;
    design table = design_of(test);
    make_orthonormal(&table);
    size_t side = table.width * table.scores;
    long double *system = gk_alloc(side * (side + 1), sizeof *system);
    long double *vectors = gk_alloc_zeroed(3 * side, sizeof *vectors);
    long double *step = vectors + side;
    long double *trial = step + side;
    // A far row hides the others' gains until its own loss is about the reciprocal of its value.
    long double enough =
        1e-12L / (is_far_row(plan, plan->rows / 2) || is_far_row(plan, 1) ? plan->size : 1);
    long double objective = 0;
    for (int iteration = 0; iteration < 200; iteration++) {
        memset(system, 0, side * (side + 1) * sizeof *system);
        objective = textbook_objective(&table, vectors, system);
        if (solve_system(system, side, step) < enough * objective) {
            break;
        }
        for (int halvings = 0; halvings < 200; halvings++) {
            for (size_t at = 0; at < side; at++) {
                trial[at] = vectors[at] - ldexpl(step[at], -halvings);
            }
            if (textbook_objective(&table, trial, NULL) <= objective * (1 + 1e-16L)) {
                memcpy(vectors, trial, side * sizeof *trial);
                break;
            }
        }
    }
    free(system);
    free(vectors);
    free(table.columns);
    return (double)objective;
}

// Rotating the columns leaves the optimum as it is. Reflections leave as many as there are rows.
static inline void rotate_into_few_columns(const hard_case *test, double *narrow) {
    size_t rows = test->plan->rows;
    size_t width = test->plan->width;
    long double *values = gk_alloc_zeroed(rows * width, sizeof *values);
    for (size_t at = 0; at < rows * width; at++) {
        values[at] = test->values[at];
    }
    for (size_t first = 0; first < rows; first++) {
        long double *mirror = values + first * width;
        long double squares = 0;
        for (size_t column = first; column < width; column++) {
            squares += mirror[column] * mirror[column];
        }
        long double length = copysignl(sqrtl(squares), mirror[first]);
        mirror[first] += length;
        for (long double *row = mirror + width; row < values + rows * width; row += width) {
            long double share = 0;
            for (size_t column = first; column < width; column++) {
                share += row[column] * mirror[column] / (length * mirror[first]);
            }
            for (size_t column = first; column < width; column++) {
                row[column] -= share * mirror[column];
            }
        }
        mirror[first] = -length;
        for (size_t column = 0; column < rows; column++) {
            narrow[first * rows + column] = column <= first ? (double)mirror[column] : 0;
        }
    }
    free(values);
}

static inline double textbook_optimum(const hard_case *test) {
    case_plan plan = *test->plan;
    if (plan.width <= plan.rows) {
        return minimise(test);
    }
    plan.width = plan.rows;
    hard_case narrow = {&plan, gk_alloc(plan.rows * plan.rows, sizeof(double)), test->labels,
                        test->weights, NULL};
    rotate_into_few_columns(test, narrow.values);
    double optimum = minimise(&narrow);
    free(narrow.values);
    return optimum;
}

// The objective at a solver's parameters.
static inline double textbook_value(const hard_case *test, const gk_train_problem *problem,
                                    const double *parameters) {
    const case_plan *plan = test->plan;
    static row_term term;
    long double objective = 0;
    for (size_t row = 0; row < plan->rows; row++) {
        long double scores[TEXTBOOK_MOST_CLASSES] = {0};
        for (size_t score = 0; score < problem->scores; score++) {
            const double *entries = parameters + score * problem->pitch;
            scores[score] = plan->lacks_intercept ? 0 : entries[plan->width];
            for (size_t column = 0; column < plan->width; column++) {
                long double value = test->values[row * plan->width + column];
                scores[score] += entries[column] * (value - problem->centre[column]);
                objective += row == 0 ? plan->l2 * entries[column] * entries[column] / 2 : 0;
            }
        }
        loss_term(test, row, scores, &term);
        objective += term.value;
    }
    return (double)objective;
}

#endif
