#include "runtime/relay.h"

#include "common/error.h"
#include "common/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct gk_relay {
    size_t parcel_size;
    gk_parcel_function *take;
    void *context;
    pthread_t thread;
    void *taken;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    void *posted;
    bool is_posted;
    bool has_ended;
};

static void exchange(char *a, char *b, size_t size) {
    for (size_t at = 0; at < size; at++) {
        char held = a[at];
        a[at] = b[at];
        b[at] = held;
    }
}

static bool collect(gk_relay *relay) {
    pthread_mutex_lock(&relay->lock);
    while (!relay->is_posted && !relay->has_ended) {
        pthread_cond_wait(&relay->changed, &relay->lock);
    }
    bool collected = relay->is_posted;
    exchange(relay->taken, relay->posted, relay->parcel_size);
    relay->is_posted = false;
    pthread_cond_broadcast(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    return collected;
}

static void *take_parcels(void *context) {
    gk_relay *relay = context;
    while (collect(relay)) {
        relay->take(relay->context, relay->taken);
    }
    return NULL;
}

gk_relay *gk_relay_start(size_t parcel_size, gk_parcel_function *take, void *context) {
    gk_relay *relay = gk_alloc(1, sizeof *relay);
    *relay = (gk_relay){.parcel_size = parcel_size,
                        .take = take,
                        .context = context,
                        .taken = gk_alloc_zeroed(1, parcel_size),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER,
                        .posted = gk_alloc_zeroed(1, parcel_size)};
    int error = pthread_create(&relay->thread, NULL, take_parcels, relay);
    if (error) {
        gk_fail(GK_EXIT_DEVICE, "cannot start a thread: %s", strerror(error));
    }
    return relay;
}

void gk_relay_post(gk_relay *relay, void *parcel) {
    pthread_mutex_lock(&relay->lock);
    while (relay->is_posted) {
        pthread_cond_wait(&relay->changed, &relay->lock);
    }
    exchange(relay->posted, parcel, relay->parcel_size);
    relay->is_posted = true;
    pthread_cond_broadcast(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
}

void gk_relay_finish(gk_relay *relay, gk_parcel_function *release) {
    pthread_mutex_lock(&relay->lock);
    relay->has_ended = true;
    pthread_cond_broadcast(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    pthread_join(relay->thread, NULL);
    if (release) {
        release(relay->context, relay->taken);
        release(relay->context, relay->posted);
    }
    free(relay->taken);
    free(relay->posted);
    free(relay);
}
