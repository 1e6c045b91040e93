#include "algo/train/hessian/cholesky.h"

#include "common/memory.h"
#include "testing/testing.h"

enum { SHARED_SIDE = 392 }; // enough for threads and ranks, and it ends in a narrow strip

static gk_spread *spread; // NULL unless scripts/test/mpi.bats runs this with --mpi

// The correlations of random columns, of which the last `copies` repeat the first.
static double *correlations(size_t side, size_t copies) {
    size_t depth = 2 * side;
    gk_test_random random = {side};
    double *columns = gk_alloc(side * depth, sizeof *columns);
    for (size_t column = 0; column < side; column++) {
        double *values = columns + column * depth;
        double length = 0;
        for (size_t at = 0; at < depth; at++) {
            values[at] =
                column + copies < side || column == 0 ? 1 + gk_test_normal(&random) : columns[at];
            length = hypot(length, values[at]);
        }
        for (size_t at = 0; at < depth; at++) {
            values[at] /= length;
        }
    }
    double *matrix = gk_alloc_zeroed(side * side, sizeof *matrix);
    for (size_t at = 0; at < side * side; at++) {
        for (size_t row = 0; row < depth; row++) {
            matrix[at] += columns[at / side * depth + row] * columns[at % side * depth + row];
        }
    }
    free(columns);
    return matrix;
}

static double *factor_of_upper_triangle(const double *matrix, size_t side) {
    double *upper = gk_alloc(side * side, sizeof *upper);
    double *factor = gk_alloc(side * side, sizeof *factor);
    for (size_t at = 0; at < side * side; at++) {
        upper[at] = at % side < at / side ? NAN : matrix[at];
        factor[at] = NAN;
    }
    gk_inverse_factor(spread, upper, side, factor);
    free(upper);
    return factor;
}

// V M V' is the identity, apart from the rows of the copies.
static void check_whitens(size_t side, size_t copies) {
    gk_test_context("side %zu, %zu copies", side, copies);
    double *matrix = correlations(side, copies);
    double *factor = factor_of_upper_triangle(matrix, side);
    long double *product = gk_alloc(side, sizeof *product);
    for (size_t row = 0; row < side; row++) {
        for (size_t column = 0; column < side; column++) {
            double entry = factor[row * side + column];
            GK_CHECK(column > row ? entry == 0 : isfinite(entry));
            product[column] = 0;
            for (size_t at = 0; at <= row; at++) {
                product[column] +=
                    (long double)factor[row * side + at] * matrix[at * side + column];
            }
        }
        for (size_t other = 0; other <= row; other++) {
            long double entry = 0;
            for (size_t at = 0; at <= other; at++) {
                entry += product[at] * factor[other * side + at];
            }
            bool is_copy = row + copies >= side;
            GK_CHECK_NEAR((double)entry, row == other && !is_copy, is_copy ? 0.5 : 1e-11);
        }
    }
    free(product);
    free(factor);
    free(matrix);
}

static void the_factor_whitens_the_matrix(void) {
    static const size_t sides[] = {8, 40, 48, 56, 96, 152, SHARED_SIDE};
    for (size_t at = 0; at < sizeof sides / sizeof *sides; at++) {
        check_whitens(sides[at], 0);
    }
}

static void a_singular_matrix_gets_a_ridge(void) {
    check_whitens(8, 1);
    check_whitens(56, 20);
}

static void check_indefinite(size_t side) {
    double *matrix = gk_alloc_zeroed(side * side, sizeof *matrix);
    for (size_t at = 0; at < side; at++) {
        matrix[at * (side + 1)] = 1;
    }
    size_t twin = side / 2; // of the first column
    matrix[twin] = 1 + 1e-6;
    double *factor = factor_of_upper_triangle(matrix, side);
    GK_CHECK(factor[twin * (side + 1)] > 50 && factor[twin * (side + 1)] < 1e4);
    GK_CHECK_NEAR(factor[side * side - 1], 1, 1e-3);
    free(factor);
    free(matrix);
}

static void an_indefinite_matrix_gets_a_larger_one(void) {
    check_indefinite(8);
    check_indefinite(SHARED_SIDE);
}

static void a_matrix_that_overflowed_gives_the_identity(void) {
    enum { SIDE = 16 };
    double *matrix = correlations(SIDE, 0);
    matrix[3] = NAN;
    double *factor = factor_of_upper_triangle(matrix, SIDE);
    for (size_t at = 0; at < (size_t)SIDE * SIDE; at++) {
        GK_CHECK_NEAR(factor[at], at % (SIDE + 1) == 0, 0);
    }
    free(factor);
    free(matrix);
}

// With ones on the diagonal and c elsewhere, the least eigenvalue is 1 + (side - 1) c for c below
// 0.
static void definiteness_follows_the_least_eigenvalue(void) {
    for (size_t side = 8; side <= SHARED_SIDE; side += 48) {
        for (int sign = -1; sign <= 1; sign += 2) {
            double *matrix = gk_alloc(side * side, sizeof *matrix);
            for (size_t at = 0; at < side * side; at++) {
                matrix[at] = at % (side + 1) == 0 ? 1 : (sign * 1e-6 - 1) / (double)(side - 1);
            }
            GK_CHECK_EQUAL(gk_is_positive_definite(spread, matrix, side), sign > 0);
            free(matrix);
        }
    }
}

// Each rank holds the matrix times one more than its number.
static void the_ranks_triangles_add_up(void) {
    enum { SIDE = 24 };
    double matrix[SIDE * SIDE];
    for (size_t at = 0; at < (size_t)SIDE * SIDE; at++) {
        matrix[at] = (double)(at * (gk_rank() + 1));
    }
    gk_add_triangles_across(spread, matrix, SIDE);
    size_t in_all = gk_rank_count() * (gk_rank_count() + 1) / 2;
    for (size_t at = 0; at < (size_t)SIDE * SIDE; at++) {
        GK_CHECK(at % SIDE < at / SIDE || matrix[at] == (double)(at * in_all));
    }
}

static void flush_results(void) {
    fflush(stdout);
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "--mpi") == 0) {
        gk_ranks_join();
        spread = gk_spread_of(0);
    }
    GK_RUN(the_ranks_triangles_add_up);
    GK_RUN(definiteness_follows_the_least_eigenvalue);
    GK_RUN(the_factor_whitens_the_matrix);
    GK_RUN(a_singular_matrix_gets_a_ridge);
    GK_RUN(an_indefinite_matrix_gets_a_larger_one);
    GK_RUN(a_matrix_that_overflowed_gives_the_identity);
    gk_spread_free(spread);
    int status = gk_test_finish();
    gk_ranks_leave(flush_results, status);
    return status;
}
