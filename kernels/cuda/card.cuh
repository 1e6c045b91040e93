// The inside of a gk_gpu, shared by card.cu, arena.cu, transfer.cu and mailbox.cu.
#pragma once

#include "kernels/cuda/device.cuh"

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace gk {

struct Transfer;

// Pinning memory costs more than copying through it, so large copies reuse a few small buffers.
// Each lane is one thread's pair: it fills one while the card drains the other.
class PinnedRing {
  public:
    PinnedRing() = default;
    PinnedRing(const PinnedRing &) = delete;
    PinnedRing &operator=(const PinnedRing &) = delete;
    ~PinnedRing();

    void copy(const gk_gpu *gpu, void *to, const void *from, size_t bytes, cudaMemcpyKind kind);
    void gather(const gk_gpu *gpu, void *device, const gk_rows &rows);

    struct Lane {
        cudaStream_t stream[2];
        char *buffer[2];
    };

  private:
    void make_lanes();
    void run(Transfer &transfer, cudaMemcpyKind kind);

    std::mutex busy_;
    char *memory_ = nullptr;
    std::vector<Lane> lanes_;
};

// Small results come back through pinned memory that a kernel writes and the host watches, which
// takes half as long as a copy and its wait.
class Mailbox {
  public:
    Mailbox() = default;
    Mailbox(const Mailbox &) = delete;
    Mailbox &operator=(const Mailbox &) = delete;
    ~Mailbox();

    // It runs a kernel, so it also shows that the card can.
    cudaError_t open();

    static bool takes(const void *device, size_t bytes);
    void fetch(void *host, const void *device, size_t bytes);

  private:
    static constexpr size_t kMostBytes = size_t(256) << 10;
    struct Slot;

    std::mutex busy_;
    Slot *slot_ = nullptr;
    uint32_t sent_ = 0;
};

// Rows that are being copied while the rest of them are parsed.
struct Offer {
    const char *host = nullptr;
    char *device = nullptr;
    size_t capacity = 0;
    size_t ready = 0;
    size_t copied = 0;
    bool copying = false;
    bool too_large = false;
};

// Null when the card is full.
void *allocate(gk_gpu *gpu, size_t bytes);
void release(gk_gpu *gpu, void *memory, size_t bytes);

// Ends the offer and hands over its copy, if it is of the bytes at `host`.
Offer adopt_offer(gk_gpu *gpu, const void *host, size_t bytes);

} // namespace gk

struct gk_gpu {
    int ordinal = 0;
    std::string name;
    int multiprocessors = 0;
    size_t shared_bytes_per_block = 0;
    int capability = 0;
    bool is_absent = false;
    gk::PinnedRing ring;
    gk::Mailbox mailbox;
    std::thread worker;

    std::mutex mutex; // guards all that follows
    std::condition_variable changed;
    bool started = false;
    bool stopping = false;
    std::string problem;
    gk::Offer offer;
    size_t bytes_held = 0;
    size_t peak_bytes = 0;
};
