// Upper bounds on the distance of each query's k-th neighbour, which tell a sweep what to list.
#pragma once

#include "kernels/cuda/screen/screen.cuh"

namespace gk {

// Enough splits to fill the card with few queries. With many, more splits would mean that blocks
// running together share too little of the reference.
unsigned most_splits(const gk_gpu *gpu, size_t queries);

// Some of the reference's rows, with the biases that make a score an upper bound.
struct Sample {
    ScreenCopy copy;
    float *ceilings;
    unsigned fewest_splits; // that give a few groups of columns for each neighbour

    // Call it whenever the copy has been made.
    void raise_floors() const;
};

// Sweeps the sample, and sets limits that the scores of each query's k nearest cannot exceed.
// `room` has `room_each` floats for each query.
void bound_by_sample(const gk_gpu *gpu, TensorCores cores, const ScreenCopy &queries,
                     const Sample &sample, size_t k, float *room, size_t room_each, float *limits);

// An int8 sweep lists many rows, and scoring one again costs a fraction of measuring it. This cuts
// each complete list to those that may be nearer than k others on it. `room` has two floats for
// each place in the lists.
void prune_candidates(const ScreenCopy &queries, const ScreenCopy &reference, size_t k,
                      const WithinLimit &candidates, float *room);

} // namespace gk
