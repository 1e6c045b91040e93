// Errors, warnings and exit codes. Every message goes to standard error behind the tool's name.
#ifndef GK_COMMON_ERROR_H
#define GK_COMMON_ERROR_H

#include "common/portable.h"

#include <stdbool.h>
#include <stddef.h>

GK_BEGIN_C

typedef enum {
    GK_EXIT_OK = 0,
    GK_EXIT_GATE = 1,
    GK_EXIT_USAGE = 2,
    GK_EXIT_DATA = 3,
    GK_EXIT_IO = 4,
    GK_EXIT_DEVICE = 5, // the GPU, memory or --verify
    GK_EXIT_NOT_CONVERGED = 6,
} gk_exit;

// Call it before any thread starts. The name is not copied.
void gk_set_tool_name(const char *name);

// Call it while no other thread is at work. Returns the previous setting.
bool gk_set_quiet(bool quiet);

const char *gk_tool_name(void);

// A message is one line: the functions below add the newline, and escape control characters and
// invalid UTF-8, so that no file name or cell can command the terminal.

// Prints the message, runs the failure cleanup and ends the process. Any thread may call it.
// Exit handlers do not run, as CUDA's are unsafe while another thread is starting it.
GK_NORETURN GK_PRINTF(2) void gk_fail(gk_exit status, const char *format, ...);

typedef void gk_cleanup_function(void);

// Sets what gk_fail does before the process ends, such as removing unfinished output files.
void gk_set_failure_cleanup(gk_cleanup_function *function);

// The status for a file operation that failed with this errno, which may mean a lack of memory.
gk_exit gk_exit_for_errno(int error);

// Prints a warning, unless --quiet was given.
GK_PRINTF(1) void gk_warn(const char *format, ...);

// Prints a line that is neither an error nor a warning, such as those of --verbose.
GK_PRINTF(1) void gk_note(const char *format, ...);

typedef enum { GK_NOTE, GK_WARNING, GK_ERROR } gk_message_kind;

// Sees each message, one at a time, and says whether to print it.
typedef bool gk_message_filter(gk_message_kind kind, gk_exit status, const char *text);

// Passes every later message through `filter`. gk_fail calls `stop` just before it exits, so that
// other processes of the job can be ended too. Call it before any thread starts.
void gk_redirect_messages(gk_message_filter *filter, void (*stop)(int status));

// Shows `text` on the terminal's last line until the next message or call. NULL erases it.
void gk_show_status(const char *text);

typedef struct {
    char text[256];
} gk_quoted;

// The user's text in double quotes, escaped, and cut short with "..." if it is long. The result
// lives to the end of the statement: gk_warn("no column %s", gk_quote(name).text).
gk_quoted gk_quote(const char *text);
gk_quoted gk_quote_bytes(const char *bytes, size_t length);

GK_END_C

#endif
