#include "table/arrow/arrow_file.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/plugin.h"

#include <stdlib.h>

bool gk_starts_like_parquet(gk_source *source) {
    // A page's header follows, or in a file without rows the footer. Both begin with this byte.
    return gk_source_starts_with(source, "PAR1\x15", 5);
}

static bool starts_like_ipc_file(gk_source *source) {
    return gk_source_starts_with(source, "ARROW1\0\0", 8);
}

// A stream begins with a marker, and the length of its schema, which is padded to 8 bytes.
bool gk_starts_like_arrow(gk_source *source) {
    return starts_like_ipc_file(source) ||
           (gk_source_starts_with(source, "\xff\xff\xff\xff", 4) && gk_source_want(source, 8) &&
            (gk_source_bytes(source)[4] & 3) == 0 && gk_source_bytes(source)[7] == 0);
}

const gk_arrow *gk_load_arrow(const char *name) {
    return gk_plugin_for_file(GK_PLUGIN_ARROW, "gk_arrow_1", name);
}

static bool read_at(void *context, void *into, size_t length, uint64_t offset) {
    gk_arrow_handle *handle = context;
    const gk_source *source = handle->source;
    gk_fault fault = gk_source_read_at(source, into, length, gk_source_offset(source) + offset);
    if (!fault.message) {
        return true;
    }
    if (atomic_exchange(&handle->has_fault, true)) {
        free(fault.message);
    } else {
        handle->fault.status = fault.status;
        __atomic_store_n(&handle->fault.message, fault.message, __ATOMIC_RELEASE);
    }
    return false;
}

static size_t read_next(void *context, void *into, size_t length) {
    gk_source *source = ((gk_arrow_handle *)context)->source;
    size_t done = 0;
    while (done < length && gk_source_want(source, 1)) {
        size_t count = gk_least(length - done, gk_source_available(source));
        memcpy((char *)into + done, gk_source_bytes(source), count);
        gk_source_consume(source, count);
        done += count;
    }
    gk_fault_raise(&source->fault);
    return done;
}

// Parquet's pages are read as they are needed. IPC's buffers are used where they lie, in a mapping.
static void find_bytes(gk_arrow_handle *handle) {
    gk_source *source = handle->source;
    gk_arrow_bytes *bytes = &handle->bytes;
    if (source->random_access && bytes->form == GK_ARROW_PARQUET) {
        bytes->size = source->size - gk_source_offset(source);
        return;
    }
    if (source->random_access) {
        gk_mapped_rest rest = gk_map_rest(&handle->mapping, source);
        bytes->memory = rest.bytes;
        bytes->size = rest.length;
    }
    if (!bytes->memory && bytes->form != GK_ARROW_IPC_STREAM) {
        gk_source_want(source, SIZE_MAX);
        gk_fault_raise(&source->fault);
        bytes->memory = gk_source_bytes(source);
        bytes->size = gk_source_available(source);
    }
}

static void open_in_plugin(gk_arrow_handle *handle) {
    gk_arrow_problem problem = {0};
    handle->file = handle->arrow->open(&handle->bytes, &handle->layout, &problem);
    if (!handle->file) {
        gk_arrow_fail(handle, &problem);
    }
}

gk_arrow_handle *gk_arrow_open(gk_source *source, bool is_parquet, bool keeps_batches) {
    gk_arrow_handle *handle = gk_alloc_zeroed(1, sizeof *handle);
    handle->arrow = gk_load_arrow(source->name);
    handle->name = source->name;
    handle->source = source;
    handle->bytes = (gk_arrow_bytes){
        .form = is_parquet                     ? GK_ARROW_PARQUET
                : starts_like_ipc_file(source) ? GK_ARROW_IPC_FILE
                                               : GK_ARROW_IPC_STREAM,
        .context = handle,
        .read_at = read_at,
        .read_next = read_next,
        .keeps_batches = keeps_batches,
    };
    find_bytes(handle);
    open_in_plugin(handle);
    return handle;
}

gk_arrow_handle *gk_arrow_open_again(const gk_arrow_handle *first) {
    gk_arrow_handle *handle = gk_alloc(1, sizeof *handle);
    *handle = (gk_arrow_handle){first->arrow, .name = first->name, .bytes = first->bytes,
                                .source = first->source};
    handle->bytes.context = handle;
    open_in_plugin(handle);
    return handle;
}

bool gk_can_reopen(const char *path, struct stat *status) {
    return strcmp(path, "-") != 0 && stat(path, status) == 0 && S_ISREG(status->st_mode);
}

void gk_arrow_close(gk_arrow_handle *handle) {
    if (handle) {
        gk_check_mapped_files(handle->mapping);
        handle->arrow->close(handle->file);
        gk_unmap_files(&handle->mapping);
        free(handle->fault.message);
        free(handle);
    }
}

bool gk_arrow_claims_too_much(const gk_arrow_handle *handle, const gk_arrow_problem *problem) {
    enum { MOST_EXPANSION = 4096 }; // far beyond what any real table is compressed by
    uint64_t size = handle->bytes.size > 0 ? handle->bytes.size : handle->source->produced;
    return problem->refused_bytes / MOST_EXPANSION > size;
}

gk_fault gk_arrow_fault(const gk_arrow_handle *handle, const char *place,
                        const gk_arrow_problem *problem) {
    gk_check_mapped_files(handle->mapping);
    const char *failed_read = __atomic_load_n(&handle->fault.message, __ATOMIC_ACQUIRE);
    if (failed_read) {
        return (gk_fault){handle->fault.status, gk_copy_text(failed_read)};
    }
    if (problem->is_out_of_memory && !gk_arrow_claims_too_much(handle, problem)) {
        return (gk_fault){GK_EXIT_DEVICE, gk_format_text("%s: out of memory", place)};
    }
    const char *reason =
        problem->is_out_of_memory ? "it claims far more bytes than it can hold" : problem->text;
    return gk_data_fault(
        gk_format_text("%s: the %s file is cut off, damaged or unsupported: %.*s", place,
                       handle->bytes.form == GK_ARROW_PARQUET ? "Parquet" : "Arrow",
                       (int)strcspn(reason, "\n"), reason));
}

void gk_arrow_fail(const gk_arrow_handle *handle, const gk_arrow_problem *problem) {
    gk_fault fault = gk_arrow_fault(handle, handle->name, problem);
    gk_fail(fault.status, "%s", fault.message);
}
