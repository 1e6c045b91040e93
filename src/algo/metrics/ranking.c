#include "algo/metrics/ranking.h"

#include "common/memory.h"
#include "rows/exact_sum.h"

#include <math.h>
#include <stdlib.h>

static const uint64_t sign_bit = (uint64_t)1 << 63;

// An integer that sorts as the score does, and is never 0. Adding 0 makes -0 equal to +0.
static uint64_t key_of(double score) {
    uint64_t bits = (uint64_t)gk_bits_of(score + 0.0);
    return bits & sign_bit ? ~bits : bits | sign_bit;
}

static double score_of(uint64_t key) {
    return gk_double_of((int64_t)(key & sign_bit ? key ^ sign_bit : ~key));
}

// A least-significant-digit radix sort. The number of passes is even, so the result is in `keys`.
static void sort_keys(uint64_t *keys, size_t count) {
    enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, PASSES = 6 };
    uint64_t *spare = gk_alloc(count, sizeof *spare);
    for (int shift = 0; shift < PASSES * DIGIT_BITS; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t at = 0; at < count; at++) {
            starts[(keys[at] >> shift) % DIGITS + 1]++;
        }
        for (size_t digit = 1; digit < DIGITS; digit++) {
            starts[digit] += starts[digit - 1];
        }
        for (size_t at = 0; at < count; at++) {
            spare[starts[(keys[at] >> shift) % DIGITS]++] = keys[at];
        }
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    free(spare);
}

gk_ranking gk_ranking_of(const gk_scored_rows *scored) {
    gk_ranking ranking = {.keys = gk_alloc(scored->rows, sizeof(uint64_t))};
    for (size_t row = 0; row < scored->rows; row++) {
        size_t at = scored->class_of_row[row] == scored->positive
                        ? ranking.positives++
                        : scored->rows - ++ranking.negatives;
        ranking.keys[at] = key_of(scored->score(scored->context, row));
    }
    sort_keys(ranking.keys, ranking.positives);
    sort_keys(ranking.keys + ranking.positives, ranking.negatives);
    return ranking;
}

void gk_ranking_release(gk_ranking *ranking) {
    free(ranking->keys);
    *ranking = (gk_ranking){0};
}

// The highest of the keys that are not yet flagged, or 0 if all are.
static uint64_t next_key(const uint64_t *keys, uint64_t count, uint64_t flagged) {
    return flagged < count ? keys[count - flagged - 1] : 0;
}

bool gk_lower_threshold(const gk_ranking *ranking, gk_operating_point *point) {
    const uint64_t *negatives = ranking->keys + ranking->positives;
    uint64_t positive = next_key(ranking->keys, ranking->positives, point->true_positives);
    uint64_t negative = next_key(negatives, ranking->negatives, point->false_positives);
    uint64_t level = positive > negative ? positive : negative;
    if (level == 0) {
        return false;
    }
    while (positive == level) {
        positive = next_key(ranking->keys, ranking->positives, ++point->true_positives);
    }
    while (negative == level) {
        negative = next_key(negatives, ranking->negatives, ++point->false_positives);
    }
    point->threshold = score_of(level);
    return true;
}

void gk_ranking_sums_add(gk_ranking_sums *sums, gk_operating_point point) {
    uint64_t gained = point.true_positives - sums->last.true_positives;
    if (gained > 0) {
        sums->doubled_misorders += __extension__(unsigned __int128) gained *
                                   (sums->last.false_positives + point.false_positives);
        sums->precision_sum += (long double)gained * (long double)point.true_positives /
                               (long double)(point.true_positives + point.false_positives);
    }
    sums->last = point;
}

gk_ranking_metrics gk_ranking_sums_finish(const gk_ranking_sums *sums) {
    long double positives = (long double)sums->last.true_positives;
    long double doubled_pairs = 2 * positives * (long double)sums->last.false_positives;
    return (gk_ranking_metrics){
        doubled_pairs > 0 ? (doubled_pairs - (long double)sums->doubled_misorders) / doubled_pairs
                          : NAN,
        positives > 0 ? sums->precision_sum / positives : 0,
    };
}

static void extend_curve(gk_roc_curve *curve, const gk_ranking *ranking, gk_operating_point point) {
    float false_rate = (float)((double)point.false_positives / (double)ranking->negatives);
    float true_rate = (float)((double)point.true_positives / (double)ranking->positives);
    size_t last = curve->count - 1;
    double moved = ((double)false_rate - curve->false_rates[last]) +
                   ((double)true_rate - curve->true_rates[last]);
    bool is_end =
        point.true_positives == ranking->positives && point.false_positives == ranking->negatives;
    if (moved >= 1.0 / GK_ROC_RESOLUTION || is_end) {
        curve->false_rates[curve->count] = false_rate;
        curve->true_rates[curve->count++] = true_rate;
    }
}

gk_ranking_metrics gk_score_ranking(const gk_scored_rows *scored, gk_roc_curve *curve) {
    gk_ranking ranking = gk_ranking_of(scored);
    if (curve) {
        *curve = (gk_roc_curve){scored->positive, .count = 1};
    }
    gk_ranking_sums sums = {0};
    for (gk_operating_point point = {0}; gk_lower_threshold(&ranking, &point);) {
        gk_ranking_sums_add(&sums, point);
        if (curve && ranking.positives > 0 && ranking.negatives > 0) {
            extend_curve(curve, &ranking, point);
        }
    }
    gk_ranking_release(&ranking);
    gk_ranking_metrics metrics = gk_ranking_sums_finish(&sums);
    if (curve) {
        curve->area = (double)metrics.roc_auc;
    }
    return metrics;
}
