#include "cmd/eval/probabilities.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "model/positive.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"
#include "table/columns/choice/selection.h"
#include "table/columns/strings/classes.h"
#include "table/reader.h"
#include "table/text/cells/cells.h"

#include <float.h>
#include <stdlib.h>
#include <strings.h>

// What follows `start` in a column's name, or NULL.
static const char *name_after(const gk_names *names, size_t column, const char *start,
                              size_t *length) {
    *length = gk_texts_length(&names->texts, column);
    const char *name = gk_trim_name(gk_name_at(names, column), length);
    if (*length < strlen(start) || strncasecmp(name, start, strlen(start)) != 0) {
        return NULL;
    }
    *length -= strlen(start);
    return name + strlen(start);
}

static void add_columns(gk_probability_store *store, const gk_plan *plan, const bool *is_ignored,
                        const char *start, size_t begin, size_t end) {
    for (size_t column = begin; column < end; column++) {
        size_t length = 0;
        const char *name = name_after(plan->names, column, start, &length);
        if (name && length > 0 && !is_ignored[column] &&
            plan->roles[column].first_slot == GK_NONE) {
            store->columns[store->column_names.count] = column;
            gk_texts_add(&store->column_names, name, length);
        }
    }
}

// gk-predict appends its results, so if the prediction is followed by a confidence, any p_ column
// before it belongs to the input and is not looked at.
void gk_find_probability_columns(gk_probability_store *store, const gk_reader *reader,
                                 size_t answer_column, const char *prefix) {
    const gk_names *names = reader->plan.names;
    bool *is_ignored = gk_alloc_zeroed(names->count, sizeof *is_ignored);
    gk_selection ignored = gk_select(names, "--ignore", reader->options.ignore, false);
    for (size_t at = 0; at < ignored.count; at++) {
        is_ignored[ignored.picks[at].column] = true;
    }
    char *start = gk_format_text("%sp_", prefix);
    char *confidence = gk_format_text("%sconfidence", prefix);
    size_t next = answer_column + 1;
    bool is_appended = next < names->count && gk_names_alike(gk_name_at(names, next), confidence);
    store->columns = gk_alloc(names->count, sizeof *store->columns);
    add_columns(store, &reader->plan, is_ignored, start, next, names->count);
    if (store->column_names.count == 0 && !is_appended) {
        add_columns(store, &reader->plan, is_ignored, start, 0, answer_column);
    }
    free(confidence);
    free(start);
    free(ignored.picks);
    free(is_ignored);
}

void gk_keep_probability_columns(gk_probability_store *store, gk_reader *reader) {
    store->first_slot = reader->plan.slot_count;
    for (size_t at = 0; store->columns && at < store->column_names.count; at++) {
        gk_plan_keep_text(&reader->plan, store->columns[at]);
    }
}

void gk_expect_scores(gk_probability_store *store, const char *name) {
    store->table.are_scores = true;
    name = name && strncasecmp(name, "p_", 2) == 0 ? name + 2 : "";
    gk_texts_add(&store->column_names, name, strlen(name));
}

typedef struct {
    const gk_texts *cells; // for each column
    size_t columns;
    const gk_table *table;
    double *values;
} parse_job;

// A cell that is no probability becomes NaN.
static void parse_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    const parse_job *job = context;
    for (size_t column = 0; column < job->columns; column++) {
        const gk_texts *cells = &job->cells[column];
        for (size_t row = begin; row < end; row++) {
            size_t at = gk_table_input_row(job->table, row);
            gk_cell_value cell = gk_cell_value_of(
                &(gk_cell){.text = gk_texts_at(cells, at), .length = gk_texts_length(cells, at)});
            bool is_valid = cell.kind == GK_CELL_NUMBER && cell.value >= 0 && cell.value <= 1;
            job->values[row * job->columns + column] = is_valid ? cell.value : NAN;
        }
    }
}

static void check_cells(gk_probability_store *store, const gk_table *table, size_t row,
                        const double *values) {
    for (size_t at = 0; at < store->column_names.count && !store->complaint; at++) {
        if (isnan(values[at])) {
            const gk_table_storage *storage = table->storage;
            size_t input_row = gk_table_input_row(table, row);
            store->complaint = gk_format_text(
                "%s: column %s: %s is not a probability; see --ignore",
                gk_table_place(table, input_row).text,
                gk_quote(gk_name_at(storage->plan->names, store->columns[at])).text,
                gk_quote(gk_texts_at(&storage->slots[store->first_slot + at], input_row)).text);
        }
    }
}

// Rows whose probabilities underflow can still be ranked by their logarithms. Beside so small a
// probability the softmax's denominator hardly counts, so a difference of scores will do.
static void take_from_model(const gk_predictions *predictions, size_t rows, size_t classes,
                            double *values) {
    memcpy(values, predictions->probabilities, rows * classes * sizeof *values);
    for (size_t at = 0; at < rows * classes; at++) {
        if (values[at] < DBL_MIN) {
            const double *scores = predictions->scores + at / classes * gk_score_count(classes);
            size_t top = predictions->classes[at / classes * predictions->top];
            values[at] = classes == 2 ? -fabs(scores[0]) : scores[at % classes] - scores[top];
        }
    }
}

void gk_store_probabilities(gk_probability_store *store, const gk_table *table,
                            const gk_symbol *labels, const gk_predictions *predictions) {
    size_t columns = store->column_names.count;
    size_t count = table->rows.count;
    if (store->complaint || count == 0) {
        return;
    }
    gk_region_reserve(&store->values,
                      gk_size_product(store->rows + count, columns * sizeof(double)));
    gk_region_reserve(&store->labels, (store->rows + count) * sizeof *labels);
    double *kept = store->values.start;
    double *values = kept + store->rows * columns;
    if (predictions) {
        take_from_model(predictions, count, columns, values);
    } else if (store->table.are_scores) {
        gk_rows_load(&table->rows, 0, count, values);
    } else {
        parse_job job = {&table->storage->slots[store->first_slot], columns, table, values};
        gk_parallel_ranges(count, gk_rows_per_task(8 * columns), parse_range, &job);
    }
    for (size_t row = 0; row < count; row++) {
        if (labels[row] == GK_NO_SYMBOL) {
            continue;
        }
        if (store->columns) {
            check_cells(store, table, row, values + row * columns);
        }
        memmove(kept + store->rows * columns, values + row * columns, columns * sizeof *values);
        ((gk_symbol *)store->labels.start)[store->rows++] = labels[row];
    }
}

// Like any column's name, a class in one may differ in case and spaces where that leaves no doubt.
static void respell_classes(gk_probability_store *store, const gk_symbols *symbols) {
    gk_names columns = {0};
    for (size_t at = 0; at < store->column_names.count; at++) {
        gk_names_add(&columns, gk_texts_at(&store->column_names, at),
                     gk_texts_length(&store->column_names, at));
    }
    gk_names_index(&columns);
    const char **spellings = gk_alloc_zeroed(columns.count, sizeof *spellings);
    for (size_t symbol = 0; symbol < symbols->texts.count; symbol++) {
        const char *name = gk_texts_at(&symbols->texts, symbol);
        size_t column = gk_names_find(&columns, name, GK_NONE);
        if (column < columns.count) {
            spellings[column] = spellings[column] ? gk_name_at(&columns, column) : name;
        }
    }
    gk_texts_release(&store->column_names);
    for (size_t at = 0; at < columns.count; at++) {
        const char *name = spellings[at] ? spellings[at] : gk_name_at(&columns, at);
        gk_texts_add(&store->column_names, name, strlen(name));
    }
    free((void *)spellings);
    gk_names_release(&columns);
}

// Makes one list of classes from the first `columns` names of columns and the symbols.
static void merge_classes(gk_probability_store *store, size_t columns, const gk_symbols *symbols) {
    size_t total = columns + symbols->texts.count;
    uint32_t *merged = store->class_of_column = gk_alloc(total, sizeof *merged);
    for (size_t at = 0; at < total; at++) {
        const gk_texts *texts = at < columns ? &store->column_names : &symbols->texts;
        size_t index = at < columns ? at : at - columns;
        merged[at] = gk_symbols_add(&store->spellings, gk_texts_at(texts, index),
                                    gk_texts_length(texts, index));
    }
    store->classes = gk_classes_given(&store->spellings, &store->known);
    for (size_t at = 0; at < total; at++) {
        merged[at] = store->classes.of_symbol[merged[at]];
    }
}

// Whether any of the symbols' classes has a column. If so, the columns must be sound.
static bool check_columns(const gk_probability_store *store, const gk_class_probabilities *table,
                          const uint32_t *class_of_symbol, size_t symbol_count) {
    bool *has_column = gk_alloc_zeroed(table->class_count, sizeof *has_column);
    const char *repeated = NULL;
    for (size_t column = 0; column < table->columns; column++) {
        if (has_column[table->class_of_column[column]]) {
            repeated = gk_texts_at(&store->column_names, column);
        }
        has_column[table->class_of_column[column]] = true;
    }
    bool are_classes = symbol_count == 0;
    for (size_t symbol = 0; symbol < symbol_count; symbol++) {
        are_classes |= has_column[class_of_symbol[symbol]];
    }
    free(has_column);
    if (are_classes && store->complaint) {
        gk_fail(GK_EXIT_DATA, "%s", store->complaint);
    }
    if (are_classes && repeated) {
        gk_fail(GK_EXIT_DATA, "class %s has more than one column of probabilities; see --ignore",
                gk_quote(repeated).text);
    }
    return are_classes;
}

// Of two classes, one's probability gives the other's.
static void add_complement(gk_probability_store *store, gk_class_probabilities *table) {
    gk_region_reserve(&store->values, 2 * table->rows * sizeof(double));
    double *values = store->values.start;
    for (size_t row = table->rows; row-- > 0;) {
        double given = values[row];
        values[2 * row + table->class_of_column[0]] = given;
        values[2 * row + !table->class_of_column[0]] = 1 - given;
    }
    static const uint32_t in_order[] = {0, 1};
    table->values = values;
    table->columns = 2;
    table->class_of_column = in_order;
}

static void check_sums(gk_probability_store *store) {
    const gk_class_probabilities *table = &store->table;
    // Probabilities are often saved with two decimals.
    double rounding = fmax(0.02, 0.005 * (double)gk_least(table->columns, 40));
    size_t bad = 0;
    for (size_t row = 0; row < table->rows; row++) {
        double sum = 0;
        for (size_t column = 0; column < table->columns; column++) {
            sum += table->values[row * table->columns + column];
        }
        bad += fabs(sum - 1) > rounding;
        store->exceeds_one |= sum - 1 > rounding;
    }
    if (bad > 0 && table->class_count > 1) {
        gk_warn("the p_ columns do not add up to 1 in %zu of %zu rows, %s", bad, table->rows,
                store->exceeds_one ? "so log_loss is undefined" : "and are used as they are");
    }
}

bool gk_settle_probabilities(gk_probability_store *store, const gk_symbols *symbols) {
    gk_class_probabilities *table = &store->table;
    if (store->columns) {
        respell_classes(store, symbols);
    }
    size_t named_columns = table->are_scores ? 0 : store->column_names.count;
    merge_classes(store, named_columns, symbols);
    uint32_t *truth = store->labels.start;
    *table = (gk_class_probabilities){
        store->values.start,    store->rows, store->column_names.count, store->classes.count,
        store->class_of_column, truth,       table->are_scores};
    const uint32_t *class_of_symbol = store->class_of_column + named_columns;
    if (store->columns && !check_columns(store, table, class_of_symbol, symbols->texts.count)) {
        return false;
    }
    for (size_t row = 0; row < table->rows; row++) {
        truth[row] = class_of_symbol[truth[row]];
    }
    store->only_class =
        table->columns > 1
            ? GK_NONE
            : gk_find_class((gk_class_names){store->classes.names, store->classes.count},
                            gk_texts_at(&store->column_names, 0));
    if (store->columns && table->columns == 1 && table->class_count == 2) {
        add_complement(store, table);
    } else if (store->columns) {
        check_sums(store);
    }
    return true;
}

void gk_probability_store_release(gk_probability_store *store) {
    gk_texts_release(&store->column_names);
    gk_classes_release(&store->classes);
    gk_label_index_release(&store->known);
    gk_symbols_release(&store->spellings);
    free(store->class_of_column);
    free(store->curves);
    free(store->columns);
    free(store->complaint);
    gk_region_release(&store->values);
    gk_region_release(&store->labels);
}
