// Reads a CSR matrix that scipy.sparse.save_npz wrote. It is held sparse if the options allow that
// and it is mostly zeros.
#ifndef GK_TABLE_SPARSE_SCIPY_READER_H
#define GK_TABLE_SPARSE_SCIPY_READER_H

#include "table/format_ops.h"

// It is not in the table of formats, as only its members tell it from any other .npz file.
extern const gk_format_entry gk_scipy_format;

#endif
