#include "cmd/eval/columns.h"

#include "cmd/eval/metric_list.h"
#include "common/error.h"
#include "common/memory.h"
#include "table/reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { ANSWER_REQUEST };

// What comes before the ending, such as a --prefix; NULL if the name ends otherwise.
static char *text_before(const char *name, const char *ending) {
    size_t length = name ? strlen(name) : 0;
    name = gk_trim_name(name, &length);
    bool matches = length >= strlen(ending) &&
                   strncasecmp(name + length - strlen(ending), ending, strlen(ending)) == 0;
    return matches ? gk_copy_bytes(name, length - strlen(ending)) : NULL;
}

static bool ends_in(const char *name, const char *ending) {
    char *prefix = text_before(name, ending);
    bool matches = prefix != NULL;
    free(prefix);
    return matches;
}

static unsigned kinds_named(const char *name) {
    if (ends_in(name, "prediction")) {
        return GK_EVAL_PREDICTIONS;
    }
    return ends_in(name, "cluster") ? GK_EVAL_CLUSTERS : GK_EVAL_PREDICTIONS | GK_EVAL_CLUSTERS;
}

static void request(gk_read_options *read, gk_eval_columns *columns, gk_text_column column) {
    columns->requests[read->text_column_count++] = column;
}

static size_t requested_column(const gk_reader *reader, size_t request) {
    return reader->plan.slots[GK_FIRST_REQUESTED_SLOT + request].column;
}

// Keeps the columns that gk-kmeans appended from being features, by asking for their text.
static void set_results_aside(gk_read_options *read, gk_eval_columns *columns,
                              const char *predicted) {
    char *prefix = text_before(predicted, "cluster");
    columns->distance_name = gk_format_text("%sdistance", prefix ? prefix : "");
    free(prefix);
    const char *names[] = {"row", "cluster", "distance", columns->distance_name};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
        request(read, columns, (gk_text_column){"--internal", names[at], .optional = true});
    }
}

static void open_reader(gk_eval_columns *columns, const gk_eval_flags *flags,
                        const gk_scorer *scorer) {
    const gk_options *options = &flags->shared;
    const char *predicted = flags->predicted;
    bool internal = flags->internal;
    gk_read_options read = options->read;
    read.text_columns = columns->requests;
    if (flags->score) {
        request(&read, columns, (gk_text_column){"--score", flags->score, .optional = false});
        read.columns = flags->score;
        read.missing = GK_MISSING_SKIP;
    } else if (!scorer) {
        request(&read, columns,
                predicted  ? (gk_text_column){"--predicted", predicted, .is_label = true}
                : internal ? (gk_text_column){"--predicted", "cluster", "prediction", true, true}
                           : (gk_text_column){"--predicted", "prediction", "cluster", true, true});
    }
    if (!read.label && !read.labels) {
        columns->label_request = read.text_column_count;
        request(&read, columns, (gk_text_column){"--label", "label", NULL, true, true});
    }
    if (!scorer && internal) {
        set_results_aside(&read, columns, predicted);
    }
    read.no_features = !scorer && !internal && !flags->score;
    // Nothing waits for a row's answer here, so the layout need not be guessed from the first.
    columns->reader = scorer ? gk_scorer_open_reader(scorer, read, true)
                             : gk_reader_open(&read, options->files, options->file_count);
}

static void find_answers(gk_eval_columns *columns) {
    const gk_names *names = columns->reader->plan.names;
    columns->answer_column = requested_column(columns->reader, ANSWER_REQUEST);
    if (columns->answer_column == GK_NONE) {
        gk_fail(GK_EXIT_USAGE,
                "%s has no column \"prediction\" or \"cluster\"; %s; name one with --predicted or "
                "--score, "
                "score the rows with --model, or score a neighbour list with --truth",
                names->file, gk_names_describe(names));
    }
    columns->answer_name = gk_reader_text_name(columns->reader, ANSWER_REQUEST);
    columns->kinds = columns->has_scores ? 0 : kinds_named(columns->answer_name);
    columns->prefix = text_before(columns->answer_name, "prediction");
}

static void find_labels(gk_eval_columns *columns) {
    const gk_reader *reader = columns->reader;
    if (gk_reader_has_labels(reader)) {
        columns->has_labels = true;
        columns->label_name = gk_reader_label_name(reader);
        return;
    }
    size_t column = requested_column(reader, columns->label_request);
    columns->has_labels = column != GK_NONE && reader->plan.roles[column].feature == GK_NONE;
    columns->label_name = gk_reader_text_name(reader, columns->label_request);
}

// A position that named the label before results were appended, such as "last", now names a result.
static void check_label_column(const gk_eval_columns *columns, const char *asked) {
    if (columns->reader->plan.slots[GK_LABEL_SLOT].column == columns->answer_column) {
        gk_fail(GK_EXIT_USAGE, "--label %s is also the column to be scored; see --predicted",
                gk_quote(asked).text);
    }
    const char *name = columns->label_name;
    if (name && !gk_names_alike(asked, name) &&
        (ends_in(name, "distance") || ends_in(name, "confidence"))) {
        gk_fail(GK_EXIT_USAGE,
                "--label %s is the column %s, which looks like a result, not a class; give the "
                "labels' column by its name",
                gk_quote(asked).text, gk_quote(name).text);
    }
}

void gk_eval_columns_open(gk_eval_columns *columns, const gk_eval_flags *flags,
                          const gk_scorer *scorer) {
    const gk_options *options = &flags->shared;
    bool internal = flags->internal;
    *columns = (gk_eval_columns){.answer_column = GK_NONE, .has_scores = flags->score != NULL};
    open_reader(columns, flags, scorer);
    if (scorer) {
        columns->kinds =
            scorer->model.kind == GK_MODEL_KMEANS ? GK_EVAL_CLUSTERS : GK_EVAL_PREDICTIONS;
    } else {
        find_answers(columns);
    }
    if (internal && columns->kinds == GK_EVAL_PREDICTIONS) {
        gk_fail(GK_EXIT_USAGE, "--internal needs clusters, not %s",
                scorer ? "a classifier" : "predictions");
    }
    columns->kinds = internal ? GK_EVAL_CLUSTERS : columns->kinds;
    find_labels(columns);
    if (!columns->has_labels && !internal) {
        const gk_names *names = columns->reader->plan.names;
        const char *expected = scorer ? scorer->model.schema.label : NULL;
        gk_fail(GK_EXIT_USAGE,
                "%s has no column %s; %s; give the true classes with --label or --labels%s",
                names->file, gk_quote(expected ? expected : "label").text, gk_names_describe(names),
                columns->kinds == GK_EVAL_CLUSTERS ? ", or do without by --internal" : "");
    }
    if (options->read.label) {
        check_label_column(columns, options->read.label);
    }
}

void gk_eval_columns_close(gk_eval_columns *columns) {
    gk_reader_close(columns->reader);
    free(columns->prefix);
    free(columns->distance_name);
}

const gk_texts *gk_eval_labels(const gk_eval_columns *columns, const gk_table *table) {
    if (!columns->has_labels) {
        return NULL;
    }
    return table->labels ? table->labels : table->texts[columns->label_request];
}

const gk_texts *gk_eval_answers(const gk_table *table) {
    return table->texts[ANSWER_REQUEST];
}
