// Each screen is safe, in that scores keep within their bound, and useful, in that it decides most
// rows. That of AMX is also run in emulation.
#include "common/memory.h"
#include "kernels/cpu/kmeans/nearest.h"
#include "kernels/cpu/kmeans/seed_trials.h"
#include "kernels/cpu/knn/knn_scan.h"
#include "kernels/ref/kmeans.h"
#include "rows/row_access.h"
#include "testing/hard_data.h"
#include "testing/testing.h"

#include "kernels/cpu/simd/simd_baseline.h"
#include "testing/amx_emulation.h"

static gk_screen_format screen_format;

#include "device/back_ends.h"
#include "kernels/cpu/screen/amx_tile.h"
#include "kernels/cpu/screen/screen_body.h"

#include <stdatomic.h>

static const gk_cpu_ops *ops;
static const gk_screen_ops *screen;

typedef struct {
    double *values; // the rows, then the targets
    double *targets;
    uint32_t *nearest;
    gk_nearest_search search;
} scene;

static scene draw_scene(gk_hard_kind kind, uint64_t seed, size_t count, size_t k, size_t width) {
    scene made = {.values = gk_alloc((count + k) * width, sizeof(double)),
                  .nearest = gk_alloc_zeroed(count, sizeof(uint32_t)),
                  .search = {.ops = ops, .screen = screen, .k = k}};
    gk_hard_fill((gk_hard_data){kind, GK_FLOAT64, seed}, 0, count + k, width, made.values);
    made.targets = made.values + count * width;
    made.search.rows =
        (gk_rows){.values = made.values, .type = GK_FLOAT64, .count = count, .width = width};
    gk_test_context("%s, width %zu, seed %d", gk_hard_name(kind), width, (int)seed);
    return made;
}

static void clear_scene(scene *made) {
    gk_nearest_close(&made->search);
    free(made->nearest);
    free(made->values);
}

static void check_score(void *context, size_t row, size_t target, float score) {
    scene *test = context;
    const gk_nearest_search *search = &test->search;
    size_t width = search->rows.width;
    long double exact = 0;
    for (size_t column = 0; column < width; column++) {
        long double centre = search->frame.centre[column];
        long double x = (test->values[row * width + column] - centre) * search->frame.scale;
        long double c = (test->targets[target * width + column] - centre) * search->frame.scale;
        exact += c * (c / 2 - x);
    }
    long double row_slack = search->row_copy.slacks[row];
    long double target_slack = search->target_copy.slacks[target];
    GK_CHECK_THAT(!(exact < score - row_slack), "row %zu: %Lg is below %g", row, exact, score);
    GK_CHECK_THAT(!(exact > score + row_slack + 2 * target_slack), "row %zu: %Lg is above %g", row,
                  exact, score);
    test->nearest[row]++;
}

// The scene has one panel of rows.
static void check_scores(scene *test) {
    gk_nearest_search *search = &test->search;
    size_t rows = search->rows.count;
    gk_rows targets = gk_rows_slice(&search->rows, rows, search->k);
    gk_screen_copy_fill(&search->target_copy, &search->frame, &targets);
    float *panel = gk_screen_panels_alloc(&search->row_copy, 1);
    gk_screen_gather_run(&search->row_copy, 0, rows, panel);
    float limits[GK_MOST_ROW_LANES];
    for (size_t lane = 0; lane < GK_MOST_ROW_LANES; lane++) {
        limits[lane] = INFINITY;
    }
    screen->candidates(panel, rows, limits, &search->target_copy, check_score, test);
    for (size_t row = 0; row < rows; row++) {
        GK_CHECK_EQUAL(test->nearest[row], search->k);
    }
    free(panel);
}

static void scores_keep_within_their_bound(void) {
    static const size_t widths[] = {1, 2, 3, 16, 129, 1024};
    for (uint64_t seed = 0; seed < (uint64_t)GK_HARD_KINDS * 6 * 3; seed++) {
        scene test = draw_scene((gk_hard_kind)(seed / 18), seed, screen->row_lanes,
                                seed % 5 ? 2 : 35, widths[seed % 6]);
        gk_nearest_prepare(&test.search);
        check_scores(&test);
        clear_scene(&test);
    }
}

static void check_uncentred_scores(scene *test) {
    gk_nearest_search *search = &test->search;
    gk_nearest_prepare(search);
    memset(search->frame.centre, 0, search->rows.width * sizeof(double));
    gk_screen_copy_fill(&search->row_copy, &search->frame, &search->rows);
    check_scores(test);
}

// Random errors mostly cancel. Here every value is rounded the same way, by each amount in turn,
// and the vectors are parallel, so that the bound is all but met. The first value sets int8's unit.
static void the_bound_holds_when_every_rounding_adds_up(void) {
    enum { WIDTH = 96, TARGETS = 64 };
    size_t rows = screen->row_lanes;
    scene test = draw_scene(GK_HARD_UNIFORM, 0, rows, TARGETS, WIDTH);
    for (size_t at = 0; at < (rows + TARGETS) * WIDTH; at++) {
        size_t vector = at / WIDTH;
        double magnitude = at % WIDTH ? 1 + (double)(vector % 29) / 29 * 0x1p-7 : 1.49;
        test.values[at] = vector % 2 ? -magnitude : magnitude;
    }
    check_uncentred_scores(&test);
    clear_scene(&test);
}

static void sums_of_the_widest_rows_do_not_overflow(void) {
    enum { ROWS = 2, TARGETS = 2, WIDTH = GK_WIDEST_INT8_SCREEN };
    scene test = draw_scene(GK_HARD_UNIFORM, 0, ROWS, TARGETS, WIDTH);
    for (size_t at = 0; at < (size_t)(ROWS + TARGETS) * WIDTH; at++) {
        test.values[at] = at / WIDTH % 2 ? -1 : 1;
    }
    check_uncentred_scores(&test);
    clear_scene(&test);
}

static void offsets_and_magnitudes_do_not_blunt_the_screen(void) {
    enum { ROWS = 1000 };
    static const gk_hard_kind kinds[] = {GK_HARD_BLOBS,    GK_HARD_UNIFORM, GK_HARD_OFFSET,
                                         GK_HARD_OUTLIERS, GK_HARD_TINY,    GK_HARD_HUGE};
    for (size_t at = 0; at < sizeof kinds / sizeof *kinds; at++) {
        scene test = draw_scene(kinds[at], 2, ROWS, 200, 32);
        gk_nearest_prepare(&test.search);
        size_t rechecked = gk_find_nearest(&test.search, test.targets, test.nearest);
        GK_CHECK_THAT(rechecked < ROWS / (screen->format == GK_SCREEN_FLOAT32 ? 20 : 5),
                      "%zu rows were rechecked", rechecked);
        GK_CHECK(test.search.screen == screen);
        clear_scene(&test);
    }
}

static void find_and_check_nearest(scene *test) {
    gk_nearest_search *search = &test->search;
    size_t width = search->rows.width;
    gk_find_nearest(search, test->targets, test->nearest);
    for (size_t row = 0; row < search->rows.count; row++) {
        double distance = 0;
        GK_CHECK_EQUAL(test->nearest[row], gk_ref_nearest(test->values + row * width, test->targets,
                                                          search->k, width, &distance));
    }
}

// Each target creeps towards a row of its own. Rows lie near a line, where a move costs a margin
// all that the triangle inequality allows.
static void rows_are_passed_over_only_while_they_cannot_move(void) {
    enum { ROWS = 300, K = 35, WIDTH = 10, MOVES = 16 };
    for (gk_hard_kind kind = 0; kind < GK_HARD_KINDS; kind++) {
        scene test = draw_scene(kind, 3, ROWS, K, WIDTH);
        for (size_t at = 0; at < (size_t)(ROWS + K) * WIDTH; at++) {
            test.values[at] *= at % WIDTH ? 0.01 : 1;
        }
        gk_nearest_prepare(&test.search);
        for (size_t move = 0; move < MOVES; move++) {
            for (size_t at = 0; at < (size_t)K * WIDTH; at++) {
                test.targets[at] += (test.values[at] - test.targets[at]) * 0.002;
            }
            find_and_check_nearest(&test);
        }
        GK_CHECK_THAT(kind != GK_HARD_UNIFORM || test.search.screened < ROWS * 2 / 3,
                      "%zu rows were screened", test.search.screened);
        clear_scene(&test);
    }
}

static void check_scan(const scene *test, const gk_screen_ops *ends_with) {
    const gk_nearest_search *search = &test->search;
    size_t width = search->rows.width;
    gk_scanner scanner = {.ops = ops,
                          .screen = screen,
                          .reference = gk_rows_slice(&search->rows, search->rows.count, search->k),
                          .measure = GK_SQUARED};
    gk_scan_result result = gk_scan(
        &scanner, &search->rows, (gk_scan_goal){.k = 1, .limit = INFINITY, .most_found = SIZE_MAX});
    for (size_t query = 0; query < result.queries; query++) {
        gk_neighbour nearest = {INFINITY, 0};
        for (size_t part = 0; part < result.parts; part++) {
            gk_neighbour found = result.matches[query * result.parts + part].list.items[0];
            nearest = gk_is_nearer(found, nearest) ? found : nearest;
        }
        double distance = 0;
        GK_CHECK_EQUAL(nearest.row, gk_ref_nearest(test->values + query * width, test->targets,
                                                   search->k, width, &distance));
    }
    GK_CHECK(scanner.screen == ends_with);
    gk_scan_result_free(&result);
    gk_scanner_free(&scanner);
}

static void only_a_screen_that_cannot_separate_gives_way_to_float32(void) {
    enum { ROWS = 100, K = 1500, WIDTH = 40 };
    for (size_t apart = 0; apart <= 100; apart += 100) {
        scene test = draw_scene(GK_HARD_BLOBS, 4, ROWS, K, WIDTH);
        for (size_t at = 0; at < (size_t)(ROWS + K) * WIDTH; at++) {
            test.values[at] += (double)(at / WIDTH % 3 * apart);
        }
        const gk_screen_ops *ends_with = apart ? &ops->screen : screen;
        gk_nearest_prepare(&test.search);
        find_and_check_nearest(&test);
        find_and_check_nearest(&test);
        GK_CHECK(test.search.row_copy.ops == ends_with);
        check_scan(&test, ends_with);
        clear_scene(&test);
    }
}

static void int8_gives_way_only_if_it_cannot_separate(void) {
    enum { ROWS = 100, K = 1500, WIDTH = 70 };
    for (size_t apart = 0; apart <= 100; apart += 100) {
        scene test = draw_scene(GK_HARD_UNIFORM, 4, ROWS, K, WIDTH);
        for (size_t at = 0; at < (size_t)(ROWS + K) * WIDTH; at++) {
            test.values[at] += (double)(at / WIDTH % 3 * apart);
        }
        gk_nearest_prepare(&test.search);
        check_scan(&test, apart ? &ops->screen : screen);
        clear_scene(&test);
    }
}

enum { SEED_ROWS = 250, SEED_WIDTH = 33, SEED_STEPS = 24, TRIALS = 5 };

static atomic_size_t pairs_measured;

static double counted_distance(const double *a, const double *b, size_t width) {
    pairs_measured++;
    return ops->squared_distance(a, b, width);
}

// Checks the potentials of every step. Returns the share of the last step's pairs that was
// measured.
static double seed_and_check(const scene *test) {
    gk_cpu_ops counting = *ops;
    counting.squared_distance = counted_distance;
    gk_kmeans_problem problem = {.rows = test->search.rows, .k = SEED_STEPS, .seed_trials = TRIALS};
    gk_seed_trials_state *seeding = gk_seed_trials_open(&problem, &counting, screen);
    double least[SEED_ROWS];
    size_t wrong = 0;
    for (size_t round = 0; round < SEED_STEPS; round++) {
        size_t candidates[TRIALS];
        for (size_t trial = 0; trial < TRIALS; trial++) {
            candidates[trial] = round * TRIALS + trial;
        }
        double block_sums[TRIALS * (SEED_ROWS / GK_SEED_BLOCK + 1)];
        pairs_measured = 0;
        gk_seed_trials_try(seeding, candidates, TRIALS, round == 0, block_sums);
        const double *potentials = gk_seed_trials_keep(seeding, round % TRIALS);
        const double *chosen = test->values + candidates[round % TRIALS] * SEED_WIDTH;
        for (size_t row = 0; row < SEED_ROWS; row++) {
            double distance =
                gk_distance(GK_SQUARED, test->values + row * SEED_WIDTH, chosen, SEED_WIDTH);
            least[row] = round == 0 ? distance : fmin(least[row], distance);
            wrong += potentials[row] != least[row];
        }
    }
    gk_seed_trials_close(seeding);
    GK_CHECK_EQUAL(wrong, 0);
    return (double)pairs_measured / (SEED_ROWS * TRIALS);
}

static void seeding_misses_no_nearer_candidate(void) {
    for (gk_hard_kind kind = 0; kind < GK_HARD_KINDS; kind++) {
        scene test = draw_scene(kind, 5, SEED_ROWS, 0, SEED_WIDTH);
        seed_and_check(&test);
        clear_scene(&test);
    }
}

// Groups that lie far apart are separated only once bfloat16 has given way.
static void seeding_measures_few_pairs(void) {
    for (size_t apart = 0; apart <= 100; apart += 100) {
        scene test = draw_scene(GK_HARD_BLOBS, 6, SEED_ROWS, 0, SEED_WIDTH);
        for (size_t at = 0; at < (size_t)SEED_ROWS * SEED_WIDTH; at++) {
            test.values[at] += (double)(at / SEED_WIDTH % 3 * apart);
        }
        double share = seed_and_check(&test);
        GK_CHECK_THAT(share > 0 && share < 0.1, "%g of the pairs were measured", share);
        clear_scene(&test);
    }
}

#define RUN_WITH_SCREEN(name, test) run_with_screen(name, #test, test)

static void run_with_screen(const char *name, const char *test_name, void (*test)(void)) {
    gk_test_begin();
    if (screen) {
        test();
    } else {
        gk_test_skip("this processor lacks the instructions");
    }
    gk_test_end("%s: %s", name, test_name);
}

static void test_bound(const char *name) {
    RUN_WITH_SCREEN(name, scores_keep_within_their_bound);
    RUN_WITH_SCREEN(name, the_bound_holds_when_every_rounding_adds_up);
}

// Only searches use these.
static void test_int8_screen(const char *name) {
    test_bound(name);
    RUN_WITH_SCREEN(name, sums_of_the_widest_rows_do_not_overflow);
    RUN_WITH_SCREEN(name, int8_gives_way_only_if_it_cannot_separate);
}

static void test_screen(const char *name) {
    test_bound(name);
    RUN_WITH_SCREEN(name, offsets_and_magnitudes_do_not_blunt_the_screen);
    RUN_WITH_SCREEN(name, rows_are_passed_over_only_while_they_cannot_move);
    RUN_WITH_SCREEN(name, only_a_screen_that_cannot_separate_gives_way_to_float32);
    RUN_WITH_SCREEN(name, seeding_misses_no_nearer_candidate);
    RUN_WITH_SCREEN(name, seeding_measures_few_pairs);
}

int main(void) {
    for (gk_isa isa = GK_ISA_BASELINE; isa < GK_ISA_COUNT; isa++) {
        ops = gk_cpu_ops_for(isa);
        screen = gk_isa_usable(isa) ? gk_fastest_screen(isa, SIZE_MAX) : NULL;
        test_screen(gk_cpu_back_end(isa)->name);
    }
    ops = gk_cpu_ops_for(gk_isa_best());
    screen_format = GK_SCREEN_BFLOAT16;
    screen = &(gk_screen_ops)SCREEN_OPS;
    test_screen("emulated AMX");
    screen_format = GK_SCREEN_INT8;
    screen = &(gk_screen_ops)SCREEN_OPS;
    test_int8_screen("emulated AMX in int8");
    screen = gk_isa_usable(GK_ISA_AVX512) ? gk_int8_screen(GK_ISA_AVX512) : NULL;
    test_int8_screen("VNNI");
    screen = gk_isa_usable(GK_ISA_AMX) ? gk_int8_screen(GK_ISA_AMX) : NULL;
    test_int8_screen("AMX in int8");
    return gk_test_finish();
}
