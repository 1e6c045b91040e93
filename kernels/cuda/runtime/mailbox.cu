#include "kernels/cuda/runtime/card.cuh"

namespace gk {
namespace {

constexpr int kMostThreads = 1024;

template <typename Word>
__global__ void __launch_bounds__(kMostThreads)
    post(const Word *from, size_t count, Word *to, volatile uint32_t *stamp, uint32_t number) {
#pragma unroll 4
    for (size_t at = threadIdx.x; at < count; at += blockDim.x) {
        to[at] = from[at];
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence_system();
        *stamp = number;
    }
}

} // namespace

struct Mailbox::Slot {
    uint4 words[kMostBytes / sizeof(uint4)];
    uint32_t stamp;
};

Mailbox::~Mailbox() {
    if (slot_) {
        GK_CUDA(cudaFreeHost(slot_));
    }
}

cudaError_t Mailbox::open() {
    if (cudaError_t status = cudaMallocHost(&slot_, sizeof *slot_); status != cudaSuccess) {
        return status;
    }
    post<uint32_t><<<1, kWarp>>>(nullptr, 0, nullptr, &slot_->stamp, sent_);
    cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? cudaDeviceSynchronize() : status;
}

bool Mailbox::takes(const void *device, size_t bytes) {
    return bytes <= kMostBytes && (uintptr_t(device) | bytes) % sizeof(uint32_t) == 0;
}

void Mailbox::fetch(void *host, const void *device, size_t bytes) {
    constexpr unsigned kLooksPerQuery = 1 << 16;
    std::lock_guard<std::mutex> lock(busy_);
    sent_++;
    auto send = [&](auto word) {
        using Word = decltype(word);
        size_t count = bytes / sizeof(Word);
        launch(post<Word>, 1, unsigned(std::min<size_t>(round_up(count + 1, kWarp), kMostThreads)),
               static_cast<const Word *>(device), count, reinterpret_cast<Word *>(slot_->words),
               &slot_->stamp, sent_);
    };
    if ((uintptr_t(device) | bytes) % sizeof(uint4) == 0) {
        send(uint4());
    } else {
        send(uint32_t());
    }
    // After a kernel has failed nothing more runs, so the stamp would never come.
    for (unsigned looks = 1; __atomic_load_n(&slot_->stamp, __ATOMIC_ACQUIRE) != sent_; looks++) {
        if (looks % kLooksPerQuery == 0) {
            cudaError_t status = cudaStreamQuery(nullptr);
            GK_CUDA(status == cudaErrorNotReady ? cudaSuccess : status);
        }
    }
    memcpy(host, slot_->words, bytes);
}

} // namespace gk
