// The screen is safe, in that scores keep within their bound, and useful, in that it decides most
// rows.
#include "common/memory.h"
#include "common/testing.h"
#include "kernels/cpu/nearest.h"
#include "kernels/hard_data.h"

typedef struct {
    const gk_cpu_ops *ops;
    double *values; // the rows, then the targets
    gk_rows rows;
    gk_rows targets;
    gk_screen_frame frame;
    gk_screen_copy row_copy;
    gk_screen_copy target_copy;
} scene;

static scene set_scene(gk_isa isa, gk_hard_data data, size_t count, size_t targets, size_t width) {
    scene made = {.ops = gk_cpu_ops_for(isa)};
    made.values = gk_alloc((count + targets) * width, sizeof(double));
    gk_hard_fill(data, 0, count + targets, width, made.values);
    made.rows = (gk_rows){.values = made.values, .type = data.type, .count = count, .width = width};
    made.targets = made.rows;
    made.targets.values = made.values + count * width;
    made.targets.count = targets;
    made.frame = gk_screen_frame_for(&made.rows);
    made.row_copy = gk_screen_copy_alloc(count, width, made.ops->row_lanes, false);
    made.target_copy = gk_screen_copy_alloc(targets, width, made.ops->target_lanes, true);
    gk_screen_copy_fill(&made.row_copy, &made.frame, &made.rows);
    gk_screen_copy_fill(&made.target_copy, &made.frame, &made.targets);
    gk_test_context("%s, %s, width %zu, seed %d", gk_isa_name(isa), gk_hard_name(data.kind), width,
                    (int)data.seed);
    return made;
}

static void clear_scene(scene *made) {
    gk_screen_copy_free(&made->target_copy);
    gk_screen_copy_free(&made->row_copy);
    gk_screen_frame_free(&made->frame);
    free(made->values);
}

static void check_score(const scene *test, size_t row, float score) {
    long double exact = 0;
    for (size_t column = 0; column < test->rows.width; column++) {
        long double centre = test->frame.centre[column];
        long double x = (gk_rows_value(&test->rows, row, column) - centre) * test->frame.scale;
        long double c = (gk_rows_value(&test->targets, 0, column) - centre) * test->frame.scale;
        exact += c * (c / 2 - x);
    }
    long double row_slack = test->row_copy.slacks[row];
    long double target_slack = test->target_copy.slacks[0];
    GK_CHECK_THAT(!(exact < score - row_slack), "row %zu: %Lg is below %g", row, exact, score);
    GK_CHECK_THAT(!(exact > score + row_slack + 2 * target_slack), "row %zu: %Lg is above %g", row,
                  exact, score);
}

static void scores_keep_within_their_bound(void) {
    static const size_t widths[] = {1, 2, 3, 16, 129, 1000};
    for (gk_isa isa = GK_ISA_BASELINE; isa <= gk_isa_best(); isa++) {
        for (uint64_t seed = 0; seed < (uint64_t)GK_HARD_KINDS * 6 * 5; seed++) {
            gk_hard_data data = {(gk_hard_kind)(seed / 30), GK_FLOAT64, seed};
            scene test = set_scene(isa, data, gk_cpu_ops_for(isa)->row_lanes, 1, widths[seed % 6]);
            gk_top_two top;
            test.ops->top_two(test.row_copy.values, &test.target_copy, &top);
            for (size_t row = 0; row < test.rows.count; row++) {
                check_score(&test, row, top.best[row]);
            }
            clear_scene(&test);
        }
    }
}

static void offsets_and_magnitudes_do_not_blunt_the_screen(void) {
    enum { ROWS = 2000 };
    static const gk_hard_kind kinds[] = {GK_HARD_BLOBS,    GK_HARD_UNIFORM, GK_HARD_OFFSET,
                                         GK_HARD_OUTLIERS, GK_HARD_TINY,    GK_HARD_HUGE};
    for (gk_isa isa = GK_ISA_BASELINE; isa <= gk_isa_best(); isa++) {
        for (size_t at = 0; at < sizeof kinds / sizeof *kinds; at++) {
            scene test = set_scene(isa, (gk_hard_data){kinds[at], GK_FLOAT64, 2}, ROWS, 200, 32);
            gk_nearest_search search = {test.ops, &test.rows, &test.row_copy, test.targets.values,
                                        &test.target_copy};
            uint32_t nearest[ROWS];
            size_t rechecked = gk_find_nearest(&search, nearest);
            GK_CHECK_THAT(rechecked < ROWS / 20, "%zu rows were rechecked", rechecked);
            clear_scene(&test);
        }
    }
}

int main(void) {
    GK_RUN(scores_keep_within_their_bound);
    GK_RUN(offsets_and_magnitudes_do_not_blunt_the_screen);
    return gk_test_finish();
}
