// The source of gk_cpu_ops' matrix products. ops_body.h includes it once for each type, having
// defined the names that are undefined at the end.
#define MOST_TILE_ROWS 8
#define MOST_TILE_VECTORS 3
#define LANES (sizeof(VECTOR) / sizeof(ELEMENT))

// `rows` and `vectors` are constants wherever this is inlined.
TARGET static inline __attribute__((always_inline)) void
NAMED(add_tile)(const PRODUCT *product, size_t first_row, size_t rows, size_t vectors) {
    const ELEMENT *left = product->left + first_row * product->left_row_step;
    const ELEMENT *right = product->right;
    ELEMENT *target = product->sums + first_row * product->sums_pitch;
    VECTOR sums[MOST_TILE_ROWS][MOST_TILE_VECTORS];
    UNROLLED for (size_t row = 0; row < rows; row++) {
        UNROLLED for (size_t vector = 0; vector < vectors; vector++) {
            sums[row][vector] = ((UNALIGNED *)(target + row * product->sums_pitch))[vector];
        }
    }
    for (size_t step = 0; step < product->depth; step++) {
        UNROLLED for (size_t row = 0; row < rows; row++) {
            VECTOR factor = left[row * product->left_row_step] - (VECTOR){0};
            UNROLLED for (size_t vector = 0; vector < vectors; vector++) {
                sums[row][vector] =
                    PLUS_PRODUCT(sums[row][vector], factor, ((const UNALIGNED *)right)[vector]);
            }
        }
        left += product->left_depth_step;
        right += product->right_pitch;
    }
    UNROLLED for (size_t row = 0; row < rows; row++) {
        UNROLLED for (size_t vector = 0; vector < vectors; vector++) {
            ((UNALIGNED *)(target + row * product->sums_pitch))[vector] = sums[row][vector];
        }
    }
}

TARGET static inline __attribute__((always_inline)) void NAMED(add_strip)(const PRODUCT *strip,
                                                                          size_t vectors) {
    size_t tallest = vectors == 1 ? MOST_TILE_ROWS : TILE_SCALARS;
    size_t first = 0;
    for (; first + tallest <= strip->rows; first += tallest) {
        NAMED(add_tile)(strip, first, tallest, vectors);
    }
    for (; first + 2 <= strip->rows; first += 2) {
        NAMED(add_tile)(strip, first, 2, vectors);
    }
    if (first < strip->rows) {
        NAMED(add_tile)(strip, first, 1, vectors);
    }
}

TARGET static void NAMED(add_product)(const PRODUCT *product) {
    enum { CACHED_DEPTH = 128 }; // of a strip of `right` that stays in the first-level cache
    size_t vectors = gk_ceil_div(product->columns, LANES);
    for (size_t first = 0; first < product->depth; first += CACHED_DEPTH) {
        for (size_t vector = 0; vector < vectors; vector += MOST_TILE_VECTORS) {
            PRODUCT strip = *product;
            strip.depth = gk_least(product->depth - first, CACHED_DEPTH);
            strip.left += first * product->left_depth_step;
            strip.right += first * product->right_pitch + vector * LANES;
            strip.sums += vector * LANES;
            if (vectors - vector >= 3) {
                NAMED(add_strip)(&strip, 3);
            } else if (vectors - vector == 2) {
                NAMED(add_strip)(&strip, 2);
            } else {
                NAMED(add_strip)(&strip, 1);
            }
        }
    }
}

#undef NAMED
#undef PRODUCT
#undef ELEMENT
#undef VECTOR
#undef UNALIGNED
#undef PLUS_PRODUCT
