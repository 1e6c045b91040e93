#include "algo/kmeans/start/relocation.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "rows/exact_sum.h"

#include <stdlib.h>

typedef struct {
    double weight;
    double removal_cost;
} round_record;

// Rounds are numbered from 1, and 0 is never.
typedef struct {
    double weight; // over a pass
    uint32_t neighbour;
    uint32_t last_seen;    // the round in which it last had members
    uint32_t last_removed; // the round after which its centroid was last taken away
    bool is_taken;         // by the plan in hand, or needed as it is
    bool has_outlier;      // on which its next centroid should go
} cluster_notes;

struct gk_relocation_planner {
    size_t k;
    size_t points;
    size_t rounds_per_pass;
    uint32_t round;
    round_record *records; // for each cluster, a ring with a place for each round of a pass
    cluster_notes *notes;
    double *removal_costs; // over a pass, like the gains
    double *gains;
    uint32_t *by_removal_cost;
    uint32_t *by_gain;
    gk_relocation *relocations;
};

gk_relocation_planner *gk_relocation_planner_open(size_t k, size_t points, size_t rounds_per_pass) {
    gk_relocation_planner *planner = gk_alloc(1, sizeof *planner);
    *planner = (gk_relocation_planner){
        .k = k,
        .points = points,
        .rounds_per_pass = rounds_per_pass,
        .records = gk_alloc_zeroed(k, rounds_per_pass * sizeof(round_record)),
        .notes = gk_alloc(k, sizeof(cluster_notes)),
        .removal_costs = gk_alloc(k, sizeof(double)),
        .gains = gk_alloc(k, sizeof(double)),
        .by_removal_cost = gk_alloc(k, sizeof(uint32_t)),
        .by_gain = gk_alloc(k, sizeof(uint32_t)),
        .relocations = gk_alloc(k / 2, sizeof(gk_relocation))};
    for (uint32_t cluster = 0; cluster < k; cluster++) {
        planner->notes[cluster] = (cluster_notes){.neighbour = cluster};
    }
    return planner;
}

void gk_relocation_planner_close(gk_relocation_planner *planner) {
    free(planner->records);
    free(planner->notes);
    free(planner->removal_costs);
    free(planner->gains);
    free(planner->by_removal_cost);
    free(planner->by_gain);
    free(planner->relocations);
    free(planner);
}

// Values are ranked by the leading bits of their doubles, 16 bins to an octave, over so many bins
// from the top; all that are lower share the last.
enum { BIN_SHIFT = 48, BINS = 1 << 12 };

// A counting sort of values that are not negative, highest first. The card waits for this, and a
// comparison sort of a large k would take longer than a round.
static void rank_roughly(const double *values, size_t count, uint32_t *order) {
    int64_t top = 0;
    for (size_t at = 0; at < count; at++) {
        top = gk_bits_of(values[at]) > top ? gk_bits_of(values[at]) : top;
    }
    uint32_t starts[BINS + 1] = {0};
    for (size_t at = 0; at < count; at++) {
        starts[gk_least((size_t)(top - gk_bits_of(values[at])) >> BIN_SHIFT, BINS - 1) + 1]++;
    }
    for (size_t bin = 1; bin < BINS; bin++) {
        starts[bin] += starts[bin - 1];
    }
    for (size_t at = 0; at < count; at++) {
        size_t bin = gk_least((size_t)(top - gk_bits_of(values[at])) >> BIN_SHIFT, BINS - 1);
        order[starts[bin]++] = (uint32_t)at;
    }
}

// Adds the round to the cluster's ring, and gives the totals of a pass.
static round_record remember(const gk_relocation_planner *planner, size_t cluster,
                             const gk_cluster_summary *summary) {
    round_record *ring = planner->records + cluster * planner->rounds_per_pass;
    uint32_t known = (uint32_t)gk_least(planner->round, planner->rounds_per_pass);
    ring[(planner->round - 1) % (uint32_t)planner->rounds_per_pass] =
        (round_record){summary->weight, summary->removal_cost};
    double to_pass = (double)planner->rounds_per_pass / known;
    round_record pass = {0, 0};
    for (size_t round = 0; round < known; round++) {
        pass.weight += ring[round].weight * to_pass;
        pass.removal_cost += ring[round].removal_cost * to_pass;
    }
    return pass;
}

// Sending each member to its second choice is one way to do without a cluster. Merging it with its
// neighbour is another, whose cost is Ward's, and the cheaper where the two share one group of
// rows.
static void allow_for_merges(gk_relocation_planner *planner, const gk_cluster_summary *summaries) {
    for (size_t cluster = 0; cluster < planner->k; cluster++) {
        double own = planner->notes[cluster].weight;
        double other = planner->notes[summaries[cluster].neighbour].weight;
        if (summaries[cluster].weight > 0 && other > 0) {
            double merge_cost = own * other / (own + other) * summaries[cluster].neighbour_distance;
            planner->removal_costs[cluster] = fmin(planner->removal_costs[cluster], merge_cost);
        }
    }
}

// Splitting a normal distribution gains 2 / pi of its variance along the cut's axis. A centroid on
// the farthest member gains that member's cost, which is how a rare far row gets one.
static void take_in(gk_relocation_planner *planner, const gk_cluster_summary *summaries) {
    const double outlying = 16; // times the mean cost of a point
    double cost = 0;
    for (size_t cluster = 0; cluster < planner->k; cluster++) {
        cost += summaries[cluster].cost;
    }
    double outlier_cost =
        outlying * cost * (double)planner->rounds_per_pass / (double)planner->points;
    planner->round++;
    for (size_t cluster = 0; cluster < planner->k; cluster++) {
        const gk_cluster_summary *summary = &summaries[cluster];
        cluster_notes *notes = &planner->notes[cluster];
        round_record pass = remember(planner, cluster, summary);
        // The variance is that of the last few batches, in which one far point can count many times
        // over. A split cannot gain more than the cluster costs.
        double rest = fmax(summary->cost - summary->farthest_cost, 0);
        double pass_cost = summary->farthest_cost + rest * (double)planner->rounds_per_pass;
        double split_gain = fmin(M_2_PI * summary->variance * pass.weight, pass_cost);
        notes->has_outlier = summary->farthest_cost > fmin(split_gain, outlier_cost);
        notes->is_taken = false;
        planner->gains[cluster] = fmax(split_gain, summary->farthest_cost);
        planner->removal_costs[cluster] = pass.removal_cost;
        notes->weight = pass.weight;
        if (summary->weight > 0) {
            notes->neighbour = summary->neighbour;
            notes->last_seen = planner->round;
        }
    }
}

// Two centroids of one group are each cheap to remove only while the other stays. So a cluster
// whose neighbour has gone is not judged until it has had members again, or has had none for a
// pass.
static bool may_remove(const gk_relocation_planner *planner, uint32_t cluster) {
    const cluster_notes *notes = &planner->notes[cluster];
    uint32_t lost = planner->notes[notes->neighbour].last_removed;
    return !notes->is_taken && (lost == 0 || lost < notes->last_seen ||
                                planner->round >= lost + planner->rounds_per_pass);
}

// Until a pass has shown better, each half is taken to have half the weight, and to be worth the
// gain.
static void record_relocation(gk_relocation_planner *planner, uint32_t cluster, uint32_t donor) {
    double worth = planner->gains[donor] / (double)planner->rounds_per_pass;
    for (size_t round = 0; round < planner->rounds_per_pass; round++) {
        round_record *of_donor = &planner->records[donor * planner->rounds_per_pass + round];
        *of_donor = (round_record){of_donor->weight / 2, fmax(worth, of_donor->removal_cost / 2)};
        planner->records[cluster * planner->rounds_per_pass + round] = *of_donor;
    }
    cluster_notes *notes = &planner->notes[cluster];
    planner->notes[notes->neighbour].is_taken = true;
    *notes = (cluster_notes){.neighbour = donor, .last_removed = planner->round, .is_taken = true};
}

gk_relocation_plan gk_plan_relocations(gk_relocation_planner *planner,
                                       const gk_cluster_summary *summaries) {
    take_in(planner, summaries);
    allow_for_merges(planner, summaries);
    rank_roughly(planner->removal_costs, planner->k, planner->by_removal_cost);
    rank_roughly(planner->gains, planner->k, planner->by_gain);
    gk_relocation_plan plan = {.relocations = planner->relocations};
    // A removal costs a little less than its estimate, because the clusters around the gap then
    // move into it.
    const double readjusted = 0.9;
    size_t left = planner->k; // of by_removal_cost, whose cheapest are last
    for (size_t place = 0; place < planner->k; place++) {
        uint32_t donor = planner->by_gain[place];
        if (planner->notes[donor].last_removed == planner->round) {
            continue;
        }
        planner->notes[donor].is_taken = true;
        while (left > 0 && !may_remove(planner, planner->by_removal_cost[left - 1])) {
            left--;
        }
        uint32_t cluster = left > 0 ? planner->by_removal_cost[left - 1] : donor;
        if (left == 0 || planner->gains[donor] <= readjusted * planner->removal_costs[cluster]) {
            break;
        }
        plan.gain += planner->gains[donor] - planner->removal_costs[cluster];
        planner->relocations[plan.count++] = (gk_relocation){
            cluster, donor,
            planner->notes[donor].has_outlier ? summaries[donor].farthest : GK_NOBODY};
        record_relocation(planner, cluster, donor);
    }
    return plan;
}
