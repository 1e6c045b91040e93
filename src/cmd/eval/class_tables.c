#include "cmd/eval/class_tables.h"

#include "algo/metrics/prediction_metrics.h"
#include "common/error.h"
#include "common/number.h"
#include "table/write/cell_writer.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CONFUSION_CELLS = 1000000000 };

static void write_name(gk_output *output, const char *name, bool escape_formulas) {
    gk_style style = GK_PLAIN_STYLE;
    style.escape_formulas = escape_formulas;
    gk_buffer cell = {0};
    gk_add_text_cell(&cell, &style, name, strlen(name));
    gk_output_write(output, cell.bytes, cell.length);
    gk_buffer_release(&cell);
}

static void append_count(gk_output *output, uint64_t count) {
    char cell[1 + GK_NUMBER_SIZE] = ",";
    gk_output_write(output, cell, 1 + gk_format_unsigned(cell + 1, count));
}

static void append_score(gk_output *output, double score) {
    char cell[1 + GK_NUMBER_SIZE] = ",";
    gk_output_write(output, cell, 1 + gk_format_result(cell + 1, score));
}

void gk_write_confusion(gk_output *output, const gk_labelled *labelled, bool escape_formulas) {
    const gk_contingency *table = &labelled->table;
    if ((gk_wide_count)table->class_count * table->answer_count > MOST_CONFUSION_CELLS) {
        gk_fail(GK_EXIT_DATA,
                "--confusion: %zu classes by %zu answers are above the limit of %d cells; is a "
                "column an id?",
                table->class_count, table->answer_count, MOST_CONFUSION_CELLS);
    }
    const char *corner = labelled->columns.label_name;
    write_name(output, corner ? corner : "label", escape_formulas);
    for (size_t answer = 0; answer < table->answer_count; answer++) {
        gk_output_text(output, ",");
        write_name(output, labelled->answers.names[answer], escape_formulas);
    }
    gk_output_text(output, "\n");

    const gk_pair_count *cell = table->cells;
    const gk_pair_count *end = cell + table->cell_count;
    for (size_t row = 0; row < table->class_count; row++) {
        write_name(output, labelled->classes.names[row], escape_formulas);
        for (size_t answer = 0; answer < table->answer_count; answer++) {
            bool stored = cell < end && cell->first == row && cell->second == answer;
            append_count(output, stored ? (cell++)->count : 0);
        }
        gk_output_text(output, "\n");
    }
}

void gk_write_per_class(gk_output *output, const gk_labelled *labelled, bool escape_formulas) {
    gk_class_scores *scores = gk_score_classes(&labelled->table);
    gk_output_text(output, "class,precision,recall,f1,support\n");
    for (size_t i = 0; i < labelled->table.class_count; i++) {
        write_name(output, labelled->classes.names[i], escape_formulas);
        append_score(output, scores[i].precision);
        append_score(output, scores[i].recall);
        append_score(output, scores[i].f1);
        append_count(output, labelled->table.class_rows[i]);
        gk_output_text(output, "\n");
    }
    free(scores);
}

static double share(uint64_t part, uint64_t whole) {
    return whole > 0 ? (double)part / (double)whole : 0;
}

void gk_write_thresholds(gk_output *output, const gk_labelled *labelled, const char *positive) {
    gk_output_text(output, "threshold,flagged,precision,recall,f1,false_positive_rate\n");
    if (!positive) {
        return;
    }
    gk_class_column column = gk_class_column_of(
        &labelled->probabilities.table, gk_find_class(gk_labelled_classes(labelled), positive));
    gk_ranking ranking = gk_rank_by_class_score(&column);
    for (gk_operating_point point = {0}; gk_lower_threshold(&ranking, &point);) {
        char threshold[GK_NUMBER_SIZE]; // in full, so that --threshold flags the same rows
        gk_output_write(output, threshold, gk_format_exact(threshold, point.threshold));
        uint64_t flagged = point.true_positives + point.false_positives;
        append_count(output, flagged);
        append_score(output, share(point.true_positives, flagged));
        append_score(output, share(point.true_positives, ranking.positives));
        append_score(output, share(2 * point.true_positives, flagged + ranking.positives));
        append_score(output, share(point.false_positives, ranking.negatives));
        gk_output_text(output, "\n");
    }
    gk_ranking_release(&ranking);
}
