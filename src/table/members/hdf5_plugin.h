// What libgk-hdf5.so exports: one dataset of a file, as rows along its first axis. Calls must not
// overlap, since the library may not be built for threads.
#ifndef GK_TABLE_MEMBERS_HDF5_PLUGIN_H
#define GK_TABLE_MEMBERS_HDF5_PLUGIN_H

#include "runtime/plugin.h"
#include "table/array/element_type.h"

#include <stdint.h>

enum { GK_HDF5_MOST_AXES = 32 };

typedef struct {
    gk_element_type element; // strings of any length are padded to the longest
    size_t axes;
    uint64_t shape[GK_HDF5_MOST_AXES];
    bool lies_in_file; // plain and in one piece, at `offset`
    uint64_t offset;
    uint64_t chunk_rows;
    uint64_t chunk_columns;
    bool is_deflated; // it has two axes, and no other filter but perhaps a shuffle first
    bool is_shuffled;
} gk_hdf5_dataset;

typedef struct gk_hdf5_file gk_hdf5_file;

// After NULL or false, `problem` completes a sentence that begins with the file's name.
typedef struct {
    gk_hdf5_file *(*open)(const char *path);
    bool (*list)(gk_hdf5_file *file, void (*visit)(void *context, const char *name), void *context);
    bool (*has_dataset)(gk_hdf5_file *file,
                        const char *name); // links are followed, within the file
    bool (*select)(gk_hdf5_file *file, const char *name, gk_hdf5_dataset *dataset);
    bool (*read)(gk_hdf5_file *file, uint64_t first_row, uint64_t rows, char *into);

    // The chunk that starts there, as it is stored. 0 and false, with no `problem`, if it is
    // missing or has skipped a filter.
    uint64_t (*stored_size)(gk_hdf5_file *file, uint64_t row, uint64_t column);
    bool (*read_stored)(gk_hdf5_file *file, uint64_t row, uint64_t column, char *into);

    void (*close)(gk_hdf5_file *file);
    const char *(*problem)(void);
} gk_hdf5;

extern GK_PLUGIN_EXPORT const gk_hdf5 gk_hdf5_1;

#endif
