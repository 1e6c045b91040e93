// What training costs on either kind of device, for --device auto.
#ifndef GK_ALGO_TRAIN_COST_H
#define GK_ALGO_TRAIN_COST_H

#include "algo/train/options.h"
#include "device/costs.h"

typedef struct {
    const gk_train_options *options;
    size_t folds;                // 0 without cross-validation
    size_t candidates;           // values of C; 0 for a range that is yet to be found
    const gk_train_input *input; // NULL until it has been read
} gk_train_forecast;

// How many values a row holds, on average if they are sparse.
size_t gk_stored_width(const gk_train_input *input);

// A gk_cost_estimate, on a gk_train_forecast. Its width is the stored one.
gk_job_cost gk_train_cost(const void *forecast, size_t rows, size_t width);

#endif
