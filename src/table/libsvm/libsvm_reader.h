// Reads LIBSVM text as a table: the label, and then a column for each index. It is held sparse if
// the options allow that and it is mostly zeros.
#ifndef GK_TABLE_LIBSVM_LIBSVM_READER_H
#define GK_TABLE_LIBSVM_LIBSVM_READER_H

#include "table/format_ops.h"

extern const gk_format_ops gk_libsvm_ops;

#endif
