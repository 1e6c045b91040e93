#include "plugins/hdf5/lzf.h"

#include <hdf5.h>
#include <stdbool.h>

enum { LZF_FILTER = 32000, CHUNK_BYTES_PARAMETER = 2 };

// The library would read beyond a chunk that expands to less than its size, which h5py records for
// all but strings.
static size_t filter(unsigned flags, size_t parameter_count, const unsigned parameters[],
                     size_t length, size_t *capacity, void **bytes) {
    const uint8_t *from = *bytes;
    size_t expanded = flags & H5Z_FLAG_REVERSE ? gk_expand_lzf(from, from + length, NULL) : 0;
    size_t least = parameter_count > CHUNK_BYTES_PARAMETER ? parameters[CHUNK_BYTES_PARAMETER] : 0;
    uint8_t *into = expanded > 0 && expanded >= least ? H5allocate_memory(expanded, false) : NULL;
    if (!into) {
        return 0;
    }
    gk_expand_lzf(from, from + length, into);
    H5free_memory(*bytes);
    *bytes = into;
    return *capacity = expanded;
}

void gk_register_lzf(void) {
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = LZF_FILTER,
                                     .decoder_present = 1,
                                     .name = "lzf",
                                     .filter = filter};
    H5Zregister(&lzf);
}
