// The loss and its derivatives on the card, for dense rows and sparse, against the reference code.
#include "algo/train/newton_cg/loss.h"
#include "common/error.h"
#include "common/memory.h"
#include "kernels/cuda/back_ends.h"
#include "kernels/ref/design.h"
#include "testing/card.h"

typedef struct {
    size_t rows;
    size_t width;
    size_t classes;
    double decay;       // column c has an entry in one of (c + 1)^decay rows
    gk_value_type type; // which holds every value
    bool folds;         // columns that have zeros get centres too, and rows get weights
} shape;

static const shape shapes[] = {
    {1, 1, 2, 1, GK_FLOAT64, false},
    {0, 5, 5, 1, GK_FLOAT64, true}, // a rank's share of nothing
    {300, 40, 2, 1, GK_FLOAT32, true},
    {200, 70, 3, 1, GK_FLOAT16, true},
    {500, 90, 77, 1, GK_FLOAT64, false},
    {60, 40001, 2, 0.3, GK_FLOAT64, true},  // more columns than shared memory holds, in long rows
    {70001, 91, 2, 2, GK_FLOAT32, false},   // several tiles of hot columns
    {70001, 24, 19, 2, GK_FLOAT16, false}}; // and of cold ones

static gk_gpu *gpu;

typedef struct {
    gk_train_problem problem;
    gk_sparse_rows entries;
    void *values;
    uint32_t *labels;
    size_t lanes;
    gk_test_random random;
} bench;

static void fill_row(bench *at, shape size, size_t row, double *values) {
    size_t count = at->entries.starts[row];
    for (size_t column = 0; column < size.width; column++) {
        values[column] = 0;
        if (gk_test_uniform(&at->random) * pow((double)column + 1, size.decay) < 1) {
            double value = gk_test_normal(&at->random);
            values[column] = (size.type == GK_FLOAT64 ? value : round(8 * value) / 8) +
                             (column == 0 ? at->problem.centre[0] : 0);
            at->entries.columns[count] = (uint32_t)column;
            at->entries.values[count++] = values[column];
        }
    }
    at->entries.starts[row + 1] = count;
    at->labels[row] = (uint32_t)gk_test_below(&at->random, size.classes);
    at->problem.weights[row] = row % 7 == 3 ? 0 : 2 * gk_test_uniform(&at->random);
}

// Column 0 has no zeros, and as large an offset as its type allows.
static void open_bench(bench *at, shape size) {
    size_t row_bytes = size.width * gk_value_size(size.type);
    *at = (bench){.entries = gk_sparse_alloc(size.rows, size.width, size.rows * size.width),
                  .values = gk_alloc(size.rows + 1, row_bytes),
                  .labels = gk_alloc(size.rows + 1, sizeof(uint32_t)),
                  .lanes = gk_lanes_for(gk_score_count(size.classes)),
                  .random = {size.rows}};
    gk_train_problem *problem = &at->problem;
    *problem = (gk_train_problem){.scores = gk_score_count(size.classes),
                                  .units = gk_alloc(size.width + 1, sizeof(double)),
                                  .centre = gk_alloc(size.width, sizeof(double)),
                                  .reach = gk_alloc(size.width, sizeof(double)),
                                  .weights = gk_alloc_big(size.rows + 1, sizeof(double))};
    for (size_t column = 0; column < size.width; column++) {
        problem->centre[column] = size.folds ? gk_test_normal(&at->random) : 0;
        problem->reach[column] = 12;
        problem->units[column] = 0.5 + gk_test_uniform(&at->random);
    }
    problem->centre[0] = size.type == GK_FLOAT64 ? 1e9 : size.type == GK_FLOAT32 ? 1e6 : 100;
    double *values = gk_alloc(size.width, sizeof *values);
    for (size_t row = 0; row < size.rows; row++) {
        fill_row(at, size, row, values);
        gk_store_values(size.type, values, size.width, (char *)at->values + row * row_bytes);
    }
    free(values);
    problem->data = (gk_logreg_problem){{at->values, size.type, size.rows, .width = size.width},
                                        problem->centre,
                                        problem->reach,
                                        at->labels,
                                        size.folds ? problem->weights : NULL,
                                        .classes = size.classes,
                                        .gpu = gpu};
}

static void close_bench(bench *at) {
    gk_train_problem_release(&at->problem);
    gk_sparse_free(&at->entries);
    free(at->values);
    free(at->labels);
}

static double *random_vector(bench *at, size_t columns) {
    double *vector = gk_alloc_zeroed(columns * at->lanes, sizeof *vector);
    for (size_t place = 0; place < columns * at->lanes; place++) {
        bool is_padding = place % at->lanes >= at->problem.scores;
        vector[place] = is_padding ? 0 : gk_test_normal(&at->random) / sqrt((double)columns);
    }
    return vector;
}

// Five vectors by column, and then six numbers.
enum { VECTORS = 5, NUMBERS = 6 };

static double *all_results(const bench *at, const gk_design_kernel *kernel, const double *point,
                           const double *direction) {
    gk_loss *loss = gk_loss_open(&at->problem, kernel);
    if (!loss) {
        gk_fail(GK_EXIT_DEVICE, "the design did not fit the memory that it asked for");
    }
    size_t length = loss->design.columns * at->lanes;
    double *results = gk_alloc(VECTORS * length + NUMBERS, sizeof *results);
    memset(results, 0xff, VECTORS * length * sizeof *results);
    gk_fit fit = gk_loss_evaluate(loss, point);
    gk_loss_gradient(loss, results);
    gk_loss_diagonal(loss, results + length);
    gk_loss_gradient_terms(loss, GK_MAGNITUDES, results + 2 * length);
    gk_loss_gradient_terms(loss, GK_PRESENCES, results + 3 * length);
    double curvature = gk_loss_hessian_product(loss, loss->design, direction, results + 4 * length);
    double slope = gk_loss_set_direction(loss, loss->design, direction);
    gk_line_point probed = gk_loss_along(loss, 0.7);
    double numbers[NUMBERS] = {fit.loss, fit.errors, curvature, slope, probed.value, probed.slope};
    memcpy(results + VECTORS * length, numbers, sizeof numbers);
    gk_loss_close(loss);
    return results;
}

// A selection's Hessian is the whole one's, for directions that are zero elsewhere.
static void check_selection(const bench *at, const double *point, const double *direction,
                            double allowed) {
    gk_loss *loss = gk_loss_open(&at->problem, &gk_design_direct_kernel);
    size_t lanes = at->lanes;
    size_t length = loss->design.columns * lanes;
    uint32_t *columns = gk_alloc(loss->design.columns, sizeof *columns);
    double *padded = gk_alloc_zeroed(4 * length, sizeof *padded);
    double *picked = padded + length;
    double *expected = picked + length;
    double *given = expected + length;
    size_t count = 0;
    for (size_t column = (loss->design.columns - 1) % 3; column * lanes < length; column += 3) {
        memcpy(padded + column * lanes, direction + column * lanes, lanes * sizeof *padded);
        memcpy(picked + count * lanes, direction + column * lanes, lanes * sizeof *picked);
        columns[count++] = (uint32_t)column;
    }
    gk_loss_evaluate(loss, point);
    gk_design selection = {loss->kernel->card->select(loss->design.state, columns, count), count};
    gk_loss_hessian_product(loss, selection, picked, given);
    loss->kernel->close(selection.state);
    gk_loss_hessian_product(loss, loss->design, padded, expected);
    for (size_t place = 0; place < count * lanes; place++) {
        GK_CHECK_NEAR(given[place], expected[columns[place / lanes] * lanes + place % lanes],
                      allowed);
    }
    gk_loss_close(loss);
    free(columns);
    free(padded);
}

static void check_shape(shape size) {
    bench at;
    open_bench(&at, size);
    double *point = random_vector(&at, size.width + 1);
    double *direction = random_vector(&at, size.width + 1);
    double *expected = all_results(&at, &gk_design_ref_kernel, point, direction);
    size_t length = (size.width + 1) * at.lanes;
    double allowed = 1e-12 * (double)(size.rows + size.width);
    for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
        at.problem.data.sparse = is_sparse ? &at.entries : NULL;
        gk_gpu_limit_memory(gpu, gk_design_direct_kernel.card->ample_bytes(&at.problem.data));
        double *given = all_results(&at, &gk_design_direct_kernel, point, direction);
        double *again = all_results(&at, &gk_design_direct_kernel, point, direction);
        for (size_t place = 0; place < VECTORS * length + NUMBERS; place++) {
            gk_test_context("%s %zu x %zu, %zu classes: value %zu of vector %zu",
                            is_sparse ? "sparse" : "dense", size.rows, size.width, size.classes,
                            place % length, place / length);
            if (!GK_CHECK_NEAR(given[place], expected[place], allowed) ||
                !GK_CHECK(given[place] == again[place])) {
                break;
            }
        }
        check_selection(&at, point, direction, allowed);
        free(given);
        free(again);
    }
    free(point);
    free(direction);
    free(expected);
    close_bench(&at);
}

static void the_card_gives_the_references_answers_and_repeats_its_bits(void) {
    for (size_t number = 0; number < sizeof shapes / sizeof *shapes; number++) {
        check_shape(shapes[number]);
    }
    GK_CHECK(gk_gpu_held_bytes(gpu) == 0);
}

// Every allocation fails in turn, at one limit or another.
static void a_card_without_room_refuses_and_keeps_nothing(void) {
    bench at;
    open_bench(&at, shapes[2]);
    for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
        at.problem.data.sparse = is_sparse ? &at.entries : NULL;
        gk_loss *loss = NULL;
        size_t limit = 0;
        for (; !loss && GK_CHECK(limit < 1 << 20 && gk_gpu_held_bytes(gpu) == 0); limit += 1000) {
            gk_gpu_limit_memory(gpu, limit);
            loss = gk_loss_open(&at.problem, &gk_design_direct_kernel);
        }
        GK_CHECK(limit > at.problem.data.rows.count * 3 * sizeof(double));
        if (loss) {
            gk_loss_close(loss);
        }
    }
    gk_gpu_limit_memory(gpu, SIZE_MAX);
    close_bench(&at);
}

int main(void) {
    gpu = gk_gpu_start(0);
    GK_RUN_ON(gpu, the_card_gives_the_references_answers_and_repeats_its_bits);
    GK_RUN_ON(gpu, a_card_without_room_refuses_and_keeps_nothing);
    gk_gpu_stop(gpu);
    return gk_test_finish();
}
