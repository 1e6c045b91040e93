// The error for a value that is too large to be scored or searched.
#ifndef GK_CMD_CLI_OVERFLOW_H
#define GK_CMD_CLI_OVERFLOW_H

#include "table/table.h"

// `row` is among the table's `rows`. `what` overflows: "scores" or "distances".
GK_NORETURN void gk_fail_overflow(const gk_table *table, size_t row, size_t feature,
                                  const char *what);

#endif
