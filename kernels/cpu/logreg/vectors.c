// Vectors of parameters in host memory.
#include "kernels/vectors.h"

#include "common/memory.h"
#include "kernels/cpu/simd/product.h"
#include "rows/simd.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

enum {
    PIECE = 1024, // values that stay in the cache while every term visits them
    PIECES_PER_TASK = 16,
    LEAST_DISTRIBUTED_WORK = 1 << 19, // a smaller product is done sooner than it is sent
};

static bool open_vectors(gk_vectors *vectors) {
    vectors->storage = gk_alloc_big(vectors->storage_size, sizeof(double));
    return true;
}

static void close_vectors(gk_vectors *vectors) {
    gk_free_big(vectors->storage);
}

static void copy(const gk_vectors *vectors, double *to, const double *from, size_t count) {
    (void)vectors;
    memcpy(to, from, count * sizeof *to);
}

typedef struct {
    size_t length;
    size_t count;
    double *target;
    const gk_term *terms;
    const gk_vector_pair *pairs;
} vector_job;

static void for_each_piece(gk_range_function *function, vector_job *job) {
    gk_parallel_ranges(gk_ceil_div(job->length, PIECE), PIECES_PER_TASK, function, job);
}

GK_ALSO_FOR("avx2")
static void combine_pieces(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const vector_job *job = context;
    for (size_t first = begin * PIECE; first < end * PIECE; first += PIECE) {
        size_t fours = gk_least(job->length - first, PIECE) / 4;
        gk_f64x4 sums[PIECE / 4];
        memset(sums, 0, fours * sizeof *sums);
        for (const gk_term *term = job->terms; term < job->terms + job->count; term++) {
            const gk_f64x4 *values = (const gk_f64x4 *)(term->vector + first);
            const gk_f64x4 *times = term->times ? (const gk_f64x4 *)(term->times + first) : NULL;
            double factor = term->factor;
            for (size_t at = 0; times && at < fours; at++) {
                sums[at] += factor * (values[at] * times[at]);
            }
            for (size_t at = 0; !times && at < fours; at++) {
                sums[at] += factor * values[at];
            }
        }
        memcpy(job->target + first, sums, fours * sizeof *sums);
    }
}

static void combine(const gk_vectors *vectors, double *target, const gk_term *terms, size_t count) {
    vector_job job = {.length = gk_vector_length(vectors), .count = count, .terms = terms};
    job.target = target;
    for_each_piece(combine_pieces, &job);
}

GK_ALSO_FOR("avx2")
static void dot_pieces(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const vector_job *job = context;
    for (size_t piece = begin; piece < end; piece++) {
        size_t fours = gk_least(job->length - piece * PIECE, PIECE) / 4;
        for (size_t pair = 0; pair < job->count; pair++) {
            const gk_f64x4 *left = (const gk_f64x4 *)(job->pairs[pair].left + piece * PIECE);
            const gk_f64x4 *right = (const gk_f64x4 *)(job->pairs[pair].right + piece * PIECE);
            gk_f64x4 even = {0};
            gk_f64x4 odd = {0};
            for (size_t at = 0; at < fours; at += 2) {
                even += left[at] * right[at];
                odd += left[at + 1] * right[at + 1];
            }
            even += odd;
            job->target[piece * job->count + pair] = (even[0] + even[1]) + (even[2] + even[3]);
        }
    }
}

static void dots(const gk_vectors *vectors, const gk_vector_pair *pairs, size_t count,
                 double *results) {
    vector_job job = {.length = gk_vector_length(vectors), .count = count, .pairs = pairs};
    size_t pieces = gk_ceil_div(job.length, PIECE);
    job.target = gk_alloc(pieces * count, sizeof(double));
    for_each_piece(dot_pieces, &job);
    for (size_t pair = 0; pair < count; pair++) {
        results[pair] = 0;
        for (size_t piece = 0; piece < pieces; piece++) {
            results[pair] += job.target[piece * count + pair];
        }
    }
    free(job.target);
}

// Each rank takes some of the columns, which leaves every sum as one process makes it.
static void transform(const gk_vectors *vectors, double *target, const double *source,
                      const double *matrix, size_t side) {
    size_t length = gk_vector_length(vectors);
    const gk_spread *spread = length * side >= LEAST_DISTRIBUTED_WORK ? vectors->spread : NULL;
    size_t share = spread ? gk_pitch_for(gk_ceil_div(side, gk_rank_count())) : side;
    size_t first = spread ? gk_least(gk_rank() * share, side) : 0;
    memset(target, 0, length * sizeof *target);
    gk_add_product(gk_isa_best(),
                   &(gk_product){length / side, gk_least(share, side - first), side, source, side,
                                 1, matrix + first, side, target + first, side});
    gk_reduce_across(spread, target, length * sizeof *target, GK_MERGE_BYTES);
}

static void balance(const gk_vectors *vectors, double *vector) {
    size_t pitch = vectors->pitch;
    double *sums = gk_alloc_zeroed(pitch, sizeof *sums);
    for (size_t row = 0; row < vectors->rows; row++) {
        for (size_t column = 0; column < pitch; column++) {
            sums[column] += vector[row * pitch + column];
        }
    }
    double share = 1 / (double)vectors->rows;
    for (size_t row = 0; row < vectors->rows; row++) {
        for (size_t column = 0; column < pitch; column++) {
            vector[row * pitch + column] -= sums[column] * share;
        }
    }
    free(sums);
}

const gk_vector_ops gk_cpu_vector_ops = {
    .open = open_vectors,
    .close = close_vectors,
    .put = copy,
    .get = copy,
    .combine = combine,
    .dots = dots,
    .transform = transform,
    .balance = balance,
};
