// The origin and the unit in which a screen sees the rows, on the CPU and on a card. Any frame
// gives the right answer. A good one keeps the vectors short, and with them the screen's error.
#ifndef GK_KERNELS_FRAME_H
#define GK_KERNELS_FRAME_H

#include "rows/rows.h"

#include <stdbool.h>

GK_BEGIN_C

// A screen's copy of a vector holds (value - centre) * scale.
typedef struct {
    size_t width;
    double *centre;
    double scale;     // a power of two
    double underflow; // the part of every slack that covers underflow, in the frame's units
} gk_frame;

// Fits a frame to a sample of the rows, in a way that outliers do not sway. A typical row's largest
// value lands near 2^exponent. Inner products need a frame that is not centred, because moving the
// origin would change them.
gk_frame gk_frame_fit(const gk_rows *rows, bool is_centred, int exponent);
void gk_frame_free(gk_frame *frame);

GK_END_C

#endif
