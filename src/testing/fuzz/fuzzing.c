#include "testing/fuzz/fuzzing.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "io/mapped_files.h"
#include "runtime/parallel.h"
#include "runtime/plugin.h"
#include "runtime/region.h"
#include "table/arrow/arrow_plugin.h"
#include "table/members/safetensors_plugin.h"

#include <iconv.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MOST_ALLOCATIONS = 1 << 22, MOST_BYTES = 1 << 20, MOST_DESCRIPTORS = 32 };

// From the sanitizer's runtime, whose headers only a machine that fuzzes has.
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(void *, size_t),
                                              void (*on_free)(void *));
int __sanitizer_get_ownership(const void *pointer);

void *__real_realloc(void *items, size_t bytes);
const void *__real_gk_plugin_for_file(gk_plugin plugin, const char *symbol, const char *name);
gk_source *__real_gk_source_open(const char *path);
gk_mapped_rest __real_gk_map_rest(gk_mapped_file **files, const gk_source *source);

static _Thread_local bool attempting; // libFuzzer has threads of its own
static jmp_buf escape;
static gk_fuzz_outcome outcome;
static void *allocations[MOST_ALLOCATIONS]; // some may have been freed since
static size_t allocation_count;
static gk_mapped_file *mapped_files;
static size_t piece_bytes;
static gk_produce_function *produce_freely;

void gk_fuzz_report(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

GK_NORETURN GK_PRINTF(2) void __wrap_gk_fail(gk_exit status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome.message, sizeof outcome.message, format, arguments);
    va_end(arguments);
    outcome.status = status;
    outcome.too_large = status == GK_EXIT_DEVICE && strstr(outcome.message, "cannot decompress");
    GK_FUZZ_REQUIRE(attempting &&
                        (status == GK_EXIT_USAGE || status == GK_EXIT_DATA || outcome.too_large),
                    "exit %d: %s", (int)status, outcome.message);
    longjmp(escape, 1);
}

// Whatever grows with the input comes through here.
void *__wrap_realloc(void *items, size_t bytes) {
    if (attempting && bytes > MOST_BYTES) {
        outcome.too_large = true;
        longjmp(escape, 1);
    }
    return __real_realloc(items, bytes);
}

// Mapped memory moves to the heap, where the sanitizer knows its exact bounds.
void __wrap_gk_region_reserve(gk_region *region, size_t bytes) {
    if (bytes > region->capacity) {
        char *start = gk_resize(region->start, bytes, 1);
        memset(start + region->capacity, 0, bytes - region->capacity);
        *region = (gk_region){start, .capacity = bytes};
    }
}

void __wrap_gk_region_trim(gk_region *region, size_t bytes) {
    if (bytes < region->capacity) {
        *region = (gk_region){gk_resize(region->start, bytes, 1), .capacity = bytes};
    }
}

void __wrap_gk_region_release(gk_region *region) {
    free(region->start);
    *region = (gk_region){0};
}

void *__wrap_gk_region_resize(gk_region *region, void *items, size_t used, size_t bytes) {
    (void)region, (void)used;
    return gk_resize(items, bytes, 1);
}

void *__wrap_gk_region_grow(gk_region *region, void *items, size_t *capacity, size_t needed,
                            size_t size) {
    (void)region;
    return gk_grow(items, capacity, needed, size);
}

void *__wrap_gk_alloc_big(size_t count, size_t size) {
    return memset(gk_resize(NULL, count, size), 0, count * size);
}

void __wrap_gk_free_big(void *items) {
    free(items);
}

gk_mapped_rest __wrap_gk_map_rest(gk_mapped_file **files, const gk_source *source) {
    (void)files;
    return piece_bytes > 0 ? (gk_mapped_rest){0} : __real_gk_map_rest(&mapped_files, source);
}

// Arrow and HDF5 keep memory between calls, which would be freed with an attempt's leavings.
// arrow_fuzz.c therefore calls its plugin outside any attempt.
const void *__wrap_gk_plugin_for_file(gk_plugin plugin, const char *symbol, const char *name) {
    if (plugin == GK_PLUGIN_ARROW || plugin == GK_PLUGIN_HDF5) {
        __wrap_gk_fail(GK_EXIT_DATA, "%s is not fuzzed", name);
    }
    return __real_gk_plugin_for_file(plugin, symbol, name);
}

// In place of Arrow, Parquet output has a writer that passes its records on as they are.
struct gk_arrow_writer {
    gk_arrow_output output;
};

static gk_arrow_writer *open_writer(const gk_arrow_output *output, gk_arrow_problem *problem) {
    (void)problem;
    gk_arrow_writer *writer = gk_alloc(1, sizeof *writer);
    writer->output = *output;
    return writer;
}

static bool write_records(gk_arrow_writer *writer, const char *bytes, size_t length,
                          gk_arrow_problem *problem) {
    (void)problem;
    writer->output.write(writer->output.context, bytes, length);
    return true;
}

static bool close_writer(gk_arrow_writer *writer, gk_arrow_problem *problem) {
    (void)problem;
    free(writer);
    return true;
}

const gk_arrow *__wrap_gk_load_arrow(const char *name) {
    static const gk_arrow only_writes = {
        .open_writer = open_writer, .write_records = write_records, .close_writer = close_writer};
    (void)name;
    return &only_writes;
}

// Nothing more has ever arrived than was waited for.
static size_t produce_piece(gk_source *source, char *into, size_t room, bool wait) {
    return wait ? produce_freely(source, into, gk_least(room, piece_bytes), wait) : 0;
}

gk_source *__wrap_gk_source_open(const char *path) {
    gk_source *source = __real_gk_source_open(path);
    source->random_access = piece_bytes == 0;
    if (source->random_access) {
        source->size = (uint64_t)lseek(source->descriptor, 0, SEEK_END);
        lseek(source->descriptor, 0, SEEK_SET);
    } else {
        produce_freely = source->produce;
        source->produce = produce_piece;
    }
    return source;
}

void gk_fuzz_deliver(size_t piece) {
    piece_bytes = piece;
}

static void note_allocation(void *pointer, size_t bytes) {
    (void)bytes;
    if (attempting) {
        GK_FUZZ_REQUIRE(allocation_count < MOST_ALLOCATIONS, "too many allocations");
        allocations[allocation_count++] = pointer;
    }
}

static void ignore_release(void *pointer) {
    (void)pointer;
}

// What an attempt leaves is freed here, so there is never a leak for the sanitizer to look for.
const char *__asan_default_options(void) {
    return "detect_leaks=0:quarantine_size_mb=16:malloc_context_size=8:"
           "alloc_dealloc_mismatch=0:" // a failed attempt leaves memory from new, which we free
           "max_allocation_size_mb=24:allocator_may_return_null=1";
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc, (void)argv;
    gk_set_quiet(true);
    gk_set_thread_count(1);
    // What loading a plugin allocates must not be freed with an attempt's leavings.
    gk_plugin_table(GK_PLUGIN_ISAL, "gk_isal_1");
    const gk_safetensors *simdjson = gk_plugin_table(GK_PLUGIN_SIMDJSON, "gk_safetensors_1");
    if (simdjson) { // which sets itself up on first use
        simdjson->list("{}", 2, NULL, NULL);
    }
    gk_plugin_table(GK_PLUGIN_ZIP, "gk_zip_1");
    setenv("TZ", "UTC0", 1); // libzip converts dates, and without TZ each call reloads the zone
    tzset();
    // The same goes for iconv's modules, which stay loaded while a converter is open.
    static const char *const encodings[] = {"UTF-16LE", "UTF-16BE", "UTF-32LE", "CP1252"};
    for (size_t at = 0; at < sizeof encodings / sizeof *encodings; at++) {
        (void)iconv_open("UTF-8", encodings[at]);
        (void)iconv_open(encodings[at], "UTF-8");
    }
    __sanitizer_install_malloc_and_free_hooks(note_allocation, ignore_release);
    return 0;
}

// A bit for each.
static uint32_t open_descriptors(void) {
    struct pollfd requests[MOST_DESCRIPTORS];
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++) {
        requests[descriptor] = (struct pollfd){.fd = descriptor};
    }
    while (poll(requests, MOST_DESCRIPTORS, 0) < 0) {
    }
    uint32_t bits = 0;
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++) {
        bits |= (uint32_t) !(requests[descriptor].revents & POLLNVAL) << descriptor;
    }
    return bits;
}

gk_fuzz_outcome gk_fuzz_attempt(void (*body)(void *context), void *context) {
    uint32_t were_open = open_descriptors();
    outcome = (gk_fuzz_outcome){0};
    attempting = true;
    if (setjmp(escape) == 0) {
        body(context);
    }
    attempting = false;
    bool returned = outcome.status == GK_EXIT_OK && !outcome.too_large;
    gk_unmap_files(&mapped_files);
    for (; allocation_count > 0; allocation_count--) {
        if (__sanitizer_get_ownership(allocations[allocation_count - 1])) {
            free(allocations[allocation_count - 1]);
            outcome.leaks += returned;
        }
    }
    for (uint32_t left = open_descriptors() & ~were_open; left; left &= left - 1) {
        close(__builtin_ctz(left));
        outcome.leaks += returned;
    }
    return outcome;
}

gk_fuzz_bytes gk_fuzz_split(gk_fuzz_bytes *rest, const char *separator) {
    if (!rest->bytes) {
        return (gk_fuzz_bytes){"", 0};
    }
    const char *found = memmem(rest->bytes, rest->length, separator, strlen(separator));
    gk_fuzz_bytes first = {rest->bytes, found ? (size_t)(found - rest->bytes) : rest->length};
    size_t taken = first.length + strlen(separator);
    *rest = found ? (gk_fuzz_bytes){rest->bytes + taken, rest->length - taken} : (gk_fuzz_bytes){0};
    return first;
}

const char *gk_fuzz_fill(gk_fuzz_file *file, gk_fuzz_bytes contents) {
    if (!file->path[0]) {
        file->descriptor = memfd_create("fuzz", 0);
        snprintf(file->path, sizeof file->path, "/dev/fd/%d", file->descriptor);
    }
    // An output to this path shares the descriptor's offset.
    bool filled = lseek(file->descriptor, 0, SEEK_SET) == 0 &&
                  ftruncate(file->descriptor, (off_t)contents.length) == 0 &&
                  (contents.length == 0 || pwrite(file->descriptor, contents.bytes, contents.length,
                                                  0) == (ssize_t)contents.length);
    GK_FUZZ_REQUIRE(filled, "cannot write %s", file->path);
    return file->path;
}

char *gk_fuzz_contents(const gk_fuzz_file *file, size_t *length) {
    *length = (size_t)lseek(file->descriptor, 0, SEEK_END);
    char *bytes = gk_alloc_zeroed(*length + 1, 1);
    GK_FUZZ_REQUIRE(pread(file->descriptor, bytes, *length, 0) == (ssize_t)*length,
                    "cannot read %s", file->path);
    return bytes;
}
