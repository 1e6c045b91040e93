#include "device/costs.h"

#include "device/back_ends.h"
#include "runtime/parallel.h"

#include <math.h>

// Threads share memory and often cores.
double gk_thread_speed_up(void) {
    return pow((double)gk_thread_count(), 0.78);
}

double gk_screened_pair_seconds(size_t width) {
    const double per_selection = 1.3e-10;
    return per_selection + (double)width * gk_cpu_back_end(gk_isa_best())->seconds_per_term;
}

gk_job_cost gk_job_cost_add(gk_job_cost sum, gk_job_cost more, double times) {
    return (gk_job_cost){sum.cpu_seconds + times * more.cpu_seconds,
                         sum.float16 + times * more.float16, sum.float64 + times * more.float64,
                         sum.memory + times * more.memory};
}

// The roofline model (Williams, Waterman and Patterson, 2009), at the share of the paper rates
// that the kernels reach on an H100.
double gk_gpu_compute_seconds(gk_job_cost cost, gk_gpu_rates rates) {
    static const gk_gpu_rates h100 = {.float16 = 1.07e15, .float64 = 3.3e13, .memory = 3.35e12};
    const double share_reached = 0.5;
    rates = rates.memory > 0 ? rates : h100;
    double arithmetic = cost.float16 / rates.float16 + cost.float64 / rates.float64;
    return fmax(arithmetic, cost.memory / rates.memory) / share_reached;
}

double gk_gpu_overhead_seconds(size_t values, bool is_started, double elapsed) {
    const double start = 0.24;
    const double ending = 0.11; // which a process that has started CUDA pays in any case
    const double allocating = 0.02;
    const double values_per_second = 1.5e9;
    // Reading and starting slow each other down.
    double waiting = is_started ? fmax(start - elapsed / 2, allocating) : start + ending;
    return waiting + (double)values / values_per_second;
}
