#include "runtime/rank_messages.h"

#include "common/error.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    gk_exit status; // GK_EXIT_OK for a warning, or with no text for a rank that has finished
    char text[2048];
} notice;

static const gk_transport *network;
static gk_rank_place place;
static pthread_t listener;

static void post(gk_exit status, const char *text) {
    notice posted = {status, ""};
    snprintf(posted.text, sizeof posted.text, "%s", text);
    network->post_notice(&posted, offsetof(notice, text) + strlen(posted.text) + 1);
}

// The message filter of every rank but 0. After an error it waits for rank 0 to print the message
// and abort the job, and prints it itself only if that does not happen.
static bool pass_on(gk_message_kind kind, gk_exit status, const char *text) {
    enum { PATIENCE_SECONDS = 10 };
    if (kind != GK_NOTE) {
        post(status, text);
    }
    for (unsigned left = PATIENCE_SECONDS; kind == GK_ERROR && left > 0;) {
        left = sleep(left);
    }
    return kind == GK_ERROR;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

// The message filter of rank 0, which drops a warning that has been printed already.
static bool is_news(gk_message_kind kind, gk_exit status, const char *text) {
    static void *said;
    (void)status;
    if (kind != GK_WARNING) {
        return true;
    }
    char *copy = strdup(text);
    char **entry = copy ? tsearch(copy, &said, compare_texts) : NULL;
    if (entry && *entry == copy) {
        return true;
    }
    free(copy);
    return !entry;
}

static void *listen_to_ranks(void *unused) {
    enum { PAUSE_MICROSECONDS = 5000 };
    for (size_t working = place.count - 1; working > 0;) {
        notice taken;
        if (!network->take_notice(&taken, sizeof taken)) {
            usleep(PAUSE_MICROSECONDS);
        } else if (taken.status != GK_EXIT_OK) {
            gk_fail(taken.status, "%s", taken.text);
        } else if (taken.text[0]) {
            gk_warn("%s", taken.text);
        } else {
            working--;
        }
    }
    return unused;
}

void gk_rank_messages_start(const gk_transport *transport, gk_rank_place own_place) {
    network = transport;
    place = own_place;
    gk_redirect_messages(place.rank == 0 ? is_news : pass_on, transport->abort);
    int error = place.rank == 0 ? pthread_create(&listener, NULL, listen_to_ranks, NULL) : 0;
    if (error) {
        gk_fail(GK_EXIT_DEVICE, "cannot start a thread: %s", strerror(error));
    }
}

void gk_rank_messages_finish(void) {
    if (place.rank == 0) {
        pthread_join(listener, NULL);
    } else {
        post(GK_EXIT_OK, "");
    }
}
