// Files that hold arrays by name: .npz, safetensors and HDF5. Each one's header reader leaves the
// source at the bytes of the member that FILE:NAME asks for, so it is read as any other array is.
#ifndef GK_TABLE_MEMBERS_MEMBERS_H
#define GK_TABLE_MEMBERS_MEMBERS_H

#include "table/array/array.h"

gk_array_header_reader gk_read_npz_header, gk_read_safetensors_header, gk_read_hdf5_header;

bool gk_starts_like_npz(gk_source *source);
bool gk_is_sparse_npz(const gk_source *source); // for an .npz file: whether scipy.sparse saved it
bool gk_starts_like_hdf5(gk_source *source);

#endif
