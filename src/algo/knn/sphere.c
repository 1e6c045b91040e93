#include "algo/knn/sphere.h"

#include "runtime/parallel.h"
#include "runtime/region.h"

#include <math.h>

enum { ROWS_AT_ONCE = 256 };

bool gk_are_places(const gk_rows *degrees, bool longitude_first, size_t *row, size_t *column) {
    double scratch[2 * ROWS_AT_ONCE];
    for (size_t first = 0; first < degrees->count; first += ROWS_AT_ONCE) {
        size_t count =
            degrees->count - first < ROWS_AT_ONCE ? degrees->count - first : ROWS_AT_ONCE;
        const double *values = gk_rows_view(degrees, first, count, scratch);
        for (size_t at = 0; at < 2 * count; at++) {
            if (fabs(values[at]) > (at % 2 == longitude_first ? 90 : 360)) {
                *row = first + at / 2;
                *column = at % 2;
                return false;
            }
        }
    }
    return true;
}

typedef struct {
    double sine;
    double cosine;
} direction;

// Taking off whole right angles is exact in degrees. So each pole is one point, and 180 and -180
// are one meridian. What is left is at most 45 degrees, where Taylor's series is complete to
// float64 by its ninth term.
static direction direction_of(double degrees) {
    double right_angles = nearbyint(degrees / 90);
    double x = (degrees - 90 * right_angles) * (M_PI / 180);
    double sine = 1;
    double cosine = 1;
    _Pragma("GCC unroll 8") for (int power = 16; power > 0; power -= 2) {
        sine = 1 - sine * (x * x * (1.0 / (power * (power + 1))));
        cosine = 1 - cosine * (x * x * (1.0 / (power * (power - 1))));
    }
    sine *= x;
    const double cycle[] = {sine, cosine, -sine, -cosine, sine};
    unsigned quadrant = (unsigned)(int)right_angles % 4;
    return (direction){cycle[quadrant], cycle[quadrant + 1]};
}

typedef struct {
    const gk_rows *degrees;
    bool longitude_first;
    double *vectors;
} converting;

// Adding zero turns -0 into 0, so that one place has one pattern of bits.
static void convert_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const converting *job = context;
    for (size_t row = begin; row < end; row++) {
        double place[2];
        gk_rows_load(job->degrees, row, 1, place);
        direction latitude = direction_of(place[job->longitude_first]);
        direction longitude = direction_of(place[!job->longitude_first]);
        double *vector = job->vectors + GK_SPHERE_WIDTH * row;
        vector[0] = latitude.cosine * longitude.cosine + 0.0;
        vector[1] = latitude.cosine * longitude.sine + 0.0;
        vector[2] = latitude.sine + 0.0;
    }
}

gk_row_subset gk_unit_vectors_of(const gk_rows *degrees, bool longitude_first) {
    double *vectors = gk_alloc_big(degrees->count, GK_SPHERE_WIDTH * sizeof *vectors);
    gk_parallel_ranges(degrees->count, 8 * (size_t)ROWS_AT_ONCE, convert_range,
                       &(converting){degrees, longitude_first, vectors});
    return (gk_row_subset){
        {vectors, GK_FLOAT64, degrees->count, GK_SPHERE_WIDTH, .spread = degrees->spread},
        (char *)vectors,
        NULL};
}

// The arcsine of the root of a square of at most 1/4, by Maclaurin's series. Every operation rises
// with the square, and so does the number of terms, so rounding cannot make the result fall.
static double arcsine_of_root(double square) {
    double sum = 1;
    for (int n = square < 0x1p-18 ? 2 : square < 0x1p-9 ? 5 : 25; n > 0; n--) {
        sum = 1 + sum * (square * ((double)((2 * n - 1) * (2 * n - 1)) / (2 * n * (2 * n + 1))));
    }
    return sum * sqrt(square);
}

// Half of the chord is the sine of half of the angle. Above 1/2, where the series is slow, it uses
// asin s = pi/2 - 2 asin sqrt((1 - s) / 2).
double gk_arc_kilometres(double squared_chord) {
    const double diameter = 2 * 6371.0088;
    double square = squared_chord / 4;
    if (square <= 0.25) {
        return diameter * arcsine_of_root(square);
    }
    double half_angle = M_PI / 2 - 2 * arcsine_of_root(fmax(1 - sqrt(square), 0) / 2);
    return diameter * fmax(half_angle, arcsine_of_root(0.25));
}
