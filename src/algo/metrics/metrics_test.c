// Checks the metrics against their definitions, worked out row by row and pair by pair.
#include "algo/metrics/cluster_metrics.h"
#include "algo/metrics/prediction_metrics.h"
#include "algo/metrics/recall.h"
#include "table/columns/strings/classes.h"
#include "testing/testing.h"

enum { TRIALS = 300, MAX_ROWS = 120, MAX_CLASSES = 9 };
static const double tolerance = 1e-12;

typedef struct {
    size_t rows;
    uint32_t truth[MAX_ROWS];
    uint32_t answer[MAX_ROWS];
} sample;

static sample random_sample(uint64_t seed) {
    gk_test_random random = {seed};
    gk_test_context("seed %d", (int)seed);
    sample drawn = {.rows = 1 + gk_test_below(&random, MAX_ROWS)};
    size_t classes = 1 + gk_test_below(&random, MAX_CLASSES);
    size_t answers = 1 + gk_test_below(&random, MAX_CLASSES);
    double agreement = 1.2 * gk_test_uniform(&random) - 0.1;
    for (size_t i = 0; i < drawn.rows; i++) {
        drawn.truth[i] = (uint32_t)gk_test_below(&random, classes);
        drawn.answer[i] = gk_test_uniform(&random) < agreement
                              ? drawn.truth[i]
                              : (uint32_t)gk_test_below(&random, answers);
    }
    return drawn;
}

static gk_contingency tabulate(const sample *drawn, uint64_t copies) {
    gk_pair_counts counts = {0};
    for (size_t i = 0; i < drawn->rows; i++) {
        gk_pair_counts_add(&counts, drawn->truth[i], drawn->answer[i], copies);
    }
    gk_contingency table = gk_contingency_of(&counts, MAX_CLASSES, MAX_CLASSES);
    gk_pair_counts_release(&counts);
    return table;
}

enum { ANY = -1 };

static double count_rows(const sample *drawn, long truth, long answer) {
    double count = 0;
    for (size_t i = 0; i < drawn->rows; i++) {
        count += (truth == ANY || drawn->truth[i] == truth) &&
                 (answer == ANY || drawn->answer[i] == answer);
    }
    return count;
}

static double plain_purity(const sample *drawn) {
    double pure = 0;
    for (long answer = 0; answer < MAX_CLASSES; answer++) {
        double largest = 0;
        for (long truth = 0; truth < MAX_CLASSES; truth++) {
            largest = fmax(largest, count_rows(drawn, truth, answer));
        }
        pure += largest;
    }
    return pure / (double)drawn->rows;
}

// Hubert and Arabie's form: (index - expected) / (maximum - expected).
static double plain_ari(const sample *drawn) {
    double pairs = 0;
    double same_class = 0;
    double same_answer = 0;
    double same_both = 0;
    for (size_t i = 0; i < drawn->rows; i++) {
        for (size_t j = 0; j < i; j++) {
            pairs++;
            same_class += drawn->truth[i] == drawn->truth[j];
            same_answer += drawn->answer[i] == drawn->answer[j];
            same_both += drawn->truth[i] == drawn->truth[j] && drawn->answer[i] == drawn->answer[j];
        }
    }
    if (same_class == same_both && same_answer == same_both) {
        return 1;
    }
    double expected = same_class * same_answer / pairs;
    return (same_both - expected) / ((same_class + same_answer) / 2 - expected);
}

// I(U; V) = H(U) + H(V) - H(U, V), each entropy being the rows' mean surprise.
static double plain_nmi(const sample *drawn) {
    double rows = (double)drawn->rows;
    double apart = 0;
    double joint = 0;
    for (size_t i = 0; i < drawn->rows; i++) {
        apart += log(rows / count_rows(drawn, drawn->truth[i], ANY)) +
                 log(rows / count_rows(drawn, ANY, drawn->answer[i]));
        joint += log(rows / count_rows(drawn, drawn->truth[i], drawn->answer[i]));
    }
    return apart > 0 ? 2 * (apart - joint) / apart : 1;
}

static void cluster_metrics_follow_their_definitions(void) {
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        sample drawn = random_sample(seed);
        gk_contingency table = tabulate(&drawn, 1);
        GK_CHECK_NEAR(gk_purity(&table), plain_purity(&drawn), 0);
        GK_CHECK_NEAR(gk_adjusted_rand_index(&table), plain_ari(&drawn), tolerance);
        GK_CHECK_NEAR(gk_normalized_mutual_information(&table), plain_nmi(&drawn), tolerance);
        gk_contingency_release(&table);
    }
}

// The correlation between the one-hot truth and the one-hot answer.
static double plain_mcc(const sample *drawn) {
    double covariance = 0;
    double truth_variance = 0;
    double answer_variance = 0;
    for (long c = 0; c < MAX_CLASSES; c++) {
        double truth_mean = count_rows(drawn, c, ANY) / (double)drawn->rows;
        double answer_mean = count_rows(drawn, ANY, c) / (double)drawn->rows;
        for (size_t i = 0; i < drawn->rows; i++) {
            double truth = (drawn->truth[i] == c) - truth_mean;
            double answer = (drawn->answer[i] == c) - answer_mean;
            covariance += truth * answer;
            truth_variance += truth * truth;
            answer_variance += answer * answer;
        }
    }
    double variances = truth_variance * answer_variance;
    return variances > 0 ? covariance / sqrt(variances) : 0;
}

static gk_prediction_metrics plain_prediction_metrics(const sample *drawn) {
    double correct = 0;
    double true_classes = 0;
    double classes = 0;
    gk_class_scores sum = {0, 0, 0};
    for (long c = 0; c < MAX_CLASSES; c++) {
        double hits = count_rows(drawn, c, c);
        true_classes += count_rows(drawn, c, ANY) > 0;
        classes += count_rows(drawn, c, ANY) + count_rows(drawn, ANY, c) > 0;
        if (hits > 0) {
            double precision = hits / count_rows(drawn, ANY, c);
            double recall = hits / count_rows(drawn, c, ANY);
            correct += hits;
            sum.precision += precision;
            sum.recall += recall;
            sum.f1 += 2 / (1 / precision + 1 / recall);
        }
    }
    return (gk_prediction_metrics){
        correct / (double)drawn->rows,
        sum.recall / true_classes,
        {sum.precision / classes, sum.recall / classes, sum.f1 / classes},
        plain_mcc(drawn)};
}

static void check_prediction_metrics(const sample *drawn, uint64_t copies) {
    gk_contingency table = tabulate(drawn, copies);
    gk_prediction_metrics actual = gk_score_predictions(&table);
    gk_prediction_metrics expected = plain_prediction_metrics(drawn);
    GK_CHECK_NEAR(actual.accuracy, expected.accuracy, 0);
    GK_CHECK_NEAR(actual.balanced_accuracy, expected.balanced_accuracy, tolerance);
    GK_CHECK_NEAR(actual.macro.precision, expected.macro.precision, tolerance);
    GK_CHECK_NEAR(actual.macro.recall, expected.macro.recall, tolerance);
    GK_CHECK_NEAR(actual.macro.f1, expected.macro.f1, tolerance);
    GK_CHECK_NEAR(actual.mcc, expected.mcc, tolerance);
    gk_contingency_release(&table);
}

static void prediction_metrics_follow_their_definitions(void) {
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        sample drawn = random_sample(seed);
        check_prediction_metrics(&drawn, 1);
    }
}

static void trillions_of_rows_do_not_overflow(void) {
    const uint64_t copies = 1000000000001;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        sample drawn = random_sample(seed);
        check_prediction_metrics(&drawn, copies);
        gk_contingency table = tabulate(&drawn, copies);
        GK_CHECK_NEAR(gk_purity(&table), plain_purity(&drawn), 0);
        GK_CHECK_NEAR(gk_normalized_mutual_information(&table), plain_nmi(&drawn), tolerance);
        gk_contingency_release(&table);
    }
    // For n independent rows in a 2 x 2 table of equal cells, ARI is -1 / (n - 2).
    gk_contingency table = tabulate(&(sample){4, {0, 0, 1, 1}, {0, 1, 0, 1}}, copies);
    GK_CHECK_NEAR(gk_adjusted_rand_index(&table), -1 / (4 * (double)copies - 2), 1e-18);
    GK_CHECK_NEAR(gk_normalized_mutual_information(&table), 0, 0);
    gk_contingency_release(&table);
}

static gk_symbol add_text(gk_symbols *symbols, const char *text) {
    return gk_symbols_add(symbols, text, strlen(text));
}

static void symbols_keep_their_numbers_as_the_table_grows(void) {
    gk_symbols symbols = {0};
    GK_CHECK_EQUAL(gk_symbols_find(&symbols, "a", 1), GK_NO_SYMBOL);
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < 20000; i++) {
            char text[16];
            snprintf(text, sizeof text, "%d", i);
            GK_CHECK_EQUAL(add_text(&symbols, text), i);
        }
    }
    GK_CHECK_EQUAL(gk_symbols_find(&symbols, "1234", 3), 123);
    GK_CHECK_EQUAL(gk_symbols_find(&symbols, "007", 3), GK_NO_SYMBOL);
    gk_symbols_release(&symbols);
}

// Both arguments are names with a space after each.
static void check_class_order(const char *names, const char *expected) {
    gk_symbols symbols = {0};
    for (const char *name = names; *name; name = strchr(name, ' ') + 1) {
        gk_symbols_add(&symbols, name, strcspn(name, " "));
    }
    gk_classes classes = gk_classes_of(&symbols);
    char sorted[128] = "";
    char *end = sorted;
    for (size_t i = 0; i < classes.count; i++) {
        end = stpcpy(stpcpy(end, classes.names[i]), " ");
    }
    GK_CHECK_TEXT(sorted, expected);
    gk_classes_release(&classes);
    gk_symbols_release(&symbols);
}

static void classes_sort_as_numbers_only_if_all_are(void) {
    check_class_order("10 9 1.0 -1 1 +1 ", "-1 1 9 10 ");
    check_class_order("10 9 1.0 b 1 B ", "1 10 9 B b ");
    check_class_order("10 9 nan ", "10 9 nan ");
    check_class_order("9007199254740993 9007199254740992 5 ",
                      "5 9007199254740992 9007199254740993 ");
}

enum { QUERIES = 40, CANDIDATES = 30, TRUTH_DEPTH = 12 };

// The truth's neighbours are distinct; what was found may repeat itself.
static void check_recall(gk_test_random *random, size_t k) {
    char names[QUERIES][12];
    for (int i = 0; i < QUERIES; i++) {
        snprintf(names[i], sizeof *names, "%d", i);
    }
    gk_recall recall = {0};
    bool found[QUERIES][CANDIDATES] = {{false}};
    for (size_t rank = k; rank >= 1; rank--) {
        for (size_t query = 0; query < QUERIES; query++) {
            size_t neighbour = gk_test_below(random, CANDIDATES);
            found[query][neighbour] = true;
            gk_recall_add_found(&recall,
                                (gk_neighbour_entry){names[query], names[neighbour], rank, NAN});
        }
    }
    double hits = 0;
    for (size_t query = 0; query < QUERIES; query++) {
        size_t offset = gk_test_below(random, CANDIDATES);
        for (size_t rank = 1; rank <= TRUTH_DEPTH; rank++) {
            size_t neighbour = (offset + 7 * rank) % CANDIDATES;
            hits += rank <= k && found[query][neighbour];
            gk_recall_add_truth(&recall,
                                (gk_neighbour_entry){names[query], names[neighbour], rank, NAN});
        }
    }
    gk_recall_result result = gk_recall_finish(&recall);
    GK_CHECK_NEAR(result.recall, hits / (double)(QUERIES * k), 0);
    GK_CHECK_EQUAL(result.scored, QUERIES);
    gk_recall_release(&recall);
}

static void recall_is_the_overlap_with_the_first_k(void) {
    gk_test_random random = {1};
    for (size_t k = 1; k <= TRUTH_DEPTH; k++) {
        gk_test_context("k %zu", k);
        check_recall(&random, k);
    }
}

int main(void) {
    GK_RUN(cluster_metrics_follow_their_definitions);
    GK_RUN(prediction_metrics_follow_their_definitions);
    GK_RUN(trillions_of_rows_do_not_overflow);
    GK_RUN(symbols_keep_their_numbers_as_the_table_grows);
    GK_RUN(classes_sort_as_numbers_only_if_all_are);
    GK_RUN(recall_is_the_overlap_with_the_first_k);
    return gk_test_finish();
}
