#include "common/table/mapped_files.h"

#include "common/memory.h"
#include "common/temporary.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

struct gk_mapped_file {
    const char *name;
    char *start;
    struct stat status; // when it was mapped
    gk_mapped_file *earlier;
    LIST_ENTRY(gk_mapped_file) among_all;
};

static LIST_HEAD(, gk_mapped_file) all_files;
static pthread_mutex_t all_files_lock = PTHREAD_MUTEX_INITIALIZER;

static size_t size_of(const gk_mapped_file *file) {
    return (size_t)file->status.st_size;
}

// A fault interrupts only the code that read the page, which holds neither the lock above nor any
// that gk_fail takes. A SIGBUS that another process sent could interrupt anything.
static void explain_bus_error(int signal_number, siginfo_t *cause, void *context) {
    (void)context;
    bool is_fault = cause->si_code == BUS_ADRERR || cause->si_code == BUS_OBJERR;
    if (is_fault) {
        pthread_mutex_lock(&all_files_lock);
        const gk_mapped_file *file = NULL;
        LIST_FOREACH(file, &all_files, among_all) {
            if ((uintptr_t)cause->si_addr - (uintptr_t)file->start < size_of(file)) {
                gk_fail(GK_EXIT_IO, "cannot read %s: it was cut while in use, or its disk failed",
                        file->name);
            }
        }
    }
    gk_die_by_signal(signal_number);
}

static void catch_bus_errors(void) {
    struct sigaction explain = {.sa_sigaction = explain_bus_error, .sa_flags = SA_SIGINFO};
    sigfillset(&explain.sa_mask);
    sigaction(SIGBUS, &explain, NULL);
}

gk_mapped_rest gk_map_rest(gk_mapped_file **files, const gk_source *source) {
    struct stat status;
    if (source->inner || fstat(source->descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        return (gk_mapped_rest){0};
    }
    // Standard input may have been partly read before the source counted anything.
    off_t offset = lseek(source->descriptor, 0, SEEK_CUR) - (off_t)gk_source_available(source);
    if (offset < 0 || offset >= status.st_size) {
        return (gk_mapped_rest){0};
    }
    char *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, source->descriptor, 0);
    if (start == MAP_FAILED) {
        return (gk_mapped_rest){0};
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_bus_errors);

    gk_mapped_file *file = gk_alloc(1, sizeof *file);
    *file = (gk_mapped_file){source->name, start, status, .earlier = *files};
    *files = file;
    pthread_mutex_lock(&all_files_lock);
    LIST_INSERT_HEAD(&all_files, file, among_all);
    pthread_mutex_unlock(&all_files_lock);
    return (gk_mapped_rest){start + offset, (size_t)(status.st_size - offset), (uint64_t)offset};
}

// Removing a file, or renaming another over it, leaves its mapping as it was.
static bool was_written_to(const gk_mapped_file *file) {
    const struct stat *then = &file->status;
    struct stat now;
    return stat(file->name, &now) == 0 && now.st_dev == then->st_dev &&
           now.st_ino == then->st_ino &&
           (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

void gk_check_mapped_files(const gk_mapped_file *files) {
    for (const gk_mapped_file *file = files; file; file = file->earlier) {
        if (was_written_to(file)) {
            gk_fault fault = gk_source_changed(file->name);
            gk_fault_raise(&fault);
        }
    }
}

void gk_unmap_files(gk_mapped_file **files) {
    while (*files) {
        gk_mapped_file *file = *files;
        *files = file->earlier;
        pthread_mutex_lock(&all_files_lock);
        LIST_REMOVE(file, among_all);
        pthread_mutex_unlock(&all_files_lock);
        munmap(file->start, size_of(file));
        free(file);
    }
}
