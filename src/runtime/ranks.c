#include "runtime/ranks.h"

#include "common/error.h"
#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/budget.h"
#include "runtime/host/cpus.h"
#include "runtime/host/launcher.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"
#include "runtime/plugin.h"
#include "runtime/rank_messages.h"

#include <assert.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// A long message is sent in pieces of this size, which bounds the memory that MPI takes for it.
enum { PIECE_BYTES = 2 << 20 };

static const gk_transport *transport;
static gk_rank_place place = {.count = 1, .count_on_node = 1};

bool gk_ranks_are_built_in(void) {
    return gk_plugin_is_built(GK_PLUGIN_MPI);
}

GK_NORETURN static void refuse_launcher(size_t launched) {
    gk_fail(GK_EXIT_USAGE,
            "--mpi: %zu processes were started, but they cannot find each other; use the mpirun of "
            "the MPI that gk was built with",
            launched);
}

void gk_ranks_join(void) {
    size_t launched = gk_launched_count();
    if (!gk_ranks_are_built_in()) {
        gk_fail(GK_EXIT_USAGE, "--mpi: this gk was built without MPI; build it with make MPI=1");
    }
    const gk_transport *loaded = gk_plugin_table(GK_PLUGIN_MPI, "gk_transport_2");
    if (loaded && loaded->fatal_launcher && getenv(loaded->fatal_launcher)) {
        refuse_launcher(launched);
    }
    const char *problem = loaded ? loaded->start(&place) : dlerror();
    if (!loaded || problem) {
        gk_fail(GK_EXIT_DEVICE, "--mpi: %s", problem);
    }
    if (place.count == 1 && launched > 1) {
        refuse_launcher(launched);
    }
    transport = loaded;
    gk_share_cpus(place.count_on_node);
    gk_share_memory(place.count_on_node);
    gk_rank_messages_start(transport, place);
}

bool gk_ranks_have_joined(void) {
    return transport != NULL;
}

void gk_ranks_leave(void (*last_step)(void), int status) {
    if (transport) {
        gk_rank_messages_finish();
    }
    last_step();
    if (transport) {
        transport->broadcast(&(char){0}, 1, 0);
        transport->finish(status);
    }
}

size_t gk_rank(void) {
    return place.rank;
}

size_t gk_rank_count(void) {
    return place.count;
}

static size_t next_piece(size_t done, size_t length) {
    // Messages are matched by their order, which threads would make differ from rank to rank.
    assert(!gk_is_in_shared_loop());
    gk_keep_to_budget();
    return gk_least(length - done, PIECE_BYTES);
}

void gk_ranks_broadcast(void *bytes, size_t length, size_t from) {
    for (size_t done = 0; place.count > 1 && done < length; done += PIECE_BYTES) {
        transport->broadcast((char *)bytes + done, next_piece(done, length), from);
    }
}

void gk_ranks_reduce(void *values, size_t count, gk_reduction how) {
    size_t size = how == GK_MERGE_BYTES ? 1 : sizeof(double);
    for (size_t done = 0; place.count > 1 && done < count * size; done += PIECE_BYTES) {
        transport->reduce((char *)values + done, next_piece(done, count * size) / size, how);
    }
}

void gk_rank_send(size_t to, const void *bytes, size_t length) {
    for (size_t done = 0; done < length; done += PIECE_BYTES) {
        transport->send(to, (const char *)bytes + done, next_piece(done, length));
    }
}

void gk_rank_receive(size_t from, void *bytes, size_t length) {
    for (size_t done = 0; done < length; done += PIECE_BYTES) {
        transport->receive(from, (char *)bytes + done, next_piece(done, length));
    }
}
