// Whole numbers are added up as doubles here, which holds them exactly and vectorises well.
#include "kernels/ref/minibatch_clusters.h"

#include "common/memory.h"
#include "rows/prefetch.h"
#include "rows/simd.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

gk_minibatch_clusters gk_minibatch_clusters_open(const gk_minibatch_problem *problem) {
    size_t k = problem->k;
    size_t pitch = gk_point_pitch(&problem->format);
    return (gk_minibatch_clusters){.format = problem->format,
                                   .k = k,
                                   .spherical = problem->spherical,
                                   .clusters = gk_alloc_zeroed(k, sizeof(gk_minibatch_cluster)),
                                   .means = gk_alloc_zeroed(k, pitch * sizeof(float)),
                                   .centroids =
                                       memset(gk_alloc_aligned(k, gk_point_bytes(&problem->format)),
                                              0, k * gk_point_bytes(&problem->format)),
                                   .covariances = gk_alloc_zeroed(k, pitch * sizeof(float)),
                                   .axes = memset(gk_alloc_aligned(k, pitch), 0, k * pitch),
                                   .order = gk_alloc(k, sizeof(uint32_t)),
                                   .summaries = gk_alloc_zeroed(k, sizeof(gk_cluster_summary))};
}

void gk_minibatch_clusters_close(gk_minibatch_clusters *all) {
    free(all->clusters);
    free(all->means);
    free(all->centroids);
    free(all->covariances);
    free(all->axes);
    free(all->order);
    free(all->summaries);
}

static double greater(double a, double b) {
    return a > b ? a : b;
}

// The bits of floats that are not negative sort as they do, and integers vectorise.
GK_ALSO_FOR("avx2") static float largest_magnitude(const float *values, size_t width) {
    int32_t largest = 0;
    for (size_t column = 0; column < width; column++) {
        int32_t bits;
        memcpy(&bits, &values[column], sizeof bits);
        bits &= INT32_MAX;
        largest = bits > largest ? bits : largest;
    }
    float magnitude;
    memcpy(&magnitude, &largest, sizeof magnitude);
    return magnitude;
}

GK_ALSO_FOR("avx2") static int64_t int8_product(const int8_t *a, const int8_t *b, size_t width) {
    int64_t sum = 0;
    for (size_t first = 0; first < width; first += GK_MOST_INT8_WIDTH) {
        size_t end = width - first < GK_MOST_INT8_WIDTH ? width : first + GK_MOST_INT8_WIDTH;
        int32_t part = 0;
        for (size_t column = first; column < end; column++) {
            part += a[column] * b[column];
        }
        sum += part;
    }
    return sum;
}

GK_ALSO_FOR("avx2")
static void round_to_int8(const float *restrict values, size_t width, double factor, int levels,
                          int8_t *restrict rounded) {
    for (size_t column = 0; column < width; column++) {
        rounded[column] = gk_as_int8(values[column] * factor, levels);
    }
}

// A covariance of zero says nothing of the axis, which then stays as it is.
static void renew_axis(const gk_minibatch_clusters *all, size_t cluster) {
    size_t width = all->format.width;
    size_t first = cluster * gk_point_pitch(&all->format);
    int levels = gk_axis_levels(&all->format);
    gk_fixed_point fixed =
        gk_fixed_point_for(largest_magnitude(all->covariances + first, width), levels);
    if (fixed.unit > 0) {
        round_to_int8(all->covariances + first, width, fixed.per_unit, levels, all->axes + first);
    }
    float length = (float)sqrt((double)int8_product(all->axes + first, all->axes + first, width));
    all->clusters[cluster].axis_length = length;
    all->summaries[cluster].variance = length * fixed.unit;
}

static void renew_spherical_centroid(const gk_point_format *format, const float *mean,
                                     void *centroid) {
    double inverse_scale = 1 / format->scale;
    int64_t squares = 0;
    for (size_t column = 0; column < format->width; column++) {
        int64_t term = (int64_t)gk_norm_term(mean[column], format->centre[column], inverse_scale);
        squares += term * term;
    }
    double inverse_norm = gk_inverse_norm(squares);
    for (size_t column = 0; column < format->width; column++) {
        double value =
            gk_on_sphere(mean[column], format->centre[column], format->scale, inverse_norm);
        if (format->levels) {
            ((int8_t *)centroid)[column] = gk_as_int8(value, format->levels);
        } else {
            ((float *)centroid)[column] = gk_as_float32(value);
        }
    }
}

static void renew_centroid(const gk_minibatch_clusters *all, size_t cluster) {
    const gk_point_format *format = &all->format;
    size_t first = cluster * gk_point_pitch(format);
    const float *mean = all->means + first;
    void *centroid = (char *)all->centroids + cluster * gk_point_bytes(format);
    if (all->spherical) {
        renew_spherical_centroid(format, mean, centroid);
    } else if (format->levels) {
        round_to_int8(mean, format->width, 1, format->levels, centroid);
    } else {
        for (size_t column = 0; column < format->width; column++) {
            ((float *)centroid)[column] = gk_as_float32(mean[column]);
        }
    }
    if (format->levels) {
        gk_minibatch_cluster *own = &all->clusters[cluster];
        own->squared_norm = (int32_t)int8_product(centroid, centroid, format->width);
        own->axis_offset = (int32_t)int8_product(centroid, all->axes + first, format->width);
    }
}

typedef struct {
    uint32_t point;
    double weight; // negative if it leaves
    const void *values;
    const gk_visit_record *visit;
} member;

static inline member member_at(const gk_members *members, size_t at) {
    const gk_minibatch_problem *problem = members->problem;
    uint32_t point = members->points[at] & ~GK_LEAVES;
    double weight = problem->coreset.weights ? problem->coreset.weights[point] : 1;
    return (member){point, members->points[at] & GK_LEAVES ? -weight : weight,
                    (const char *)problem->points + point * gk_point_bytes(&problem->format),
                    members->visits + (point - members->step->first)};
}

// Adds the members to the summary, and returns the units for their pulls.
static gk_fixed_point summarise_members(const gk_members *members, gk_cluster_summary *summary) {
    double most_cost = 0;
    double most_gap = 0;
    double most_pull = 0;
    member first = member_at(members, 0);
    for (size_t at = 0; at < members->count; at++) {
        member one = member_at(members, at);
        first = one.point < first.point ? one : first;
        most_cost = greater(most_cost, one.weight * one.visit->distance);
        most_gap = greater(most_gap, one.weight * one.visit->gap);
        most_pull = greater(most_pull, one.weight * fabsf(one.visit->projection));
    }
    gk_fixed_point costs = gk_fixed_point_for(most_cost, GK_COST_STEPS);
    gk_fixed_point gaps = gk_fixed_point_for(most_gap, GK_COST_STEPS);
    double weight = 0;
    double cost = 0;
    double gap = 0;
    uint32_t farthest = GK_NOBODY;
    for (size_t at = 0; at < members->count; at++) {
        member one = member_at(members, at);
        weight += one.weight;
        cost += gk_whole(one.weight * one.visit->distance * costs.per_unit);
        gap += gk_whole(one.weight * one.visit->gap * gaps.per_unit);
        if (one.weight * one.visit->distance == most_cost && one.point < farthest) {
            farthest = one.point;
        }
    }
    gk_add_to_summary(summary, (gk_cluster_summary){weight, cost * costs.unit, gap * gaps.unit,
                                                    most_cost, farthest, first.visit->other, 0, 0});
    return gk_fixed_point_for(most_pull, GK_PULL_STEPS);
}

static gk_fixed_point units_of_offsets(const gk_members *members, const float *mean, size_t width) {
    float largest = 0;
    for (size_t at = 0; at < members->count; at++) {
        const float *values = member_at(members, at).values;
        gk_will_touch(values);
        for (size_t column = 0; column < width; column++) {
            float offset = fabsf(values[column] - mean[column]);
            largest = offset > largest ? offset : largest;
        }
    }
    return gk_fixed_point_for(largest, GK_OFFSET_STEPS);
}

GK_ALSO_FOR("avx2")
static void add_int8(const int8_t *restrict values, size_t width, double weight, double pull,
                     double *restrict sums, double *restrict pulled) {
    for (size_t column = 0; column < width; column++) {
        sums[column] += weight * values[column];
        pulled[column] += pull * values[column];
    }
}

GK_ALSO_FOR("avx2")
static void add_offsets(const float *restrict values, const float *restrict mean, size_t width,
                        double per_unit, double weight, double pull, double *restrict sums,
                        double *restrict pulled) {
    for (size_t column = 0; column < width; column++) {
        double offset = gk_whole((values[column] - mean[column]) * per_unit);
        sums[column] += weight * offset;
        pulled[column] += pull * offset;
    }
}

GK_ALSO_FOR("avx2")
static void apply_change(gk_cluster_change change, size_t width, const double *restrict sums,
                         const double *restrict pulled, float *restrict mean,
                         float *restrict covariance) {
    if (covariance) {
        for (size_t column = 0; column < width; column++) {
            covariance[column] =
                gk_changed_covariance(&change, covariance[column], mean[column], pulled[column]);
        }
    }
    for (size_t column = 0; column < width; column++) {
        mean[column] = gk_changed_mean(&change, mean[column], sums[column]);
    }
}

void gk_update_cluster(const gk_minibatch_clusters *all, size_t cluster, const gk_members *members,
                       double *scratch) {
    gk_decay_cluster(&all->clusters[cluster], members->step);
    if (members->count == 0) {
        return;
    }
    size_t width = all->format.width;
    size_t first = cluster * gk_point_pitch(&all->format);
    float *mean = all->means + first;
    bool is_int8 = all->format.levels != 0;
    bool learns = members->step->kind == GK_STEP_AVERAGE;
    gk_fixed_point unused = {0, 0};
    gk_fixed_point pulls = learns ? summarise_members(members, &all->summaries[cluster]) : unused;
    gk_fixed_point offsets = is_int8 ? unused : units_of_offsets(members, mean, width);

    double *sums = memset(scratch, 0, 2 * width * sizeof *scratch);
    double *pulled = sums + width;
    double total_weight = 0;
    double total_pull = 0;
    for (size_t at = 0; at < members->count; at++) {
        enum { AHEAD = 4 };
        member one = member_at(members, at);
        if (at + AHEAD < members->count) {
            gk_prefetch(member_at(members, at + AHEAD).values, gk_point_bytes(&all->format));
        }
        double pull = learns ? gk_whole(one.weight * one.visit->projection * pulls.per_unit) : 0;
        total_weight += one.weight;
        total_pull += pull;
        gk_will_touch(one.values);
        if (is_int8) {
            add_int8(one.values, width, one.weight, pull, sums, pulled);
        } else {
            add_offsets(one.values, mean, width, offsets.per_unit, one.weight, pull, sums, pulled);
        }
    }
    gk_cluster_change change = gk_change_cluster(&all->clusters[cluster], is_int8, total_weight,
                                                 total_pull, pulls, offsets, learns);
    apply_change(change, width, sums, pulled, mean, learns ? all->covariances + first : NULL);
    if (learns) {
        renew_axis(all, cluster);
    }
    renew_centroid(all, cluster);
}

static void put_on_point(const gk_minibatch_clusters *all, const gk_minibatch_problem *problem,
                         gk_relocation relocation) {
    size_t pitch = gk_point_pitch(&all->format);
    size_t first = relocation.cluster * pitch;
    for (size_t column = 0; column < all->format.width; column++) {
        size_t from = relocation.point * pitch + column;
        all->means[first + column] = all->format.levels
                                         ? (float)((const int8_t *)problem->points)[from]
                                         : ((const float *)problem->points)[from];
        all->axes[first + column] =
            gk_random_axis(problem->coreset.key, relocation.cluster, column);
    }
    all->clusters[relocation.cluster].mass = 0;
}

static void split_donor(const gk_minibatch_clusters *all, gk_relocation relocation) {
    size_t pitch = gk_point_pitch(&all->format);
    gk_minibatch_cluster *donor = &all->clusters[relocation.donor];
    double offset = gk_split_offset(donor, all->summaries[relocation.donor].variance);
    for (size_t column = 0; column < all->format.width; column++) {
        size_t from = relocation.donor * pitch + column;
        size_t to = relocation.cluster * pitch + column;
        all->means[to] = (float)(all->means[from] + offset * all->axes[from]);
        all->means[from] = (float)(all->means[from] - offset * all->axes[from]);
        all->axes[to] = all->axes[from];
    }
    donor->mass /= 2;
    all->clusters[relocation.cluster].mass = donor->mass;
}

static void begin_afresh(const gk_minibatch_clusters *all, uint32_t cluster) {
    size_t pitch = gk_point_pitch(&all->format);
    memset(all->covariances + cluster * pitch, 0, pitch * sizeof(float));
    all->clusters[cluster].axis_mass = 0;
    renew_axis(all, cluster);
    renew_centroid(all, cluster);
}

void gk_relocate_cluster(const gk_minibatch_clusters *all, const gk_minibatch_problem *problem,
                         gk_relocation relocation) {
    if (relocation.point == GK_NOBODY) {
        split_donor(all, relocation);
    } else {
        put_on_point(all, problem, relocation);
    }
    begin_afresh(all, relocation.cluster);
    if (relocation.donor != GK_NOBODY) {
        begin_afresh(all, relocation.donor);
    }
}
