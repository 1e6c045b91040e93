// What work costs, in seconds, for --device auto. scripts/bench/devices.py measures how well it
// chooses. The rates are those of a Sapphire Rapids host with an H100.
#ifndef GK_DEVICE_COSTS_H
#define GK_DEVICE_COSTS_H

#include <stdbool.h>
#include <stddef.h>

// How many times faster all the threads are than one.
double gk_thread_speed_up(void);

// For one thread to screen a row against another with this processor's best kernel.
double gk_screened_pair_seconds(size_t width);

// What a GPU adds to a job apart from computing, if CUDA was started this long ago.
double gk_gpu_overhead_seconds(size_t values, bool is_started, double elapsed);

#endif
