#include "kernels/cpu/simd/product.h"

#include "kernels/cpu/simd/ops.h"
#include "runtime/parallel.h"

enum {
    TASK_ROWS = 48,
    TASK_COLUMNS = 24 * GK_PITCH_STEP,
    LEAST_SHARED_WORK = 1 << 21,
};

typedef struct {
    const gk_cpu_ops *ops;
    const gk_product *whole;
    size_t column_tasks;
    size_t task_columns;
    bool skips_above; // the zeros of a triangle
    bool skips_below;
} shared_product;

static void add_part(void *context, size_t task, size_t worker) {
    (void)worker;
    const shared_product *shared = context;
    size_t row = task / shared->column_tasks * TASK_ROWS;
    size_t column = task % shared->column_tasks * shared->task_columns;
    gk_product part = *shared->whole;
    size_t skipped = shared->skips_above ? column : 0;
    part.rows = gk_least(part.rows - row, TASK_ROWS);
    part.columns = gk_least(part.columns - column, shared->task_columns);
    part.depth = shared->skips_below ? column + part.columns : part.depth - skipped;
    part.left += row * part.left_row_step + skipped * part.left_depth_step;
    part.right += skipped * part.right_pitch + column;
    part.sums += row * part.sums_pitch + column;
    shared->ops->add_product(&part);
}

static void add_parts(shared_product shared) {
    const gk_product *product = shared.whole;
    shared.column_tasks = gk_ceil_div(product->columns, shared.task_columns);
    if (product->rows * product->columns * product->depth < LEAST_SHARED_WORK) {
        shared.ops->add_product(product);
    } else {
        gk_parallel_for(gk_ceil_div(product->rows, TASK_ROWS) * shared.column_tasks, add_part,
                        &shared);
    }
}

void gk_add_product(gk_isa isa, const gk_product *product) {
    add_parts((shared_product){gk_cpu_ops_for(isa), product, .task_columns = TASK_COLUMNS});
}

void gk_add_triangular_product(gk_isa isa, const gk_product *product, bool is_upper) {
    add_parts(
        (shared_product){gk_cpu_ops_for(isa), product, 0, TASK_COLUMNS / 2, !is_upper, is_upper});
}

double gk_host_dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t at = 0; at < count; at++) {
        sum += a[at] * b[at];
    }
    return sum;
}

void gk_transpose(const double *from, size_t rows, size_t columns, size_t from_pitch, double *to,
                  size_t to_pitch) {
    enum { BAND = 8 }; // rows whose values fill one cache line of `to`
    for (size_t first = 0; first < rows; first += BAND) {
        size_t end = gk_least(rows, first + BAND);
        for (size_t column = 0; column < columns; column++) {
            for (size_t row = first; row < end; row++) {
                to[column * to_pitch + row] = from[row * from_pitch + column];
            }
        }
    }
}
