#include "cmd/eval/labelled.h"

#include "cmd/eval/metric_list.h"
#include "common/error.h"
#include "common/progress.h"
#include "common/table/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { BATCH_ROWS = 1 << 18 };
enum { ANSWER_COLUMN, DEFAULT_LABEL_COLUMN };

// The ending, so that a column named with --prefix counts too.
static bool ends_in(const char *name, const char *ending) {
    size_t length = name ? strlen(name) : 0;
    name = gk_trim_name(name, &length);
    return length >= strlen(ending) &&
           strncasecmp(name + length - strlen(ending), ending, strlen(ending)) == 0;
}

static unsigned input_named(const char *name) {
    if (ends_in(name, "prediction")) {
        return GK_EVAL_PREDICTIONS;
    }
    return ends_in(name, "cluster") ? GK_EVAL_CLUSTERS : GK_EVAL_PREDICTIONS | GK_EVAL_CLUSTERS;
}

// A position that named the label before results were appended, such as "last", now names a result.
static void check_label_column(const gk_labelled *labelled, const char *asked) {
    const gk_slot *slots = labelled->reader->plan.slots;
    if (slots[GK_LABEL_SLOT].column == slots[GK_FIRST_REQUESTED_SLOT + ANSWER_COLUMN].column) {
        gk_fail(GK_EXIT_USAGE, "--label %s is also the column to be scored; see --predicted",
                gk_quote(asked).text);
    }
    const char *name = labelled->label_name;
    if (!gk_names_alike(asked, name) &&
        (ends_in(name, "distance") || ends_in(name, "confidence"))) {
        gk_warn("--label %s is the column %s, which looks like a result, not a class",
                gk_quote(asked).text, gk_quote(name).text);
    }
}

void gk_labelled_open(gk_labelled *labelled, const gk_options *options, const char *predicted) {
    *labelled = (gk_labelled){
        .columns = {{"--predicted", "prediction", "cluster", true},
                    {"--label", "label", NULL, true}},
    };
    if (predicted) {
        labelled->columns[ANSWER_COLUMN] = (gk_text_column){"--predicted", predicted, NULL, false};
    }
    bool label_given = options->read.label || options->read.labels;
    gk_read_options read = options->read;
    read.no_features = true;
    read.text_columns = labelled->columns;
    read.text_column_count = label_given ? 1 : 2;
    labelled->reader = gk_reader_open_stream(&read, options->files, options->file_count);

    const char *answer_name = gk_reader_text_name(labelled->reader, ANSWER_COLUMN);
    const gk_names *names = labelled->reader->plan.names;
    if (!predicted && !answer_name) {
        gk_fail(GK_EXIT_USAGE,
                "%s has no column \"prediction\" or \"cluster\"; %s; name one with --predicted, or "
                "score a neighbour list with --truth",
                names->file, gk_names_describe(names));
    }
    const char *label_name = label_given
                                 ? gk_reader_label_name(labelled->reader)
                                 : gk_reader_text_name(labelled->reader, DEFAULT_LABEL_COLUMN);
    if (!label_given && !label_name) {
        gk_fail(GK_EXIT_USAGE,
                "%s has no column \"label\"; %s; give the true classes with --label or --labels",
                names->file, gk_names_describe(names));
    }
    labelled->input = input_named(answer_name);
    labelled->label_name = label_name ? label_name : "label";
    if (options->read.label) {
        check_label_column(labelled, options->read.label);
    }
}

static gk_symbols *answer_symbols(gk_labelled *labelled) {
    return labelled->input & GK_EVAL_PREDICTIONS ? &labelled->class_symbols
                                                 : &labelled->cluster_symbols;
}

static gk_symbol add_symbol(gk_symbols *symbols, const gk_texts *texts, size_t row) {
    return gk_symbols_add(symbols, gk_texts_at(texts, row), gk_texts_length(texts, row));
}

// Where spaces delimit there are no empty cells, and the tools write NA for a skipped row.
static const char *blank_answer(const gk_reader *reader) {
    const gk_input *input = &reader->inputs[reader->current];
    return input->is_text && input->text.dialect.delimiter == ' ' ? "NA" : "";
}

static void count_batch(gk_labelled *labelled, const gk_table *batch, gk_pair_counts *counts) {
    const gk_texts *labels = batch->labels ? batch->labels : batch->texts[DEFAULT_LABEL_COLUMN];
    const gk_texts *answers = batch->texts[ANSWER_COLUMN];
    const char *blank = blank_answer(labelled->reader);
    for (size_t row = 0; row < batch->input_count; row++) {
        if (gk_texts_length(labels, row) == 0 || gk_texts_length(answers, row) == 0 ||
            strcmp(gk_texts_at(answers, row), blank) == 0) {
            labelled->skipped++;
            continue;
        }
        gk_symbol label = add_symbol(&labelled->class_symbols, labels, row);
        gk_symbol answer = add_symbol(answer_symbols(labelled), answers, row);
        gk_pair_counts_add(counts, label, answer, 1);
    }
}

// Which spellings are one class is known only once all of them have been seen.
static void tabulate(gk_labelled *labelled, const gk_pair_counts *by_symbol) {
    labelled->classes = gk_classes_of(&labelled->class_symbols);
    labelled->answers = gk_classes_of(answer_symbols(labelled));
    gk_pair_count *pairs = gk_pair_counts_sorted(by_symbol);
    gk_pair_counts by_class = {0};
    for (size_t i = 0; i < by_symbol->pairs; i++) {
        gk_pair_counts_add(&by_class, labelled->classes.of_symbol[pairs[i].first],
                           labelled->answers.of_symbol[pairs[i].second], pairs[i].count);
    }
    free(pairs);
    labelled->table =
        gk_contingency_of(&by_class, labelled->classes.count, labelled->answers.count);
    gk_pair_counts_release(&by_class);
}

static bool holds(const gk_symbols *symbols, const char *name) {
    return name && gk_symbols_find(symbols, name, strlen(name)) != GK_NO_SYMBOL;
}

// Where every cell is text, nothing else tells a header from a row.
static void warn_of_names_among_classes(gk_labelled *labelled) {
    const gk_reader *reader = labelled->reader;
    const char *label = reader->options.label || reader->options.labels
                            ? gk_reader_label_name(reader)
                            : gk_reader_text_name(reader, DEFAULT_LABEL_COLUMN);
    if (holds(&labelled->class_symbols, label) &&
        holds(answer_symbols(labelled), gk_reader_text_name(reader, ANSWER_COLUMN))) {
        gk_warn("%s is both a column's name and a class; either the header is repeated, or there "
                "is none and --no-header is needed",
                gk_quote(label).text);
    }
}

void gk_labelled_read(gk_labelled *labelled) {
    gk_pair_counts counts = {0};
    for (gk_table *batch; (batch = gk_reader_next(labelled->reader, BATCH_ROWS));) {
        count_batch(labelled, batch, &counts);
        gk_table_free(batch);
        gk_progress("reading", 0, 0);
    }
    tabulate(labelled, &counts);
    gk_pair_counts_release(&counts);

    warn_of_names_among_classes(labelled);
    gk_warn_of_lookalike_classes(&labelled->classes);
    if (labelled->skipped > 0) {
        gk_warn("skipped %" PRIu64 " of %" PRIu64 " rows for an empty label or result",
                labelled->skipped, labelled->table.rows + labelled->skipped);
    }
}

void gk_labelled_close(gk_labelled *labelled) {
    gk_contingency_release(&labelled->table);
    gk_classes_release(&labelled->classes);
    gk_classes_release(&labelled->answers);
    gk_symbols_release(&labelled->class_symbols);
    gk_symbols_release(&labelled->cluster_symbols);
    gk_reader_close(labelled->reader);
}
