// An HDF5 dataset. One that lies in the file as a plain array is read there, without the library.
#include "table/members/members.h"

#include "common/memory.h"
#include "common/sizes.h"
#include "runtime/budget.h"
#include "table/members/choice.h"
#include "table/members/hdf5_chunks.h"

#include <pthread.h>
#include <stdlib.h>

// A band is the rows that are read at once. It holds whole chunks where it can, since a chunk is
// decompressed again for each band that it reaches into.
enum { LEAST_BAND_BYTES = 8 << 20, MOST_BAND_BYTES = 1 << 30, BANDS_IN_BUDGET = 8 };

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    const gk_hdf5 *library;
    gk_hdf5_file *file;
    gk_hdf5_dataset dataset;
    size_t rows;
    size_t row_bytes;
    size_t band_rows;
    size_t next_row;
    gk_buffer band;
    size_t taken; // of the band's bytes
} dataset_reader;

bool gk_starts_like_hdf5(gk_source *source) {
    return gk_source_starts_with(source, "\x89HDF\r\n\x1a\n", 8);
}

static gk_fault library_fault(const dataset_reader *reader, const gk_source *source) {
    gk_fault changed = gk_source_check_file(source);
    return changed.message
               ? changed
               : gk_data_fault(gk_format_text("%s %s", source->name, reader->library->problem()));
}

static gk_fault read_band(dataset_reader *reader, const gk_source *source) {
    size_t rows = gk_least(reader->band_rows, reader->rows - reader->next_row);
    reader->band.length = reader->taken = 0;
    char *into = gk_buffer_room(&reader->band, rows * reader->row_bytes);
    pthread_mutex_lock(&library_lock);
    const gk_hdf5_dataset *dataset = &reader->dataset;
    bool is_read = (dataset->is_deflated && reader->band_rows % dataset->chunk_rows == 0 &&
                    gk_inflate_hdf5_rows(reader->library, reader->file, dataset, reader->next_row,
                                         rows, into)) ||
                   reader->library->read(reader->file, reader->next_row, rows, into);
    gk_fault fault = is_read ? gk_source_check_file(source) : library_fault(reader, source);
    pthread_mutex_unlock(&library_lock);
    reader->next_row += rows;
    reader->band.length = fault.message ? 0 : rows * reader->row_bytes;
    return fault;
}

static size_t produce(gk_source *source, char *into, size_t room, bool wait) {
    (void)wait; // a regular file never makes anyone wait
    dataset_reader *reader = source->state;
    gk_fault fault = {0};
    if (reader->taken == reader->band.length && reader->next_row < reader->rows) {
        fault = read_band(reader, source);
    }
    size_t length = gk_least(room, reader->band.length - reader->taken);
    if (length == 0) {
        gk_source_break(source, fault);
        return 0;
    }
    memcpy(into, reader->band.bytes + reader->taken, length);
    reader->taken += length;
    return length;
}

static void release_reader(void *state) {
    dataset_reader *reader = state;
    pthread_mutex_lock(&library_lock);
    reader->library->close(reader->file);
    pthread_mutex_unlock(&library_lock);
    gk_buffer_release(&reader->band);
    free(reader);
}

typedef struct {
    gk_member_choice choice;
    char *name;
} search;

static void visit(void *context, const char *name) {
    search *found = context;
    if (gk_offer_member(&found->choice, name, strlen(name))) {
        found->name = gk_copy_text(name);
    }
}

// Returns false if the library has a problem.
static bool open_dataset(dataset_reader *reader, search *found, gk_hdf5_dataset *dataset) {
    const gk_source *source = found->choice.source;
    const gk_hdf5 *library = reader->library;
    char *path = gk_format_text("/proc/self/fd/%d", source->descriptor);
    reader->file = library->open(path);
    free(path);
    if (reader->file && source->member && library->has_dataset(reader->file, source->member)) {
        return library->select(reader->file, source->member, dataset);
    }
    if (!reader->file || !library->list(reader->file, visit, found)) {
        return false;
    }
    gk_end_choice(&found->choice);
    return library->select(reader->file, found->name, dataset);
}

static size_t rows_in_band(size_t chunk_rows, size_t row_bytes) {
    size_t wanted = gk_ceil_div(gk_ceil_div(LEAST_BAND_BYTES, row_bytes), chunk_rows) * chunk_rows;
    size_t rows =
        gk_clamp(gk_budget_share(MOST_BAND_BYTES, BANDS_IN_BUDGET) / row_bytes, 1, wanted);
    return rows < chunk_rows ? rows : rows - rows % chunk_rows;
}

gk_array gk_read_hdf5_header(gk_source *source, size_t width) {
    (void)width;
    search found = {.choice = gk_begin_choice(source, "an HDF5 file")};
    dataset_reader *reader = gk_alloc_zeroed(1, sizeof *reader);
    reader->library = gk_plugin_for_file(GK_PLUGIN_HDF5, "gk_hdf5_1", source->name);
    gk_hdf5_dataset dataset = {0};
    pthread_mutex_lock(&library_lock);
    gk_fault fault =
        open_dataset(reader, &found, &dataset) ? (gk_fault){0} : library_fault(reader, source);
    pthread_mutex_unlock(&library_lock);
    gk_fault_raise(&fault);
    free(found.name);

    gk_array array = gk_array_of_shape(source, dataset.element, dataset.shape, dataset.axes);
    reader->rows = array.rows;
    reader->row_bytes = gk_array_row_bytes(&array);
    uint64_t size = (uint64_t)source->opened.st_size;
    if (dataset.lies_in_file || reader->row_bytes == 0) {
        // A shape that is too large for the file is then an array that is cut off.
        uint64_t offset = gk_least(dataset.offset, size);
        gk_source_narrow(source, offset, gk_least(array.rows * reader->row_bytes, size - offset));
        release_reader(reader);
    } else {
        reader->dataset = dataset;
        reader->band_rows = rows_in_band(dataset.chunk_rows, reader->row_bytes);
        gk_source_replace(
            source, gk_source_filter(gk_source_move(source), produce, reader, release_reader));
    }
    return array;
}
