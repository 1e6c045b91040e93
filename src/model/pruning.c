#include "model/pruning.h"

#include "common/memory.h"

#include <stdlib.h>

size_t gk_count_nonzero_weights(const gk_model *model) {
    size_t width = gk_schema_width(&model->schema);
    size_t count = 0;
    for (size_t score = 0; score < gk_score_count(model->logistic.class_count); score++) {
        for (size_t column = 0; column < width; column++) {
            count += model->logistic.weights[score * (width + 1) + column] != 0;
        }
    }
    return count;
}

static void keep_values(double *values, const size_t *kept, size_t count) {
    for (size_t at = 0; values && at < count; at++) {
        values[at] = values[kept[at]];
    }
}

void gk_prune_model(gk_model *model) {
    gk_schema *schema = &model->schema;
    if (!schema->omits_zeros) {
        return;
    }
    size_t width = schema->column_count;
    size_t scores = gk_score_count(model->logistic.class_count);
    double *weights = model->logistic.weights;
    size_t *kept = gk_alloc(width + 1, sizeof *kept);
    size_t count = 0;
    for (size_t column = 0; column < width; column++) {
        bool is_used = count == 0 && column + 1 == width;
        for (size_t score = 0; !is_used && score < scores; score++) {
            is_used = weights[score * (width + 1) + column] != 0;
        }
        kept[count] = column;
        count += is_used;
    }
    kept[count] = width; // the intercept
    for (size_t score = 0; score < scores; score++) {
        for (size_t at = 0; at <= count; at++) {
            weights[score * (count + 1) + at] = weights[score * (width + 1) + kept[at]];
        }
    }
    for (size_t at = 0; at < count; at++) {
        gk_feature_column dropped = schema->columns[at];
        schema->columns[at] = schema->columns[kept[at]];
        schema->columns[kept[at]] = dropped;
    }
    keep_values(schema->means, kept, count);
    keep_values(model->shift, kept, count);
    keep_values(model->scale, kept, count);
    keep_values(model->logistic.centre, kept, count);
    schema->column_count = count;
    free(kept);
}
