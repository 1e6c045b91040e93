#include "cmd/eval/measures/internal.h"

#include "algo/metrics/internal/internal_metrics.h"
#include "cmd/cli/features.h"
#include "common/error.h"
#include "common/memory.h"
#include "rows/row_access.h"

#include <stdlib.h>

static gk_feature_space space_of_model(const gk_model *model, const gk_rows *stored) {
    gk_feature_space space = {.rows = *stored};
    space.rows.shift = model->shift;
    space.rows.scale = model->scale;
    if (model->kmeans.cosine) {
        space.norms = gk_row_norms_of(&space.rows);
        space.rows.norms = space.norms.norms;
    }
    return space;
}

static gk_internal_metrics score_rows(const gk_labelled *labelled, const gk_options *options,
                                      const gk_table *scored, const uint32_t *clusters) {
    char **names = gk_schema_feature_names(scored->schema);
    gk_feature_space space = labelled->scorer
                                 ? space_of_model(&labelled->scorer->model, &scored->rows)
                                 : gk_feature_space_of(scored, options->scale, false, names);
    gk_clustering clustering = {space.rows, space.norms.is_zero, clusters, labelled->answers.count};
    gk_internal_metrics scores = gk_score_clustering(
        &clustering, gk_silhouette_sample_size(space.rows.count, space.rows.width), options->seed);
    if (isnan(scores.silhouette)) {
        gk_warn("silhouette, davies_bouldin and calinski_harabasz are undefined with %s",
                clustering.cluster_count < 2 ? "only one cluster" : "a cluster for each row");
    }
    gk_feature_space_free(&space);
    free(names);
    return scores;
}

void gk_measure_internal(const gk_labelled *labelled, const gk_options *options,
                         gk_metric_list *metrics) {
    gk_table scored = *labelled->whole;
    size_t *chosen = gk_alloc(scored.rows.count, sizeof *chosen);
    uint32_t *clusters = gk_alloc(scored.rows.count, sizeof *clusters);
    size_t count = 0;
    for (size_t row = 0; row < scored.rows.count; row++) {
        if (labelled->row_answers[row] != GK_NO_SYMBOL) {
            chosen[count] = row;
            clusters[count++] = labelled->answers.of_symbol[labelled->row_answers[row]];
        }
    }
    gk_row_subset subset = {0};
    if (count < scored.rows.count) {
        subset = gk_row_subset_gather(&scored.rows, chosen, count);
        scored.rows = subset.rows;
    }
    gk_internal_metrics scores = count > 0 ? score_rows(labelled, options, &scored, clusters)
                                           : (gk_internal_metrics){NAN, NAN, NAN};
    metrics->values[GK_EVAL_SILHOUETTE] = scores.silhouette;
    metrics->values[GK_EVAL_DAVIES_BOULDIN] = scores.davies_bouldin;
    metrics->values[GK_EVAL_CALINSKI_HARABASZ] = scores.calinski_harabasz;
    gk_row_subset_free(&subset);
    free(clusters);
    free(chosen);
}
