// Brute-force search: one pass of some queries over the whole reference, by filter and refine. A
// low-precision screen rules out most pairs, and the rest are measured in float64.
#ifndef GK_KERNELS_CPU_KNN_KNN_SCAN_H
#define GK_KERNELS_CPU_KNN_KNN_SCAN_H

#include "kernels/cpu/knn/scanner.h"

gk_scan_result gk_scan(gk_scanner *scanner, const gk_rows *queries, gk_scan_goal goal);
void gk_scan_result_free(gk_scan_result *result);
void gk_scanner_free(gk_scanner *scanner);

#endif
