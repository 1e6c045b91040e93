// Writes a binary array whose number of rows need not be known until it ends.
#ifndef GK_TABLE_WRITE_ARRAY_WRITER_H
#define GK_TABLE_WRITE_ARRAY_WRITER_H

#include "io/output.h"
#include "table/options.h"

#include <stdint.h>

// The values are given as int64_t or as double. A .npy file keeps them so, and the other formats
// have 32 bits.
typedef enum { GK_ARRAY_OF_INTEGERS, GK_ARRAY_OF_NUMBERS } gk_array_values;

bool gk_can_write_array(gk_format format, gk_array_values values);

typedef struct gk_array_writer gk_array_writer;

// A width of 0 is one value in each row, which in a .npy file has no second axis.
gk_array_writer *gk_array_writer_open(gk_output *output, gk_format format, gk_array_values values,
                                      size_t width);

// Adds values in row-major order. One that 32 bits cannot hold, where they must, is exit 2.
void gk_array_writer_add(gk_array_writer *writer, const void *values, size_t count);

// Passes on what has been added, unless the header must come first.
void gk_array_writer_flush(gk_array_writer *writer);

// Call it before closing the output.
void gk_array_writer_close(gk_array_writer *writer);

#endif
