#include "kernels/ref/minibatch.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "rows/row_access.h"
#include "rows/simd.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gk_rows *rows;
    const gk_coreset *coreset;
    const gk_point_format *format;
    char *points;
} rounding;

GK_ALSO_FOR("avx2")
static void round_row(gk_point_format format, const double *restrict values, void *restrict point) {
    const double *restrict centre = format.centre;
    if (format.levels) {
        for (size_t column = 0; column < format.width; column++) {
            ((int8_t *)point)[column] =
                gk_as_int8((values[column] - centre[column]) * format.scale, format.levels);
        }
    } else {
        for (size_t column = 0; column < format.width; column++) {
            ((float *)point)[column] =
                gk_as_float32((values[column] - centre[column]) * format.scale);
        }
    }
}

static void round_rows(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const rounding *job = context;
    double *scratch = gk_alloc(job->rows->width, sizeof *scratch);
    for (size_t index = begin; index < end; index++) {
        size_t row = 0;
        if (gk_holds_row(job->rows, job->coreset->rows ? job->coreset->rows[index] : index, &row)) {
            round_row(*job->format, gk_rows_view(job->rows, row, 1, scratch),
                      job->points + gk_point_of(job->coreset, index) * gk_point_bytes(job->format));
        }
    }
    free(scratch);
}

void *gk_make_points(const gk_rows *rows, const gk_coreset *coreset,
                     const gk_point_format *format) {
    rounding job = {rows, coreset, format, gk_alloc_big(coreset->count, gk_point_bytes(format))};
    gk_parallel_ranges(coreset->count, gk_rows_per_task(rows->width), round_rows, &job);
    gk_reduce_across(rows->spread, job.points, coreset->count * gk_point_bytes(format),
                     GK_MERGE_BYTES);
    return job.points;
}

static float float32_distance(const float *a, const float *b, size_t width) {
    float sum = 0;
    for (size_t column = 0; column < width; column++) {
        sum = gk_plus_square(sum, a[column], b[column]);
    }
    return sum;
}

static int32_t plain_product(const int8_t *a, const int8_t *b, size_t pitch) {
    int32_t sum = 0;
    for (size_t column = 0; column < pitch; column++) {
        sum += a[column] * b[column];
    }
    return sum;
}

static void plain_sweep(const gk_minibatch_clusters *all, const void *packed, const void *points,
                        size_t count, uint32_t *candidates) {
    (void)packed;
    size_t bytes = gk_point_bytes(&all->format);
    for (size_t at = 0; at < count * GK_CANDIDATES; at++) {
        const void *point = (const char *)points + at / GK_CANDIDATES * bytes;
        double lowest = INFINITY;
        candidates[at] = GK_NOBODY;
        for (size_t place = at % GK_CANDIDATES; place < all->k; place += GK_CANDIDATES) {
            uint32_t cluster = all->order[place];
            const void *centroid = (const char *)all->centroids + cluster * bytes;
            double score = all->format.levels
                               ? (double)gk_int8_score(all->clusters[cluster].squared_norm,
                                                       plain_product(point, centroid, bytes))
                               : float32_distance(point, centroid, all->format.width);
            if (score < lowest) {
                lowest = score;
                candidates[at] = cluster;
            }
        }
    }
}

typedef struct {
    gk_minibatch_problem problem;
    const gk_minibatch_loops *loops;
    gk_minibatch_clusters all;
    void *packed;
    uint32_t *candidates; // GK_CANDIDATES for each point, best first

    // For the step in hand.
    const gk_minibatch_step *step;
    size_t first_swept; // by this rank
    gk_visit_record *visits;
    uint32_t *members;   // cluster by cluster
    size_t *member_ends; // of each cluster's, after a zero
} host_state;

void *gk_minibatch_open_on_host(const gk_minibatch_problem *problem,
                                const gk_minibatch_loops *loops) {
    const gk_coreset *coreset = &problem->coreset;
    size_t batch = coreset->count - gk_batch_start(coreset, coreset->batches - 1);
    host_state *self = gk_alloc(1, sizeof *self);
    *self = (host_state){
        .problem = *problem,
        .loops = loops,
        .all = gk_minibatch_clusters_open(problem),
        .candidates = gk_alloc_big(coreset->count, GK_CANDIDATES * sizeof(uint32_t)),
        .visits = gk_alloc_big(batch, sizeof(gk_visit_record)),
        .members = gk_alloc_big(2 * batch, sizeof(uint32_t)),
        .member_ends = gk_alloc(problem->k + 2, sizeof(size_t)),
    };
    self->packed = loops->pack ? gk_alloc_aligned(loops->packed_bytes(&self->all), 1) : NULL;
    return self;
}

void gk_minibatch_close_on_host(void *state) {
    host_state *self = state;
    gk_minibatch_clusters_close(&self->all);
    free(self->packed);
    gk_free_big(self->candidates);
    gk_free_big(self->visits);
    gk_free_big(self->members);
    free(self->member_ends);
    free(self);
}

void gk_minibatch_relocate_on_host(void *state, const gk_relocation *relocations, size_t count) {
    host_state *self = state;
    for (size_t at = 0; at < count; at++) {
        gk_relocate_cluster(&self->all, &self->problem, relocations[at]);
    }
}

static const void *point_at(const host_state *self, size_t point) {
    return (const char *)self->problem.points + point * gk_point_bytes(&self->problem.format);
}

static const void *centroid_at(const host_state *self, size_t cluster) {
    return (const char *)self->all.centroids + cluster * gk_point_bytes(&self->problem.format);
}

// `own_norm` is the squared norm of int8 values.
static float distance_to(const host_state *self, const void *values, int32_t own_norm,
                         uint32_t cluster) {
    const gk_point_format *format = &self->problem.format;
    if (!format->levels) {
        return float32_distance(values, centroid_at(self, cluster), format->width);
    }
    int32_t product =
        self->loops->product(values, centroid_at(self, cluster), gk_point_pitch(format));
    return (float)(own_norm + self->all.clusters[cluster].squared_norm - 2 * product);
}

static void deal_centroids(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const host_state *self = context;
    for (size_t place = begin; place < end; place++) {
        self->all.order[place] = gk_cluster_in_place(self->step->deal, self->problem.k, place);
    }
    if (self->packed) {
        self->loops->pack(&self->all, begin, end, self->packed);
    }
}

static void sweep_points(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const host_state *self = context;
    size_t first = self->first_swept + begin;
    self->loops->sweep(&self->all, self->packed, point_at(self, first), end - begin,
                       self->candidates + first * GK_CANDIDATES);
}

// Sweeps are most of the work, so each rank takes a part.
static void sweep(host_state *self) {
    enum { POINTS_PER_TASK = 48 }; // a multiple of every back end's tile
    const gk_minibatch_step *step = self->step;
    size_t pitch = gk_point_pitch(&self->problem.format);
    gk_parallel_ranges(self->problem.k,
                       gk_ceil_div(gk_rows_per_task(pitch), GK_PACKED_CENTROIDS) *
                           GK_PACKED_CENTROIDS,
                       deal_centroids, self);
    size_t ranks = self->problem.spread ? gk_rank_count() : 1;
    size_t rank = self->problem.spread ? gk_rank() : 0;
    size_t begin = step->count * rank / ranks;
    uint32_t *candidates = self->candidates + step->first * GK_CANDIDATES;
    size_t bytes = step->count * GK_CANDIDATES * sizeof *candidates;
    memset(candidates, 0, bytes);
    self->first_swept = step->first + begin;
    gk_parallel_ranges(step->count * (rank + 1) / ranks - begin,
                       POINTS_PER_TASK * gk_rows_per_task(self->problem.k * pitch / 2 + 1),
                       sweep_points, self);
    gk_reduce_across(self->problem.spread, candidates, bytes, GK_MERGE_BYTES);
}

static float projection(const host_state *self, const void *values, uint32_t cluster) {
    const gk_point_format *format = &self->problem.format;
    const gk_minibatch_cluster *own = &self->all.clusters[cluster];
    const int8_t *axis = self->all.axes + cluster * gk_point_pitch(format);
    if (format->levels) {
        int32_t product = self->loops->product(values, axis, gk_point_pitch(format));
        return (float)(product - own->axis_offset) / own->axis_length;
    }
    const float *centroid = centroid_at(self, cluster);
    float sum = 0;
    for (size_t column = 0; column < format->width; column++) {
        sum += (((const float *)values)[column] - centroid[column]) * (float)axis[column];
    }
    return sum / own->axis_length;
}

// Puts a point's candidates in order of price; those of one price keep their order.
GK_ALSO_FOR("avx2") static gk_visit_record visit(const host_state *self, size_t point) {
    const gk_minibatch_step *step = self->step;
    const gk_point_format *format = &self->problem.format;
    size_t pitch = gk_point_pitch(format);
    const void *values = point_at(self, point);
    int32_t weight = self->problem.coreset.weights ? self->problem.coreset.weights[point] : 1;
    uint32_t *stored = self->candidates + point * GK_CANDIDATES;
    uint32_t candidates[GK_CANDIDATES];
    memcpy(candidates, stored, sizeof candidates);
    int examined = step->sweeps ? GK_CANDIDATES : GK_KEPT_CANDIDATES;

    int32_t own_norm = format->levels ? self->loops->product(values, values, pitch) : 0;
    float distances[GK_CANDIDATES];
    float prices[GK_CANDIDATES];
    for (int at = 0; at < GK_CANDIDATES; at++) {
        distances[at] = prices[at] = INFINITY;
        if (at < examined && candidates[at] != GK_NOBODY) {
            const gk_minibatch_cluster *cluster = &self->all.clusters[candidates[at]];
            distances[at] = distance_to(self, values, own_norm, candidates[at]);
            prices[at] = gk_price(distances[at], weight, cluster->mass,
                                  step->kind == GK_STEP_HARTIGAN && at == 0);
        }
    }

    int order[GK_CANDIDATES];
    for (int at = 0; at < GK_CANDIDATES; at++) {
        int ahead = 0;
        for (int other = 0; other < GK_CANDIDATES; other++) {
            ahead += (prices[other] < prices[at]) | ((prices[other] == prices[at]) & (other < at));
        }
        order[ahead] = at;
        stored[ahead] = candidates[at];
    }
    return (gk_visit_record){
        .distance = distances[order[0]],
        .gap = prices[order[1]] - prices[order[0]],
        .projection = step->kind == GK_STEP_AVERAGE ? projection(self, values, stored[0]) : 0,
        .other = step->kind == GK_STEP_AVERAGE ? stored[1] : candidates[0]};
}

static void visit_points(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const host_state *self = context;
    for (size_t at = begin; at < end; at++) {
        self->visits[at] = visit(self, self->step->first + at);
    }
}

// A counting sort. The first pass counts, and the second places.
static void list_members(const host_state *self) {
    const gk_minibatch_step *step = self->step;
    memset(self->member_ends, 0, (self->problem.k + 2) * sizeof *self->member_ends);
    for (int places = 0; places < 2; places++) {
        size_t *cursors = self->member_ends + 2 - places;
        for (size_t at = 0; at < step->count; at++) {
            uint32_t point = (uint32_t)(step->first + at);
            uint32_t cluster = self->candidates[(size_t)point * GK_CANDIDATES];
            if (step->kind == GK_STEP_HARTIGAN) {
                uint32_t former = self->visits[at].other;
                if (former == cluster) {
                    continue;
                }
                self->members[places ? cursors[former] : 0] = point | GK_LEAVES;
                cursors[former]++;
            }
            self->members[places ? cursors[cluster] : 0] = point;
            cursors[cluster]++;
        }
        for (size_t cluster = 1; !places && cluster < self->problem.k; cluster++) {
            cursors[cluster] += cursors[cluster - 1];
        }
    }
}

static void update_clusters(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const host_state *self = context;
    double *scratch = gk_alloc_aligned(2 * self->problem.format.width, sizeof *scratch);
    for (size_t cluster = begin; cluster < end; cluster++) {
        const size_t *ends = self->member_ends + cluster;
        gk_members members = {&self->problem, self->step, self->visits, self->members + *ends,
                              ends[1] - ends[0]};
        gk_update_cluster(&self->all, cluster, &members, scratch);
    }
    free(scratch);
}

void gk_minibatch_step_on_host(void *state, const gk_minibatch_step *step) {
    host_state *self = state;
    size_t work = gk_point_pitch(&self->problem.format) + 64; // of a point, in values
    self->step = step;
    if (step->sweeps) {
        sweep(self);
    }
    if (step->kind != GK_STEP_RECOUNT) {
        gk_parallel_ranges(step->count, gk_rows_per_task(work), visit_points, self);
    }
    list_members(self);
    gk_parallel_ranges(self->problem.k,
                       gk_rows_per_task(work * (step->count / self->problem.k + 4)),
                       update_clusters, self);
}

void gk_minibatch_summarise_on_host(void *state, gk_cluster_summary *summaries) {
    const host_state *self = state;
    for (size_t cluster = 0; cluster < self->problem.k; cluster++) {
        gk_cluster_summary *summary = &summaries[cluster];
        *summary = self->all.summaries[cluster];
        if (summary->weight > 0) {
            summary->neighbour_distance =
                distance_to(self, centroid_at(self, cluster),
                            self->all.clusters[cluster].squared_norm, summary->neighbour);
        }
        gk_clear_summary(&self->all.summaries[cluster]);
    }
}

void gk_minibatch_get_means_on_host(void *state, float *means) {
    const host_state *self = state;
    memcpy(means, self->all.means,
           self->problem.k * gk_point_pitch(&self->problem.format) * sizeof *means);
}

static void *ref_open(const gk_minibatch_problem *problem) {
    static const gk_minibatch_loops loops = {.sweep = plain_sweep, .product = plain_product};
    return gk_minibatch_open_on_host(problem, &loops);
}

const gk_minibatch_kernel gk_minibatch_ref_kernel = GK_MINIBATCH_ON_HOST(ref_open);
