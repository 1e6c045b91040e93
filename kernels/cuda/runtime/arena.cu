// Device memory, counted so that it keeps to a limit and the report can state its peak.
#include "kernels/cuda/runtime/card.cuh"

#include <utility>

namespace gk {
namespace {

bool is_granted(cudaError_t status) {
    if (status == cudaErrorMemoryAllocation) {
        cudaGetLastError(); // or the next launch would report it
        return false;
    }
    GK_CUDA(status);
    return true;
}

// CUDA needs some of the card for itself, as stacks and as tables for pinned memory, and cannot go
// on without. A job is planned to leave it more than the least, so that the plan still holds once
// CUDA has taken some.
constexpr size_t kLeastForCuda = size_t(64) << 20;
constexpr size_t kPlannedForCuda = 2 * kLeastForCuda;

size_t free_bytes_beyond(size_t reserve) {
    size_t free = 0;
    size_t total = 0;
    GK_CUDA(cudaMemGetInfo(&free, &total));
    return free - std::min(free, reserve);
}

// These five need the lock.
bool may_take(const gk_gpu *gpu, size_t bytes) {
    if (bytes > gpu->most_bytes - std::min(gpu->bytes_held, gpu->most_bytes)) {
        return false;
    }
    // Asking the driver is slow, so it waits until the card may be filling up.
    size_t surely_free = gpu->first_room / 2 / std::max<size_t>(gpu->request.processes, 1);
    return bytes <= surely_free - std::min(gpu->bytes_held, surely_free) ||
           bytes <= free_bytes_beyond(kLeastForCuda);
}

void *take_spare(gk_gpu *gpu, size_t bytes) {
    auto spare = gpu->spares.lower_bound(bytes);
    bool suits = spare != gpu->spares.end() && spare->first / 2 <= bytes;
    return suits ? gpu->spares.extract(spare).mapped() : nullptr;
}

void *take_new(gk_gpu *gpu, size_t bytes) {
    void *memory = nullptr;
    if (!may_take(gpu, bytes) || !is_granted(cudaMalloc(&memory, bytes))) {
        return nullptr;
    }
    gpu->sizes[memory] = bytes;
    gpu->bytes_held += bytes;
    gpu->peak_bytes = std::max(gpu->peak_bytes, gpu->bytes_held);
    return memory;
}

void give_back(gk_gpu *gpu, void *memory) {
    GK_CUDA(cudaFree(memory));
    gpu->bytes_held -= gpu->sizes.extract(memory).mapped();
}

void drop_spares(gk_gpu *gpu) {
    for (auto [bytes, memory] : std::exchange(gpu->spares, {})) {
        give_back(gpu, memory);
    }
}

} // namespace

void *allocate(gk_gpu *gpu, size_t bytes) {
    use(gpu);
    bytes = std::max<size_t>(bytes, 1);
    Lock lock(gpu->memory_mutex);
    void *memory = take_spare(gpu, bytes);
    memory = memory ? memory : take_new(gpu, bytes);
    if (!memory && !gpu->spares.empty()) {
        drop_spares(gpu);
        memory = take_new(gpu, bytes);
    }
    return memory;
}

void release(gk_gpu *gpu, void *memory) {
    use(gpu);
    Lock lock(gpu->memory_mutex);
    if (gpu->recycles) {
        GK_CUDA(cudaStreamSynchronize(nullptr)); // a prefetch would not wait for the kernels
        gpu->spares.emplace(gpu->sizes.at(memory), memory);
    } else {
        give_back(gpu, memory);
    }
}

size_t scratch_bytes(const gk_gpu *gpu) {
    constexpr size_t kParts = 16;
    constexpr size_t kLeast = size_t(256) << 10;
    return std::max(gpu->first_room / kParts, kLeast);
}

Arena::~Arena() {
    for (void *memory : blocks_) {
        release(gpu_, memory);
    }
    for (void *memory : host_blocks_) {
        GK_CUDA(cudaFreeHost(memory));
    }
}

void *Arena::take_host_bytes(size_t bytes) {
    void *memory = nullptr;
    exhausted_ = exhausted_ || !is_granted(cudaMallocHost(&memory, bytes));
    return exhausted_ ? nullptr : host_blocks_.emplace_back(memory);
}

void *Arena::take_bytes(size_t bytes) {
    void *memory = exhausted_ ? nullptr : allocate(gpu_, bytes);
    if (memory) {
        blocks_.push_back(memory);
    } else {
        exhausted_ = true;
    }
    return memory;
}

gk_rows Arena::copy_of(const gk_rows &host) {
    size_t bytes = gk_rows_bytes(&host);
    Offer offer = adopt_offer(gpu_, host);
    if (!offer.device) {
        offer.device = static_cast<char *>(gpu_->prefetcher.adopt(host));
        offer.copied = offer.device ? bytes : 0;
    }
    if (offer.device) {
        blocks_.push_back(offer.device);
    } else {
        offer.device = take<char>(bytes);
    }
    if (offer.device && offer.copied == 0) {
        upload_rows(gpu_, offer.device, host);
    } else if (offer.device && offer.copied < bytes) {
        upload(gpu_, offer.device + offer.copied,
               static_cast<const char *>(host.values) + offer.copied, bytes - offer.copied);
    }
    return view_of(host, offer.device);
}

gk_rows Arena::view_of(const gk_rows &host, const void *values) {
    gk_rows device = host;
    device.values = values;
    device.mirror = nullptr;
    device.parts = nullptr;
    device.spread = nullptr;
    device.shift = copy_of(host.shift, host.width);
    device.scale = copy_of(host.scale, host.width);
    device.norms = copy_of(host.norms, host.count);
    return device;
}

} // namespace gk

size_t gk_gpu_held_bytes(gk_gpu *gpu) {
    gk::Lock lock(gpu->memory_mutex);
    return gpu->bytes_held;
}

size_t gk_gpu_room(gk_gpu *gpu) {
    gk::use(gpu);
    size_t free = gk::free_bytes_beyond(gk::kPlannedForCuda);
    gk::Lock lock(gpu->memory_mutex);
    return std::min(free, gpu->most_bytes - std::min(gpu->most_bytes, gpu->bytes_held));
}

void gk_gpu_limit_memory(gk_gpu *gpu, size_t bytes) {
    gk::Lock lock(gpu->memory_mutex);
    gpu->most_bytes = bytes;
}

void gk_gpu_recycle_memory(gk_gpu *gpu, bool recycles) {
    gk::use(gpu);
    gk::Lock lock(gpu->memory_mutex);
    gpu->recycles = recycles;
    gk::drop_spares(gpu);
}
