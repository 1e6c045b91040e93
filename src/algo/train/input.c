#include "algo/train/input.h"

#include "common/memory.h"
#include "rows/scaling.h"
#include "rows/sparse_stats.h"

#include <stdlib.h>

void gk_describe_input(gk_train_input *input) {
    gk_model *model = input->model;
    size_t width = input->rows.width;
    input->columns = input->sparse ? gk_sparse_column_stats(input->sparse, input->rows.spread)
                                   : gk_column_stats_of(&input->rows);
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
