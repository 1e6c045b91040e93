// The products of a pass in float32, which take half the time, for GK_FINE. Each centred column is
// divided by its reach, so that any value fits. Residuals and totals are still float64.
#ifndef GK_KERNELS_CPU_LOGREG_FLOAT_PASS_H
#define GK_KERNELS_CPU_LOGREG_FLOAT_PASS_H

#include "kernels/cpu/logreg/logreg_block.h"

// A sum moves to float64 after the block that gives it this many rows.
enum { GK_FLOAT_SUM_ROWS = 256 };

typedef struct {
    const gk_logreg_problem *problem;
    size_t pitch; // these two are in floats
    size_t score_pitch;
    double *inverse_reach;
    float *by_column; // the parameters, for the divided columns
    size_t passes;
    float *copy;        // of the divided rows, or NULL; it changes no bit
    bool is_copy_ready; // or else this pass fills it
} gk_float_pass;

gk_float_pass gk_float_pass_open(const gk_logreg_problem *problem);
void gk_float_pass_close(gk_float_pass *pass);

// Before each pass, which must then cover all the rows.
void gk_float_pass_begin(gk_float_pass *pass, const double *parameters);

// One thread's memory.
typedef struct {
    const gk_float_pass *pass;
    float *values;
    float *scores;
    float *sums;
    size_t summed_rows;
} gk_float_room;

gk_float_room gk_float_room_open(const gk_float_pass *pass, size_t block_rows);

// Returns the fit of a block of consecutive rows. Unless `gradient` is NULL, their part has been
// added to it by the time that the room is closed.
gk_fit gk_float_pass_add(gk_float_room *room, gk_logreg_block *block, double *gradient);
void gk_float_room_close(gk_float_room *room, double *gradient);

#endif
