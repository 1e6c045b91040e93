#include "common/error.h"

#include "common/utf8.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// Messages live on the stack, because one of them says that memory has run out.
enum { MESSAGE_SIZE = 8192, ESCAPE_SIZE = 8, QUOTED_LENGTH = 80 };

static const char erase_line[] = "\r\033[K";

static const char *tool_name = "gk";
static bool warnings_off;
static pthread_mutex_t terminal_lock = PTHREAD_MUTEX_INITIALIZER;
static bool status_shown;
static gk_message_filter *message_filter;
static void (*stop_others)(int status);
static _Atomic(gk_cleanup_function *) cleanup;

void gk_set_tool_name(const char *name) {
    tool_name = name;
}

bool gk_set_quiet(bool quiet) {
    bool was_quiet = warnings_off;
    warnings_off = quiet;
    return was_quiet;
}

void gk_redirect_messages(gk_message_filter *filter, void (*stop)(int status)) {
    message_filter = filter;
    stop_others = stop;
}

void gk_set_failure_cleanup(gk_cleanup_function *function) {
    cleanup = function;
}

const char *gk_tool_name(void) {
    return tool_name;
}

// Control characters, and those that reorder a line, break it, or are invisible in it.
static bool misleads_reader(uint32_t c) {
    return c < 0x20 || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) ||
           (c >= 0x2066 && c <= 0x2069) || c == 0xFEFF;
}

// Writes the first character of `text` in a form that is safe on a terminal, and returns how many
// bytes of `text` it took.
static size_t escape_character(const char *text, size_t length, bool in_quotes,
                               char spelling[ESCAPE_SIZE]) {
    uint32_t c = 0;
    size_t size = gk_utf8_decode(text, length, &c);
    if (size == 0) {
        snprintf(spelling, ESCAPE_SIZE, "\\x%02x", (unsigned char)text[0]);
        return 1;
    }
    if (c == '\n' || c == '\r' || c == '\t') {
        snprintf(spelling, ESCAPE_SIZE, "\\%c", c == '\n' ? 'n' : c == '\r' ? 'r' : 't');
    } else if (misleads_reader(c)) {
        snprintf(spelling, ESCAPE_SIZE, c < 0x80 ? "\\x%02x" : "\\u%04x", (uint16_t)c);
    } else if (in_quotes && (c == '"' || c == '\\')) {
        snprintf(spelling, ESCAPE_SIZE, "\\%c", text[0]);
    } else {
        memcpy(spelling, text, size);
        spelling[size] = '\0';
    }
    return size;
}

// Writes at most `room` bytes and then, if text is left over, "...". Returns the end.
static char *escape(char *out, size_t room, const char *text, size_t length, bool in_quotes) {
    for (size_t at = 0; at < length;) {
        char spelling[ESCAPE_SIZE];
        at += escape_character(text + at, length - at, in_quotes, spelling);
        if (strlen(spelling) > room) {
            return stpcpy(out, "...");
        }
        room -= strlen(spelling);
        out = stpcpy(out, spelling);
    }
    return out;
}

gk_quoted gk_quote_bytes(const char *bytes, size_t length) {
    gk_quoted quoted = {"\""};
    *escape(quoted.text + 1, QUOTED_LENGTH, bytes, length, true) = '"';
    return quoted;
}

gk_quoted gk_quote(const char *text) {
    return gk_quote_bytes(text, strlen(text));
}

// A failure here has nowhere to be reported.
static void write_to_stderr(const char *text, size_t length) {
    while (length > 0) {
        ssize_t written = write(STDERR_FILENO, text, length);
        if (written > 0) {
            text += written;
            length -= (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            return;
        }
    }
}

static void erase_status(void) {
    if (status_shown) {
        write_to_stderr(erase_line, strlen(erase_line));
        status_shown = false;
    }
}

// The caller holds the terminal lock. One write keeps lines whole when tools share a terminal.
__attribute__((format(printf, 3, 0))) static void
print_message(gk_message_kind kind, gk_exit status, const char *format, va_list arguments) {
    char message[MESSAGE_SIZE];
    char line[MESSAGE_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    if (message_filter && !message_filter(kind, status, message)) {
        return;
    }
    size_t lead = (size_t)snprintf(line, sizeof line, "%.64s: %s", tool_name,
                                   kind == GK_WARNING ? "warning: " : "");
    char *end =
        escape(line + lead, sizeof line - lead - sizeof "...\n", message, strlen(message), false);
    *end++ = '\n';
    erase_status();
    write_to_stderr(line, (size_t)(end - line));
}

void gk_fail(gk_exit status, const char *format, ...) {
    // Never released: when several threads fail at once, the user reads one message.
    pthread_mutex_lock(&terminal_lock);
    va_list arguments;
    va_start(arguments, format);
    print_message(GK_ERROR, status, format, arguments);
    va_end(arguments);
    gk_cleanup_function *clean_up = cleanup;
    if (clean_up) {
        clean_up();
    }
    if (stop_others) {
        stop_others((int)status);
    }
    _exit((int)status);
}

gk_exit gk_exit_for_errno(int error) {
    return error == ENOMEM ? GK_EXIT_DEVICE : GK_EXIT_IO;
}

void gk_warn(const char *format, ...) {
    if (warnings_off) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&terminal_lock);
    print_message(GK_WARNING, GK_EXIT_OK, format, arguments);
    pthread_mutex_unlock(&terminal_lock);
    va_end(arguments);
}

void gk_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&terminal_lock);
    print_message(GK_NOTE, GK_EXIT_OK, format, arguments);
    pthread_mutex_unlock(&terminal_lock);
    va_end(arguments);
}

void gk_show_status(const char *text) {
    pthread_mutex_lock(&terminal_lock);
    if (text) {
        char line[512];
        snprintf(line, sizeof line, "\r%.500s\033[K", text);
        write_to_stderr(line, strlen(line));
        status_shown = true;
    } else {
        erase_status();
    }
    pthread_mutex_unlock(&terminal_lock);
}
