// The inside of a gk_gpu, shared by card.cu and the other files of this folder.
#pragma once

#include "kernels/cuda/runtime/device.cuh"
#include "rows/mirror.h"

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace gk {

using Lock = std::unique_lock<std::mutex>;

struct Transfer;

// Pinning memory costs more than copying through it, so large copies reuse a few small buffers.
// Each lane is one thread's pair: it fills one while the card drains the other.
class PinnedRing {
  public:
    // A ring copies in order with the kernels, or else beside them.
    explicit PinnedRing(bool waits_for_kernels) : waits_for_kernels_(waits_for_kernels) {}
    PinnedRing(const PinnedRing &) = delete;
    PinnedRing &operator=(const PinnedRing &) = delete;
    ~PinnedRing();

    void copy(const gk_gpu *gpu, void *to, const void *from, size_t bytes, cudaMemcpyKind kind);
    void gather(const gk_gpu *gpu, void *device, const gk_rows &rows);

    // False if the run could not be read.
    bool load(const gk_gpu *gpu, void *device, const gk_stored_run &run);

    struct Lane {
        cudaStream_t stream[2];
        char *buffer[2];
    };

  private:
    void make_lanes(size_t bytes_to_load);
    void run(Transfer &transfer, cudaMemcpyKind kind);

    bool waits_for_kernels_;
    std::mutex busy_;
    char *memory_ = nullptr;
    size_t piece_bytes_ = 0;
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

// Rows that are being copied while the rest of them are parsed, or pinned if they are too large.
struct Offer {
    const char *host = nullptr;
    const gk_row_parts *parts = nullptr; // in place of `host`, for rows that come in runs
    char *device = nullptr;
    size_t capacity = 0;
    size_t ready = 0;
    size_t copied = 0;
    bool copying = false;
    bool too_large = false;
    bool pinning_tried = false;
    bool is_pinned = false;
};

// Copies blocks of rows on a thread of its own, in the order in which they were asked for.
class Prefetcher {
  public:
    explicit Prefetcher(gk_gpu *gpu) : gpu_(gpu) {}
    Prefetcher(const Prefetcher &) = delete;
    Prefetcher &operator=(const Prefetcher &) = delete;
    ~Prefetcher();

    bool request(const gk_rows &rows, const void *pinned);

    // Takes over a copy that is already made.
    void keep(const gk_rows &rows, void *device);

    // Waits for the copy of these rows and hands it over; null if none was asked for.
    void *adopt(const gk_rows &rows);

    void cancel();
    bool pin(const void *bytes, size_t length);

  private:
    struct Copy {
        gk_rows rows;
        const void *pinned;
        void *device;
        bool is_done;
    };

    std::list<Copy>::iterator find(const gk_rows &rows);
    void await_all(std::unique_lock<std::mutex> &lock);
    void serve();
    void copy_pinned(const Copy &copy);

    gk_gpu *gpu_;
    PinnedRing ring_{false};
    cudaStream_t streams_[2] = {};
    std::thread worker_;

    std::mutex mutex_; // guards all that follows
    std::condition_variable changed_;
    std::list<Copy> copies_;
    void *pinned_ = nullptr;
    bool stopping_ = false;
};

// Null when the card is full, or the limit is reached.
void *allocate(gk_gpu *gpu, size_t bytes);
void release(gk_gpu *gpu, void *memory);

// Ends the offer and hands over its copy, if it is of these rows and has found room.
Offer adopt_offer(gk_gpu *gpu, const gk_rows &rows);

// Waits for the whole of that copy, and leaves it on offer. Null if there will be none, and also
// while CUDA is starting, when the host has nothing better to do than work on its own rows.
const void *offered_copy(gk_gpu *gpu, const gk_rows &rows);

} // namespace gk

struct gk_gpu {
    gk_gpu_request request = {};
    int ordinal = 0;
    std::string name;
    int multiprocessors = 0;
    size_t shared_bytes_per_block = 0;
    int capability = 0;
    gk_gpu_rates rates = {};
    bool is_absent = false;
    size_t first_room = 0;
    gk::PinnedRing ring{true};
    gk::Prefetcher prefetcher{this};
    gk::Mailbox mailbox;
    gk_mirror mirror = {};
    std::thread worker;

    std::mutex mutex; // guards the rest of this paragraph
    std::condition_variable changed;
    bool started = false;
    bool stopping = false;
    std::string problem;
    gk::Offer offer;

    std::mutex memory_mutex;        // guards all that follows
    std::map<void *, size_t> sizes; // of what is held, spares included
    std::multimap<size_t, void *> spares;
    bool recycles = false;
    size_t most_bytes = SIZE_MAX;
    size_t bytes_held = 0;
    size_t peak_bytes = 0;
};
