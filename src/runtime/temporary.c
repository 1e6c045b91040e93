#include "runtime/temporary.h"

#include "common/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static gk_temporary *named_files;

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
    gk_temporary **link = &named_files;
    while (*link != file) {
        link = &(*link)->next_named;
    }
    *link = file->next_named;
}

// For a process that is about to end. The lock is never released, so this thread's signals stay
// blocked and no other thread can name a file. Safe in a signal handler.
static void remove_all(void) {
    lock_list();
    for (const gk_temporary *file = named_files; file; file = file->next_named) {
        unlink(file->path);
    }
}

void gk_die_by_signal(int signal_number) {
    remove_all();
    struct sigaction by_default = {.sa_handler = SIG_DFL};
    sigaction(signal_number, &by_default, NULL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
    _exit(128 + signal_number); // reached by a container's first process, which such signals spare
}

static void install_handlers(void) {
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE,
                                SIGSEGV, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
    gk_set_failure_cleanup(remove_all);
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

void gk_catch_fatal_signals(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
}

static bool path_beside(char path[PATH_MAX], const char *neighbour, const char *name) {
    const char *slash = strrchr(neighbour, '/');
    int directory_length = slash ? (int)(slash + 1 - neighbour) : 0;
    if (snprintf(path, PATH_MAX, "%.*s%s", directory_length, neighbour, name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    return true;
}

// Without privileges, this is the only handle by which a nameless file can be given a name.
typedef struct {
    char text[32];
} proc_path;

static proc_path proc_path_of(int descriptor) {
    proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

static int open_nameless(const char *neighbour, mode_t mode) {
    char directory[PATH_MAX];
    int descriptor = path_beside(directory, neighbour, ".")
                         ? open(directory, O_RDWR | O_TMPFILE | O_CLOEXEC, mode)
                         : -1;
    if (descriptor >= 0 && access(proc_path_of(descriptor).text, F_OK) != 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

static bool claim_path(gk_temporary *file, mode_t mode) {
    if (file->descriptor >= 0) {
        return linkat(AT_FDCWD, proc_path_of(file->descriptor).text, AT_FDCWD, file->path,
                      AT_SYMLINK_FOLLOW) == 0;
    }
    file->descriptor = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return file->descriptor >= 0;
}

// Gives the file a hidden name, creating it with `mode` if it is not open. The caller holds the
// lock.
static bool give_name(gk_temporary *file, mode_t mode) {
    static unsigned serial;
    do {
        char name[48];
        snprintf(name, sizeof name, ".gk-%ld-%u.tmp", (long)getpid(), serial++);
        if (path_beside(file->path, file->destination, name) && claim_path(file, mode)) {
            file->next_named = named_files;
            named_files = file;
            return true;
        }
    } while (errno == EEXIST);
    file->path[0] = '\0';
    return false;
}

bool gk_temporary_create(gk_temporary *file, const char *destination, mode_t mode) {
    gk_catch_fatal_signals();
    *file = (gk_temporary){open_nameless(destination, mode), .destination = destination};
    if (file->descriptor >= 0) {
        return true;
    }
    sigset_t mask = lock_list();
    bool created = give_name(file, mode);
    unlock_list(&mask);
    return created;
}

static bool copy_contents(int into, int from, off_t size) {
    for (off_t at = 0; at < size;) {
        if (sendfile(into, from, &at, (size_t)(size - at)) <= 0) {
            return false;
        }
    }
    return fsync(into) == 0 || errno == EINVAL || errno == ENOTSUP;
}

// Some file systems and security policies allow a nameless file but no link to it.
static bool copy_to_named(gk_temporary *file) {
    int nameless = file->descriptor;
    struct stat status;
    file->descriptor = -1;
    if (fstat(nameless, &status) != 0 || !give_name(file, S_IRUSR | S_IWUSR) ||
        !copy_contents(file->descriptor, nameless, status.st_size)) {
        return false;
    }
    if (fchown(file->descriptor, status.st_uid, status.st_gid) == 0) {
        fchmod(file->descriptor, status.st_mode & ALLPERMS);
    }
    close(nameless);
    return true;
}

static bool ensure_name(gk_temporary *file) {
    return file->path[0] || give_name(file, 0) || (errno != ENOSPC && copy_to_named(file));
}

static bool exchange_with_destination(const gk_temporary *file) {
    return renameat2(AT_FDCWD, file->path, AT_FDCWD, file->destination, RENAME_EXCHANGE) == 0;
}

static bool move(gk_temporary *file, bool may_be_taken_back) {
    struct stat status;
    if (lstat(file->destination, &status) != 0) {
        file->old = errno == ENOENT ? GK_NO_OLD_FILE : GK_OLD_FILE_GONE;
    } else if (may_be_taken_back && S_ISREG(status.st_mode) && exchange_with_destination(file)) {
        file->old = GK_OLD_FILE_AT_PATH;
        return true;
    } else {
        file->old = GK_OLD_FILE_GONE;
    }
    return rename(file->path, file->destination) == 0;
}

// Finishes a move: if the new file `stays`, the old one is deleted, and otherwise the move is
// undone. An old file that cannot be put back is kept under the temporary name.
static void settle(gk_temporary *file, bool stays) {
    if (file->old == GK_OLD_FILE_AT_PATH && (stays || exchange_with_destination(file))) {
        unlink(file->path);
        file->old = GK_OLD_FILE_SETTLED;
    } else if (file->old == GK_NO_OLD_FILE && !stays) {
        unlink(file->destination);
    }
    forget(file);
}

static size_t place_all(gk_temporary *const *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!ensure_name(files[i]) || (close(files[i]->descriptor) != 0 && errno != EINTR)) {
            return i;
        }
    }
    size_t moved = 0;
    while (moved < count && move(files[moved], moved + 1 < count)) {
        moved++;
    }
    int error = errno;
    for (size_t i = moved; i-- > 0;) { // backwards, in case two names turn out to be one file
        settle(files[i], moved == count);
    }
    errno = error;
    return moved;
}

size_t gk_temporary_place(gk_temporary *const *files, size_t count) {
    sigset_t mask = lock_list();
    size_t placed = place_all(files, count);
    unlock_list(&mask);
    return placed;
}

void gk_temporary_remove(gk_temporary *file) {
    close(file->descriptor);
    if (file->path[0]) {
        sigset_t mask = lock_list();
        unlink(file->path);
        forget(file);
        unlock_list(&mask);
    }
}

int gk_nameless_file(const char *directory) {
    int descriptor = open(directory, O_RDWR | O_TMPFILE | O_EXCL | O_CLOEXEC, 0600);
    char path[PATH_MAX];
    if (descriptor >= 0 || snprintf(path, PATH_MAX, "%s/.gk-XXXXXX", directory) >= PATH_MAX) {
        return descriptor;
    }
    // Some file systems, NFS among them, need a name for a moment.
    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0) {
        unlink(path);
    }
    return descriptor;
}
