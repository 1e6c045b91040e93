// The processes of an MPI job. Without --mpi there is one, rank 0, and nothing is ever sent.
//
// Every rank runs the same code, and must make the calls that involve others in the same order,
// from one thread at a time and never from a task of a parallel loop.
#ifndef GK_RUNTIME_RANKS_H
#define GK_RUNTIME_RANKS_H

#include "common/portable.h"
#include "runtime/transport.h"

GK_BEGIN_C

// Whether this installation has the library that --mpi loads.
bool gk_ranks_are_built_in(void);

// --mpi. Call it before any thread starts. From then on rank 0 prints all messages
// (rank_messages.h), and the ranks on one machine divide its CPUs and memory.
void gk_ranks_join(void);
bool gk_ranks_have_joined(void);

// Waits until every rank has finished its work, and leaves the job once rank 0 has run `last_step`.
// It may end the process, with `status`; otherwise the caller must.
void gk_ranks_leave(void (*last_step)(void), int status);

size_t gk_rank(void);
size_t gk_rank_count(void);

// Unlike the transport's own functions, these take messages of any length.
void gk_ranks_broadcast(void *bytes, size_t length, size_t from);
void gk_ranks_reduce(void *values, size_t count, gk_reduction how);
void gk_rank_send(size_t to, const void *bytes, size_t length);
void gk_rank_receive(size_t from, void *bytes, size_t length);

GK_END_C

#endif
