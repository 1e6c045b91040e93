// A library to preload into a tool, which makes the system fail at a chosen call.
//
//   FAULT           the kind of call, from those below
//   FAULT_AT        the first of them to fail, from 1
//   FAULT_SIGNAL    the number that the kind "signal" sends, after a write
//   FAULT_PATH      the destination that the kind "rename" protects
//   FAULT_COMMAND   what the kind "meddle" has a shell do before a read. Without it, the file that
//                   is being read only gets a later time.
//   FAULT_WITNESS   a file to create when the fault happens
//   FAULT_NAMED     if it is not empty, the file system has no nameless files and cannot exchange
//                   two names, like NFS
#undef _FORTIFY_SOURCE // which would define some of these functions itself

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

// So that a small file can fail part of the way through.
enum { MOST_BYTES_READ = 1500 };

// dlsym may allocate, so these are reached by glibc's other names for them.
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static const char *chosen_kind = "";
static long first_failure;
static int signal_number;
static atomic_long calls;

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

__attribute__((constructor)) static void read_settings(void) {
    first_failure = atol(setting("FAULT_AT"));
    signal_number = atoi(setting("FAULT_SIGNAL"));
    signal(signal_number, SIG_DFL); // a shell's background jobs ignore SIGINT
    chosen_kind = setting("FAULT");
}

static bool is_chosen(const char *kind) {
    return strcmp(kind, chosen_kind) == 0;
}

static bool fails(const char *kind, int error) {
    if (!is_chosen(kind) || ++calls < first_failure) {
        return false;
    }
    REAL(close)(creat(setting("FAULT_WITNESS"), 0666));
    errno = error;
    return true;
}

typedef int main_function(int count, char **arguments, char **environment);
static main_function *tool_main;
static bool is_in_main;

static int enter_main(int count, char **arguments, char **environment) {
    is_in_main = true;
    return tool_main(count, arguments, environment);
}

int __libc_start_main(main_function *function, int count, char **arguments, void *start,
                      void *finish, void *loader_finish, void *stack) {
    tool_main = function;
    return REAL(__libc_start_main)(enter_main, count, arguments, start, finish, loader_finish,
                                   stack);
}

// Memory is refused only once, which also shows a caller that carries on without it. The CUDA
// runtime survives no refusal before main, so there it is refused for good, as a limit would.
static bool lacks_memory(void) {
    return is_in_main ? calls < first_failure && fails("memory", ENOMEM)
                      : fails("memory-before-main", ENOMEM);
}

void *malloc(size_t size) {
    return lacks_memory() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return lacks_memory() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
    return lacks_memory() ? NULL : __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return lacks_memory() ? NULL : __libc_memalign(alignment, size);
}

void *mmap(void *address, size_t length, int protection, int flags, int file, off_t offset) {
    if (lacks_memory()) {
        return MAP_FAILED;
    }
    if (file >= 0 && fails("shrink", 0)) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        close(creat(path, 0));
    }
    return REAL(mmap)(address, length, protection, flags, file, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *context) {
    return fails("thread", EAGAIN) ? EAGAIN
                                   : REAL(pthread_create)(thread, attributes, start, context);
}

// Libraries read files of the system's too.
static bool is_in_working_directory(int file) {
    char link[32];
    char path[PATH_MAX] = "";
    char directory[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && getcwd(directory, sizeof directory) &&
           strncmp(path, directory, strlen(directory)) == 0;
}

// Plays another program that writes to an input, once.
static void meddle(int file) {
    static atomic_flag has_meddled = ATOMIC_FLAG_INIT;
    struct stat status;
    if (!is_chosen("meddle") || !is_in_working_directory(file) || fstat(file, &status) != 0 ||
        !S_ISREG(status.st_mode) || !fails("meddle", 0) || atomic_flag_test_and_set(&has_meddled)) {
        return;
    }
    unsetenv("LD_PRELOAD");
    status.st_mtim.tv_sec++;
    const char *command = setting("FAULT_COMMAND");
    if ((*command ? system(command) // NOLINT(cert-env33-c): the test's own
                  : futimens(file, (struct timespec[]){status.st_atim, status.st_mtim})) != 0) {
        abort();
    }
}

ssize_t read(int file, void *into, size_t room) {
    meddle(file);
    if (is_chosen("read") && room > MOST_BYTES_READ) {
        room = MOST_BYTES_READ;
    }
    return fails("read", EIO) ? -1 : REAL(read)(file, into, room);
}

ssize_t pread(int file, void *into, size_t room, off_t offset) {
    meddle(file);
    return fails("pread", EIO) ? -1 : REAL(pread)(file, into, room, offset);
}

int open(const char *path, int flags, ...) {
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = is_nameless || (flags & O_CREAT) ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (is_nameless && *setting("FAULT_NAMED")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return (flags & O_ACCMODE) != O_RDONLY && fails("create", ENOSPC)
               ? -1
               : REAL(open)(path, flags, mode);
}

// As on a real disk, the last write before it is full is cut short.
ssize_t write(int file, const void *bytes, size_t length) {
    if (file == STDERR_FILENO) {
        return REAL(write)(file, bytes, length);
    }
    if (fails("write", ENOSPC)) {
        return -1;
    }
    bool is_last = is_chosen("write") && calls + 1 == first_failure;
    ssize_t written = REAL(write)(file, bytes, is_last ? (length + 1) / 2 : length);
    if (fails("signal", 0)) {
        raise(signal_number);
    }
    return written;
}

int fsync(int file) {
    return fails("fsync", ENOSPC) ? -1 : REAL(fsync)(file);
}

int close(int file) {
    bool was_written = (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
    int result = REAL(close)(file);
    return was_written && fails("close", ENOSPC) ? -1 : result;
}

int linkat(int from_directory, const char *from, int to_directory, const char *to, int flags) {
    return fails("link", ENOSPC) || fails("link-denied", EPERM)
               ? -1
               : REAL(linkat)(from_directory, from, to_directory, to, flags);
}

// As where one destination is protected: every move to it fails, and no other. Under
// "rename-onward" all later moves fail too.
static bool is_protected(const char *path) {
    bool is_named = strcmp(path, setting("FAULT_PATH")) == 0;
    return (is_named && fails("rename", EPERM)) ||
           ((is_named || calls > 0) && fails("rename-onward", EIO));
}

int rename(const char *from, const char *to) {
    return is_protected(to) ? -1 : REAL(rename)(from, to);
}

int renameat2(int from_directory, const char *from, int to_directory, const char *to,
              unsigned flags) {
    if (*setting("FAULT_NAMED")) {
        errno = EINVAL;
        return -1;
    }
    return is_protected(to) ? -1 : REAL(renameat2)(from_directory, from, to_directory, to, flags);
}
