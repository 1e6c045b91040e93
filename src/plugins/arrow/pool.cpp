#include "plugins/arrow/pool.h"

#include <sys/mman.h>
#include <utility>

namespace gk {
namespace {

constexpr uintptr_t HUGE_PAGE = 2 << 20;

thread_local size_t refused_bytes;

class Pool final : public arrow::ProxyMemoryPool {
  public:
    Pool() : ProxyMemoryPool(arrow::system_memory_pool()) {}

    arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t **bytes) override {
        return noted(ProxyMemoryPool::Allocate(size, alignment, bytes), size, bytes);
    }

    arrow::Status Reallocate(int64_t old_size, int64_t size, int64_t alignment,
                             uint8_t **bytes) override {
        return noted(ProxyMemoryPool::Reallocate(old_size, size, alignment, bytes), size, bytes);
    }

  private:
    // A batch of tens of megabytes would otherwise spend longer in page faults than in decoding.
    static arrow::Status noted(arrow::Status status, int64_t size, uint8_t **bytes) {
        auto length = static_cast<size_t>(size);
        if (!status.ok()) {
            refused_bytes = length;
        } else if (length >= 4 * HUGE_PAGE) {
            size_t skipped = -reinterpret_cast<uintptr_t>(*bytes) % HUGE_PAGE;
            madvise(*bytes + skipped, (length - skipped) / HUGE_PAGE * HUGE_PAGE,
                    MADV_HUGEPAGE); // only advice
        }
        return status;
    }
};

} // namespace

// It is never destroyed, as other threads may be using it while the process exits.
arrow::MemoryPool *pool() {
    static Pool *const only = new Pool;
    return only;
}

size_t take_refused_bytes() {
    return std::exchange(refused_bytes, 0);
}

} // namespace gk
