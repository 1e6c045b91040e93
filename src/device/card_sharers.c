#include "device/card_sharers.h"

#include "common/memory.h"
#include "common/random.h"
#include "runtime/ranks.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t with_text(uint64_t digest, const char *text) {
    do {
        digest = gk_scramble(digest + (unsigned char)*text);
    } while (*text++);
    return digest;
}

// A scheduler may give each rank cards of its own, by the variable or by a cgroup.
static uint64_t digest_of_cards(const gk_device_request *request) {
    enum { MOST_CARDS = 64 };
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    uint64_t digest = request->is_numbered ? (uint64_t)request->ordinal + 1 : 0;
    digest = with_text(with_text(gk_scramble(digest), host), visible ? visible : "");
    for (int card = 0; card < MOST_CARDS; card++) {
        char path[32];
        snprintf(path, sizeof path, "/dev/nvidia%d", card);
        digest = access(path, R_OK | W_OK) == 0 ? with_text(digest, path) : digest;
    }
    return digest;
}

void gk_find_card_sharers(gk_device_request *request) {
    uint64_t *digests = gk_alloc_zeroed(gk_rank_count(), sizeof *digests);
    digests[gk_rank()] = digest_of_cards(request);
    gk_ranks_reduce(digests, gk_rank_count(), GK_ADD_INTEGERS);
    for (size_t rank = 0; rank < gk_rank_count(); rank++) {
        bool shares = rank != gk_rank() && digests[rank] == digests[gk_rank()];
        request->other_sharers += shares;
        request->earlier_sharers += shares && rank < gk_rank();
    }
    free(digests);
}
