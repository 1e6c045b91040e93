#include "cmd/eval/labelled.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/number.h"
#include "io/progress.h"
#include "runtime/relay.h"
#include "table/reader.h"
#include "table/text/cells/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_ROWS = 1 << 18 };

typedef struct {
    gk_table *table;
    const char *blank; // what stands for no answer
} batch;

static void list_probabilities(gk_labelled *labelled) {
    const gk_eval_columns *columns = &labelled->columns;
    gk_probability_store *store = &labelled->probabilities;
    if (!labelled->scorer) {
        gk_find_probability_columns(store, columns->reader, columns->answer_column,
                                    columns->prefix ? columns->prefix : "");
        return;
    }
    const gk_model *model = &labelled->scorer->model;
    for (size_t at = 0; at < model->logistic.class_count; at++) {
        const char *name = model->logistic.classes[at];
        gk_texts_add(&store->column_names, name, strlen(name));
    }
}

void gk_labelled_open(gk_labelled *labelled, const gk_eval_flags *flags, gk_scorer *scorer) {
    *labelled = (gk_labelled){.scorer = scorer};
    gk_eval_columns_open(&labelled->columns, flags, scorer);
    labelled->input = labelled->columns.has_labels ? labelled->columns.kinds : 0;
    if (flags->internal) {
        labelled->input |= GK_EVAL_INTERNAL;
    } else if (flags->score) {
        gk_expect_scores(&labelled->probabilities, labelled->columns.answer_name);
        labelled->input =
            GK_EVAL_RANKING | (flags->shared.decision.has_threshold ? GK_EVAL_PREDICTIONS : 0);
    } else if (labelled->input & GK_EVAL_PREDICTIONS) {
        list_probabilities(labelled);
        labelled->input |= labelled->probabilities.column_names.count > 0
                               ? GK_EVAL_PROBABILITIES | GK_EVAL_RANKING
                               : 0;
    }
}

static gk_symbols *answer_symbols(gk_labelled *labelled) {
    return labelled->input & (GK_EVAL_PREDICTIONS | GK_EVAL_RANKING) ? &labelled->class_symbols
                                                                     : &labelled->cluster_symbols;
}

static gk_symbol add_symbol(gk_symbols *symbols, const gk_texts *texts, size_t row) {
    return gk_symbols_add(symbols, gk_texts_at(texts, row), gk_texts_length(texts, row));
}

static gk_symbol answer_of_model(gk_labelled *labelled, uint32_t answer) {
    const gk_model *model = &labelled->scorer->model;
    bool is_cluster = model->kind == GK_MODEL_KMEANS;
    if (labelled->model_symbols[answer] == GK_NO_SYMBOL) {
        char number[GK_NUMBER_SIZE];
        gk_format_unsigned(number, answer);
        const char *name = is_cluster ? number : model->logistic.classes[answer];
        labelled->model_symbols[answer] =
            gk_symbols_add(answer_symbols(labelled), name, strlen(name));
    }
    return labelled->model_symbols[answer];
}

static gk_symbol answer_in_column(gk_labelled *labelled, const batch *batch, size_t input_row) {
    // A score is no answer until it meets a threshold. Meanwhile the label serves to count the row.
    const gk_texts *answers = labelled->columns.has_scores
                                  ? gk_eval_labels(&labelled->columns, batch->table)
                                  : gk_eval_answers(batch->table);
    if (gk_texts_length(answers, input_row) == 0 ||
        strcmp(gk_texts_at(answers, input_row), batch->blank) == 0) {
        return GK_NO_SYMBOL;
    }
    return add_symbol(answer_symbols(labelled), answers, input_row);
}

static void count_batch(gk_labelled *labelled, const batch *batch) {
    const gk_table *table = batch->table;
    const gk_texts *labels = gk_eval_labels(&labelled->columns, table);
    gk_scored scored = labelled->scorer ? gk_score_table(labelled->scorer, table) : (gk_scored){0};
    const uint32_t *chosen =
        scored.assignments.clusters ? scored.assignments.clusters : scored.predictions.classes;
    gk_symbol *row_labels = gk_alloc(table->rows.count, sizeof *row_labels);
    labelled->features = labelled->columns.has_scores ? 0 : table->rows.width;
    labelled->skipped += table->input_count;
    for (size_t row = 0; row < table->input_count; row++) {
        labelled->unanswered += !labels || gk_texts_length(labels, row) > 0;
    }
    for (size_t row = 0; row < table->rows.count; row++) {
        size_t input_row = gk_table_input_row(table, row);
        gk_symbol answer = GK_NO_SYMBOL;
        if (!labels || gk_texts_length(labels, input_row) > 0) {
            answer = chosen ? answer_of_model(labelled, chosen[row])
                            : answer_in_column(labelled, batch, input_row);
        }
        row_labels[row] = GK_NO_SYMBOL;
        if (answer != GK_NO_SYMBOL) {
            // Without labels, the rows are counted as one class that has no name.
            row_labels[row] = labels ? add_symbol(&labelled->class_symbols, labels, input_row)
                                     : gk_symbols_add(&labelled->class_symbols, "", 0);
            gk_pair_counts_add(&labelled->counts, row_labels[row], answer, 1);
            labelled->skipped--;
            labelled->unanswered--;
        }
        if (labelled->row_answers) {
            labelled->row_answers[row] = answer;
        }
    }
    if (labelled->input & GK_EVAL_RANKING) {
        gk_store_probabilities(&labelled->probabilities, table, row_labels,
                               labelled->scorer ? &scored.predictions : NULL);
    }
    free(row_labels);
    gk_scored_free(&scored);
}

static void take_batch(void *labelled, void *parcel) {
    count_batch(labelled, parcel);
    gk_table *table = ((batch *)parcel)->table;
    gk_progress(GK_PHASE_SCORING, table->first_input_row + table->input_count,
                table->expected_count);
    gk_table_free(table);
}

static void count_stream(gk_labelled *labelled) {
    gk_reader *reader = labelled->columns.reader;
    size_t limit = labelled->scorer ? gk_scorer_batch_rows(labelled->scorer, reader) : BATCH_ROWS;
    gk_relay *counting = gk_relay_start(sizeof(batch), take_batch, labelled);
    for (gk_table *table; (table = gk_reader_next(reader, limit));) {
        gk_relay_post(counting, &(batch){table, gk_reader_empty_cell(reader)});
    }
    gk_relay_finish(counting, NULL);
}

static void count_whole(gk_labelled *labelled) {
    gk_reader *reader = labelled->columns.reader;
    labelled->whole = gk_reader_read_all(reader);
    labelled->row_answers = gk_alloc(labelled->whole->rows.count, sizeof(gk_symbol));
    count_batch(labelled, &(batch){labelled->whole, gk_reader_empty_cell(reader)});
}

static void start_model(gk_labelled *labelled) {
    const gk_model *model = &labelled->scorer->model;
    size_t count = model->kind == GK_MODEL_KMEANS ? model->kmeans.k : model->logistic.class_count;
    labelled->model_symbols = gk_alloc(count, sizeof(gk_symbol));
    for (size_t at = 0; at < count; at++) {
        labelled->model_symbols[at] = GK_NO_SYMBOL;
    }
    gk_scorer_start(labelled->scorer, 1,
                    labelled->input & GK_EVAL_PROBABILITIES ? GK_KEEP_SCORES : GK_KEEP_TOP);
}

// Whether the name finds a known class that another name has found. `finders` records them.
static bool finds_taken_class(const gk_label_index *index, const char **finders, const char *name) {
    size_t found = gk_label_index_find(index, name, strlen(name));
    if (found != GK_NONE && !finders[found]) {
        finders[found] = name;
    }
    return found != GK_NONE && finders[found] != name;
}

// The predicted classes stand for a model's, so that the label Yes meets the prediction yes. But
// the model may have had both. So none is known if two columns of probabilities would become one
// class or, where there are no such columns to tell, if two true classes would.
static gk_label_index index_predictions(gk_labelled *labelled, const gk_pair_count *pairs) {
    gk_classes all = gk_classes_of(&labelled->class_symbols);
    bool *is_predicted = gk_alloc_zeroed(all.count, sizeof *is_predicted);
    const char **names = labelled->predicted_names = gk_alloc(all.count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < labelled->counts.pairs; i++) {
        uint32_t predicted = all.of_symbol[pairs[i].second];
        if (!is_predicted[predicted]) {
            is_predicted[predicted] = true;
            names[count++] = all.names[predicted];
        }
    }
    gk_label_index index = gk_label_index_of(names, count);
    const char **of_labels = gk_alloc_zeroed(count, sizeof *of_labels);
    const char **of_columns = gk_alloc_zeroed(count, sizeof *of_columns);
    const gk_texts *columns = &labelled->probabilities.column_names;
    bool columns_list_all = columns->count > 1 && columns->count >= count;
    bool merges = false;
    for (size_t i = 0; !columns_list_all && i < labelled->counts.pairs; i++) {
        merges |= finds_taken_class(&index, of_labels, all.names[all.of_symbol[pairs[i].first]]);
    }
    for (size_t at = 0; at < columns->count; at++) {
        merges |= finds_taken_class(&index, of_columns, gk_texts_at(columns, at));
    }
    if (merges) {
        gk_label_index_release(&index);
    }
    free((void *)of_labels);
    free((void *)of_columns);
    free(is_predicted);
    gk_classes_release(&all);
    return index;
}

// Which spellings are one class is known only once all of them have been seen.
static void tabulate(gk_labelled *labelled) {
    gk_pair_count *pairs = gk_pair_counts_sorted(&labelled->counts);
    gk_label_index *known = &labelled->probabilities.known;
    if (labelled->input & GK_EVAL_PREDICTIONS) {
        *known = labelled->scorer ? gk_model_classes(&labelled->scorer->model)
                                  : index_predictions(labelled, pairs);
    }
    labelled->classes = gk_classes_given(&labelled->class_symbols, known);
    labelled->answers = gk_classes_given(answer_symbols(labelled), known);
    gk_pair_counts by_class = {0};
    for (size_t i = 0; i < labelled->counts.pairs; i++) {
        gk_pair_counts_add(&by_class, labelled->classes.of_symbol[pairs[i].first],
                           labelled->answers.of_symbol[pairs[i].second], pairs[i].count);
    }
    free(pairs);
    gk_pair_counts_release(&labelled->counts);
    labelled->table =
        gk_contingency_of(&by_class, labelled->classes.count, labelled->answers.count);
    gk_pair_counts_release(&by_class);
}

static bool holds(const gk_symbols *symbols, const char *name) {
    return name && gk_symbols_find(symbols, name, strlen(name)) != GK_NO_SYMBOL;
}

// Where every cell is text, a class that equals its column's name is the only sign that a header
// has been taken for a row, or a row for the header.
static void check_names_among_classes(gk_labelled *labelled) {
    const gk_eval_columns *columns = &labelled->columns;
    if (!holds(&labelled->class_symbols, columns->label_name) ||
        !holds(answer_symbols(labelled), columns->answer_name)) {
        return;
    }
    gk_quoted name = gk_quote(columns->label_name);
    if (columns->reader->options.header == GK_HEADER_DETECT) {
        gk_fail(GK_EXIT_DATA,
                "%s: %s is both a column's name and a class; if the header is repeated remove it, "
                "if there is none give --no-header, and otherwise --header",
                columns->reader->plan.names->file, name.text);
    }
    gk_warn("%s is both a column's name and a class; is the header repeated?", name.text);
}

static bool is_fraction(const char *text) {
    gk_cell_value cell = gk_cell_value_of(&(gk_cell){.text = text, .length = strlen(text)});
    return cell.kind == GK_CELL_NUMBER && cell.value != floor(cell.value);
}

// Each score would count as a class of its own, which is never right, and as a cluster of its own,
// which is always pure.
static void refuse_scores_as_predictions(const gk_labelled *labelled) {
    const char *example = NULL;
    size_t fractions = 0;
    for (size_t at = 0; at < labelled->classes.count; at++) {
        if (is_fraction(labelled->classes.names[at])) {
            if (labelled->table.class_rows[at] > 0) {
                return;
            }
            example = labelled->classes.names[at];
            fractions++;
        }
    }
    if (fractions > 1) {
        gk_fail(GK_EXIT_USAGE,
                "%s: the predictions hold fractions such as %s, which are no true class; give a "
                "column of scores or probabilities to --score",
                labelled->columns.reader->plan.names->file, gk_quote(example).text);
    }
}

void gk_labelled_read(gk_labelled *labelled, bool keeps_probabilities) {
    const unsigned of_probabilities = GK_EVAL_PROBABILITIES | GK_EVAL_RANKING;
    if (!keeps_probabilities) {
        labelled->input &= ~of_probabilities;
    }
    if (labelled->scorer) {
        start_model(labelled);
    }
    if (labelled->input & GK_EVAL_PROBABILITIES) {
        gk_keep_probability_columns(&labelled->probabilities, labelled->columns.reader);
    }
    (labelled->input & GK_EVAL_INTERNAL ? count_whole : count_stream)(labelled);
    tabulate(labelled);
    if ((labelled->input & GK_EVAL_RANKING) &&
        !gk_settle_probabilities(&labelled->probabilities, &labelled->class_symbols)) {
        labelled->input &= ~of_probabilities;
    }

    check_names_among_classes(labelled);
    if (!labelled->scorer && (labelled->input & GK_EVAL_PREDICTIONS)) {
        refuse_scores_as_predictions(labelled);
    }
    gk_warn_of_lookalike_classes(&labelled->classes);
    if (labelled->skipped > 0) {
        gk_warn("skipped %" PRIu64 " of %" PRIu64 " rows for a missing label or %s",
                labelled->skipped, labelled->table.rows + labelled->skipped,
                labelled->scorer ? "a missing value" : "result");
    }
}

gk_class_names gk_labelled_classes(const gk_labelled *labelled) {
    const gk_classes *classes =
        labelled->input & GK_EVAL_RANKING ? &labelled->probabilities.classes : &labelled->classes;
    return (gk_class_names){classes->names, classes->count};
}

size_t gk_tabulated_class(const gk_labelled *labelled, const char *name) {
    size_t found = GK_NONE;
    for (size_t at = 0; at < labelled->classes.count; at++) {
        if (strcmp(labelled->classes.names[at], name) == 0) {
            return at;
        }
        found = gk_same_label(labelled->classes.names[at], name) ? at : found;
    }
    return found;
}

void gk_labelled_replace_predictions(gk_labelled *labelled, const gk_pair_counts *counts) {
    const gk_probability_store *store = &labelled->probabilities;
    gk_classes_release(&labelled->classes);
    gk_classes_release(&labelled->answers);
    gk_contingency_release(&labelled->table);
    labelled->classes = gk_classes_given(&store->spellings, &store->known);
    labelled->answers = gk_classes_given(&store->spellings, &store->known);
    labelled->table = gk_contingency_of(counts, labelled->classes.count, labelled->answers.count);
}

void gk_labelled_close(gk_labelled *labelled) {
    gk_contingency_release(&labelled->table);
    gk_classes_release(&labelled->classes);
    gk_classes_release(&labelled->answers);
    gk_symbols_release(&labelled->class_symbols);
    gk_symbols_release(&labelled->cluster_symbols);
    gk_probability_store_release(&labelled->probabilities);
    free((void *)labelled->predicted_names);
    free(labelled->model_symbols);
    free(labelled->row_answers);
    gk_table_free(labelled->whole);
    gk_eval_columns_close(&labelled->columns);
}
