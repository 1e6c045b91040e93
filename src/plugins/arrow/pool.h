// The memory that Arrow works in.
#ifndef GK_PLUGINS_ARROW_POOL_H
#define GK_PLUGINS_ARROW_POOL_H

#include <arrow/memory_pool.h>

namespace gk {

// It comes from malloc. Arrow's own allocator reserves a gigabyte and holds on to what is freed,
// which neither a limit on the address space nor --memory allows.
arrow::MemoryPool *pool();

// The size of the last allocation that the pool refused this thread, or 0. It is then forgotten.
size_t take_refused_bytes();

} // namespace gk

#endif
