// Writes a bare matrix of numbers, so that it reads back exactly.
#ifndef GK_TABLE_WRITE_MATRIX_WRITER_H
#define GK_TABLE_WRITE_MATRIX_WRITER_H

#include "io/output.h"

#include <stddef.h>

typedef enum { GK_NPY_FLOAT32, GK_NPY_FLOAT64, GK_NPY_INT32, GK_NPY_INT64 } gk_npy_type;

// For values that the caller then writes, in this machine's byte order. Its length is fixed.
// A width of 0 leaves out the second axis.
void gk_write_npy_header(gk_output *output, gk_npy_type type, size_t rows, size_t width);

// Comma-separated, under a header of `width` names unless `names` is NULL.
void gk_write_csv(gk_output *output, char *const *names, const double *values, size_t rows,
                  size_t width);

#endif
