// The arithmetic of kernels/minibatch.h that concerns one value, point or cluster, which the host
// and the card share. Whatever is added up over points or columns is first made a whole number, so
// that the order does not matter.
#ifndef GK_KERNELS_REF_MINIBATCH_RULES_H
#define GK_KERNELS_REF_MINIBATCH_RULES_H

#include "common/shuffle.h"
#include "kernels/minibatch.h"

#include <math.h>

// A cluster also has four vectors. Its `mean` is a moving average of its members, and its
// `centroid` is that rounded like a point. Its `covariance` is a moving average of its covariance
// matrix times its int8 `axis`, which is then renewed from it: Oja's rule (1982) for the first
// principal axis.
typedef struct {
    double mass;          // the decayed weight behind the mean
    int32_t squared_norm; // of an int8 centroid
    int32_t axis_offset;  // that centroid's product with the axis
    float axis_length;
    double axis_mass; // the decayed weight behind the covariance
} gk_minibatch_cluster;

// What a step found for a point. Its first candidate is its cluster.
typedef struct {
    float distance;   // squared, to that cluster's centroid
    float gap;        // from its price to the next candidate's
    float projection; // of its offset from the centroid, on the axis
    uint32_t other;   // its second candidate or, in GK_STEP_HARTIGAN, its cluster before the step
} gk_visit_record;

// In a list of a cluster's members, marks a point that leaves it.
#define GK_LEAVES 0x80000000U

// The point that the chosen row with this index becomes.
GK_INLINE size_t gk_point_of(const gk_coreset *coreset, size_t index) {
    uint32_t batches = (uint32_t)coreset->batches;
    uint32_t run = (uint32_t)index / batches;
    uint32_t runs = (uint32_t)coreset->count / batches;
    uint32_t turn = (uint32_t)(gk_random_at(coreset->key, run) >> 40);
    return run < runs ? ((uint32_t)index + turn) % batches * runs + run : index;
}

// A sweep goes through the clusters in a shuffled order, and their places in it give their classes.
GK_INLINE uint32_t gk_cluster_in_place(uint64_t deal, size_t k, size_t place) {
    gk_shuffle shuffle = gk_shuffle_of(deal, k);
    return (uint32_t)gk_shuffled(&shuffle, place);
}

// The nearest whole number to one below 2^51, in a form that compilers vectorise.
GK_INLINE double gk_whole(double value) {
    return (value + 0x1.8p52) - 0x1.8p52;
}

GK_INLINE double gk_within(double value, double limit) {
    value = value < limit ? value : limit;
    return value > -limit ? value : -limit;
}

GK_INLINE int8_t gk_as_int8(double value, int levels) {
    return (int8_t)(int32_t)gk_whole(gk_within(value, levels));
}

// The limit keeps sums of squares finite.
#define GK_MOST_POINT_VALUE 0x1p48

GK_INLINE float gk_as_float32(double value) {
    return (float)gk_within(value, GK_MOST_POINT_VALUE);
}

// One column of a float32 distance, which adds them in order.
GK_INLINE float gk_plus_square(float sum, float a, float b) {
    float difference = a - b;
    return sum + difference * difference;
}

// What a sweep of int8 points ranks by: half the squared distance, less the point's own part.
GK_INLINE int32_t gk_int8_score(int32_t squared_norm, int32_t product) {
    return squared_norm / 2 - product;
}

// How much a point adds to the inertia in a cluster, for each unit of its weight, given that it
// pulls the mean towards itself. `is_counted` says that the mean already includes it.
GK_INLINE float gk_price(float distance, int32_t weight, double mass, bool is_counted) {
    if (is_counted) {
        return mass > weight ? distance * ((float)mass / (float)(mass - weight)) : -1;
    }
    float others = (float)(mass > weight ? mass : weight);
    return distance * (others / (others + (float)weight));
}

// Terms of magnitude at most `largest` are summed as whole numbers up to `steps`.
typedef struct {
    double per_unit;
    double unit;
} gk_fixed_point;

GK_INLINE gk_fixed_point gk_fixed_point_for(double largest, double steps) {
    gk_fixed_point fixed = {largest > 0 ? steps / largest : 0, largest / steps};
    return fixed;
}

#define GK_COST_STEPS 0x1p24
#define GK_PULL_STEPS 0x1p11   // of a weight times a projection
#define GK_OFFSET_STEPS 0x1p16 // of a float32 point's offset from the mean
#define GK_NORM_STEPS 0x1p26   // of a spherical mean, in the rows' units

GK_INLINE void gk_add_to_summary(gk_cluster_summary *summary, gk_cluster_summary of_step) {
    if (summary->weight == 0 || of_step.farthest_cost > summary->farthest_cost) {
        summary->farthest_cost = of_step.farthest_cost;
        summary->farthest = of_step.farthest;
    }
    summary->weight += of_step.weight;
    summary->cost += of_step.cost;
    summary->removal_cost += of_step.removal_cost;
    summary->neighbour = of_step.neighbour;
}

GK_INLINE void gk_clear_summary(gk_cluster_summary *summary) {
    gk_cluster_summary cleared = {0, 0, 0, 0, 0, 0, 0, summary->variance};
    *summary = cleared;
}

// How one step changes a cluster's vectors. It is made from the totals of the members' weights and
// pulls, and applied to the sums of their values times each. Those values are int8 points as they
// are, and float32 points as offsets from the mean.
typedef struct {
    double value_unit;
    double weight; // times the mean, is in the first sum; 0 for offsets
    double pull;   // likewise for the second
    double mean_rate;
    double covariance_kept;
    double covariance_rate;
} gk_cluster_change;

GK_INLINE void gk_decay_cluster(gk_minibatch_cluster *cluster, const gk_minibatch_step *step) {
    cluster->mass *= step->decay;
    cluster->axis_mass *= step->decay;
}

// Also brings the masses, which must have decayed, up to date. `offsets` is ignored for int8.
GK_INLINE gk_cluster_change gk_change_cluster(gk_minibatch_cluster *cluster, bool is_int8,
                                              double weight, double pull, gk_fixed_point pulls,
                                              gk_fixed_point offsets, bool learns_axis) {
    gk_cluster_change change = {
        is_int8 ? 1 : offsets.unit, is_int8 ? weight : 0, is_int8 ? pull : 0, 0, 1, 0};
    cluster->mass += weight;
    change.mean_rate = cluster->mass > 0 ? 1 / cluster->mass : 0;
    if (learns_axis) {
        change.covariance_kept = cluster->axis_mass / (cluster->axis_mass + weight);
        cluster->axis_mass += weight;
        change.covariance_rate = pulls.unit / cluster->axis_mass;
    }
    return change;
}

GK_INLINE float gk_changed_mean(const gk_cluster_change *change, float mean, double sum) {
    return (float)(mean + (sum * change->value_unit - change->weight * mean) * change->mean_rate);
}

// Takes the mean from before the change.
GK_INLINE float gk_changed_covariance(const gk_cluster_change *change, float covariance, float mean,
                                      double sum) {
    return (float)(covariance * change->covariance_kept +
                   (sum * change->value_unit - change->pull * mean) * change->covariance_rate);
}

// A spherical centroid is its mean divided by that mean's length in the rows' units. The squares of
// these numbers add up to that length's, in steps.
GK_INLINE double gk_norm_term(float mean, double centre, double inverse_scale) {
    return gk_whole(gk_within(centre + mean * inverse_scale, 1) * GK_NORM_STEPS);
}

GK_INLINE double gk_inverse_norm(int64_t sum_of_squares) {
    return sum_of_squares > 0 ? GK_NORM_STEPS / sqrt((double)sum_of_squares) : 1;
}

GK_INLINE double gk_on_sphere(float mean, double centre, double scale, double inverse_norm) {
    return mean * inverse_norm + centre * scale * (inverse_norm - 1);
}

// An axis is within the points' levels, so that its products with them fit as theirs do.
GK_INLINE int gk_axis_levels(const gk_point_format *format) {
    return format->levels ? format->levels : 127;
}

GK_INLINE int8_t gk_random_axis(uint64_t key, uint32_t cluster, size_t column) {
    return (int8_t)(gk_random_at(~key, (uint64_t)cluster << 32 | column) & 1 ? 1 : -1);
}

// The means of the halves of a normal distribution lie sqrt(2 / pi) deviations from its own. This
// is that distance as a multiple of the axis.
GK_INLINE double gk_split_offset(const gk_minibatch_cluster *donor, double variance) {
    return sqrt(variance * M_2_PI) / donor->axis_length;
}

#endif
