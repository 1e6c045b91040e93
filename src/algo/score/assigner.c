#include "algo/score/assigner.h"

#include "algo/knn/search.h"
#include "algo/knn/search_verify.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "rows/row_access.h"

#include <stdlib.h>

struct gk_assigner {
    const gk_model *model;
    char **names;
    gk_feature_space centroids; // scaled and, under the cosine metric, of length 1 already
    gk_search_options options;
    gk_search_forecast forecast;
    gk_device device;
    gk_search *search;
};

// With few centroids the CPU keeps up with reading, however long the stream.
static gk_job_cost cost(const void *forecast, size_t centroids, size_t width) {
    const size_t fewest_values = (size_t)1 << 15;
    return centroids * width < fewest_values ? (gk_job_cost){0}
                                             : gk_search_cost(forecast, centroids, width);
}

gk_assigner *gk_assigner_open(const gk_model *model, gk_device_request request,
                              double input_bytes) {
    gk_rows centroids = {model->kmeans.centroids, GK_FLOAT64, model->kmeans.k,
                         .width = gk_schema_width(&model->schema)};
    gk_assigner *assigner = gk_alloc(1, sizeof *assigner);
    *assigner = (gk_assigner){
        .model = model,
        .names = gk_schema_feature_names(&model->schema),
        .centroids = {.rows = centroids, .columns = gk_column_ranges_of(&centroids)},
        .options = {model->kmeans.cosine ? GK_COSINE : GK_EUCLIDEAN, 1, .radius = INFINITY},
        .forecast = {.options = &assigner->options, .query_bytes = input_bytes},
        .device = gk_device_open(request, GK_SEARCHING, cost, &assigner->forecast),
    };
    gk_search_reference reference = {.space = &assigner->centroids, .names = assigner->names};
    assigner->search = gk_search_open(&reference, &assigner->forecast, &assigner->device);
    return assigner;
}

void gk_assigner_close(gk_assigner *assigner) {
    gk_search_close(assigner->search);
    gk_feature_space_free(&assigner->centroids);
    free(assigner->names);
    free(assigner);
}

static gk_rows as_queries(const gk_assigner *assigner, const gk_rows *stored) {
    gk_rows queries = *stored;
    queries.shift = assigner->model->shift;
    queries.scale = assigner->model->scale;
    return queries;
}

static void take_answers(void *context, gk_answer_buffer *buffer) {
    const gk_assignments *batch = context;
    const gk_answers *answers = &buffer->answers;
    for (size_t at = 0; at < answers->count; at++) {
        batch->clusters[answers->first + at] = (uint32_t)answers->lists[at].items->row;
        batch->distances[answers->first + at] = answers->lists[at].items->distance;
    }
}

bool gk_assign(gk_assigner *assigner, const gk_rows *stored, const gk_assignments *assignments,
               size_t *row, size_t *column) {
    gk_rows queries = as_queries(assigner, stored);
    if (!gk_search_admits(assigner->search, &queries, row, column)) {
        return false;
    }
    size_t limit = gk_search_batch_limit(assigner->search);
    for (size_t first = 0; first < queries.count; first += limit) {
        gk_search_batch batch = {
            gk_rows_slice(&queries, first, gk_least(limit, queries.count - first)), false};
        gk_assignments part = {assignments->clusters + first, assignments->distances + first};
        gk_search_run(assigner->search, &batch, take_answers, &part);
    }
    return true;
}

bool gk_assigner_agrees(const gk_assigner *assigner, const gk_rows *stored,
                        const gk_assignments *assignments, size_t row) {
    gk_verifier verifier = {&assigner->centroids, &assigner->options, .wanted = 1};
    gk_rows queries = as_queries(assigner, stored);
    gk_neighbour nearest = {assignments->distances[row], assignments->clusters[row]};
    gk_verifier_offer(&verifier, &queries, row, row, (gk_neighbour_list){&nearest, 1});
    return gk_verifier_finish(&verifier, &row);
}

gk_scoring_totals gk_assigner_totals(const gk_assigner *assigner) {
    gk_search_totals search = gk_search_totals_of(assigner->search);
    // What the search counts as writing only copies its answers to the caller's arrays.
    gk_stage_times seconds = {.upload = search.seconds.upload,
                              .compute = search.seconds.compute + search.seconds.write};
    return (gk_scoring_totals){search.kernel, search.gpu, search.gpu_peak_bytes, seconds};
}
