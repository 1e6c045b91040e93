// What work costs, in seconds, for --device auto. scripts/bench/devices.py measures how well it
// chooses. The host's rates are those of Sapphire Rapids; a card's come from its attributes.
#ifndef GK_DEVICE_COSTS_H
#define GK_DEVICE_COSTS_H

#include "kernels/gpu.h"

#include <stdbool.h>
#include <stddef.h>

// Roughly what a job's computing comes to on either kind of device.
typedef struct {
    double cpu_seconds;

    // On a card: operations of each precision, and bytes read from its memory.
    double float16;
    double float64;
    double memory;
} gk_job_cost;

// `sum` and `times` of `more`.
gk_job_cost gk_job_cost_add(gk_job_cost sum, gk_job_cost more, double times);

// What a card takes to compute. A card's rates are known only once CUDA has started; until then
// they are zero, which stands for those of an H100.
double gk_gpu_compute_seconds(gk_job_cost cost, gk_gpu_rates rates);

// How many times faster all the threads are than one.
double gk_thread_speed_up(void);

// For one thread to screen a row against another with this processor's best kernel.
double gk_screened_pair_seconds(size_t width);

// What a GPU adds to a job apart from computing, if CUDA was started this long ago.
double gk_gpu_overhead_seconds(size_t values, bool is_started, double elapsed);

#endif
