// Greedy stratification, as in scikit-learn's StratifiedGroupKFold: the groups are taken from the
// largest down, and each goes to the fold that has the smallest share of its classes.
#include "algo/train/cross_validation/folds.h"

#include "common/memory.h"
#include "common/shuffle.h"
#include "runtime/region.h"

#include <stdlib.h>

typedef struct {
    const gk_fold_request *request;
    double *class_shares; // what one row is of its class
    size_t *counts;       // [class][fold]
    size_t *sizes;
    double *costs;
    uint32_t *folds;
} dealing;

static void place_group(const dealing *job, const size_t *rows, size_t count) {
    const gk_fold_request *request = job->request;
    size_t best = 0;
    for (size_t fold = 0; fold < request->folds; fold++) {
        double cost = 0;
        for (size_t at = 0; at < count; at++) {
            uint32_t label = request->labels[rows[at]];
            double share = job->class_shares[label];
            cost += (double)job->counts[label * request->folds + fold] * share * share;
        }
        job->costs[fold] = cost;
        bool is_smaller = cost == job->costs[best] && job->sizes[fold] < job->sizes[best];
        best = cost < job->costs[best] || is_smaller ? fold : best;
    }
    job->sizes[best] += count;
    for (size_t at = 0; at < count; at++) {
        job->counts[request->labels[rows[at]] * request->folds + best]++;
        job->folds[rows[at]] = (uint32_t)best;
    }
}

typedef struct {
    size_t size;
    size_t lot; // decides among groups of one size
    size_t end; // of its rows, among those of all the groups
} group;

static int by_falling_size(const void *left, const void *right) {
    const group *a = left;
    const group *b = right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size)
                              : (a->lot > b->lot) - (a->lot < b->lot);
}

static void place_groups(const dealing *job, gk_shuffle order) {
    const gk_fold_request *request = job->request;
    group *groups = gk_alloc_big(request->group_count, sizeof *groups);
    size_t *rows = gk_alloc_big(request->rows, sizeof *rows);
    for (size_t row = 0; row < request->rows; row++) {
        groups[request->groups[row]].size++;
    }
    for (size_t at = 0, start = 0; at < request->group_count; start += groups[at++].size) {
        groups[at].lot = gk_shuffled(&order, at);
        groups[at].end = start;
    }
    for (size_t row = 0; row < request->rows; row++) {
        rows[groups[request->groups[row]].end++] = row;
    }
    qsort(groups, request->group_count, sizeof *groups, by_falling_size);
    for (size_t at = 0; at < request->group_count; at++) {
        place_group(job, rows + groups[at].end - groups[at].size, groups[at].size);
    }
    gk_free_big(rows);
    gk_free_big(groups);
}

uint32_t *gk_assign_folds(const gk_fold_request *request) {
    dealing job = {request,
                   gk_alloc_zeroed(request->classes, sizeof(double)),
                   gk_alloc_zeroed(request->classes, request->folds * sizeof(size_t)),
                   gk_alloc_zeroed(request->folds, sizeof(size_t)),
                   gk_alloc(request->folds, sizeof(double)),
                   gk_alloc_big(request->rows, sizeof(uint32_t))};
    for (size_t row = 0; row < request->rows; row++) {
        job.class_shares[request->labels[row]]++;
    }
    for (size_t label = 0; label < request->classes; label++) {
        job.class_shares[label] = job.class_shares[label] > 0 ? 1 / job.class_shares[label] : 0;
    }
    gk_shuffle order = gk_shuffle_of(gk_scramble(request->seed), request->group_count);
    if (request->groups) {
        place_groups(&job, order);
    }
    for (size_t place = 0; !request->groups && place < request->rows; place++) {
        place_group(&job, &(size_t){gk_shuffled(&order, place)}, 1);
    }
    free(job.class_shares);
    free(job.counts);
    free(job.sizes);
    free(job.costs);
    return job.folds;
}
