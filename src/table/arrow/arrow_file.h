// A Parquet or Arrow IPC file that is open in the Arrow plugin.
#ifndef GK_TABLE_ARROW_ARROW_FILE_H
#define GK_TABLE_ARROW_ARROW_FILE_H

#include "io/mapped_files.h"
#include "table/arrow/arrow_plugin.h"

#include <stdatomic.h>
#include <sys/stat.h>

typedef struct {
    const gk_arrow *arrow;
    gk_arrow_file *file;
    gk_arrow_layout layout;
    const char *name;
    gk_arrow_bytes bytes;

    gk_source *source;
    gk_mapped_file *mapping;
    atomic_bool has_fault;
    gk_fault fault; // of the first read that failed
} gk_arrow_handle;

bool gk_starts_like_parquet(gk_source *source);
bool gk_starts_like_arrow(gk_source *source);

// Loads the plugin, or fails, saying that the file of that name needs it.
const gk_arrow *gk_load_arrow(const char *name);

// The source must outlive it. Unless that is a plain file, or an IPC stream, it is read to its end,
// as both formats keep their index there. For `keeps_batches`, see gk_arrow_bytes.
gk_arrow_handle *gk_arrow_open(gk_source *source, bool is_parquet, bool keeps_batches);

// A second handle on the bytes of one that is not a stream, and that must outlive it.
gk_arrow_handle *gk_arrow_open_again(const gk_arrow_handle *first);

// Whether the path is a regular file, which `status` then describes.
bool gk_can_reopen(const char *path, struct stat *status);

// Fails if the file was mapped and has since been written to. Accepts NULL.
void gk_arrow_close(gk_arrow_handle *handle);

// Whether memory ran out only because a length in the file is a lie.
bool gk_arrow_claims_too_much(const gk_arrow_handle *handle, const gk_arrow_problem *problem);

// What to report of a problem. `place` begins the message: the file's name, and any row or column.
gk_fault gk_arrow_fault(const gk_arrow_handle *handle, const char *place,
                        const gk_arrow_problem *problem);
GK_NORETURN void gk_arrow_fail(const gk_arrow_handle *handle, const gk_arrow_problem *problem);

#endif
