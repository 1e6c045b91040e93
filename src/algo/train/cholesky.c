// Eliminating [matrix | identity] row by row leaves [U | V], where U is Cholesky's factor and V is
// the inverse of its transpose.
#include "algo/train/cholesky.h"

#include "common/memory.h"
#include "kernels/cpu/product.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BAND = 48 };

_Static_assert(BAND % GK_PITCH_STEP == 0, "bands begin at whole vectors");

typedef struct {
    size_t side;
    size_t pitch; // 2 * side, or side if only U is wanted
    double *lines;
    double *multipliers; // BAND * side
} tableau;

static size_t line_end(const tableau *table, size_t lines_done) {
    return gk_least(table->side + lines_done, table->pitch);
}

// Takes the finished lines from `first_done` up to `end_done` out of `count` lines from `first`.
static void eliminate(const tableau *table, size_t first, size_t count, size_t first_done,
                      size_t end_done) {
    size_t pitch = table->pitch;
    size_t depth = end_done - first_done;
    for (size_t done = 0; done < depth; done++) {
        for (size_t line = 0; line < count; line++) {
            table->multipliers[done * count + line] =
                -table->lines[(first_done + done) * pitch + first + line];
        }
    }
    // U is zero to the left of these columns, and V to their right.
    size_t column = first / GK_PITCH_STEP * GK_PITCH_STEP;
    gk_add_product(gk_isa_best(), &(gk_product){.rows = count,
                                                .columns = line_end(table, end_done) - column,
                                                .depth = depth,
                                                .left = table->multipliers,
                                                .left_row_step = 1,
                                                .left_depth_step = count,
                                                .right = table->lines + first_done * pitch + column,
                                                .right_pitch = pitch,
                                                .sums = table->lines + first * pitch + column,
                                                .sums_pitch = pitch});
}

static bool eliminate_all(const tableau *table, double least_pivot) {
    size_t side = table->side;
    for (size_t row = 0; row < side; row++) {
        size_t band = row / BAND * BAND;
        if (row == band) {
            eliminate(table, band, gk_least(BAND, side - band), 0, band);
        }
        eliminate(table, row, 1, band, row);
        double *line = table->lines + row * table->pitch;
        if (!(line[row] > least_pivot)) {
            return false;
        }
        double reciprocal = 1 / sqrt(line[row]);
        for (size_t column = row; column < line_end(table, row + 1); column++) {
            line[column] *= reciprocal;
        }
    }
    return true;
}

bool gk_is_positive_definite(double *matrix, size_t side) {
    tableau table = {side, side, NULL, gk_alloc(BAND, side * sizeof(double))};
    table.lines = matrix;
    bool is_definite = eliminate_all(&table, 0);
    free(table.multipliers);
    return is_definite;
}

void gk_scale_to_unit_diagonal(double *matrix, size_t side, const double *scales) {
    for (size_t row = 0; row < side; row++) {
        double *line = matrix + row * side;
        line[row] = 1;
        for (size_t column = row + 1; column < side; column++) {
            line[column] = line[column] * scales[row] * scales[column];
        }
    }
}

static bool factorise(const tableau *table, const double *matrix, double ridge) {
    size_t side = table->side;
    for (size_t row = 0; row < side; row++) {
        double *line = table->lines + row * table->pitch;
        memset(line, 0, table->pitch * sizeof *line);
        memcpy(line + row, matrix + row * side + row, (side - row) * sizeof *line);
        line[row] += ridge;
        line[side + row] = 1;
    }
    return eliminate_all(table, ridge / 2);
}

void gk_inverse_factor(const double *matrix, size_t side, double *factor) {
    tableau table = {side, 2 * side, gk_alloc_big(2 * side, side * sizeof(double)),
                     gk_alloc(BAND, side * sizeof(double))};
    double ridge = 0x1p-47;
    bool is_done = factorise(&table, matrix, ridge);
    while (!is_done && ridge < 1) {
        ridge *= 64;
        is_done = factorise(&table, matrix, ridge);
    }
    memset(factor, 0, side * side * sizeof *factor);
    for (size_t row = 0; row < side; row++) {
        // Only a matrix that overflowed cannot be factorised, and the identity stands in for it.
        factor[row * side + row] = 1;
        if (is_done) {
            memcpy(factor + row * side, table.lines + (2 * row + 1) * side,
                   (row + 1) * sizeof *factor);
        }
    }
    gk_free_big(table.lines);
    free(table.multipliers);
}
