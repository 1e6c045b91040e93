#include "algo/knn/vote.h"

#include "common/error.h"
#include "common/memory.h"
#include "runtime/parallel.h"
#include "runtime/region.h"

#include <stdlib.h>

enum { QUERIES_PER_TASK = 512, DOUBLES_PER_CACHE_LINE = 8 };

void gk_check_voters(const gk_table *reference) {
    for (size_t row = 0; row < reference->rows.count; row++) {
        size_t input_row = gk_table_input_row(reference, row);
        if (gk_texts_length(reference->labels, input_row) == 0) {
            gk_fail(GK_EXIT_DATA,
                    "%s: the label is missing, so the row cannot vote; see --missing skip, or if a "
                    "word such as NA is a class, --na-values LIST",
                    gk_table_place(reference, input_row).text);
        }
    }
}

gk_electorate gk_electorate_of(const gk_table *reference, gk_vote_weights weights) {
    size_t rows = reference->rows.count;
    gk_electorate electorate = {.weights = weights,
                                .class_of_row = gk_alloc(rows, sizeof(uint32_t))};
    for (size_t row = 0; row < rows; row++) {
        size_t input_row = gk_table_input_row(reference, row);
        size_t length = gk_texts_length(reference->labels, input_row);
        electorate.class_of_row[row] =
            gk_symbols_add(&electorate.labels, gk_texts_at(reference->labels, input_row), length);
    }
    electorate.classes = gk_classes_of(&electorate.labels);
    if (!reference->labels_are_categorical) {
        gk_refuse_measurements(&electorate.classes);
    }
    gk_warn_of_lookalike_classes(&electorate.classes);
    for (size_t row = 0; row < rows; row++) {
        electorate.class_of_row[row] = electorate.classes.of_symbol[electorate.class_of_row[row]];
    }
    electorate.tally_stride = electorate.classes.count + DOUBLES_PER_CACHE_LINE;
    electorate.tallies = gk_alloc_big(gk_thread_count(), electorate.tally_stride * sizeof(double));
    return electorate;
}

void gk_electorate_free(gk_electorate *electorate) {
    gk_classes_release(&electorate->classes);
    gk_symbols_release(&electorate->labels);
    free(electorate->class_of_row);
    gk_free_big(electorate->tallies);
    *electorate = (gk_electorate){0};
}

// Weights are divided by the nearest neighbour's, so that 1 / distance cannot overflow.
static double weight_of(gk_vote_weights weights, double distance, double nearest) {
    return weights == GK_VOTE_UNIFORM || distance == nearest ? 1 : nearest / distance;
}

static const char *hold_vote(const gk_electorate *electorate, gk_neighbour_list list,
                             double *tallies, double *confidence) {
    double total = 0;
    for (size_t rank = 0; rank < list.count; rank++) {
        double weight =
            weight_of(electorate->weights, list.items[rank].distance, list.items[0].distance);
        tallies[electorate->class_of_row[list.items[rank].row]] += weight;
        total += weight;
    }
    const char *winner = "";
    double most = 0;
    for (size_t rank = 0; rank < list.count; rank++) {
        uint32_t candidate = electorate->class_of_row[list.items[rank].row];
        if (tallies[candidate] > most) {
            most = tallies[candidate];
            winner = electorate->classes.names[candidate];
        }
        tallies[candidate] = 0;
    }
    *confidence = list.count ? most / total : 0;
    return winner;
}

typedef struct {
    const gk_electorate *electorate;
    const gk_answers *answers;
    const char **predictions;
    double *confidences;
} vote_job;

static void vote_range(void *context, size_t begin, size_t end, size_t worker) {
    const vote_job *job = context;
    double *tallies = job->electorate->tallies + worker * job->electorate->tally_stride;
    for (size_t at = begin; at < end; at++) {
        size_t query = job->answers->first + at;
        job->predictions[query] =
            hold_vote(job->electorate, job->answers->lists[at], tallies, &job->confidences[query]);
    }
}

void gk_vote(const gk_electorate *electorate, const gk_answers *answers, const char **predictions,
             double *confidences) {
    vote_job job = {.electorate = electorate, .answers = answers, .predictions = predictions};
    job.confidences = confidences;
    gk_parallel_ranges(answers->count, QUERIES_PER_TASK, vote_range, &job);
}
