#include "cmd/predict/results.h"

#include "common/memory.h"

#include <stdlib.h>

static size_t probability_columns(const gk_result_layout *layout) {
    return layout->probabilities ? layout->model->logistic.class_count : 0;
}

gk_row_writer *gk_open_result_writer(const gk_result_layout *layout, const gk_reader *reader,
                                     const gk_write_options *options) {
    if (layout->model->kind == GK_MODEL_KMEANS) {
        gk_write_options of_clusters = *options;
        of_clusters.may_be_array = true;
        return gk_row_writer_open(reader, &of_clusters,
                                  (const char *const[]){"cluster", "distance"}, 2);
    }
    char **names = gk_alloc(2 * layout->top + probability_columns(layout), sizeof *names);
    size_t count = 0;
    names[count++] = gk_copy_text("prediction");
    names[count++] = gk_copy_text("confidence");
    for (size_t rank = 2; rank <= layout->top; rank++) {
        names[count++] = gk_format_text("prediction%zu", rank);
        names[count++] = gk_format_text("confidence%zu", rank);
    }
    for (size_t at = 0; at < probability_columns(layout); at++) {
        names[count++] = gk_format_text("p_%s", layout->model->logistic.classes[at]);
    }
    gk_row_writer *writer = gk_row_writer_open(reader, options, (const char *const *)names, count);
    for (size_t at = 0; at < count; at++) {
        free(names[at]);
    }
    free(names);
    return writer;
}

static void apply_threshold(const gk_model *model, const gk_predictions *predictions, size_t rows) {
    bool positive = model->logistic.positive == model->logistic.classes[1];
    for (size_t row = 0; row < rows; row++) {
        uint32_t *classes = predictions->classes + 2 * row;
        double *confidences = predictions->confidences + 2 * row;
        const double by_class[2] = {confidences[classes[0]], confidences[classes[1]]};
        classes[0] = by_class[positive] >= model->logistic.threshold ? positive : !positive;
        classes[1] = !classes[0];
        confidences[0] = by_class[classes[0]];
        confidences[1] = by_class[classes[1]];
    }
}

static void write_predictions(const gk_result_layout *layout, gk_row_writer *writer,
                              gk_output *output, const gk_table *table,
                              const gk_predictions *predictions) {
    if (layout->model->logistic.has_threshold) {
        apply_threshold(layout->model, predictions, table->rows.count);
    }
    size_t ranks = predictions->top;
    const char **names = gk_alloc(table->rows.count * ranks, sizeof *names);
    for (size_t at = 0; at < table->rows.count * ranks; at++) {
        names[at] = layout->model->logistic.classes[predictions->classes[at]];
    }
    size_t classes = probability_columns(layout);
    gk_result *columns = gk_alloc(2 * layout->top + classes, sizeof *columns);
    gk_result *next = columns;
    for (size_t rank = 0; rank < layout->top; rank++) {
        *next++ = (gk_result){GK_RESULT_TEXT, names + rank, ranks};
        *next++ = (gk_result){GK_RESULT_NUMBER, predictions->confidences + rank, ranks};
    }
    for (size_t at = 0; at < classes; at++) {
        *next++ = (gk_result){GK_RESULT_NUMBER, predictions->probabilities + at, classes};
    }
    gk_row_writer_write(writer, output, table, columns);
    free(columns);
    free(names);
}

void gk_write_results(const gk_result_layout *layout, gk_row_writer *writer, gk_output *output,
                      const gk_table *table, const gk_scored *scored) {
    if (layout->model->kind == GK_MODEL_KMEANS) {
        const gk_result columns[] = {{GK_RESULT_UINT32, scored->assignments.clusters, 1},
                                     {GK_RESULT_NUMBER, scored->assignments.distances, 1}};
        gk_row_writer_write(writer, output, table, columns);
    } else {
        write_predictions(layout, writer, output, table, &scored->predictions);
    }
}
