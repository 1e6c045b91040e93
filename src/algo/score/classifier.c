#include "algo/score/classifier.h"

#include "common/clock.h"
#include "common/memory.h"
#include "device/costs.h"
#include "device/device.h"
#include "kernels/ref/scores.h"
#include "rows/row_access.h"
#include "runtime/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_VALUES = 1 << 21, MOST_BATCH_ROWS = 1 << 16, SCORES_PER_TASK = 1 << 12 };

struct gk_classifier {
    size_t class_count;
    gk_score_problem problem;
    gk_device device;
    double seconds_lost; // what a GPU would have saved on the batches scored so far
    const gk_back_end *back_end;
    void *state;
    double *scores;
    gk_scoring_totals totals;
};

// The card's own computing has been taken off already, batch by batch.
static gk_job_cost seconds_lost(const void *classifier, size_t rows, size_t width) {
    (void)rows, (void)width;
    return (gk_job_cost){.cpu_seconds = ((const gk_classifier *)classifier)->seconds_lost};
}

// Rows and scores cross the bus, so only a model with many of both gains from a GPU.
static double gpu_gain(const gk_classifier *classifier, size_t rows) {
    const gk_score_problem *problem = &classifier->problem;
    const double cpu_seconds_per_term = 5e-11;
    const double gpu_seconds_per_copied_value = 1.6e-9;
    const double gpu_seconds_per_batch = 2e-4;
    double width = (double)problem->width;
    double pitch = (double)gk_pitch_for(problem->score_count);
    double cpu = width * pitch * cpu_seconds_per_term / gk_thread_speed_up();
    double gpu = (width + pitch) * gpu_seconds_per_copied_value +
                 gk_gpu_compute_seconds((gk_job_cost){.float64 = 2 * width * pitch},
                                        classifier->device.rates);
    return (double)rows * (cpu - gpu) - gpu_seconds_per_batch;
}

// The model may take half of the card's memory limit, which leaves the other half for a batch.
static size_t least_gpu_memory(const gk_score_problem *problem) {
    return 2 * (problem->width + 2) * (gk_pitch_for(problem->score_count) + 4) * sizeof(double);
}

static size_t batch_rows(size_t values_per_row, const gk_device_request *request) {
    size_t values = BATCH_VALUES;
    if (request && request->memory > 0) {
        values = gk_least(values, request->memory / 2 / sizeof(double));
    }
    return gk_clamp(values / values_per_row, 1, MOST_BATCH_ROWS);
}

static bool open_kernel(void *context, gk_gpu *gpu, size_t *needed) {
    gk_classifier *classifier = context;
    classifier->problem.gpu = gpu;
    classifier->back_end = gk_back_end_for_scores(&classifier->problem, classifier->device.forced);
    classifier->state = classifier->back_end->scores->open(&classifier->problem);
    *needed = least_gpu_memory(&classifier->problem);
    return classifier->state != NULL;
}

// A stream's length is unknown, so work starts on the CPU and moves to the GPU once the time lost
// equals the cost of starting one: the break-even rule of the ski-rental problem.
static void ready_kernel(gk_classifier *classifier) {
    gk_score_problem *problem = &classifier->problem;
    if (problem->gpu) {
        return;
    }
    double start = gk_seconds();
    problem->gpu = gk_device_choose(&classifier->device, 0, problem->width);
    if (classifier->state && problem->gpu) {
        classifier->back_end->scores->close(classifier->state);
        classifier->state = NULL;
    }
    if (!classifier->state) {
        gk_device_place(&classifier->device, problem->gpu, open_kernel, classifier);
    }
    classifier->totals.seconds.upload += gk_seconds() - start;
}

gk_classifier *gk_classifier_open(const gk_model *model, const gk_device_request *request) {
    size_t width = gk_schema_width(&model->schema);
    size_t score_count = gk_score_count(model->logistic.class_count);
    size_t pitch = gk_pitch_for(score_count);
    gk_classifier *classifier = gk_alloc(1, sizeof *classifier);
    *classifier = (gk_classifier){
        .class_count = model->logistic.class_count,
        .problem = {.width = width,
                    .score_count = score_count,
                    .shift = model->shift,
                    .scale = model->scale,
                    .centre = model->logistic.centre,
                    .weights = model->logistic.weights,
                    .most_rows = batch_rows(width + pitch, request)},
        .device = request ? gk_device_open(*request, GK_SCORING, seconds_lost, classifier)
                          : (gk_device){.kind = GK_DEVICE_CPU},
    };
    classifier->scores = gk_alloc_aligned(classifier->problem.most_rows, pitch * sizeof(double));
    ready_kernel(classifier);
    return classifier;
}

void gk_classifier_close(gk_classifier *classifier) {
    classifier->back_end->scores->close(classifier->state);
    free(classifier->scores);
    free(classifier);
}

static bool ranks_below(const double *scores, uint32_t a, uint32_t b) {
    return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
}

// Restores a binary heap of classes whose root is the one that ranks lowest.
static void sift_down(const double *scores, uint32_t *heap, size_t count, size_t at) {
    uint32_t moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && ranks_below(scores, heap[child + 1], heap[child]);
        if (!ranks_below(scores, heap[child], moving)) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

// Lists the `top` likeliest classes by a partial heapsort. It compares scores, which still tell
// classes apart when their probabilities round to the same number.
static void rank_classes(const double *scores, size_t classes, size_t top, uint32_t *ranked) {
    for (size_t at = 0; at < top; at++) {
        ranked[at] = (uint32_t)at;
    }
    for (size_t at = top / 2; at-- > 0;) {
        sift_down(scores, ranked, top, at);
    }
    for (size_t next = top; next < classes; next++) {
        if (scores[next] > scores[ranked[0]]) {
            ranked[0] = (uint32_t)next;
            sift_down(scores, ranked, top, 0);
        }
    }
    for (size_t count = top - 1; count > 0; count--) {
        uint32_t lowest = ranked[0];
        ranked[0] = ranked[count];
        ranked[count] = lowest;
        sift_down(scores, ranked, count, 0);
    }
}

static gk_predictions predictions_from(const gk_predictions *all, size_t classes, size_t row) {
    return (gk_predictions){all->top, all->classes + row * all->top,
                            all->confidences + row * all->top,
                            all->probabilities ? all->probabilities + row * classes : NULL,
                            all->scores ? all->scores + row * gk_score_count(classes) : NULL};
}

// Turns one row's scores into its predictions by the softmax. `scores` has room for every class,
// and is overwritten by the probabilities if `row` has no array for them. Returns false if a score
// is not finite: the exact sum might be within range, so not even the sign can be trusted.
static bool predict_row(double *scores, size_t classes, gk_predictions row) {
    for (size_t at = 0; at < gk_score_count(classes); at++) {
        if (!isfinite(scores[at])) {
            return false;
        }
    }
    if (row.scores) {
        memcpy(row.scores, scores, gk_score_count(classes) * sizeof *scores);
    }
    rank_classes(classes == 2 ? (const double[]){0, scores[0]} : scores, classes, row.top,
                 row.classes);
    double *probabilities = row.probabilities ? row.probabilities : scores;
    gk_probabilities(scores, classes, probabilities);
    for (size_t rank = 0; rank < row.top; rank++) {
        row.confidences[rank] = probabilities[row.classes[rank]];
    }
    return true;
}

typedef struct {
    const double *scores;
    size_t pitch;
    size_t classes;
    const gk_predictions *predictions;
    atomic_size_t overflowing; // the first such row
} predict_job;

static void predict_range(void *context, size_t begin, size_t end, size_t worker) {
    (void)worker;
    predict_job *job = context;
    size_t classes = job->classes;
    double *own = gk_alloc(classes, sizeof *own);
    size_t row = begin;
    for (; row < end; row++) {
        memcpy(own, job->scores + row * job->pitch, gk_score_count(classes) * sizeof *own);
        if (!predict_row(own, classes, predictions_from(job->predictions, classes, row))) {
            break;
        }
    }
    free(own);
    size_t known = job->overflowing;
    while (row < end && row < known) {
        atomic_compare_exchange_weak(&job->overflowing, &known, row);
    }
}

size_t gk_predict_from_scores(const double *scores, size_t pitch, size_t count, size_t classes,
                              const gk_predictions *predictions) {
    predict_job job = {scores, pitch, classes, predictions, SIZE_MAX};
    gk_parallel_ranges(count, SCORES_PER_TASK / classes + 1, predict_range, &job);
    return job.overflowing;
}

static size_t largest_term(const gk_score_problem *problem, const gk_rows *stored, size_t row) {
    gk_rows rows = gk_rows_to_score(problem, stored);
    size_t culprit = 0;
    double largest = 0;
    for (size_t column = 0; column < problem->width; column++) {
        double value = gk_rows_value(&rows, row, column) - problem->centre[column];
        for (size_t score = 0; score < problem->score_count; score++) {
            double term = fabs(value * problem->weights[score * (problem->width + 1) + column]);
            if (!isfinite(term)) {
                return column;
            }
            culprit = term > largest ? column : culprit;
            largest = fmax(largest, term);
        }
    }
    return culprit;
}

bool gk_classify(gk_classifier *classifier, const gk_rows *stored,
                 const gk_predictions *predictions, size_t *row, size_t *column) {
    const gk_score_problem *problem = &classifier->problem;
    size_t classes = classifier->class_count;
    for (size_t first = 0; first < stored->count; first += problem->most_rows) {
        gk_rows batch =
            gk_rows_slice(stored, first, gk_least(problem->most_rows, stored->count - first));
        classifier->seconds_lost =
            fmax(classifier->seconds_lost + gpu_gain(classifier, batch.count), 0);
        ready_kernel(classifier);

        double start = gk_seconds();
        classifier->back_end->scores->run(classifier->state, &batch, classifier->scores);
        gk_predictions own = predictions_from(predictions, classes, first);
        size_t overflowing = gk_predict_from_scores(
            classifier->scores, gk_pitch_for(problem->score_count), batch.count, classes, &own);
        classifier->totals.seconds.compute += gk_seconds() - start;
        if (overflowing != SIZE_MAX) {
            *row = first + overflowing;
            *column = largest_term(problem, stored, *row);
            return false;
        }
    }
    return true;
}

static bool are_equal(const double *a, const double *b, size_t count) {
    size_t at = 0;
    while (at < count && a[at] == b[at]) {
        at++;
    }
    return at == count;
}

bool gk_classifier_agrees(const gk_classifier *classifier, const gk_rows *stored,
                          const gk_predictions *predictions, size_t row) {
    size_t classes = classifier->class_count;
    size_t top = predictions->top;
    double *scores = gk_alloc_zeroed(classes, sizeof *scores);
    for (size_t score = 0; score < classifier->problem.score_count; score++) {
        scores[score] = gk_ref_score(&classifier->problem, stored, row, score);
    }
    gk_predictions given = predictions_from(predictions, classes, row);
    gk_predictions expected = {top, gk_alloc(top, sizeof(uint32_t)), gk_alloc(top, sizeof(double)),
                               NULL, NULL};
    bool agrees = predict_row(scores, classes, expected) &&
                  memcmp(given.classes, expected.classes, top * sizeof(uint32_t)) == 0 &&
                  are_equal(given.confidences, expected.confidences, top) &&
                  (!given.probabilities || are_equal(given.probabilities, scores, classes));
    free(expected.classes);
    free(expected.confidences);
    free(scores);
    return agrees;
}

// Release its values with free().
static gk_rows dense_row(const gk_sparse_rows *stored, size_t row) {
    double *values = gk_alloc(stored->width, sizeof *values);
    gk_sparse_load(stored, row, values);
    return (gk_rows){values, GK_FLOAT64, 1, .width = stored->width};
}

static bool classify_sparse(gk_classifier *classifier, const gk_sparse_rows *stored,
                            const gk_predictions *predictions, size_t *row, size_t *column) {
    // Sparse rows take longer to parse than to score, so a card has no kernel for them.
    if (classifier->problem.gpu) {
        classifier->back_end->scores->close(classifier->state);
        gk_device_place(&classifier->device, NULL, open_kernel, classifier);
    }
    double start = gk_seconds();
    size_t classes = classifier->class_count;
    size_t pitch = gk_pitch_for(classifier->problem.score_count);
    size_t most_rows = gk_least(batch_rows(pitch, NULL), stored->count);
    double *scores = gk_alloc(most_rows + 1, pitch * sizeof *scores);
    size_t overflowing = SIZE_MAX;
    for (size_t first = 0; first < stored->count && overflowing == SIZE_MAX; first += most_rows) {
        gk_sparse_rows batch =
            gk_sparse_slice(stored, first, gk_least(most_rows, stored->count - first));
        classifier->back_end->scores->run_sparse(classifier->state, &batch, scores);
        gk_predictions own = predictions_from(predictions, classes, first);
        overflowing = gk_predict_from_scores(scores, pitch, batch.count, classes, &own);
        *row = first + overflowing;
    }
    free(scores);
    classifier->totals.seconds.compute += gk_seconds() - start;
    if (overflowing == SIZE_MAX) {
        return true;
    }
    gk_rows dense = dense_row(stored, *row);
    *column = largest_term(&classifier->problem, &dense, 0);
    free((void *)dense.values);
    return false;
}

bool gk_classify_part(gk_classifier *classifier, const gk_rows *dense, const gk_sparse_rows *sparse,
                      size_t first, size_t count, const gk_predictions *predictions, size_t *row,
                      size_t *column) {
    if (sparse) {
        gk_sparse_rows part = gk_sparse_slice(sparse, first, count);
        return classify_sparse(classifier, &part, predictions, row, column);
    }
    gk_rows part = gk_rows_slice(dense, first, count);
    return gk_classify(classifier, &part, predictions, row, column);
}

bool gk_classifier_agrees_sparse(const gk_classifier *classifier, const gk_sparse_rows *stored,
                                 const gk_predictions *predictions, size_t row) {
    gk_rows dense = dense_row(stored, row);
    gk_predictions own = predictions_from(predictions, classifier->class_count, row);
    bool agrees = gk_classifier_agrees(classifier, &dense, &own, 0);
    free((void *)dense.values);
    return agrees;
}

gk_scoring_totals gk_classifier_totals(const gk_classifier *classifier) {
    gk_scoring_totals totals = classifier->totals;
    totals.kernel = classifier->back_end->name;
    totals.gpu = classifier->problem.gpu;
    totals.gpu_peak_bytes = totals.gpu ? gk_gpu_peak_bytes(totals.gpu) : 0;
    return totals;
}
