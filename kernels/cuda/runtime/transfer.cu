// Copies between the host and the card. Large ones go through pinned buffers on several threads,
// since one thread's memcpy is several times slower than the bus.
#include "kernels/cuda/runtime/card.cuh"
#include "rows/row_access.h"
#include "runtime/paging.h"
#include "runtime/parallel.h"

#include <atomic>
#include <cstring>

namespace gk {
namespace {

constexpr size_t kPieceBytes = size_t(1) << 20;
constexpr size_t kMostLanes = 8;
constexpr size_t kSmallCopyBytes = 4 * kPieceBytes;

} // namespace

struct Transfer {
    const gk_gpu *gpu;
    char *to;
    const char *from;
    size_t bytes;
    const gk_rows *rows = nullptr;      // to upload in place of `from`
    const gk_stored_run *run = nullptr; // likewise
    const PinnedRing::Lane *lanes = nullptr;
    size_t piece_bytes = 0;
    std::atomic<bool> has_failed{false};
    std::atomic<size_t> next{0};

    // The offset of a piece that no lane has yet; `bytes` or more when none is left.
    size_t claim() {
        return next.fetch_add(piece_bytes);
    }

    size_t length(size_t offset) const {
        return std::min(piece_bytes, bytes - offset);
    }
};

namespace {

void run_upload_lane(void *context, size_t task, size_t) {
    auto &transfer = *static_cast<Transfer *>(context);
    const PinnedRing::Lane &lane = transfer.lanes[task];
    use(transfer.gpu);
    int side = 0;
    for (size_t at = transfer.claim(); at < transfer.bytes; at = transfer.claim(), side ^= 1) {
        GK_CUDA(cudaStreamSynchronize(lane.stream[side]));
        gk_keep_to_budget();
        if (const gk_stored_run *run = transfer.run) {
            if (transfer.has_failed ||
                !run->read(run->context, at, transfer.length(at), lane.buffer[side])) {
                transfer.has_failed = true;
                break;
            }
        } else if (transfer.rows) {
            gk_rows_copy_bytes(transfer.rows, at, transfer.length(at), lane.buffer[side]);
        } else {
            memcpy(lane.buffer[side], transfer.from + at, transfer.length(at));
        }
        GK_CUDA(cudaMemcpyAsync(transfer.to + at, lane.buffer[side], transfer.length(at),
                                cudaMemcpyHostToDevice, lane.stream[side]));
    }
    for (cudaStream_t stream : lane.stream) {
        GK_CUDA(cudaStreamSynchronize(stream));
    }
}

void run_download_lane(void *context, size_t task, size_t) {
    auto &transfer = *static_cast<Transfer *>(context);
    const PinnedRing::Lane &lane = transfer.lanes[task];
    use(transfer.gpu);
    auto request = [&](int side) {
        size_t at = transfer.claim();
        if (at < transfer.bytes) {
            GK_CUDA(cudaMemcpyAsync(lane.buffer[side], transfer.from + at, transfer.length(at),
                                    cudaMemcpyDeviceToHost, lane.stream[side]));
        }
        return at;
    };
    int side = 0;
    for (size_t at = request(side); at < transfer.bytes; side ^= 1) {
        size_t following = request(side ^ 1);
        GK_CUDA(cudaStreamSynchronize(lane.stream[side]));
        gk_keep_to_budget();
        memcpy(transfer.to + at, lane.buffer[side], transfer.length(at));
        at = following;
    }
}

void copy(gk_gpu *gpu, void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    if (bytes <= kSmallCopyBytes) {
        GK_CUDA(cudaMemcpy(to, from, bytes, kind));
    } else {
        gpu->ring.copy(gpu, to, from, bytes, kind);
    }
}

} // namespace

PinnedRing::~PinnedRing() {
    for (const Lane &lane : lanes_) {
        for (cudaStream_t stream : lane.stream) {
            GK_CUDA(cudaStreamDestroy(stream));
        }
    }
    if (memory_) {
        GK_CUDA(cudaFreeHost(memory_));
    }
}

// Copies beside the kernels are what a streamed job waits for, so they get more threads. With all
// of them, they would hold up the one that launches the kernels.
// Loading a large file is all that a job does at the time, and repays larger buffers too.
void PinnedRing::make_lanes(size_t bytes_to_load) {
    constexpr size_t kLargeLoadBytes = size_t(1) << 30;
    bool is_large = bytes_to_load >= kLargeLoadBytes;
    size_t threads = gk_thread_count();
    lanes_.resize(is_large             ? std::min(2 * kMostLanes, threads)
                  : waits_for_kernels_ ? std::min(kMostLanes, threads)
                                       : std::min(2 * kMostLanes, threads - threads / 4));
    piece_bytes_ = is_large ? 2 * kPieceBytes : kPieceBytes;
    GK_CUDA(cudaMallocHost(&memory_, lanes_.size() * 2 * piece_bytes_));
    char *unused = memory_;
    for (Lane &lane : lanes_) {
        for (int side = 0; side < 2; side++, unused += piece_bytes_) {
            GK_CUDA(cudaStreamCreateWithFlags(&lane.stream[side], waits_for_kernels_
                                                                      ? cudaStreamDefault
                                                                      : cudaStreamNonBlocking));
            lane.buffer[side] = unused;
        }
    }
}

void PinnedRing::copy(const gk_gpu *gpu, void *to, const void *from, size_t bytes,
                      cudaMemcpyKind kind) {
    Transfer transfer{gpu, static_cast<char *>(to), static_cast<const char *>(from), bytes};
    run(transfer, kind);
}

void PinnedRing::gather(const gk_gpu *gpu, void *device, const gk_rows &rows) {
    Transfer transfer{gpu, static_cast<char *>(device), nullptr, gk_rows_bytes(&rows), &rows};
    run(transfer, cudaMemcpyHostToDevice);
}

bool PinnedRing::load(const gk_gpu *gpu, void *device, const gk_stored_run &stored) {
    Transfer transfer{gpu, static_cast<char *>(device), nullptr, stored.length, nullptr, &stored};
    run(transfer, cudaMemcpyHostToDevice);
    return !transfer.has_failed;
}

void PinnedRing::run(Transfer &transfer, cudaMemcpyKind kind) {
    std::lock_guard<std::mutex> lock(busy_);
    if (lanes_.empty()) {
        make_lanes(transfer.run ? transfer.run->capacity : 0);
    }
    transfer.lanes = lanes_.data();
    transfer.piece_bytes = piece_bytes_;
    gk_parallel_for(std::min(lanes_.size(), ceil_div(transfer.bytes, piece_bytes_)),
                    kind == cudaMemcpyHostToDevice ? run_upload_lane : run_download_lane,
                    &transfer);
}

void upload_bytes(gk_gpu *gpu, void *device, const void *host, size_t bytes) {
    copy(gpu, device, host, bytes, cudaMemcpyHostToDevice);
}

void upload_rows(gk_gpu *gpu, void *device, const gk_rows &rows) {
    if (rows.parts) {
        gpu->ring.gather(gpu, device, rows);
    } else {
        upload_bytes(gpu, device, rows.values, gk_rows_bytes(&rows));
    }
}

void download_bytes(gk_gpu *gpu, void *host, const void *device, size_t bytes) {
    if (Mailbox::takes(device, bytes)) {
        gpu->mailbox.fetch(host, device, bytes);
    } else {
        copy(gpu, host, device, bytes, cudaMemcpyDeviceToHost);
    }
}

void wait_for_card(gk_gpu *gpu) {
    char nothing = 0;
    gpu->mailbox.fetch(&nothing, nullptr, 0);
}

} // namespace gk
