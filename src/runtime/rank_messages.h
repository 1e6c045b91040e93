// One voice for all the ranks. Their warnings and errors go to rank 0, which says each warning
// once, and ends the whole job at the first error.
#ifndef GK_RUNTIME_RANK_MESSAGES_H
#define GK_RUNTIME_RANK_MESSAGES_H

#include "runtime/transport.h"

void gk_rank_messages_start(const gk_transport *transport);

// Returns on rank 0 when every rank has called it.
void gk_rank_messages_finish(void);

#endif
