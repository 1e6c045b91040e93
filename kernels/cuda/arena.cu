// Device memory, counted so that the report can state its peak.
#include "kernels/cuda/card.cuh"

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

} // namespace

void *allocate(gk_gpu *gpu, size_t bytes) {
    use(gpu);
    void *memory = nullptr;
    if (!is_granted(cudaMalloc(&memory, std::max<size_t>(bytes, 1)))) {
        return nullptr;
    }
    std::lock_guard<std::mutex> lock(gpu->mutex);
    gpu->bytes_held += bytes;
    gpu->peak_bytes = std::max(gpu->peak_bytes, gpu->bytes_held);
    return memory;
}

void release(gk_gpu *gpu, void *memory, size_t bytes) {
    use(gpu);
    GK_CUDA(cudaFree(memory));
    std::lock_guard<std::mutex> lock(gpu->mutex);
    gpu->bytes_held -= bytes;
}

Arena::~Arena() {
    for (const Block &block : blocks_) {
        release(gpu_, block.memory, block.bytes);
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
        blocks_.push_back({memory, bytes});
    } else {
        exhausted_ = true;
    }
    return memory;
}

gk_rows Arena::copy_of(const gk_rows &host) {
    size_t bytes = gk_rows_bytes(&host);
    Offer offer = host.parts ? Offer() : adopt_offer(gpu_, host.values, bytes);
    if (offer.device) {
        blocks_.push_back({offer.device, offer.capacity});
    } else {
        offer.device = take<char>(bytes);
    }
    if (offer.device && host.parts) {
        gpu_->ring.gather(gpu_, offer.device, host);
    } else if (offer.device && offer.copied < bytes) {
        upload(gpu_, offer.device + offer.copied,
               static_cast<const char *>(host.values) + offer.copied, bytes - offer.copied);
    }
    gk_rows device = host;
    device.values = offer.device;
    device.parts = nullptr;
    device.shift = copy_of(host.shift, host.width);
    device.scale = copy_of(host.scale, host.width);
    device.norms = copy_of(host.norms, host.count);
    return device;
}

} // namespace gk
