#include "cmd/train/coefficients.h"

#include "common/number.h"
#include "table/write/cell_writer.h"

#include <stdlib.h>

static void add_line(gk_buffer *lines, const gk_style *style, const char *label,
                     const char *feature, double coefficient, const gk_column_stats *column) {
    gk_add_text_cell(lines, style, label, strlen(label));
    gk_buffer_add_byte(lines, ',');
    gk_add_text_cell(lines, style, feature, strlen(feature));
    gk_buffer_add_byte(lines, ',');
    lines->length += gk_format_exact(gk_buffer_room(lines, GK_NUMBER_SIZE), coefficient + 0.0);
    gk_buffer_add_byte(lines, ',');
    if (column) {
        gk_add_number_cell(lines, style, coefficient * column->deviation);
    }
    gk_buffer_add_byte(lines, '\n');
}

void gk_write_coefficients(const char *path, const gk_model *model, const gk_column_stats *columns,
                           bool escape_formulas) {
    gk_style style = GK_PLAIN_STYLE;
    style.escape_formulas = escape_formulas;
    size_t width = gk_schema_width(&model->schema);
    size_t scores = gk_score_count(model->logistic.class_count);
    char **names = gk_schema_feature_names(&model->schema);
    gk_output *output = gk_output_open(path);
    gk_output_text(output, "class,feature,coefficient,per_sd\n");
    gk_buffer lines = {0};
    // Two classes share the score of the second, and the first's is its negation.
    bool lists_first = model->logistic.positive == model->logistic.classes[0];
    double sign = lists_first ? -1 : 1;
    for (size_t score = 0; score < scores; score++) {
        const char *label = model->logistic.classes[scores == 1 ? !lists_first : score];
        const double *weights = model->logistic.weights + score * (width + 1);
        double intercept = weights[width];
        lines.length = 0;
        for (size_t column = 0; column < width; column++) {
            double coefficient =
                model->scale ? weights[column] / model->scale[column] : weights[column];
            intercept -= weights[column] * model->logistic.centre[column];
            intercept -= model->shift ? coefficient * model->shift[column] : 0;
            if (coefficient != 0 || !model->schema.omits_zeros) {
                add_line(&lines, &style, label, names[column], sign * coefficient,
                         &columns[column]);
            }
        }
        add_line(&lines, &style, label, "(intercept)", sign * intercept, NULL);
        gk_output_write(output, lines.bytes, lines.length);
    }
    gk_output_close(output);
    gk_buffer_release(&lines);
    free(names);
}
