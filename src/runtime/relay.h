// Hands parcels, in order, to a thread that works on one while the next is made.
#ifndef GK_RUNTIME_RELAY_H
#define GK_RUNTIME_RELAY_H

#include <stddef.h>

typedef struct gk_relay gk_relay;

typedef void gk_parcel_function(void *context, void *parcel);

gk_relay *gk_relay_start(size_t parcel_size, gk_parcel_function *take, void *context);

// Waits until no parcel is waiting. Three go round, so that their buffers can be used again: this
// leaves in *parcel one that has been taken, or at first zeros.
void gk_relay_post(gk_relay *relay, void *parcel);

// Waits until every parcel has been taken. `release`, which may be NULL, then gets the two that the
// relay still holds.
void gk_relay_finish(gk_relay *relay, gk_parcel_function *release);

#endif
