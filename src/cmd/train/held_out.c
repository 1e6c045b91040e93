#include "cmd/train/held_out.h"

#include "algo/metrics/probability_metrics.h"
#include "algo/score/classifier.h"
#include "cmd/cli/overflow.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "table/columns/strings/classes.h"
#include "table/format.h"

#include <stdlib.h>
#include <string.h>

#define UNLABELLED UINT32_MAX

enum { BATCH_PROBABILITIES = 1 << 20 };

struct gk_held_out {
    const char *path;
    gk_schema schema; // shares the model's arrays
    gk_reader *reader;
    gk_table *table;
    size_t class_count; // the model's and the file's together
    uint32_t *class_of_column;
    uint32_t *class_of_row;
};

// --format describes the training files, so it yields to what this file says of itself. A pipe
// cannot be looked at twice.
static gk_format format_of(const char *path, gk_format training) {
    gk_format format = training ? gk_format_of_file(path) : GK_FORMAT_DETECT;
    return format ? format : training;
}

// The schema says where the features and the label are, so no flag that names a column applies.
static gk_read_options read_options(const gk_held_out *held_out, const gk_read_options *training,
                                    const char *labels) {
    const gk_schema *schema = &held_out->schema;
    size_t width = schema->table_column_count;
    if (labels && schema->label) {
        width = gk_schema_index_count(schema);
    }
    return (gk_read_options){
        .labels = labels,
        .missing = schema->missing,
        .encoding = training->encoding,
        .format = format_of(held_out->path, training->format),
        .width = width,
        .delimiter = training->delimiter,
        .decimal = training->decimal,
        .quote = training->quote,
        .escape = training->escape,
        .first_index = training->first_index,
        .header = training->header,
        .skip = training->skip,
        .precision = training->precision,
        .allows_sparse = true,
        .schema = schema,
    };
}

// Returns how many rows have a label.
static size_t match_classes(gk_held_out *held_out, const gk_model *model) {
    const gk_table *table = held_out->table;
    size_t columns = model->logistic.class_count;
    gk_symbols symbols = {0};
    held_out->class_of_column = gk_alloc(columns, sizeof(uint32_t));
    for (size_t column = 0; column < columns; column++) {
        const char *name = model->logistic.classes[column];
        held_out->class_of_column[column] = gk_symbols_add(&symbols, name, strlen(name));
    }
    uint32_t *truth = held_out->class_of_row = gk_alloc(table->rows.count, sizeof *truth);
    for (size_t row = 0; row < table->rows.count; row++) {
        size_t input_row = gk_table_input_row(table, row);
        size_t length = gk_texts_length(table->labels, input_row);
        truth[row] = length == 0
                         ? UNLABELLED
                         : gk_symbols_add(&symbols, gk_texts_at(table->labels, input_row), length);
    }

    gk_label_index known = gk_model_classes(model);
    gk_classes classes = gk_classes_given(&symbols, &known);
    gk_label_index_release(&known);
    held_out->class_count = classes.count;
    for (size_t column = 0; column < columns; column++) {
        held_out->class_of_column[column] = classes.of_symbol[held_out->class_of_column[column]];
    }
    size_t labelled = 0;
    for (size_t row = 0; row < table->rows.count; row++) {
        if (truth[row] != UNLABELLED) {
            truth[row] = classes.of_symbol[truth[row]];
            labelled++;
        }
    }
    gk_classes_release(&classes);
    gk_symbols_release(&symbols);
    return labelled;
}

gk_held_out *gk_held_out_open(const gk_read_options *training, const gk_model *model,
                              const char *path, const char *labels) {
    gk_held_out *held_out = gk_alloc(1, sizeof *held_out);
    *held_out = (gk_held_out){.path = path, .schema = model->schema};
    gk_read_options options = read_options(held_out, training, labels);
    held_out->reader = gk_reader_open(&options, &held_out->path, 1);
    const gk_table *table = held_out->table = gk_reader_read_all(held_out->reader);
    if (!table->labels && model->schema.label) {
        gk_fail(GK_EXIT_USAGE, "%s lacks the label column %s; give its classes with --test-labels",
                path, gk_quote(model->schema.label).text);
    }
    if (!table->labels) {
        gk_fail(GK_EXIT_USAGE, "give the classes of %s with --test-labels", path);
    }

    size_t labelled = match_classes(held_out, model);
    if (labelled == 0) {
        gk_fail(GK_EXIT_DATA, "%s: no row has a label", path);
    }
    if (labelled < table->input_count) {
        gk_warn("%s: skipped %zu of %zu rows for a missing label or value", path,
                table->input_count - labelled, table->input_count);
    }
    size_t untrained = held_out->class_count - model->logistic.class_count;
    if (untrained > 0) {
        gk_warn("%s has %zu class%s that the training rows lack, with probability 0", path,
                untrained, untrained == 1 ? "" : "es");
    }
    return held_out;
}

// Tallies each run of labelled rows among `count` from `first`. Returns how many were right.
static size_t tally_batch(const gk_held_out *held_out, const gk_predictions *predictions,
                          size_t columns, size_t first, size_t count, gk_probability_tally *tally) {
    const uint32_t *truth = held_out->class_of_row + first;
    size_t correct = 0;
    for (size_t begin = 0, end = 0; begin < count; begin = ++end) {
        for (; end < count && truth[end] != UNLABELLED; end++) {
            correct += held_out->class_of_column[predictions->classes[end]] == truth[end];
        }
        gk_tally_probabilities(tally, &(gk_class_probabilities){
                                          .values = predictions->probabilities + begin * columns,
                                          .rows = end - begin,
                                          .columns = columns,
                                          .class_count = held_out->class_count,
                                          .class_of_column = held_out->class_of_column,
                                          .class_of_row = truth + begin,
                                      });
    }
    return correct;
}

gk_held_out_scores gk_held_out_score(gk_held_out *held_out, const gk_model *model) {
    const gk_rows *rows = &held_out->table->rows;
    size_t columns = model->logistic.class_count;
    size_t limit = gk_clamp(BATCH_PROBABILITIES / columns, 1, rows->count);
    gk_predictions predictions = {1, gk_alloc(limit, sizeof(uint32_t)),
                                  gk_alloc(limit, sizeof(double)),
                                  gk_alloc(limit, columns * sizeof(double)), NULL};
    gk_classifier *classifier = gk_classifier_open(model, NULL);
    gk_probability_tally tally = {0};
    size_t correct = 0;
    for (size_t first = 0; first < rows->count; first += limit) {
        size_t count = gk_least(limit, rows->count - first);
        size_t row = 0;
        size_t column = 0;
        if (!gk_classify_part(classifier, rows, held_out->table->sparse, first, count, &predictions,
                              &row, &column)) {
            gk_fail_overflow(held_out->table, first + row, column, "scores");
        }
        correct += tally_batch(held_out, &predictions, columns, first, count, &tally);
    }
    gk_classifier_close(classifier);
    free(predictions.classes);
    free(predictions.confidences);
    free(predictions.probabilities);
    return (gk_held_out_scores){gk_log_loss(&tally), (double)correct / (double)tally.rows,
                                gk_top5_accuracy(&tally)};
}

void gk_held_out_close(gk_held_out *held_out) {
    gk_table_free(held_out->table);
    gk_reader_close(held_out->reader);
    free(held_out->class_of_column);
    free(held_out->class_of_row);
    free(held_out);
}
