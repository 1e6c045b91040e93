// The steps of mini-batch k-means, of which `--init auto` is made (algo/kmeans/start/annealing.h).
// Every back end gives the same bits for each of them; kernels/ref/minibatch.c is the definition.
//
// They work on points: rounded copies of some or all of the rows. Here the rounding is part of the
// definition, not a screen. Products of int8 values are exact in any order, so tensor cores and
// plain loops agree, and nothing has to be checked in float64.
#ifndef GK_KERNELS_MINIBATCH_H
#define GK_KERNELS_MINIBATCH_H

#include "kernels/gpu.h"
#include "rows/rows.h"

#include <stdbool.h>
#include <stdint.h>

GK_BEGIN_C

#define GK_NOBODY UINT32_MAX // in place of a cluster or a point

enum {
    // A sweep deals the clusters at random into this many classes, and gives each point the nearest
    // centroid of each class as its candidates. That costs no more than finding the nearest of all,
    // and nearly always includes the next few.
    GK_CANDIDATES = 8,
    GK_KEPT_CANDIDATES = 4, // the best of them, among which a point chooses until its next sweep

    // These keep every sum below 2^53, and every int8 score within 28 bits.
    GK_MOST_POINTS = 1 << 28,
    GK_MOST_POINT_WEIGHT = 1 << 30, // of all the points together
    GK_MOST_SQUARED_NORM = 1 << 26, // of an int8 point
    GK_MOST_INT8_WIDTH = 1 << 16,
};

// A point's value is (the row's value - centre[column]) * scale, rounded to int8 or to float32.
typedef struct {
    const double *centre;
    double scale;
    int levels; // the largest magnitude in int8; 0 for float32
    size_t width;
} gk_point_format;

// Points are padded with zeros to this many values.
GK_INLINE size_t gk_point_pitch(const gk_point_format *format) {
    size_t step = format->levels ? 64 : 4;
    return (format->width + step - 1) / step * step;
}

GK_INLINE size_t gk_point_bytes(const gk_point_format *format) {
    return gk_point_pitch(format) * (format->levels ? sizeof(int8_t) : sizeof(float));
}

// Which rows become points, and in what order. Each run of `batches` chosen rows is dealt out, one
// to a batch, so a batch is a stratified sample even of sorted rows, and making the points reads
// and writes only in sequence.
typedef struct {
    const size_t *rows; // their numbers, rising; NULL for all the rows
    size_t count;
    size_t batches;
    uint64_t key;           // of the random choices
    const int32_t *weights; // of the points, all positive; NULL means 1
} gk_coreset;

// The first point of a batch. The last batch also takes the rows that are left over.
GK_INLINE size_t gk_batch_start(const gk_coreset *coreset, size_t batch) {
    return batch == coreset->batches ? coreset->count : coreset->count / coreset->batches * batch;
}

// Rows that a back end of kernels/kmeans.h has on the card, and memory that it does not need yet.
typedef struct {
    gk_rows rows;
    void *room;
    size_t room_bytes;
} gk_card_loan;

// The arrays outlive the back end's state.
typedef struct {
    gk_coreset coreset;
    gk_point_format format;
    const void *points;       // NULL if they are to be made from the loan
    const gk_card_loan *loan; // may be NULL
    size_t k;                 // at least 2
    bool spherical;
    const gk_spread *spread; // unless NULL, every rank has this problem on a CPU, and they share it
    gk_gpu *gpu;
} gk_minibatch_problem;

typedef enum {
    // Each point joins its best candidate. The clusters' masses decay, and each mean then takes in
    // the points that joined: an exponential moving average.
    GK_STEP_AVERAGE,

    // The same, except that each point stays with the cluster that it has.
    GK_STEP_RECOUNT,

    // Once the means are those of all their points: a point changes cluster if that lowers the
    // inertia, allowing for how both means would move (Hartigan, 1975).
    GK_STEP_HARTIGAN,
} gk_step_kind;

typedef struct {
    gk_step_kind kind;
    bool sweeps;   // for GK_STEP_AVERAGE: whether the points get new candidates
    size_t first;  // point
    size_t count;  // at most the size of the last batch
    uint64_t deal; // the key of the shuffle that gives that sweep its classes
    double decay;  // what is left of each moving average
} gk_minibatch_step;

// What GK_STEP_AVERAGE has seen of a cluster since the last summary. Costs are in the points'
// units. If the weight is zero, so is all but the variance.
typedef struct {
    double weight;
    double cost;
    double removal_cost;  // how much more the members would cost at their second choices
    double farthest_cost; // of the member with the highest
    uint32_t farthest;
    uint32_t neighbour;        // one member's second choice
    double neighbour_distance; // squared, between their centroids
    double variance;           // along the principal axis; 0 if that is not known
} gk_cluster_summary;

// Takes a cluster's centroid away and puts it on a point or, if that is GK_NOBODY, splits the donor
// along its principal axis. In one list no cluster appears twice.
typedef struct {
    uint32_t cluster;
    uint32_t donor; // GK_NOBODY for a first place
    uint32_t point;
} gk_relocation;

typedef struct {
    // NULL when the device lacks the memory. Every cluster must then be put on a point.
    void *(*open)(const gk_minibatch_problem *problem);
    void (*close)(void *state);
    void (*relocate)(void *state, const gk_relocation *relocations, size_t count);

    // A card queues the step and returns.
    void (*step)(void *state, const gk_minibatch_step *step);

    void (*summarise)(void *state, gk_cluster_summary *summaries);

    // gk_point_pitch values for each cluster, in the points' units.
    void (*get_means)(void *state, float *means);
} gk_minibatch_kernel;

GK_END_C

#endif
