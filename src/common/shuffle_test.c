#include "common/shuffle.h"

#include "common/memory.h"
#include "testing/testing.h"

static void check_permutation(uint64_t key, size_t count) {
    gk_test_context("key %llu, count %zu", (unsigned long long)key, count);
    gk_shuffle shuffle = gk_shuffle_of(key, count);
    bool *is_seen = gk_alloc_zeroed(count, sizeof *is_seen);
    for (size_t place = 0; place < count; place++) {
        uint64_t item = gk_shuffled(&shuffle, place);
        if (GK_CHECK(item < count && !is_seen[item])) {
            is_seen[item] = true;
        }
    }
    free(is_seen);
}

static void every_item_comes_once(void) {
    for (size_t count = 1; count <= 300; count++) {
        check_permutation(0, count);
        check_permutation(UINT64_MAX - count, count);
    }
    for (size_t power = 512; power <= 131072; power *= 2) {
        for (size_t count = power - 1; count <= power + 1; count++) {
            check_permutation(count, count);
        }
    }
}

static void counts_beyond_32_bits_are_covered(void) {
    static const uint64_t counts[] = {(UINT64_C(1) << 33) + 1, UINT64_C(1) << 62, UINT64_MAX};
    for (size_t at = 0; at < sizeof counts / sizeof *counts; at++) {
        gk_shuffle shuffle = gk_shuffle_of(1, counts[at]);
        double mean = 0;
        for (uint64_t place = 0; place < 1000; place++) {
            uint64_t item = gk_shuffled(&shuffle, place);
            GK_CHECK(item < counts[at]);
            mean += (double)item / (double)counts[at] / 1000;
        }
        GK_CHECK_NEAR(mean, 0.5, 0.04);
    }
}

// Files are often sorted by class, and a batch or a sample must still draw on all of them.
static void the_first_places_are_a_fair_sample(void) {
    enum { COUNT = 50000, PARTS = 10, SAMPLE = 2000 };
    for (uint64_t key = 0; key < 20; key++) {
        gk_shuffle shuffle = gk_shuffle_of(gk_scramble(key), COUNT);
        gk_shuffle other = gk_shuffle_of(gk_scramble(key + 1), COUNT);
        double drawn[PARTS] = {0};
        size_t shared = 0;
        for (size_t place = 0; place < SAMPLE; place++) {
            drawn[gk_shuffled(&shuffle, place) * PARTS / COUNT]++;
            shared += gk_shuffled(&shuffle, place) == gk_shuffled(&other, place);
        }
        GK_CHECK(shared < 5);
        for (size_t part = 0; part < PARTS; part++) {
            GK_CHECK_NEAR(drawn[part], (double)SAMPLE / PARTS, 60);
        }
    }
}

int main(void) {
    GK_RUN(every_item_comes_once);
    GK_RUN(counts_beyond_32_bits_are_covered);
    GK_RUN(the_first_places_are_a_fair_sample);
    return gk_test_finish();
}
