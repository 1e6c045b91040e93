// Inflates an HDF5 dataset's chunks on all cores, where the library would use one.
#ifndef GK_TABLE_MEMBERS_HDF5_CHUNKS_H
#define GK_TABLE_MEMBERS_HDF5_CHUNKS_H

#include "table/members/hdf5_plugin.h"

// Does what the plugin's `read` does, for whole chunks of a dataset that `is_deflated`. It returns
// false if anything is out of the ordinary, and `read` then gets the rows or names the fault.
bool gk_inflate_hdf5_rows(const gk_hdf5 *library, gk_hdf5_file *file,
                          const gk_hdf5_dataset *dataset, size_t first_row, size_t rows,
                          char *into);

#endif
