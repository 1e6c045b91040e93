// What a scan (knn_scan.h) is given, and what it returns.
#ifndef GK_KERNELS_CPU_KNN_SCANNER_H
#define GK_KERNELS_CPU_KNN_SCANNER_H

#include "kernels/cpu/knn/top_k.h"
#include "kernels/cpu/simd/ops.h"
#include "kernels/self_join.h"

// What one query has found in one part of the reference.
typedef struct {
    gk_top_k list; // the scan allocates its items
    size_t capacity;
} gk_matches;

// The reference, with what lasts from one scan to the next.
typedef struct {
    const gk_cpu_ops *ops;
    const gk_screen_ops *screen; // replaced by a finer one if it passes too many pairs
    const gk_screen_ops *finer;  // NULL for the float32 one
    gk_rows reference;
    gk_measure measure;
    gk_frame frame;
    gk_screen_copy copy; // empty until a scan needs it
    double exact_pairs;
} gk_scanner;

typedef struct {
    size_t k;          // keep only this many of the nearest; 0 keeps all
    double limit;      // keep none that is farther
    size_t most_found; // give up once this many are kept in all

    // If not NULL, each query's own limit. Not many more than k rows should be within it.
    const double *limits;

    // A self-join keeps no matches of its own. It adds to the lists, or else to the forest.
    const gk_self_join *join;
    const gk_shared_lists *lists;
    const gk_forest *forest;
} gk_scan_goal;

// When there are too few queries to keep every thread busy, the reference is split into parts too.
typedef struct {
    gk_matches *matches;       // those of query q in part p are at [q * parts + p]
    gk_neighbour *short_lists; // if not NULL, it holds the items of them all
    size_t queries;
    size_t parts;
    bool gave_up; // for passing `most_found`; the matches are then incomplete
} gk_scan_result;

#endif
