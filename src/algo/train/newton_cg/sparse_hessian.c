// The Hessian is A'A, where A is the set's columns with each row multiplied by the root of its
// curvature. Few of a row's entries are in the set, and a loop over so few ends when the processor
// does not expect it. So A is kept in chunks of rows, each sorted by the rows' lengths. If
// the set is small, A'A itself is formed.
//
// The chunks are cut into stripes, whose number depends on the problem's shape alone. Each sums its
// own rows in order, and then the stripes are summed in order.
#include "algo/train/newton_cg/sparse_hessian.h"

#include "common/memory.h"
#include "kernels/cpu/logreg/design.h"
#include "kernels/cpu/simd/product.h"
#include "rows/simd.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_ROWS = 2048,
    LENGTH_CLASSES = 48,
    MOST_STRIPES = 32,
    STRIPE_ENTRIES = 1 << 14,
    MOST_FORMED_COLUMNS = 1024,
};

// The value is in its column's unit, which keeps it within the range of float32.
typedef struct {
    uint32_t column;
    float value;
} entry;

struct gk_sparse_hessian {
    gk_loss *loss;
    uint32_t *renumbered; // each column's place in the set, or GK_NO_COLUMN
    entry *entries;       // each chunk has room for all that its rows have, and the intercept
    uint32_t *lengths;    // by row, in each chunk's order
    size_t chunks;
    atomic_size_t entry_count;
    atomic_size_t pair_count; // of entries in the same row

    size_t count; // of the set's columns
    size_t pitch; // of these four, which are one allocation
    double *units;
    double *centres;
    double *scaled; // the direction, in the columns' units
    double *product;

    size_t products; // with A, since the update
    bool is_formed;  // then `sums` holds the upper triangle of A'A
    double *sums;    // `length` for each stripe
    size_t length;
    size_t stripes;
    size_t capacity;
};

static size_t first_row_of(const gk_sparse_hessian *hessian, size_t chunk) {
    return gk_least(chunk * CHUNK_ROWS, hessian->loss->problem->data.rows.count);
}

static entry *entries_of(const gk_sparse_hessian *hessian, size_t chunk) {
    const size_t *starts = hessian->loss->problem->data.sparse->starts;
    size_t first = first_row_of(hessian, chunk);
    return hessian->entries + (starts[first] - starts[0] + first);
}

// Writes the row's entries of A, and returns how many there are. One that is not in the set is
// written too, and then overwritten, which saves a branch that could not be predicted.
static size_t pick_entries(const gk_sparse_hessian *hessian, size_t row, entry *picked,
                           double *values) {
    const gk_logreg_problem *data = &hessian->loss->problem->data;
    const gk_sparse_rows rows = *data->sparse;
    const uint32_t *renumbered = hessian->renumbered;
    double root =
        sqrt(gk_curvature_of(hessian->loss->residuals[row], gk_inverse_weight(data, row)));
    gk_will_touch(rows.values + rows.starts[row]);
    size_t count = 0;
    for (size_t at = rows.starts[row], end = rows.starts[row + 1]; at < end; at++) {
        uint32_t column = renumbered[rows.columns[at]];
        picked[count].column = column;
        values[count] = rows.values[at];
        count += column != GK_NO_COLUMN;
    }
    picked[count].column = (uint32_t)hessian->count - 1;
    values[count] = 1;
    count += hessian->units[hessian->count - 1] > 0;
    for (size_t at = 0; at < count; at++) {
        uint32_t column = picked[at].column;
        picked[at].value =
            (float)((values[at] - hessian->centres[column]) * hessian->units[column] * root);
    }
    return count;
}

// A counting sort.
static void build_chunk(void *context, size_t chunk, size_t worker) {
    (void)worker;
    gk_sparse_hessian *hessian = context;
    size_t first = first_row_of(hessian, chunk);
    size_t rows = first_row_of(hessian, chunk + 1) - first;
    entry *entries = entries_of(hessian, chunk);
    entry *picked = gk_alloc((size_t)(entries_of(hessian, chunk + 1) - entries), sizeof *picked);
    double *values = gk_alloc(hessian->count, sizeof *values);
    size_t pairs = 0;
    size_t starts[CHUNK_ROWS + 1] = {0};
    size_t next_row[LENGTH_CLASSES + 2] = {0};
    size_t next_entry[LENGTH_CLASSES + 2] = {0};
    for (size_t row = 0; row < rows; row++) {
        size_t length = pick_entries(hessian, first + row, picked + starts[row], values);
        starts[row + 1] = starts[row] + length;
        pairs += length * (length + 1) / 2;
        next_row[gk_least(length, LENGTH_CLASSES) + 1]++;
        next_entry[gk_least(length, LENGTH_CLASSES) + 1] += length;
    }
    for (size_t length = 1; length <= LENGTH_CLASSES; length++) {
        next_row[length] += next_row[length - 1];
        next_entry[length] += next_entry[length - 1];
    }
    for (size_t row = 0; row < rows; row++) {
        size_t length = starts[row + 1] - starts[row];
        size_t kind = gk_least(length, LENGTH_CLASSES);
        hessian->lengths[first + next_row[kind]++] = (uint32_t)length;
        memcpy(entries + next_entry[kind], picked + starts[row], length * sizeof(entry));
        next_entry[kind] += length;
    }
    hessian->entry_count += starts[rows];
    hessian->pair_count += pairs;
    free(values);
    free(picked);
}

gk_sparse_hessian *gk_sparse_hessian_open(gk_loss *loss) {
    const gk_train_problem *problem = loss->problem;
    const gk_sparse_rows *rows = problem->data.sparse;
    bool suits = loss->kernel == &gk_sparse_design_kernel && loss->lanes == 1;
    // With an intercept, only a column that has no zeros has a centre.
    for (size_t at = 0; suits && problem->units[rows->width] == 0 && at < rows->width; at++) {
        suits = problem->centre[at] == 0;
    }
    if (!suits) {
        return NULL;
    }
    gk_sparse_hessian *hessian = gk_alloc(1, sizeof *hessian);
    *hessian =
        (gk_sparse_hessian){loss, gk_alloc_big(rows->width + 1, sizeof(uint32_t)),
                            gk_alloc_big(gk_sparse_entries(rows) + rows->count, sizeof(entry)),
                            gk_alloc_big(rows->count, sizeof(uint32_t)),
                            .chunks = gk_ceil_div(rows->count, CHUNK_ROWS)};
    return hessian;
}

void gk_sparse_hessian_close(gk_sparse_hessian *hessian) {
    if (hessian) {
        gk_free_big(hessian->renumbered);
        gk_free_big(hessian->entries);
        gk_free_big(hessian->lengths);
        free(hessian->units);
        free(hessian->sums);
        free(hessian);
    }
}

void gk_sparse_hessian_update(gk_sparse_hessian *hessian, const uint32_t *columns, size_t count) {
    const gk_train_problem *problem = hessian->loss->problem;
    hessian->count = count;
    hessian->pitch = gk_pitch_for(count) + GK_PITCH_STEP; // so that no two share a cache line
    free(hessian->units);
    hessian->units = gk_alloc_zeroed(4 * hessian->pitch, sizeof(double));
    hessian->centres = hessian->units + hessian->pitch;
    hessian->scaled = hessian->centres + hessian->pitch;
    hessian->product = hessian->scaled + hessian->pitch;
    memset(hessian->renumbered, 0xff, problem->data.rows.width * sizeof(uint32_t)); // GK_NO_COLUMN
    for (size_t at = 0; at < count; at++) {
        hessian->renumbered[columns[at]] = (uint32_t)at;
        hessian->units[at] = problem->units[columns[at]];
        hessian->centres[at] = problem->centre[columns[at]];
    }
    hessian->entry_count = hessian->pair_count = 0;
    hessian->products = 0;
    hessian->is_formed = false;
    gk_parallel_for(hessian->chunks, build_chunk, hessian);
}

static inline void add_product(const gk_sparse_hessian *hessian, const entry *entries,
                               size_t length, double *restrict sums) {
    double product = 0;
    for (size_t at = 0; at < length; at++) {
        product += entries[at].value * hessian->scaled[entries[at].column];
    }
    for (size_t at = 0; at < length; at++) {
        sums[entries[at].column] += product * entries[at].value;
    }
}

// To the upper triangle, two of its rows at a time, which halves the short loops.
static inline void add_outer_product(const gk_sparse_hessian *hessian, const entry *entries,
                                     size_t length, double *restrict sums) {
    size_t first = 0;
    for (; first + 2 <= length; first += 2) {
        double *restrict upper = sums + entries[first].column * hessian->pitch;
        double *restrict lower = sums + entries[first + 1].column * hessian->pitch;
        double upper_factor = entries[first].value;
        double lower_factor = entries[first + 1].value;
        upper[entries[first].column] += upper_factor * upper_factor;
        for (size_t at = first + 1; at < length; at++) {
            size_t column = entries[at].column;
            double value = entries[at].value;
            upper[column] += upper_factor * value;
            lower[column] += lower_factor * value;
        }
    }
    if (first < length) {
        double value = entries[first].value;
        sums[entries[first].column * (hessian->pitch + 1)] += value * value;
    }
}

static void sum_stripe(void *context, size_t stripe, size_t worker) {
    (void)worker;
    const gk_sparse_hessian *hessian = context;
    double *sums = hessian->sums + stripe * hessian->length;
    memset(sums, 0, hessian->length * sizeof *sums);
    size_t end = hessian->chunks * (stripe + 1) / hessian->stripes;
    for (size_t chunk = hessian->chunks * stripe / hessian->stripes; chunk < end; chunk++) {
        const entry *entries = entries_of(hessian, chunk);
        gk_will_touch(entries);
        size_t stop = first_row_of(hessian, chunk + 1);
        for (size_t row = chunk * CHUNK_ROWS; row < stop; entries += hessian->lengths[row++]) {
            if (hessian->is_formed) {
                add_outer_product(hessian, entries, hessian->lengths[row], sums);
            } else {
                add_product(hessian, entries, hessian->lengths[row], sums);
            }
        }
    }
}

GK_ALSO_FOR("avx2")
static void add_stripes(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const gk_sparse_hessian *hessian = context;
    gk_f64x4 *sums = (gk_f64x4 *)hessian->sums;
    for (size_t stripe = 1; stripe < hessian->stripes; stripe++) {
        for (size_t at = begin; at < end; at++) {
            sums[at] += sums[stripe * hessian->length / 4 + at];
        }
    }
}

// Leaves `length` totals at the start of `sums`.
static void sum_rows(gk_sparse_hessian *hessian, size_t length) {
    hessian->length = length;
    hessian->stripes = gk_clamp(hessian->entry_count / gk_most(STRIPE_ENTRIES, 4 * length), 1,
                                gk_least(hessian->chunks, MOST_STRIPES));
    hessian->sums =
        gk_grow(hessian->sums, &hessian->capacity, hessian->stripes * length, sizeof(double));
    gk_parallel_for(hessian->stripes, sum_stripe, hessian);
    gk_parallel_ranges(length / 4, STRIPE_ENTRIES / hessian->stripes, add_stripes, hessian);
}

// The matrix is formed once the products have cost half as much as that does, if it is small enough
// to multiply by much faster.
static bool is_worth_forming(const gk_sparse_hessian *hessian) {
    size_t size = hessian->count * hessian->pitch;
    return hessian->count <= MOST_FORMED_COLUMNS && size <= 3 * hessian->entry_count &&
           4 * hessian->products * hessian->entry_count >= hessian->pair_count + size;
}

// Each row of the triangle is also a column, but its diagonal entry counts once.
GK_ALSO_FOR("avx2") static void multiply_formed(const gk_sparse_hessian *hessian) {
    const gk_f64x4 *scaled = (const gk_f64x4 *)hessian->scaled;
    gk_f64x4 *product = (gk_f64x4 *)hessian->product;
    memset(product, 0, hessian->pitch * sizeof(double));
    for (size_t row = 0; row < hessian->count; row++) {
        const double *values = hessian->sums + row * hessian->pitch;
        double own = hessian->scaled[row];
        double earlier = hessian->product[row];
        gk_f64x4 sums = {0};
        for (size_t at = row / 4; at < gk_ceil_div(hessian->count, 4); at++) {
            sums += ((const gk_f64x4 *)values)[at] * scaled[at];
            product[at] += ((const gk_f64x4 *)values)[at] * own;
        }
        hessian->product[row] = earlier + ((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
}

double gk_sparse_hessian_product(gk_sparse_hessian *hessian, const double *direction,
                                 double *product) {
    size_t count = hessian->count;
    const double *units = hessian->units;
    for (size_t at = 0; at < count; at++) {
        hessian->scaled[at] = units[at] > 0 ? direction[at] / units[at] : 0;
    }
    if (!hessian->is_formed) {
        hessian->is_formed = is_worth_forming(hessian);
        sum_rows(hessian, (hessian->is_formed ? count : 1) * hessian->pitch);
        hessian->products++;
        hessian->loss->passes++;
    }
    if (hessian->is_formed) {
        multiply_formed(hessian);
    }
    const double *sums = hessian->is_formed ? hessian->product : hessian->sums;
    for (size_t at = 0; at < count; at++) {
        product[at] = units[at] > 0 ? sums[at] / units[at] : 0;
    }
    gk_reduce_across(hessian->loss->problem->data.rows.spread, product, count, GK_ADD_NUMBERS);
    return gk_host_dot(direction, product, count);
}
