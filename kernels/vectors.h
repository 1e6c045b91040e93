// Vectors of parameters, kept where the rows are, so that a solver moves only scalars between the
// host and a card. Sums have an order that depends on the vectors' shape alone.
#ifndef GK_KERNELS_VECTORS_H
#define GK_KERNELS_VECTORS_H

#include "common/sizes.h"
#include "kernels/gpu.h"

GK_BEGIN_C

enum {
    GK_PITCH_STEP = 8,
    GK_MOST_TERMS = 40, // or pairs, in one call
};

GK_INLINE size_t gk_pitch_for(size_t count) {
    return gk_ceil_div(count, GK_PITCH_STEP) * GK_PITCH_STEP;
}

typedef struct {
    double factor;
    const double *vector;
    const double *times; // another vector to multiply by, element by element; may be NULL
} gk_term;

typedef struct {
    const double *left;
    const double *right;
} gk_vector_pair;

// A vector is `rows` rows of `pitch` values. Pointers into `storage` are the device's own.
typedef struct {
    const struct gk_vector_ops *ops;
    gk_gpu *gpu;
    size_t rows;
    size_t pitch; // a multiple of GK_PITCH_STEP
    size_t storage_size;
    double *storage;
    void *state;
    const gk_spread *spread; // of ranks that hold the same vectors and may share out the work
} gk_vectors;

typedef struct gk_vector_ops {
    // Sets `storage` to that many zeros. False when the device lacks the memory.
    bool (*open)(gk_vectors *vectors);
    void (*close)(gk_vectors *vectors);

    void (*put)(const gk_vectors *vectors, double *to, const double *host, size_t count);
    void (*get)(const gk_vectors *vectors, double *host, const double *from, size_t count);

    // The sum of the terms, among which the target may be.
    void (*combine)(const gk_vectors *vectors, double *target, const gk_term *terms, size_t count);

    void (*dots)(const gk_vectors *vectors, const gk_vector_pair *pairs, size_t count,
                 double *results);

    // Takes the source as rows of `side` values, and multiplies each by a square matrix.
    void (*transform)(const gk_vectors *vectors, double *target, const double *source,
                      const double *matrix, size_t side);

    // Subtracts the mean of the rows from each.
    void (*balance)(const gk_vectors *vectors, double *vector);
} gk_vector_ops;

GK_INLINE size_t gk_vector_length(const gk_vectors *vectors) {
    return vectors->rows * vectors->pitch;
}

extern const gk_vector_ops gk_cpu_vector_ops;

GK_END_C

#endif
