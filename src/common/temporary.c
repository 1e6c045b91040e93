#include "common/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static gk_temporary *unfinished;

// A signal handler may take this lock, because no thread holds it with its signals unblocked.
static atomic_flag list_lock = ATOMIC_FLAG_INIT;

static sigset_t lock_list(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    while (atomic_flag_test_and_set(&list_lock)) {
        poll(NULL, 0, 1);
    }
    return before;
}

static void unlock_list(const sigset_t *mask) {
    int error = errno;
    atomic_flag_clear(&list_lock);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
    errno = error;
}

static void forget(const gk_temporary *file) {
    gk_temporary **link = &unfinished;
    while (*link != file) {
        link = &(*link)->next;
    }
    *link = file->next;
}

void gk_temporary_remove_all(void) {
    lock_list();
    for (const gk_temporary *file = unfinished; file; file = file->next) {
        unlink(file->path);
    }
}

void gk_die_by_signal(int signal_number) {
    gk_temporary_remove_all();
    struct sigaction by_default = {.sa_handler = SIG_DFL};
    sigaction(signal_number, &by_default, NULL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
    _exit(128 + signal_number); // reached by a container's first process, which such signals spare
}

static void catch_fatal_signals(void) {
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,
                                SIGSEGV, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
    struct sigaction clean_up = {.sa_handler = gk_die_by_signal};
    sigfillset(&clean_up.sa_mask);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        // What nohup ignores, or other code handles, stays that way.
        struct sigaction current;
        if (sigaction(fatal[i], NULL, &current) == 0 && current.sa_handler == SIG_DFL) {
            sigaction(fatal[i], &clean_up, NULL);
        }
    }
}

static int create_unused_name(gk_temporary *file, const char *neighbour, mode_t mode) {
    static unsigned serial;
    const char *slash = strrchr(neighbour, '/');
    int directory_length = slash ? (int)(slash + 1 - neighbour) : 0;
    int descriptor = -1;
    do {
        int length = snprintf(file->path, sizeof file->path, "%.*s.gk-%ld-%u.tmp", directory_length,
                              neighbour, (long)getpid(), serial++);
        if ((size_t)length >= sizeof file->path) {
            errno = ENAMETOOLONG;
            return -1;
        }
        descriptor = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    return descriptor;
}

int gk_temporary_create(gk_temporary *file, const char *neighbour, mode_t mode) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_fatal_signals);
    sigset_t mask = lock_list();
    int descriptor = create_unused_name(file, neighbour, mode);
    if (descriptor >= 0) {
        file->next = unfinished;
        unfinished = file;
    }
    unlock_list(&mask);
    return descriptor;
}

bool gk_temporary_rename(gk_temporary *file, const char *path) {
    sigset_t mask = lock_list();
    bool renamed = rename(file->path, path) == 0;
    if (renamed) {
        forget(file);
    }
    unlock_list(&mask);
    return renamed;
}

void gk_temporary_remove(gk_temporary *file) {
    sigset_t mask = lock_list();
    unlink(file->path);
    forget(file);
    unlock_list(&mask);
}
