#include "common/progress.h"

#include "common/clock.h"
#include "common/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };
static const double first_draw_delay = 1.0;
static const double redraw_interval = 0.1;

static atomic_bool enabled;
static double started;
static double next_draw;
static pthread_mutex_t draw_lock = PTHREAD_MUTEX_INITIALIZER;

void gk_progress_enable(void) {
    const char *terminal = getenv("TERM");
    if (isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0)) {
        started = gk_seconds();
        next_draw = started + first_draw_delay;
        enabled = atexit(gk_progress_finish) == 0;
    }
}

// A job in the background would write over the shell's prompt.
static bool in_background(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(const char *stage, size_t done, size_t total, double elapsed) {
    char line[160];
    if (total == 0) {
        snprintf(line, sizeof line, "%s: %s, %.0f s", gk_tool_name(), stage, elapsed);
    } else {
        double share = done < total ? (double)done / (double)total : 1;
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '#', (size_t)(share * BAR_WIDTH));
        snprintf(line, sizeof line, "%s: %s [%-*s] %d%%", gk_tool_name(), stage, BAR_WIDTH, bar,
                 (int)(share * 100));
    }
    // A line that wraps cannot be erased.
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 &&
        window.ws_col <= sizeof line) {
        line[window.ws_col - 1] = '\0';
    }
    gk_show_status(line);
}

void gk_progress(const char *stage, size_t done, size_t total) {
    if (!enabled || pthread_mutex_trylock(&draw_lock) != 0) {
        return;
    }
    double now = gk_seconds();
    if (enabled && now >= next_draw) {
        next_draw = now + redraw_interval;
        if (!in_background()) {
            draw(stage, done, total, now - started);
        }
    }
    pthread_mutex_unlock(&draw_lock);
}

void gk_progress_finish(void) {
    pthread_mutex_lock(&draw_lock);
    enabled = false;
    gk_show_status(NULL);
    pthread_mutex_unlock(&draw_lock);
}
