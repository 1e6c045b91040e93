// A producer-consumer queue of one slot: a second thread works on each parcel, in order, while the
// caller makes the next.
#ifndef GK_RUNTIME_RELAY_H
#define GK_RUNTIME_RELAY_H

#include <stddef.h>

typedef struct gk_relay gk_relay;

typedef void gk_parcel_function(void *context, void *parcel);

gk_relay *gk_relay_start(size_t parcel_size, gk_parcel_function *take, void *context);

// Waits until the slot is free, and swaps *parcel into it. In exchange *parcel gets one that the
// consumer has finished with, the last but one that was posted before it (all zeros at first), so
// that the buffers it points to can be reused.
void gk_relay_post(gk_relay *relay, void *parcel);

// Waits until every parcel has been taken. `release`, which may be NULL, then gets the two that the
// relay still holds.
void gk_relay_finish(gk_relay *relay, gk_parcel_function *release);

#endif
