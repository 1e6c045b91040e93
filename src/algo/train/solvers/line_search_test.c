#include "algo/train/solvers/line_search.h"

#include "testing/testing.h"

// A parabola that falls with slope 1 at first, plus one row's log loss, which turns up at a wall.
typedef struct {
    double bottom;
    double wall;
    double steepness;
    double overflow; // the value is NaN beyond it
    int probes;
    double last_step;
} curve;

static gk_line_point point_on(const curve *shape, double step) {
    double score = shape->steepness * (step - shape->wall);
    double loss = fmax(score, 0) + log1p(exp(-fabs(score)));
    return (gk_line_point){
        step, step > shape->overflow ? NAN : step * (step / shape->bottom / 2 - 1) + loss,
        step / shape->bottom - 1 + shape->steepness / (1 + exp(-score))};
}

static gk_line_point probe(void *context, double step) {
    curve *shape = context;
    shape->probes++;
    shape->last_step = step;
    return point_on(shape, step);
}

static gk_line line_along(curve *shape, int most_probes) {
    return (gk_line){probe, shape, point_on(shape, 0), 0, most_probes};
}

static void check_wolfe(curve shape, int most_probes) {
    gk_test_context("bottom %g, wall %g, steepness %g", shape.bottom, shape.wall, shape.steepness);
    gk_line line = line_along(&shape, most_probes);
    gk_line_point found;
    if (GK_CHECK(gk_line_search(&line, &found))) {
        gk_line_point truth = point_on(&shape, found.step);
        GK_CHECK(found.step == shape.last_step && found.value == truth.value);
        GK_CHECK(truth.value < line.origin.value);
        GK_CHECK(truth.slope >= 0.9 * line.origin.slope);
    }
}

static curve parabola(double bottom) {
    return (curve){.bottom = bottom, .wall = INFINITY, .steepness = 1, .overflow = INFINITY};
}

static void a_newton_step_takes_one_probe(void) {
    check_wolfe(parabola(1), 1);
}

static void a_parabola_of_any_width_takes_few(void) {
    for (int power = -30; power <= 30; power++) {
        check_wolfe(parabola(pow(10, power)), power < 0 ? 6 : 18);
    }
}

static void a_steep_wall_is_found(void) {
    for (int power = 3; power <= 12; power++) {
        for (int tenths = 1; tenths < 10; tenths++) {
            check_wolfe((curve){1e3, 0.1 * tenths, pow(10, power), INFINITY, 0, 0}, 70);
        }
    }
}

static void overflow_is_backed_away_from(void) {
    curve shape = parabola(1e-8);
    shape.overflow = 1e-7;
    check_wolfe(shape, 8);
}

static void the_lowest_point_serves_when_the_probes_run_out(void) {
    curve shape = {1e3, 5, 1e12, INFINITY, 0, 0};
    gk_line line = line_along(&shape, 2);
    gk_line_point found;
    GK_CHECK(gk_line_search(&line, &found));
    GK_CHECK(found.step == 1 && shape.last_step == 1);
}

static gk_line_point rising(void *context, double step) {
    ++*(int *)context;
    return (gk_line_point){step, 1e-9, 0};
}

static void a_rise_passes_only_as_noise(void) {
    int probes = 0;
    gk_line line = {rising, &probes, {0, 0, -1e-12}, 0, 10};
    gk_line_point found;
    GK_CHECK(!gk_line_search(&line, &found));
    GK_CHECK(probes <= 10);
    line.noise = 1e-8;
    GK_CHECK(gk_line_search(&line, &found) && found.step == 1);
}

int main(void) {
    GK_RUN(a_newton_step_takes_one_probe);
    GK_RUN(a_parabola_of_any_width_takes_few);
    GK_RUN(a_steep_wall_is_found);
    GK_RUN(overflow_is_backed_away_from);
    GK_RUN(the_lowest_point_serves_when_the_probes_run_out);
    GK_RUN(a_rise_passes_only_as_noise);
    return gk_test_finish();
}
