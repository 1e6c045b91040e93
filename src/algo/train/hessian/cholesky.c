// Blocked, left-looking Cholesky factorisation (Golub and Van Loan, Matrix Computations, 4.2).
// Eliminating [matrix | identity] row by row leaves [U | V], where U is the Cholesky factor and V
// is the inverse of its transpose. Both fit in one square, which is cut into bands of rows and
// strips of columns: a strip of U is last needed by the band in which the same strip of V begins.
//
// Given that strip, a band's other strips are independent, so threads and ranks share them out.
#include "algo/train/hessian/cholesky.h"

#include "common/memory.h"
#include "kernels/cpu/simd/product.h"
#include "runtime/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BAND = 48,
    LEAST_SHARED_WORK = 1 << 21,
    LEAST_DISTRIBUTED_SIDE = 8 * BAND, // a smaller square is done sooner than it is sent
};

_Static_assert(BAND % GK_PITCH_STEP == 0, "strips begin at whole vectors");

typedef struct {
    double *values; // from the square's first row
    size_t pitch;
    size_t width;
} strip;

typedef struct {
    double *square;
    size_t side;
    bool inverts; // false if only U is wanted
    bool is_distributed;

    // These describe the current band.
    size_t first;
    size_t end;
    strip copy;          // of its strip of U
    double *multipliers; // the copy, negated
    double reciprocals[BAND];
} elimination;

static elimination open_elimination(const gk_spread *spread, double *square, size_t side) {
    return (elimination){.square = square,
                         .side = side,
                         .is_distributed = spread && side >= LEAST_DISTRIBUTED_SIDE,
                         .copy = {gk_alloc(side, BAND * sizeof(double)), BAND, 0},
                         .multipliers = gk_alloc(side, BAND * sizeof(double))};
}

static void close_elimination(const elimination *job) {
    free(job->copy.values);
    free(job->multipliers);
}

static strip strip_at(const elimination *job, size_t column) {
    return (strip){job->square + column, job->side, gk_least(BAND, job->side - column)};
}

static size_t owner_of(const elimination *job, size_t column) {
    return job->is_distributed ? column / BAND % gk_rank_count() : gk_rank();
}

static void copy_rows(strip to, strip from, size_t first, size_t end) {
    for (size_t row = first; row < end; row++) {
        memcpy(to.values + row * to.pitch, from.values + row * from.pitch,
               from.width * sizeof(double));
    }
}

// Gives every rank's copy these rows of a strip, as its owner has them.
static void fetch_strip(elimination *job, size_t column, size_t first, size_t end) {
    strip source = strip_at(job, column);
    job->copy.pitch = job->copy.width = source.width;
    if (owner_of(job, column) == gk_rank()) {
        copy_rows(job->copy, source, first, end);
    }
    if (job->is_distributed) {
        gk_ranks_broadcast(job->copy.values + first * source.width,
                           (end - first) * source.width * sizeof(double), owner_of(job, column));
    }
}

// Subtracts multiples of the finished rows [first_done, first) from the band's rows [first, end).
static void eliminate(const elimination *job, strip part, size_t first_done, size_t first,
                      size_t end) {
    size_t step = job->copy.pitch;
    gk_add_product(gk_isa_best(),
                   &(gk_product){.rows = end - first,
                                 .columns = part.width,
                                 .depth = first - first_done,
                                 .left = job->multipliers + first_done * step + first - job->first,
                                 .left_row_step = 1,
                                 .left_depth_step = step,
                                 .right = part.values + first_done * part.pitch,
                                 .right_pitch = part.pitch,
                                 .sums = part.values + first * part.pitch,
                                 .sums_pitch = part.pitch});
}

// Factorises the band's diagonal block, and returns false if a pivot is not above `least_pivot`.
// Every rank does this for itself, so all get the same result.
static bool find_multipliers(elimination *job, double least_pivot) {
    fetch_strip(job, job->first, 0, job->end);
    size_t width = job->copy.width;
    for (size_t at = 0; at < job->first * width; at++) {
        job->multipliers[at] = -job->copy.values[at];
    }
    eliminate(job, job->copy, 0, job->first, job->end);
    for (size_t row = job->first, own = 0; row < job->end; row++, own++) {
        eliminate(job, job->copy, job->first, row, row + 1);
        double *entries = job->copy.values + row * width;
        if (!(entries[own] > least_pivot)) {
            return false;
        }
        job->reciprocals[own] = 1 / sqrt(entries[own]);
        for (size_t column = own; column < width; column++) {
            entries[column] *= job->reciprocals[own];
            job->multipliers[row * width + column] = -entries[column];
        }
    }
    return true;
}

static void finish_block(const elimination *job, size_t column) {
    strip part = strip_at(job, column);
    for (size_t row = job->first; column == job->first && row < job->end; row++) {
        memset(part.values + row * part.pitch, 0, part.width * sizeof(double));
        part.values[row * part.pitch + row - column] = 1;
    }
    // V is zero above its diagonal.
    eliminate(job, part, column > job->first ? 0 : column, job->first, job->end);
    for (size_t row = job->first; row < job->end; row++) {
        eliminate(job, part, job->first, row, row + 1);
        double reciprocal = job->reciprocals[row - job->first];
        for (size_t at = 0; at < part.width; at++) {
            part.values[row * part.pitch + at] *= reciprocal;
        }
    }
}

static void finish_blocks(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const elimination *job = context;
    for (size_t column = begin * BAND; column < end * BAND; column += BAND) {
        if ((job->inverts || column > job->first) && owner_of(job, column) == gk_rank()) {
            finish_block(job, column);
        }
    }
}

static bool eliminate_all(elimination *job, double least_pivot) {
    for (job->first = 0; job->first < job->side; job->first = job->end) {
        job->end = gk_least(job->first + BAND, job->side);
        if (!find_multipliers(job, least_pivot)) {
            return false;
        }
        gk_parallel_ranges(gk_ceil_div(job->side, BAND),
                           LEAST_SHARED_WORK / (job->end * BAND * BAND) + 1, finish_blocks, job);
    }
    return true;
}

bool gk_is_positive_definite(const gk_spread *spread, double *matrix, size_t side) {
    elimination job = open_elimination(spread, matrix, side);
    bool is_definite = eliminate_all(&job, 0);
    close_elimination(&job);
    return is_definite;
}

void gk_scale_to_unit_diagonal(double *matrix, size_t side, const double *scales) {
    for (size_t row = 0; row < side; row++) {
        double *entries = matrix + row * side;
        entries[row] = 1;
        for (size_t column = row + 1; column < side; column++) {
            entries[column] = entries[column] * scales[row] * scales[column];
        }
    }
}

static bool factorise(elimination *job, const double *matrix, double ridge) {
    size_t side = job->side;
    for (size_t row = 0; row < side; row++) {
        double *entries = job->square + row * side;
        memset(entries, 0, row * sizeof *entries);
        memcpy(entries + row, matrix + row * side + row, (side - row) * sizeof *entries);
        entries[row] += ridge;
    }
    return eliminate_all(job, ridge / 2);
}

static void collect_strips(elimination *job) {
    for (size_t column = 0; job->is_distributed && column < job->side; column += BAND) {
        fetch_strip(job, column, column, job->side);
        copy_rows(strip_at(job, column), job->copy, column, job->side);
    }
}

void gk_inverse_factor(const gk_spread *spread, const double *matrix, size_t side, double *factor) {
    elimination job = open_elimination(spread, factor, side);
    job.inverts = true;
    double ridge = 0x1p-47;
    bool is_done = factorise(&job, matrix, ridge);
    while (!is_done && ridge < 1) {
        ridge *= 64;
        is_done = factorise(&job, matrix, ridge);
    }
    collect_strips(&job);
    for (size_t row = 0; row < side; row++) {
        double *entries = factor + row * side;
        memset(entries + row + 1, 0, (side - row - 1) * sizeof *entries);
        // Only a matrix that overflowed cannot be factorised, and it gets the identity instead.
        if (!is_done) {
            memset(entries, 0, row * sizeof *entries);
            entries[row] = 1;
        }
    }
    close_elimination(&job);
}
