// What the kernels of a mini-batch step share. kernels/ref/minibatch.c defines what each computes.
#pragma once

#include "kernels/cuda/screen/screen.cuh"
#include "kernels/ref/minibatch_rules.h"

namespace gk::minibatch {

static_assert(GK_CANDIDATES == LowestOfClasses::kClasses, "a sweep finds the candidates");

constexpr int kFloat32Tile = 32; // centroids in a float32 sweep; there is room for whole tiles

// Everything is on the card, the format's centre included.
struct Job {
    gk_point_format format;
    unsigned pitch;
    unsigned k;
    bool spherical;
    uint64_t key;

    void *points;
    const int32_t *weights;
    uint32_t *candidates;

    gk_minibatch_cluster *clusters;
    gk_cluster_summary *summaries;
    float *means;
    void *centroids;
    float *covariances;
    int8_t *axes;

    // For the step in hand. Each kernel that reads `swept`, `counts` or `listed` leaves it as the
    // next step needs it.
    uint32_t *order;       // the cluster in each place of the sweep
    void *dealt;           // their centroids
    int *biases;           // likewise, for int8, in whole tiles
    LowestOfClasses swept; // whose columns are those places
    gk_visit_record *visits;
    uint32_t *counts; // of each cluster's members
    uint32_t *starts; // of those in `members`
    uint32_t *ends;
    uint32_t *listed; // how much of `members` is spoken for
    uint32_t *members;

    template <typename T>
    __device__ const T *point(size_t number) const {
        return static_cast<const T *>(points) + number * pitch;
    }

    template <typename T>
    __device__ T *centroid(size_t cluster) const {
        return static_cast<T *>(centroids) + cluster * pitch;
    }

    __device__ int32_t weight(size_t number) const {
        return weights ? weights[number] : 1;
    }
};

// Calls `body` with a value of the points' type.
template <typename Body>
void with_point_type(const Job &job, Body body) {
    if (job.format.levels) {
        body(int8_t());
    } else {
        body(float());
    }
}

// Four neighbouring values, which are loaded and stored at once.
template <typename T>
struct alignas(4 * sizeof(T)) Four {
    T value[4];
};

template <typename T>
__device__ Four<T> &four_at(T *values) {
    return *reinterpret_cast<Four<T> *>(values);
}

template <typename T>
__device__ const Four<T> &four_at(const T *values) {
    return *reinterpret_cast<const Four<T> *>(values);
}

// `coreset.rows` is on the card.
void make_points(const Job &job, const gk_rows &rows, const gk_coreset &coreset);

// Fills job.swept. The score of a float32 point is the bits of its distance.
void sweep(const gk_gpu *gpu, TensorCores cores, const Job &job, const gk_minibatch_step &step);

// Ranks each point's candidates, and lists the points that join or leave each cluster.
void find_members(const Job &job, const gk_minibatch_step &step);

void update_clusters(const Job &job, const gk_minibatch_step &step);
void relocate_clusters(const Job &job, const gk_relocation *relocations, size_t count);

// Completes the summaries into `taken`, and clears them.
void take_summaries(const Job &job, gk_cluster_summary *taken);

} // namespace gk::minibatch
