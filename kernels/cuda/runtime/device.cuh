// What every CUDA back end stands on: the card, its memory, launches and copies.
#pragma once

#include "common/cuda_check.cuh"
#include "kernels/cuda/runtime/stored.cuh"
#include "kernels/gpu.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace gk {

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xffffffffU;

__host__ __device__ constexpr size_t ceil_div(size_t count, size_t step) {
    return (count + step - 1) / step;
}

__host__ __device__ constexpr size_t round_up(size_t count, size_t step) {
    return ceil_div(count, step) * step;
}

// Makes the card current on this thread.
void use(const gk_gpu *gpu);

int capability(const gk_gpu *gpu); // 90 for 9.0
int multiprocessors(const gk_gpu *gpu);
size_t shared_bytes_per_block(const gk_gpu *gpu); // the most that a kernel can ask for

// The most that working space of any one kind should take, to leave room for rows.
size_t scratch_bytes(const gk_gpu *gpu);

// Blocks for a kernel that strides over `tasks` block-sized tasks.
inline unsigned grid_for(size_t tasks) {
    return unsigned(std::clamp<size_t>(tasks, 1, size_t(1) << 20));
}

// A block's size, unless its kernel gains from another.
constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarp;

// For such blocks, when each thread takes one item.
inline unsigned grid_of(size_t items) {
    return unsigned(std::max<size_t>(ceil_div(items, kThreads), 1));
}

__device__ inline size_t thread_index() {
    return size_t(blockIdx.x) * kThreads + threadIdx.x;
}

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads,
            const Arguments &...arguments) {
    kernel<<<blocks, threads>>>(arguments...);
    GK_CUDA(cudaGetLastError());
}

// The same with that many bytes of dynamic shared memory.
template <typename... Parameters, typename... Arguments>
void launch_with_shared(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, size_t bytes,
                        const Arguments &...arguments) {
    GK_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(bytes)));
    kernel<<<blocks, threads, bytes>>>(arguments...);
    GK_CUDA(cudaGetLastError());
}

// Copies between ordinary host memory and the card, in order with kernels. Both return when the
// host's bytes are free again.
void upload_bytes(gk_gpu *gpu, void *device, const void *host, size_t bytes);
void download_bytes(gk_gpu *gpu, void *host, const void *device, size_t bytes);

// The stored values, as a dense matrix.
void upload_rows(gk_gpu *gpu, void *device, const gk_rows &rows);

// Returns when all that was launched is done.
void wait_for_card(gk_gpu *gpu);

template <typename T>
void upload(gk_gpu *gpu, T *device, const T *host, size_t count) {
    upload_bytes(gpu, device, host, count * sizeof(T));
}

template <typename T>
void download(gk_gpu *gpu, T *host, const T *device, size_t count) {
    download_bytes(gpu, host, device, count * sizeof(T));
}

template <typename T>
T download_one(gk_gpu *gpu, const T *device) {
    T value;
    download(gpu, &value, device, 1);
    return value;
}

template <typename T>
void fill_bytes(T *device, size_t count, int byte) {
    GK_CUDA(cudaMemsetAsync(device, byte, count * sizeof(T)));
}

template <typename T>
void copy_on_card(T *to, const T *from, size_t count) {
    GK_CUDA(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToDevice));
}

// Owns device memory. After one allocation fails the rest return null too, so a back end takes all
// that it needs and asks `exhausted` once.
class Arena {
  public:
    explicit Arena(gk_gpu *gpu) : gpu_(gpu) {}
    Arena(const Arena &) = delete;
    Arena &operator=(const Arena &) = delete;
    ~Arena();

    template <typename T>
    T *take(size_t count) {
        return static_cast<T *>(take_bytes(count * sizeof(T)));
    }

    // Pinned host memory, which kernels can use too.
    template <typename T>
    T *take_on_host(size_t count) {
        return static_cast<T *>(take_host_bytes(count * sizeof(T)));
    }

    // Null for null.
    template <typename T>
    T *copy_of(const T *host, size_t count) {
        T *device = host ? take<T>(count) : nullptr;
        if (device) {
            upload(gpu_, device, host, count);
        }
        return device;
    }

    // The same rows with every array on the card.
    gk_rows copy_of(const gk_rows &host);

    // The same, when the values are on the card already.
    gk_rows view_of(const gk_rows &host, const void *values);

    // For when something else that its owner needs has found no room.
    void exhaust() {
        exhausted_ = true;
    }

    bool exhausted() const {
        return exhausted_;
    }

  private:
    void *take_bytes(size_t bytes);
    void *take_host_bytes(size_t bytes);

    gk_gpu *gpu_;
    std::vector<void *> blocks_;
    std::vector<void *> host_blocks_;
    bool exhausted_ = false;
};

template <typename T>
T *take_zeros(Arena &arena, size_t count) {
    T *values = arena.take<T>(count);
    if (values) {
        fill_bytes(values, count, 0);
    }
    return values;
}

} // namespace gk
