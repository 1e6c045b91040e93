#include "io/progress.h"

#include "common/clock.h"
#include "common/error.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 16 };
static const double first_draw_delay = 1.0;
static const double redraw_interval = 0.1;

static atomic_bool enabled;
static double started;
static double next_draw;
static struct {
    gk_phase phase;
    size_t done;
    double time; // 0 before the first call
} rate_origin;
static gk_progress_state choosing;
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

static const struct {
    const char *name;
    const char *units;
    bool may_end_early;
} phases[] = {
    [GK_PHASE_READING] = {"reading", "rows", false},
    [GK_PHASE_SEEDING] = {"seeding", "centroids", false},
    [GK_PHASE_CLUSTERING] = {"clustering", "iterations", true},
    [GK_PHASE_REFINING] = {"refining", "swaps", false},
    [GK_PHASE_SILHOUETTE] = {"silhouette", "rows", false},
    [GK_PHASE_SEARCHING] = {"searching", "queries", false},
    [GK_PHASE_TRAINING] = {"training", "iterations", true},
    [GK_PHASE_VALIDATING] = {"cross-validating", "fits", false},
    [GK_PHASE_SCORING] = {"scoring", "rows", false},
    [GK_PHASE_CHOOSING] = {"choosing k", "values", false},
};

typedef struct {
    char text[48];
} phrase;

static phrase rate_phrase(double rate, const char *units) {
    static const char *const prefixes[] = {"", "k", "M", "G"};
    phrase said = {""};
    size_t prefix = 0;
    for (; rate >= 999.5 && prefix + 1 < sizeof prefixes / sizeof *prefixes; prefix++) {
        rate /= 1000;
    }
    if (rate > 0) {
        snprintf(said.text, sizeof said.text, ", %.3g%s %s/s", rate, prefixes[prefix], units);
    }
    return said;
}

static phrase time_phrase(double seconds) {
    phrase said;
    if (seconds < 100) {
        snprintf(said.text, sizeof said.text, "%.0f s", fmax(seconds, 1));
    } else if (seconds < 6000) {
        snprintf(said.text, sizeof said.text, "%.0f min", seconds / 60);
    } else {
        snprintf(said.text, sizeof said.text, "%.1f h", seconds / 3600);
    }
    return said;
}

void gk_progress_describe(gk_progress_state state, char *line, size_t size) {
    const char *name = phases[state.phase].name;
    const char *units = phases[state.phase].units;
    phrase rate = rate_phrase(state.rate, units);
    if (state.total == 0 || state.done > state.total || state.rate == 0) {
        snprintf(line, size, "%s, %zu %s%s, %s so far", name, state.done, units, rate.text,
                 time_phrase(state.elapsed).text);
        return;
    }
    phrase left = time_phrase((double)(state.total - state.done) / state.rate);
    if (phases[state.phase].may_end_early) {
        snprintf(line, size, "%s, %zu of %zu%s, at most %s left", name, state.done, state.total,
                 rate.text, left.text);
        return;
    }
    double share = (double)state.done / (double)state.total;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(share * BAR_WIDTH));
    snprintf(line, size, "%s [%-*s] %d%%%s, %s left", name, BAR_WIDTH, bar, (int)(share * 100),
             rate.text, left.text);
}

static void draw(gk_progress_state state) {
    char description[128];
    gk_progress_describe(state, description, sizeof description);
    char line[160];
    snprintf(line, sizeof line, "%s: %s", gk_tool_name(), description);
    // A line that wraps cannot be erased.
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 &&
        window.ws_col <= sizeof line) {
        line[window.ws_col - 1] = '\0';
    }
    gk_show_status(line);
}

void gk_progress(gk_phase phase, size_t done, size_t total) {
    if (!enabled || pthread_mutex_trylock(&draw_lock) != 0) {
        return;
    }
    double now = gk_seconds();
    bool begins = done == 0;
    if (phase == GK_PHASE_CHOOSING) {
        choosing = (gk_progress_state){.done = done, .total = total};
    } else if (choosing.done < choosing.total) {
        phase = GK_PHASE_CHOOSING;
        done = choosing.done;
        total = choosing.total;
        begins = false;
    }
    if (rate_origin.time == 0 || rate_origin.phase != phase || begins || done < rate_origin.done) {
        rate_origin.phase = phase;
        rate_origin.done = done;
        rate_origin.time = now;
    }
    if (enabled && now >= next_draw) {
        next_draw = now + redraw_interval;
        if (!in_background()) {
            double seconds = now - rate_origin.time;
            double rate = seconds > 0 ? (double)(done - rate_origin.done) / seconds : 0;
            draw((gk_progress_state){phase, done, total, rate, now - started});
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
