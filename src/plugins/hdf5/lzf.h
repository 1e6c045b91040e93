// h5py's own compression, LZF, which the HDF5 library lacks.
#ifndef GK_PLUGINS_HDF5_LZF_H
#define GK_PLUGINS_HDF5_LZF_H

// Lets the library read such datasets. If that fails, they are refused like any unknown filter's.
void gk_register_lzf(void);

#endif
