// By power iteration on a sample of the rows.
#include "algo/train/solvers/widest_variance.h"

#include "common/memory.h"
#include "kernels/cpu/logreg/design.h"
#include "kernels/cpu/simd/product.h"

#include <stdlib.h>

enum { SAMPLE_ROWS = 512, ROUNDS = 8 };

double gk_widest_variance(const gk_train_problem *problem) {
    size_t columns = problem->data.rows.width + 1;
    size_t sampled = gk_least(gk_row_total(problem), SAMPLE_ROWS);
    gk_random random = gk_random_stream(0, 0, 0);
    gk_shuffle order = gk_shuffle_of(gk_random_bits(&random), gk_row_total(problem));
    size_t own = 0;
    size_t *chosen = gk_own_rows_among(&problem->data.rows, order, sampled, &own);
    gk_row_copies copies = gk_row_copies_gather(&problem->data, chosen, own);
    gk_logreg_problem sample = gk_problem_on(&problem->data, &copies);
    sample.classes = 2; // for one score
    const gk_design_kernel *kernel =
        sample.sparse ? &gk_sparse_design_kernel : &gk_dense_design_kernel;
    void *design = kernel->open(&sample, problem->units);

    double *direction = gk_alloc(columns, sizeof *direction);
    for (size_t column = 0; column < columns; column++) {
        direction[column] = gk_random_unit(&random);
    }
    double length = sqrt(gk_host_dot(direction, direction, columns));
    for (int round = 0; round < ROUNDS && length > 0; round++) {
        double along[SAMPLE_ROWS];
        for (size_t column = 0; column < columns; column++) {
            direction[column] *= problem->units[column] / length / (double)sampled;
        }
        kernel->multiply(design, direction, along);
        kernel->multiply_transposed(design, GK_VALUES, along, direction);
        gk_reduce_across(problem->data.rows.spread, direction, columns, GK_ADD_NUMBERS);
        for (size_t column = 0; column < columns; column++) {
            direction[column] *= problem->units[column];
        }
        length = sqrt(gk_host_dot(direction, direction, columns));
    }
    free(direction);
    kernel->close(design);
    gk_row_copies_free(&copies);
    gk_free_big(chosen);
    return fmax(length, 1);
}
