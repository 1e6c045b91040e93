#include "algo/train/input.h"

#include "common/memory.h"
#include "rows/scaling.h"
#include "rows/sparse/sparse_stats.h"

#include <stdlib.h>

gk_column_stats *gk_stats_of_either(const gk_rows *dense, const gk_sparse_rows *sparse) {
    return sparse ? gk_sparse_column_stats(sparse, dense->spread) : gk_column_stats_of(dense);
}

void gk_describe_input(gk_train_input *input) {
    gk_model *model = input->model;
    size_t width = input->rows.width;
    input->columns = gk_stats_of_either(&input->rows, input->sparse);
    if (model->scaling == GK_SCALE_NONE) {
        return;
    }
    bool *one_hot = gk_alloc(width, sizeof *one_hot);
    gk_schema_mark_one_hot(&model->schema, one_hot);
    model->shift = gk_alloc(width, sizeof(double));
    model->scale = gk_alloc(width, sizeof(double));
    gk_scaling_fit(model->scaling, input->columns, width, one_hot, input->names, model->shift,
                   model->scale);
    free(one_hot);
}
