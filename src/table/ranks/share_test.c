#include "table/ranks/share.h"
#include "testing/testing.h"

enum { MOST_FILES = 12, MOST_RANKS = 12 };

static void the_ranks_cover_every_file_once_and_in_order(void) {
    gk_test_random random = {3};
    for (int round = 0; round < 5000; round++) {
        size_t files = 1 + gk_test_below(&random, MOST_FILES);
        size_t ranks = 1 + gk_test_below(&random, MOST_RANKS);
        uint64_t sizes[MOST_FILES] = {0};
        for (size_t file = 0; file < files; file++) {
            sizes[file] = gk_test_below(&random, (size_t)1 << gk_test_below(&random, 50));
        }
        gk_test_context("round %d", round);
        size_t next_file = 0;
        size_t next_piece = 0;
        for (size_t rank = 0; rank < ranks; rank++) {
            gk_share share = gk_share_of(sizes, files, rank, ranks);
            GK_CHECK(share.first_file == next_file && share.piece == next_piece);
            GK_CHECK(share.pieces == 1 || share.end_file == share.first_file + 1);
            next_piece = share.piece + 1 < share.pieces ? share.piece + 1 : 0;
            next_file = next_piece > 0 ? share.first_file : share.end_file;
        }
        GK_CHECK(next_file == files && next_piece == 0);
    }
}

static void shares_follow_the_sizes(void) {
    const uint64_t sizes[] = {3000, 1000, 1000, 1000};
    GK_CHECK_EQUAL(gk_share_of(sizes, 4, 0, 2).end_file, 1);
    GK_CHECK_EQUAL(gk_share_of(sizes, 4, 0, 6).pieces, 3);
    GK_CHECK_EQUAL(gk_share_of(sizes, 4, 3, 6).pieces, 1);
}

int main(void) {
    GK_RUN(the_ranks_cover_every_file_once_and_in_order);
    GK_RUN(shares_follow_the_sizes);
    return gk_test_finish();
}
