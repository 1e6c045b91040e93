// The source of gk_cpu_ops' add_product, for ops_body.h to include.
#ifndef GK_KERNELS_CPU_SIMD_PRODUCT_BODY_H
#define GK_KERNELS_CPU_SIMD_PRODUCT_BODY_H

enum { MOST_TILE_ROWS = 8, MOST_TILE_VECTORS = 3 };

_Static_assert(GK_PITCH_STEP % DOUBLES == 0, "rows are whole vectors");

// `rows` and `vectors` are constants wherever this is inlined.
TARGET static inline __attribute__((always_inline)) void
add_tile(const gk_product *product, size_t first_row, size_t rows, size_t vectors) {
    const double *left = product->left + first_row * product->left_row_step;
    const double *right = product->right;
    double *target = product->sums + first_row * product->sums_pitch;
    doubles sums[MOST_TILE_ROWS][MOST_TILE_VECTORS];
    UNROLLED for (size_t row = 0; row < rows; row++) {
        UNROLLED for (size_t vector = 0; vector < vectors; vector++) {
            sums[row][vector] = ((unaligned_doubles *)(target + row * product->sums_pitch))[vector];
        }
    }
    for (size_t step = 0; step < product->depth; step++) {
        UNROLLED for (size_t row = 0; row < rows; row++) {
            doubles factor = left[row * product->left_row_step] - (doubles){0};
            UNROLLED for (size_t vector = 0; vector < vectors; vector++) {
                sums[row][vector] = plus_product(sums[row][vector], factor,
                                                 ((const unaligned_doubles *)right)[vector]);
            }
        }
        left += product->left_depth_step;
        right += product->right_pitch;
    }
    UNROLLED for (size_t row = 0; row < rows; row++) {
        UNROLLED for (size_t vector = 0; vector < vectors; vector++) {
            ((unaligned_doubles *)(target + row * product->sums_pitch))[vector] = sums[row][vector];
        }
    }
}

TARGET static inline __attribute__((always_inline)) void add_strip(const gk_product *strip,
                                                                   size_t vectors) {
    size_t tallest = vectors == 1 ? MOST_TILE_ROWS : TILE_SCALARS;
    size_t first = 0;
    for (; first + tallest <= strip->rows; first += tallest) {
        add_tile(strip, first, tallest, vectors);
    }
    for (; first + 2 <= strip->rows; first += 2) {
        add_tile(strip, first, 2, vectors);
    }
    if (first < strip->rows) {
        add_tile(strip, first, 1, vectors);
    }
}

TARGET static void add_product(const gk_product *product) {
    enum { CACHED_DEPTH = 128 }; // of a strip of `right` that stays in the first-level cache
    size_t vectors = gk_ceil_div(product->columns, DOUBLES);
    for (size_t first = 0; first < product->depth; first += CACHED_DEPTH) {
        for (size_t vector = 0; vector < vectors; vector += MOST_TILE_VECTORS) {
            gk_product strip = *product;
            strip.depth = gk_least(product->depth - first, CACHED_DEPTH);
            strip.left += first * product->left_depth_step;
            strip.right += first * product->right_pitch + vector * DOUBLES;
            strip.sums += vector * DOUBLES;
            if (vectors - vector >= 3) {
                add_strip(&strip, 3);
            } else if (vectors - vector == 2) {
                add_strip(&strip, 2);
            } else {
                add_strip(&strip, 1);
            }
        }
    }
}

#endif
