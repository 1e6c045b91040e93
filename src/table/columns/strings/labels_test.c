#include "table/columns/strings/labels.h"
#include "testing/testing.h"

// Each row is one label, and no two rows are the same label.
static const char *const spellings[][7] = {
    {"0", "-0", "+0.0", "0.", "0e5", "0.000000e+00"},
    {"1", "+1", "1.0", "1e0", "10e-1", "0.1E1", " 1\t"},
    {"-1", "−1", "-1.000", "'-1"},
    {"1200", "1.2e3", "12E+2", "1200.00"},
    {"42"},
    {"042"},
    {"0042"},
    {"042.0"},
    {"1.1"},
    {"1.10"},
    {"12e-1"},
    {"1.2"},
    {"9007199254740992"},
    {"9007199254740993", "9.007199254740993e15"},
    {"1e"},
    {"-"},
    {"café", "cafe\xCC\x81",
     "\xC2\xA0"
     "café "},
    {"Café"},
    {"caf\xE9", " caf\xE9"},
    {"=2+2", "'=2+2"},
    {"'a"},
    {"a"},
};

enum {
    LABELS = sizeof spellings / sizeof *spellings,
    MOST = sizeof *spellings / sizeof **spellings
};

static void labels_are_the_same_only_within_a_row(void) {
    for (size_t a = 0; a < (size_t)LABELS * MOST; a++) {
        for (size_t b = 0; b < (size_t)LABELS * MOST; b++) {
            const char *first = spellings[a / MOST][a % MOST];
            const char *second = spellings[b / MOST][b % MOST];
            if (first && second && gk_same_label(first, second) != (a / MOST == b / MOST)) {
                GK_CHECK_TEXT(first, "judged rightly against the next");
                GK_CHECK_TEXT(second, "");
            }
        }
    }
}

static size_t find(const gk_label_index *index, const char *text) {
    return gk_label_index_find(index, text, strlen(text));
}

static void an_index_prefers_the_closest_match(void) {
    const char *const names[] = {"1", "1.0", "ab", "AB", "Țară"};
    gk_label_index index = gk_label_index_of(names, 5);
    GK_CHECK_EQUAL(find(&index, "1.0"), 1);
    GK_CHECK_EQUAL(find(&index, "+1"), 0);
    GK_CHECK_EQUAL(find(&index, " AB"), 3);
    GK_CHECK_EQUAL(find(&index, "Ab"), GK_NONE);
    GK_CHECK_EQUAL(find(&index, "ȚARĂ"), 4);
    GK_CHECK_EQUAL(find(&index, "01"), GK_NONE);
    gk_label_index_release(&index);
}

static void an_index_can_match_by_value(void) {
    const char *const names[] = {"1.1", "42"};
    gk_label_index index = gk_label_index_of(names, 2);
    GK_CHECK_EQUAL(find(&index, "042"), GK_NONE);
    gk_label_index_match_by_value(&index);
    GK_CHECK_EQUAL(find(&index, "042"), 1);
    GK_CHECK_EQUAL(find(&index, "1.10"), 0);
    GK_CHECK_EQUAL(find(&index, "1.2"), GK_NONE);
    gk_label_index_release(&index);
}

int main(void) {
    GK_RUN(labels_are_the_same_only_within_a_row);
    GK_RUN(an_index_prefers_the_closest_match);
    GK_RUN(an_index_can_match_by_value);
    return gk_test_finish();
}
