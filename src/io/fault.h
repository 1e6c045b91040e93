// An error that is recorded now and raised later. Work that runs ahead or in parallel records its
// faults, and they are raised in file order, so that the message does not depend on timing.
#ifndef GK_IO_FAULT_H
#define GK_IO_FAULT_H

#include "common/error.h"

typedef struct {
    gk_exit status;
    char *message; // NULL while nothing is wrong
} gk_fault;

static inline gk_fault gk_data_fault(char *message) {
    return (gk_fault){GK_EXIT_DATA, message};
}

static inline void gk_fault_raise(const gk_fault *fault) {
    if (fault->message) {
        gk_fail(fault->status, "%s", fault->message);
    }
}

#endif
