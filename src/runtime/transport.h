// What gk needs of MPI. src/plugins/mpi supplies it in a library of its own, which only --mpi
// loads.
#ifndef GK_RUNTIME_TRANSPORT_H
#define GK_RUNTIME_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    GK_ADD_INTEGERS, // of 64 bits, which may wrap around on the way
    GK_ADD_NUMBERS,  // doubles, like the next two
    GK_LEAST_NUMBER,
    GK_MOST_NUMBER,
    GK_MERGE_BYTES, // by bitwise or
} gk_reduction;

typedef struct {
    size_t rank;
    size_t count;
    size_t count_on_node;
} gk_rank_place;

// Lengths and counts fit an int. A failure of the network ends the job.
typedef struct {
    // NULL, or a variable that shows a launcher under which this MPI would abort as it started.
    const char *fatal_launcher;

    // Joins the job and fills in `place`. Returns NULL, or a message that says what is wrong.
    const char *(*start)(gk_rank_place *place);
    void (*finish)(int status); // which may end the process
    void (*abort)(int status);

    // For one thread at a time. Every rank gets the same bits from `reduce`.
    void (*broadcast)(void *bytes, size_t length, size_t from);
    void (*reduce)(void *values, size_t count, gk_reduction how);
    void (*send)(size_t to, const void *bytes, size_t length);
    void (*receive)(size_t from, void *bytes, size_t length);

    // Notices go to rank 0 from any thread, on a channel of their own. take_notice returns false
    // at once if none has arrived.
    void (*post_notice)(const void *bytes, size_t length);
    bool (*take_notice)(void *bytes, size_t room);
} gk_transport;

// The library's one symbol. Its number changes with the table above.
extern const gk_transport gk_transport_2;

#endif
