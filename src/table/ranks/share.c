#include "table/ranks/share.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "io/member_path.h"
#include "runtime/ranks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// A file goes to the rank in whose equal part of all the bytes its middle lies.
static gk_share share_of_files(const uint64_t *sizes, size_t files, size_t rank, size_t ranks) {
    double total = 0;
    for (size_t file = 0; file < files; file++) {
        total += (double)sizes[file] + 1;
    }
    gk_share share = {.pieces = 1};
    double passed = 0;
    for (size_t file = 0; file < files; file++) {
        double size = (double)sizes[file] + 1;
        size_t owner =
            files == ranks ? file : (size_t)((passed + size / 2) / total * (double)ranks);
        share.first_file += owner < rank;
        share.end_file += gk_least(owner, ranks - 1) <= rank;
        passed += size;
    }
    return share;
}

// Each spare rank goes to the file whose pieces are then the largest.
static gk_share piece_of_file(const uint64_t *sizes, size_t files, size_t rank, size_t ranks) {
    size_t *cuts = gk_alloc_zeroed(files, sizeof *cuts);
    for (size_t spare = ranks - files; spare > 0; spare--) {
        size_t largest = 0;
        for (size_t file = 1; file < files; file++) {
            if (sizes[file] / (cuts[file] + 1) > sizes[largest] / (cuts[largest] + 1)) {
                largest = file;
            }
        }
        cuts[largest]++;
    }
    size_t file = 0;
    for (; rank > cuts[file]; file++) {
        rank -= cuts[file] + 1;
    }
    gk_share share = {file, file + 1, rank, cuts[file] + 1};
    free(cuts);
    return share;
}

gk_share gk_share_of(const uint64_t *sizes, size_t files, size_t rank, size_t ranks) {
    return (files >= ranks ? share_of_files : piece_of_file)(sizes, files, rank, ranks);
}

void gk_refuse_unshared_file(const char *path) {
    bool is_standard = strcmp(path, "-") == 0;
    struct stat status;
    if (is_standard || (gk_stat_input(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        gk_fail(GK_EXIT_USAGE, "--mpi needs files that every rank can open, and %s is not one",
                is_standard ? "standard input" : path);
    }
}

gk_share gk_own_share(const char *const *paths, size_t count) {
    uint64_t *sizes = gk_alloc_zeroed(count, sizeof *sizes);
    for (size_t file = 0; gk_rank() == 0 && file < count; file++) {
        gk_refuse_unshared_file(paths[file]);
        struct stat status;
        if (gk_stat_input(paths[file], &status) != 0) {
            gk_fail(GK_EXIT_IO, "cannot open %s: %s", paths[file], strerror(errno));
        }
        sizes[file] = (uint64_t)status.st_size;
    }
    gk_ranks_broadcast(sizes, count * sizeof *sizes, 0);
    gk_share share = gk_share_of(sizes, count, gk_rank(), gk_rank_count());
    free(sizes);
    return share;
}

static uint64_t cut_at(uint64_t length, size_t piece, size_t pieces) {
    return length / pieces * piece + length % pieces * piece / pieces;
}

uint64_t gk_piece_start(gk_share share, uint64_t length) {
    return cut_at(length, share.piece, share.pieces);
}

uint64_t gk_piece_end(gk_share share, uint64_t length) {
    return cut_at(length, share.piece + 1, share.pieces);
}
