// The CPU's products with the design matrix, dense and sparse, against the reference code.
#include "common/memory.h"
#include "kernels/cpu/logreg/design.h"
#include "kernels/ref/design.h"
#include "runtime/parallel.h"
#include "testing/testing.h"

typedef struct {
    size_t rows;
    size_t width;
    size_t classes;
    bool folds; // columns that have zeros get centres too
} shape;

// The sparse kernel takes the fourth in stripes and the fifth in a tile. The last is a rank's share
// of nothing.
static const shape shapes[] = {{1, 1, 2, false},     {300, 40, 2, true},    {200, 70, 3, true},
                               {70001, 9, 2, false}, {700, 200, 77, false}, {0, 5, 5, true}};

typedef struct {
    gk_logreg_problem dense;
    gk_logreg_problem sparse;
    gk_sparse_rows entries;
    double *values;
    double *centre;
    double *units;
    uint32_t *labels;
    size_t lanes;
    gk_test_random random;
} bench;

// Column 0 has no zeros and a large offset, and later columns are ever rarer.
static void open_bench(bench *at, shape size) {
    gk_test_context("%zu x %zu, %zu classes", size.rows, size.width, size.classes);
    *at = (bench){.entries = gk_sparse_alloc(size.rows, size.width, size.rows * size.width),
                  .values = gk_alloc_zeroed(size.rows * size.width + 1, sizeof(double)),
                  .centre = gk_alloc(size.width, sizeof(double)),
                  .units = gk_alloc(size.width + 1, sizeof(double)),
                  .labels = gk_alloc(size.rows + 1, sizeof(uint32_t)),
                  .lanes = gk_lanes_for(gk_score_count(size.classes)),
                  .random = {size.rows}};
    for (size_t column = 0; column < size.width; column++) {
        at->centre[column] = column == 0 ? 1e9 : size.folds ? gk_test_normal(&at->random) : 0;
        at->units[column] = 0.5 + gk_test_uniform(&at->random);
    }
    at->units[size.width] = 1;
    for (size_t row = 0, count = 0; row < size.rows; at->entries.starts[++row] = count) {
        at->labels[row] = (uint32_t)gk_test_below(&at->random, size.classes);
        for (size_t column = 0; column < size.width; column++) {
            if (gk_test_below(&at->random, column + 1) == 0) {
                at->entries.columns[count] = (uint32_t)column;
                at->entries.values[count++] = at->values[row * size.width + column] =
                    gk_test_normal(&at->random) + (column == 0 ? 1e9 : 0);
            }
        }
    }
    at->dense = (gk_logreg_problem){
        .rows = {.values = at->values, .type = GK_FLOAT64, .count = size.rows, .width = size.width},
        .centre = at->centre,
        .labels = at->labels,
        .classes = size.classes};
    at->sparse = at->dense;
    at->sparse.rows.values = NULL;
    at->sparse.sparse = &at->entries;
}

static void close_bench(bench *at) {
    gk_sparse_free(&at->entries);
    free(at->values);
    free(at->centre);
    free(at->units);
    free(at->labels);
}

static double *random_vector(bench *at, size_t count) {
    double *vector = gk_alloc_zeroed(count * at->lanes + 1, sizeof *vector);
    for (size_t place = 0; place < count * at->lanes; place++) {
        bool is_padding = place % at->lanes >= gk_score_count(at->dense.classes);
        vector[place] = is_padding ? 0 : gk_test_normal(&at->random);
    }
    return vector;
}

// Returns X v, and then the four transposed products with r.
static double *all_products(const bench *at, const gk_design_kernel *kernel,
                            const gk_logreg_problem *problem, const double *v, const double *r) {
    size_t by_row = problem->rows.count * at->lanes;
    size_t by_column = (problem->rows.width + 1) * at->lanes;
    double *results = gk_alloc(by_row + 4 * by_column, sizeof *results);
    memset(results, 0xff, (by_row + 4 * by_column) * sizeof *results);
    void *state = kernel->open(problem, at->units);
    kernel->multiply(state, v, results);
    for (gk_entry_map map = GK_VALUES; map <= GK_PRESENCES; map++) {
        kernel->multiply_transposed(state, map, r, results + by_row + map * by_column);
    }
    kernel->close(state);
    return results;
}

static void products_are_the_references_at_any_thread_count(void) {
    for (size_t number = 0; number < 2 * sizeof shapes / sizeof *shapes; number++) {
        shape size = shapes[number / 2];
        bench at;
        open_bench(&at, size);
        const gk_design_kernel *kernel =
            number % 2 ? &gk_sparse_design_kernel : &gk_dense_design_kernel;
        const gk_logreg_problem *problem = number % 2 ? &at.sparse : &at.dense;
        double *v = random_vector(&at, size.width + 1);
        double *r = random_vector(&at, size.rows);
        double *expected = all_products(&at, &gk_design_ref_kernel, &at.dense, v, r);
        gk_set_thread_count(1);
        double *alone = all_products(&at, kernel, problem, v, r);
        gk_set_thread_count(3);
        double *shared = all_products(&at, kernel, problem, v, r);
        size_t length = (size.rows + 4 * (size.width + 1)) * at.lanes;
        GK_CHECK(memcmp(alone, shared, length * sizeof *alone) == 0);
        for (size_t place = 0; place < length; place++) {
            GK_CHECK_NEAR(alone[place], expected[place], 1e-13 * (double)(size.rows + size.width));
        }
        free(v);
        free(r);
        free(expected);
        free(alone);
        free(shared);
        close_bench(&at);
    }
}

// It is too wide for stripes, and too large to hold densely. Small whole numbers sum exactly.
static void several_tiles_sum_every_entry_once(void) {
    enum { ROWS = 70001, BAND = 9000, BANDS = 4, WIDTH = BANDS * BAND };
    gk_sparse_rows rows = gk_sparse_alloc(ROWS, WIDTH, (size_t)BANDS * ROWS);
    double *r = gk_alloc(ROWS, sizeof *r);
    double *zeros = gk_alloc_zeroed(WIDTH + 1, sizeof *zeros);
    double *expected = gk_alloc_zeroed(WIDTH + 1, sizeof *expected);
    double *given = gk_alloc(WIDTH + 1, sizeof *given);
    gk_test_random random = {1};
    for (size_t row = 0, at = 0; row < ROWS; rows.starts[++row] = at) {
        expected[WIDTH] += r[row] = (double)gk_test_below(&random, 9);
        for (size_t band = 0; band < BANDS; band++, at++) {
            rows.columns[at] = (uint32_t)(band * BAND + gk_test_below(&random, 1 + row % BAND));
            rows.values[at] = 1 + (double)gk_test_below(&random, 9);
            expected[rows.columns[at]] += rows.values[at] * r[row];
        }
    }
    gk_logreg_problem problem = {
        .rows = {.count = ROWS, .width = WIDTH}, .centre = zeros, .classes = 2, .sparse = &rows};
    void *state = gk_sparse_design_kernel.open(&problem, zeros);
    gk_sparse_design_kernel.multiply_transposed(state, GK_VALUES, r, given);
    gk_sparse_design_kernel.close(state);
    for (size_t column = 0; column <= WIDTH; column++) {
        GK_CHECK(given[column] == expected[column]);
    }
    gk_sparse_free(&rows);
    free(r);
    free(zeros);
    free(expected);
    free(given);
}

static void lazy_shrinking_takes_the_references_steps(void) {
    for (size_t classes = 2; classes <= 6; classes += 4) {
        bench at;
        open_bench(&at, (shape){103, 30, classes, false});
        at.sparse.replicas = 3;
        at.sparse.batch = 4;
        double units[32] = {0};
        double keeps[32] = {0};
        for (size_t column = 0; column <= 30; column++) {
            units[column] = at.units[column];
            keeps[column] = column < 30 ? 1 - 0.1 * gk_test_uniform(&at.random) : 1;
        }
        gk_epoch epoch = {gk_shuffle_of(7, 103), 0.05, units, keeps};
        size_t length = 31 * at.lanes;
        double *expected = random_vector(&at, 31);
        double *given = memcpy(gk_alloc(length, sizeof *given), expected, length * sizeof *given);
        gk_design_ref_kernel.epoch(&at.sparse, &epoch, expected);
        gk_sparse_design_kernel.epoch(&at.sparse, &epoch, given);
        for (size_t place = 0; place < length; place++) {
            GK_CHECK_NEAR(given[place], expected[place], 1e-12);
        }
        free(expected);
        free(given);
        close_bench(&at);
    }
}

int main(void) {
    GK_RUN(products_are_the_references_at_any_thread_count);
    GK_RUN(several_tiles_sum_every_entry_once);
    GK_RUN(lazy_shrinking_takes_the_references_steps);
    return gk_test_finish();
}
