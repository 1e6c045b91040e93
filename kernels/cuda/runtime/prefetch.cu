// Copies the next blocks of rows to the card while it works on this one.
#include "kernels/cuda/runtime/card.cuh"

namespace gk {

namespace {

// A block takes a row at a time.
__global__ void gather_rows(const char *whole, const size_t *chosen, size_t count, size_t row_bytes,
                            char *part) {
    for (size_t row = blockIdx.x; row < count; row += gridDim.x) {
#pragma unroll 8
        for (size_t at = threadIdx.x; at < row_bytes; at += blockDim.x) {
            part[row * row_bytes + at] = whole[chosen[row] * row_bytes + at];
        }
    }
}

} // namespace

Prefetcher::~Prefetcher() {
    if (!worker_.joinable()) {
        return;
    }
    pin(nullptr, 0);
    Lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    lock.unlock();
    worker_.join();
}

std::list<Prefetcher::Copy>::iterator Prefetcher::find(const gk_rows &rows) {
    return std::find_if(copies_.begin(), copies_.end(), [&](const Copy &copy) {
        return copy.rows.count == rows.count && copy.rows.width == rows.width &&
               gk_rows_stored(&copy.rows, 0) == gk_rows_stored(&rows, 0);
    });
}

void Prefetcher::await_all(Lock &lock) {
    changed_.wait(lock, [this] { return copies_.empty() || copies_.back().is_done; });
}

// In pieces, so that the small copies that kernels wait for can pass between them.
void Prefetcher::copy_pinned(const Copy &copy) {
    constexpr size_t kPieceBytes = size_t(2) << 20;
    size_t bytes = gk_rows_bytes(&copy.rows);
    for (size_t at = 0, side = 0; at < bytes; at += kPieceBytes, side ^= 1) {
        GK_CUDA(cudaStreamSynchronize(streams_[side]));
        GK_CUDA(cudaMemcpyAsync(
            static_cast<char *>(copy.device) + at, static_cast<const char *>(copy.pinned) + at,
            std::min(kPieceBytes, bytes - at), cudaMemcpyHostToDevice, streams_[side]));
    }
    for (cudaStream_t stream : streams_) {
        GK_CUDA(cudaStreamSynchronize(stream));
    }
}

void Prefetcher::serve() {
    use(gpu_);
    for (cudaStream_t &stream : streams_) {
        GK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    for (Lock lock(mutex_); !stopping_;) {
        auto next = std::find_if(copies_.begin(), copies_.end(),
                                 [](const Copy &copy) { return !copy.is_done; });
        if (next == copies_.end()) {
            changed_.wait(lock);
            continue;
        }
        const gk_rows &rows = next->rows;
        lock.unlock();
        if (next->pinned) {
            copy_pinned(*next);
        } else if (rows.parts) {
            ring_.gather(gpu_, next->device, rows);
        } else {
            ring_.copy(gpu_, next->device, rows.values, gk_rows_bytes(&rows),
                       cudaMemcpyHostToDevice);
        }
        lock.lock();
        next->is_done = true;
        changed_.notify_all();
    }
    for (cudaStream_t stream : streams_) {
        GK_CUDA(cudaStreamDestroy(stream));
    }
}

bool Prefetcher::request(const gk_rows &rows, const void *pinned) {
    Lock lock(mutex_);
    if (find(rows) != copies_.end()) {
        return true;
    }
    void *device =
        copies_.size() < GK_MOST_PREFETCHES ? allocate(gpu_, gk_rows_bytes(&rows)) : nullptr;
    if (!device) {
        return false;
    }
    if (!worker_.joinable()) {
        worker_ = std::thread(&Prefetcher::serve, this);
    }
    copies_.push_back({rows, pinned, device, false});
    changed_.notify_all();
    return true;
}

void Prefetcher::keep(const gk_rows &rows, void *device) {
    Lock lock(mutex_);
    copies_.push_front({rows, nullptr, device, true});
}

void *Prefetcher::adopt(const gk_rows &rows) {
    Lock lock(mutex_);
    auto copy = find(rows);
    if (copy == copies_.end()) {
        return nullptr;
    }
    changed_.wait(lock, [&] { return copy->is_done; });
    void *device = copy->device;
    copies_.erase(copy);
    return device;
}

void Prefetcher::cancel() {
    Lock lock(mutex_);
    await_all(lock);
    for (; !copies_.empty(); copies_.pop_front()) {
        release(gpu_, copies_.front().device);
    }
}

bool Prefetcher::pin(const void *bytes, size_t length) {
    Lock lock(mutex_);
    await_all(lock);
    use(gpu_);
    if (pinned_) {
        GK_CUDA(cudaHostUnregister(pinned_));
    }
    bool is_pinned = bytes && cudaHostRegister(const_cast<void *>(bytes), length,
                                               cudaHostRegisterDefault) == cudaSuccess;
    cudaGetLastError(); // or the next launch would report a refusal
    pinned_ = is_pinned ? const_cast<void *>(bytes) : nullptr;
    return is_pinned;
}

} // namespace gk

bool gk_gpu_prefetch(gk_gpu *gpu, const gk_rows *rows, const void *pinned) {
    return gpu->prefetcher.request(*rows, pinned);
}

void gk_gpu_prefetch_part(gk_gpu *gpu, const gk_rows *part, const gk_rows *whole,
                          const size_t *chosen) {
    constexpr size_t kCopiesOfPart = 8; // a back end makes its own, which may be wider
    size_t bytes = gk_rows_bytes(part);
    const void *offered = part->type == whole->type ? gk::offered_copy(gpu, *whole) : nullptr;
    gk::Arena arena(gpu);
    bool has_room = offered && bytes > 0 && bytes <= gk_gpu_room(gpu) / kCopiesOfPart;
    const size_t *numbers = has_room ? arena.copy_of(chosen, part->count) : nullptr;
    void *device = numbers ? gk::allocate(gpu, bytes) : nullptr;
    if (!device) {
        gk_gpu_withdraw(gpu);
        return;
    }
    gk::launch(gk::gather_rows, gk::grid_for(part->count), 2 * gk::kWarp,
               static_cast<const char *>(offered), numbers, part->count, bytes / part->count,
               static_cast<char *>(device));
    gpu->prefetcher.keep(*part, device);
}

void gk_gpu_cancel_prefetches(gk_gpu *gpu) {
    gpu->prefetcher.cancel();
}

bool gk_gpu_pin(gk_gpu *gpu, const void *bytes, size_t length) {
    return gpu->prefetcher.pin(bytes, length);
}
