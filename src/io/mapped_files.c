#include "io/mapped_files.h"

#include "common/memory.h"
#include "io/member_path.h"
#include "runtime/paging.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct gk_mapped_file {
    const char *name;
    char *start;
    struct stat status; // when it was opened
    gk_mapped_file *earlier;
    gk_paged_range *paged;
};

static size_t size_of(const gk_mapped_file *file) {
    return (size_t)file->status.st_size;
}

gk_mapped_rest gk_map_rest(gk_mapped_file **files, const gk_source *source) {
    struct stat status = source->opened;
    if (source->inner || !S_ISREG(status.st_mode)) {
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
    gk_mapped_file *file = gk_alloc(1, sizeof *file);
    *file = (gk_mapped_file){source->name, start, status, *files,
                             gk_paged_range_add(start, (size_t)status.st_size, source->name)};
    *files = file;
    return (gk_mapped_rest){start + offset, (size_t)(status.st_size - offset), (uint64_t)offset};
}

// Removing a file, or renaming another over it, leaves its mapping as it was.
static bool was_written_to(const gk_mapped_file *file) {
    struct stat now;
    return gk_stat_input(file->name, &now) == 0 && gk_is_same_file(&file->status, &now) &&
           gk_was_written_to(&file->status, &now);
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
        gk_paged_range_remove(file->paged);
        munmap(file->start, size_of(file));
        free(file);
    }
}
