#include "cmd/train/examples.h"

#include "algo/train/input.h"
#include "common/error.h"
#include "common/memory.h"
#include "rows/row_access.h"
#include "rows/spread.h"
#include "runtime/parallel.h"
#include "runtime/region.h"
#include "table/columns/strings/classes.h"

#include <stdlib.h>
#include <string.h>

enum { MANY_CLASSES = 20 };

static bool is_labelled(const gk_table *table, size_t row) {
    return gk_texts_length(table->labels, gk_table_input_row(table, row)) > 0;
}

static void leave_out_unlabelled_rows(const gk_table *table, size_t labelled,
                                      gk_train_input *input) {
    size_t *chosen = gk_alloc_big(labelled, sizeof *chosen);
    double *weights = table->weights ? gk_alloc_big(labelled, sizeof *weights) : NULL;
    for (size_t row = 0, at = 0; at < labelled; row++) {
        if (weights) {
            weights[at] = table->weights[row];
        }
        chosen[at] = row;
        at += is_labelled(table, row);
    }
    if (table->sparse) {
        gk_sparse_rows *kept = gk_alloc(1, sizeof *kept);
        *kept = gk_sparse_gather(table->sparse, chosen, labelled);
        input->sparse = kept;
        input->rows.count = labelled;
    } else {
        input->rows = gk_row_subset_gather(&table->rows, chosen, labelled).rows;
    }
    input->rows.spread = table->rows.spread ? gk_spread_of(labelled) : NULL;
    input->weights = weights;
    gk_free_big(chosen);
}

static gk_symbol add_label(const gk_table *table, size_t row, gk_symbols *symbols) {
    size_t input_row = gk_table_input_row(table, row);
    return gk_symbols_add(symbols, gk_texts_at(table->labels, input_row),
                          gk_texts_length(table->labels, input_row));
}

typedef struct {
    const gk_table *table;
    const gk_symbols *symbols;
    gk_symbol *labels;
} label_search;

static void find_labels(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const label_search *search = context;
    const gk_texts *texts = search->table->labels;
    for (size_t row = begin; row < end; row++) {
        size_t input_row = gk_table_input_row(search->table, row);
        search->labels[row] = gk_symbols_find(search->symbols, gk_texts_at(texts, input_row),
                                              gk_texts_length(texts, input_row));
    }
}

// Returns how many rows have a label. Only one thread can add to the symbols, so it takes a sample
// first, and then whatever the other threads did not find among those.
static size_t number_labels(const gk_table *table, gk_symbols *symbols, uint32_t *labels) {
    enum { SAMPLE = 4096 };
    size_t count = table->rows.count;
    for (size_t row = 0; row < count; row += count / SAMPLE + 1) {
        if (is_labelled(table, row)) {
            add_label(table, row, symbols);
        }
    }
    gk_parallel_ranges(count, SAMPLE, find_labels, &(label_search){table, symbols, labels});
    size_t labelled = 0;
    for (size_t row = 0; row < count; row++) {
        if (labels[row] != GK_NO_SYMBOL) {
            labels[labelled++] = labels[row];
        } else if (is_labelled(table, row)) {
            labels[labelled++] = add_label(table, row, symbols);
        } else if (table->schema->missing != GK_MISSING_SKIP) {
            gk_fail(GK_EXIT_DATA,
                    "%s: column %s: the label is missing; see --missing skip, or if a word such as "
                    "NA is a class, --na-values LIST",
                    gk_table_place(table, gk_table_input_row(table, row)).text,
                    gk_quote(table->schema->label ? table->schema->label : "label").text);
        }
    }
    return labelled;
}

// Each rank then numbers the labels differently, which is harmless: classes are sorted by name.
static void add_labels_of_other_ranks(gk_symbols *symbols) {
    gk_texts all = gk_texts_joined(&symbols->texts, gk_join_everywhere);
    for (size_t at = 0; at < all.count; at++) {
        gk_symbols_add(symbols, gk_texts_at(&all, at), gk_texts_length(&all, at));
    }
    gk_texts_release(&all);
}

// Among many classes, or few rows, a class of one row is to be expected.
static void warn_of_lone_row(const gk_classes *classes, const uint32_t *labels, size_t rows,
                             const gk_spread *spread) {
    enum { USUAL_ROWS = 8 };
    if (classes->count > MANY_CLASSES ||
        gk_count_across(spread, rows) < USUAL_ROWS * classes->count) {
        return;
    }
    size_t sizes[MANY_CLASSES] = {0};
    for (size_t row = 0; row < rows; row++) {
        sizes[labels[row]]++;
    }
    gk_reduce_across(spread, sizes, MANY_CLASSES, GK_ADD_INTEGERS);
    for (size_t at = 0; at < classes->count; at++) {
        if (sizes[at] == 1) {
            gk_warn("only one row has the label %s; is it misspelt?",
                    gk_quote(classes->names[at]).text);
            return;
        }
    }
}

static void check_classes(const gk_table *table, const gk_classes *classes, size_t rows) {
    if (classes->count == 0) {
        gk_fail(GK_EXIT_DATA, "no row has a label");
    }
    if (classes->count == 1) {
        gk_fail(GK_EXIT_DATA, "training needs two classes, but every label is %s",
                gk_quote(classes->names[0]).text);
    }
    gk_limit_classes(classes, rows);
    if (classes->count > MANY_CLASSES && classes->count > rows / 2 &&
        !table->labels_are_categorical) {
        // A file of labels may well give one example of each class, and no flag could say so.
        if (table->schema->label && classes->count > rows - rows / 10) {
            gk_fail(GK_EXIT_DATA,
                    "column %s has %zu different labels in %zu rows, so it seems to be an id; give "
                    "--label the classes, or if these are, give their column to --categorical too",
                    gk_quote(table->schema->label).text, classes->count, rows);
        }
        gk_warn("%zu rows have %zu different labels; is that column a class, and not an id or a "
                "quantity?",
                rows, classes->count);
    }
    gk_warn_of_lookalike_classes(classes);
}

static void read_classes(const gk_table *table, gk_train_input *input) {
    gk_symbols symbols = {0};
    uint32_t *labels = gk_alloc_big(table->rows.count, sizeof *labels);
    size_t labelled = number_labels(table, &symbols, labels);
    const gk_spread *spread = table->rows.spread;
    if (spread) {
        add_labels_of_other_ranks(&symbols);
    }
    size_t all_labelled = gk_count_across(spread, labelled);
    gk_classes classes = gk_classes_of(&symbols);
    if (!table->labels_are_categorical) {
        gk_refuse_measurements(&classes);
    }
    check_classes(table, &classes, all_labelled);
    for (size_t row = 0; row < labelled; row++) {
        labels[row] = classes.of_symbol[labels[row]];
    }
    warn_of_lone_row(&classes, labels, labelled, spread);
    input->labels = labels;
    input->model->logistic.class_count = classes.count;
    input->model->logistic.classes = gk_alloc(classes.count, sizeof(char *));
    for (size_t at = 0; at < classes.count; at++) {
        input->model->logistic.classes[at] = gk_copy_text(classes.names[at]);
    }
    gk_classes_release(&classes);
    gk_symbols_release(&symbols);
    size_t unlabelled = gk_total_rows(&table->rows) - all_labelled;
    if (unlabelled > 0) {
        gk_warn("skipped %zu %s with a missing label", unlabelled,
                unlabelled == 1 ? "row" : "rows");
        leave_out_unlabelled_rows(table, labelled, input);
    }
}

gk_train_input gk_examples_of(const gk_table *table, gk_scale scale, gk_model *model) {
    *model = (gk_model){.kind = GK_MODEL_LOGISTIC, .schema = *table->schema, .scaling = scale};
    gk_train_input input = {.rows = table->rows,
                            .sparse = table->sparse,
                            .names = gk_schema_feature_names(table->schema),
                            .weights = table->weights,
                            .model = model};
    read_classes(table, &input);
    gk_describe_input(&input);
    return input;
}
