// A progress bar on standard error, shown only on a terminal and only after the first second.
#ifndef GK_COMMON_PROGRESS_H
#define GK_COMMON_PROGRESS_H

#include "common/portable.h"

#include <stddef.h>

GK_BEGIN_C

// Starts the clock. Until then gk_progress does nothing.
void gk_progress_enable(void);

// Says that `done` of `total` units of a stage, such as "reading", are finished. A total of 0 is
// unknown, and shows the time taken instead. Any thread may call it, as often as it likes.
void gk_progress(const char *stage, size_t done, size_t total);

// Erases the bar for good. It runs at exit(), but a tool that leaves by _exit must call it.
void gk_progress_finish(void);

GK_END_C

#endif
