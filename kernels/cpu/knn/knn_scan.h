// One pass of some queries over the reference, which offers each query the rows that could matter.
#ifndef GK_KERNELS_CPU_KNN_KNN_SCAN_H
#define GK_KERNELS_CPU_KNN_KNN_SCAN_H

#include "kernels/cpu/simd/ops.h"
#include "kernels/knn.h"

// What one query has found in one part of the reference.
typedef struct {
    gk_neighbour *items; // in no order; the scan allocates them
    size_t count;
    size_t capacity;
    double bar; // no farther row can be wanted
} gk_finds;

// The reference, with what lasts from one scan to the next.
typedef struct {
    const gk_cpu_ops *ops;
    const gk_screen_ops *screen; // gives way to that of `ops` if it lets too much through
    gk_rows reference;
    gk_measure measure;
    gk_screen_frame frame;
    gk_screen_copy copy; // empty until a scan needs it
    double exact_pairs;
} gk_scanner;

typedef struct {
    size_t k;          // keep only this many of the nearest; 0 keeps all
    double limit;      // keep none that is farther
    size_t most_found; // give up once this many are kept in all
} gk_scan_goal;

// Threads share the reference out in parts when there are too few queries to go round.
typedef struct {
    gk_finds *finds; // those of query q in part p are at [q * parts + p]
    size_t queries;
    size_t parts;
    bool gave_up;
} gk_scan_result;

gk_scan_result gk_scan(gk_scanner *scanner, const gk_rows *queries, gk_scan_goal goal);
void gk_scan_result_free(gk_scan_result *result);
void gk_scanner_free(gk_scanner *scanner);

#endif
