// The haversine metric. Each place becomes a unit vector, so that every back end can search by the
// squared chord, which rises with the distance along the surface.
//
// Only the operations that IEEE 754 rounds correctly are used, never libm's trigonometry, whose
// last bit differs between machines.
#ifndef GK_ALGO_KNN_SPHERE_H
#define GK_ALGO_KNN_SPHERE_H

#include "rows/row_access.h"

#include <stdbool.h>

enum { GK_SPHERE_WIDTH = 3 };

// Whether every row of two columns is a place: a latitude of at most 90 degrees either way, and a
// longitude of at most 360. If not, gives the first cell at fault.
bool gk_are_places(const gk_rows *degrees, bool longitude_first, size_t *row, size_t *column);

// The unit vectors of such rows, which keep their spread.
gk_row_subset gk_unit_vectors_of(const gk_rows *degrees, bool longitude_first);

// Kilometres along a sphere of the Earth's mean radius. It never decreases as its argument grows.
double gk_arc_kilometres(double squared_chord);

#endif
