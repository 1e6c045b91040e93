// On every back end, rows of a compact type give the bits that the same values give as float32.
#include "kernels/kmeans_problem.h"
#include "rows/scaling.h"
#include "testing/back_ends.h"
#include "testing/digests.h"

// The widths cover the narrow screens, rows that are and are not whole fours, and each layout of
// training's fused passes. A card gets more rows, so that each of its blocks takes several tiles.
static const size_t widths[] = {1, 7, 8, 12, 15, 33, 100, 260, 768, 1025};
enum { WIDTHS = sizeof widths / sizeof *widths, CPU_VALUES = 6000, CARD_VALUES = 3000000 };

typedef uint64_t digest_of_job(const gk_back_end *back_end, gk_gpu *gpu, gk_rows rows,
                               size_t number);

// Whole numbers over all of a byte's range, or fractions down to float16's subnormals.
static double draw_value(gk_value_type type, size_t column, gk_test_random *random) {
    if (gk_value_size(type) == 1) {
        return (double)gk_test_below(random, 256) - (type == GK_INT8 ? 128 : 0);
    }
    return column % 5 == 4 ? 100 + gk_test_normal(random)
                           : ldexp(gk_test_normal(random), -(int)gk_test_below(random, 18));
}

static void check_job(digest_of_job *digest, const gk_back_end *back_end, gk_gpu *gpu) {
    static const gk_value_type types[] = {GK_FLOAT16, GK_BFLOAT16, GK_INT8, GK_UINT8};
    for (size_t number = 0; number < (size_t)4 * WIDTHS; number++) {
        gk_test_random random = {number};
        size_t width = widths[number / 4];
        size_t count = 41 + (gpu ? CARD_VALUES / (width + 100) : CPU_VALUES / (width + 20));
        gk_value_type type = types[(number + number / 4) % 4];
        void *compact = gk_alloc(count * width, gk_value_size(type));
        float *widened = gk_alloc(count * width, sizeof *widened);
        for (size_t at = 0; at < count * width; at++) {
            gk_set_value(type, compact, at, draw_value(type, at % width, &random));
            widened[at] = (float)gk_value_at(type, compact, at);
        }
        gk_test_context("%zu x %zu of %s", count, width, gk_value_type_name(type));
        GK_CHECK(
            digest(back_end, gpu, (gk_rows){compact, type, count, .width = width}, number) ==
            digest(back_end, gpu, (gk_rows){widened, GK_FLOAT32, count, .width = width}, number));
        free(widened);
        free(compact);
    }
}

static uint64_t cluster(const gk_back_end *back_end, gk_gpu *gpu, gk_rows rows, size_t number) {
    gk_row_norms norms = gk_row_norms_of(&rows);
    rows.norms = number % 4 == 3 ? norms.norms : NULL;
    gk_kmeans_problem problem = {.rows = rows, .k = 19, .spherical = rows.norms, .gpu = gpu};
    gk_column_stats *columns = gk_column_ranges_of(&rows);
    size_t culprit = 0;
    GK_CHECK(gk_kmeans_lay_out(&problem, columns, &culprit));
    bool is_able = gk_back_end_for_kmeans(&problem, back_end) != NULL;
    uint64_t digest = is_able ? lloyd_digest(back_end->kmeans, &problem) : 0;
    free(columns);
    gk_row_norms_free(&norms);
    return digest;
}

static uint64_t find(const gk_back_end *back_end, gk_gpu *gpu, gk_rows rows, size_t number) {
    static const size_t batches[] = {1, 3, 40, 40};
    gk_rows queries = gk_rows_slice(&rows, 1, batches[number % 4]);
    gk_measure measure = number % 4 == 3 ? GK_NEGATED_DOT : GK_SQUARED;
    gk_knn_problem problem = {rows, measure, 3, queries.count, .gpu = gpu};
    return search(back_end->knn, &problem, &queries, 0).digest;
}

static uint64_t mix_vector(uint64_t digest, const gk_vectors *vectors, const double *vector) {
    double *copy = gk_alloc(gk_vector_length(vectors), sizeof *copy);
    vectors->ops->get(vectors, copy, vector, gk_vector_length(vectors));
    for (size_t at = 0; at < gk_vector_length(vectors); at++) {
        digest = mix(digest, (uint64_t)gk_bits_of(copy[at]));
    }
    free(copy);
    return digest;
}

// A gradient in each precision, or an epoch of descent if the problem has replicas.
static uint64_t digest_passes(const gk_logreg_kernel *kernel, const gk_logreg_problem *problem) {
    size_t pitch = gk_logreg_pitch(problem);
    size_t length = gk_score_count(problem->classes) * pitch;
    gk_vectors vectors = {kernel->vectors, problem->gpu, length / pitch, pitch,
                          .storage_size = 2 * length};
    double *start = gk_alloc(length, sizeof *start);
    gk_test_random random = {length};
    for (size_t at = 0; at < length; at++) {
        start[at] = at % pitch <= problem->rows.width ? 1e-3 * gk_test_normal(&random) : 0;
    }
    GK_CHECK(kernel->vectors->open(&vectors));
    void *state = kernel->open(problem);
    double *other = vectors.storage + length;
    kernel->vectors->put(&vectors, vectors.storage, start, length);
    kernel->vectors->put(&vectors, other, start, length);
    uint64_t digest = 0;
    if (problem->replicas > 0) {
        gk_epoch epoch = {gk_shuffle_of(1, problem->rows.count), 1, other, other};
        kernel->epoch(state, &epoch, vectors.storage);
        digest = mix_vector(digest, &vectors, vectors.storage);
    }
    for (int precision = kernel->roughest; !problem->replicas && precision <= GK_EXACT;
         precision++) {
        gk_fit fit = kernel->evaluate(state, (gk_precision)precision, vectors.storage, other);
        digest = mix_vector(mix(digest, (uint64_t)gk_bits_of(fit.loss)), &vectors, other);
    }
    kernel->close(state);
    kernel->vectors->close(&vectors);
    free(start);
    return digest;
}

static uint64_t train(const gk_back_end *back_end, gk_gpu *gpu, gk_rows rows, size_t number) {
    static const size_t class_counts[] = {2, 10, 20, 3};
    size_t classes = class_counts[number % 4];
    gk_column_stats *columns = gk_column_stats_of(&rows);
    double *centre = gk_alloc(rows.width, sizeof *centre);
    double *reach = gk_alloc(rows.width, sizeof *reach);
    uint32_t *labels = gk_alloc(rows.count, sizeof *labels);
    for (size_t column = 0; column < rows.width; column++) {
        centre[column] = columns[column].mean;
        reach[column] =
            fmax(columns[column].max - centre[column], centre[column] - columns[column].min);
    }
    for (size_t row = 0; row < rows.count; row++) {
        labels[row] = (uint32_t)(mix(0, row) % classes);
    }
    gk_logreg_problem problem = {rows,
                                 centre,
                                 reach,
                                 labels,
                                 .heaviest = 1,
                                 .classes = classes,
                                 .replicas = number % 4 == 3 ? 2 : 0,
                                 .batch = 500,
                                 .gpu = gpu};
    bool is_able = gk_back_end_for_logreg(&problem, back_end) != NULL;
    uint64_t digest = is_able ? digest_passes(back_end->logreg, &problem) : 0;
    free(labels);
    free(reach);
    free(centre);
    free(columns);
    return digest;
}

static void check_back_end(const gk_back_end *back_end, gk_gpu *gpu) {
    if (back_end->kmeans) {
        check_job(cluster, back_end, gpu);
    }
    if (back_end->knn) {
        check_job(find, back_end, gpu);
    }
    check_job(train, back_end, gpu);
}

// The CPU's back ends all read rows through the same code.
static void the_cpu_gives_the_bits_of_float32(void) {
    check_back_end(gk_cpu_back_end(gk_isa_best()), NULL);
}

int main(void) {
    GK_RUN(the_cpu_gives_the_bits_of_float32);
    gk_test_each_cuda_kernel(GK_TRAINING, check_back_end, "gives the bits of float32");
    return gk_test_finish();
}
