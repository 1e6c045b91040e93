// Sends every rank's warnings and errors to rank 0, which prints each warning once and ends the
// whole job at the first error.
#ifndef GK_RUNTIME_RANK_MESSAGES_H
#define GK_RUNTIME_RANK_MESSAGES_H

#include "runtime/transport.h"

void gk_rank_messages_start(const gk_transport *transport, gk_rank_place place);

// Returns on rank 0 when every rank has called it.
void gk_rank_messages_finish(void);

#endif
