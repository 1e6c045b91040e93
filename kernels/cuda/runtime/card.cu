// Starts CUDA on a thread of its own, which then copies rows as the reader offers them.
#include "kernels/cuda/runtime/card.cuh"

#include "common/memory.h"

#include <cstdlib>
#include <utility>

namespace gk {
namespace {

constexpr int kOldestCapability = 75;

// The CUDA runtime registers its kernels before main, and crashes if memory runs out meanwhile.
__attribute__((constructor(101))) void require_memory_for_the_runtime() {
    constexpr size_t kAmpleBytes = size_t(512) << 10;
    free(gk_alloc(kAmpleBytes, 1));
}

// Processes that share a card each keep to their part, or the first would leave the others nothing.
size_t memory_limit(const gk_gpu_request &request, int cards, size_t card_bytes) {
    constexpr size_t kContextBytes = size_t(768) << 20;
    size_t sharers = request.wraps ? ceil_div(request.processes, size_t(cards)) : request.processes;
    size_t part = card_bytes / std::max<size_t>(sharers, 1);
    size_t limit = sharers > 1 ? part - std::min(part / 2, kContextBytes) : SIZE_MAX;
    return request.memory > 0 ? request.memory : limit;
}

// CUDA does not report the tensor cores' rate. The cards that are fast in float64 are those for
// data centres, and they are also the ones with large tensor cores.
gk_gpu_rates peak_rates(const gk_gpu *gpu) {
    auto attribute = [gpu](cudaDeviceAttr which) {
        int value = 0;
        GK_CUDA(cudaDeviceGetAttribute(&value, which, gpu->ordinal));
        return double(std::max(value, 1));
    };
    constexpr double kHertzPerKilohertz = 1e3;
    double cycles = gpu->multiprocessors * attribute(cudaDevAttrClockRate) * kHertzPerKilohertz;
    double float32_per_cycle = gpu->capability <= 80 ? 128 : 256;
    double float64_ratio = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
    double float16_per_cycle = gk_gpu_is_hopper(gpu) ? 4096 : float64_ratio <= 4 ? 2048 : 512;
    double transfers = 2 * attribute(cudaDevAttrMemoryClockRate) * kHertzPerKilohertz;
    return {cycles * float16_per_cycle, cycles * float32_per_cycle / float64_ratio,
            transfers * attribute(cudaDevAttrGlobalMemoryBusWidth) / 8};
}

// Empty when the card is usable.
std::string open_card(gk_gpu *gpu) {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
        gpu->is_absent = true;
        return "no NVIDIA driver is installed";
    }
    int cards = 0;
    cudaError_t status = cudaGetDeviceCount(&cards);
    if (status != cudaSuccess) {
        gpu->is_absent = status == cudaErrorNoDevice || status == cudaErrorStubLibrary;
        return cudaGetErrorString(status);
    }
    gpu->ordinal =
        gpu->request.wraps ? gpu->request.ordinal % std::max(cards, 1) : gpu->request.ordinal;
    if (gpu->ordinal >= cards) {
        return "there is no card " + std::to_string(gpu->ordinal) + "; this machine has " +
               std::to_string(cards) + ", numbered from 0";
    }
    cudaDeviceProp card;
    status = cudaGetDeviceProperties(&card, gpu->ordinal);
    if (status != cudaSuccess) {
        return cudaGetErrorString(status);
    }
    gpu->capability = card.major * 10 + card.minor;
    if (gpu->capability < kOldestCapability) {
        return std::string(card.name) + " is older than compute capability 7.5";
    }
    gpu->name = card.name;
    gpu->multiprocessors = card.multiProcessorCount;
    gpu->shared_bytes_per_block = card.sharedMemPerBlockOptin;
    status = cudaSetDevice(gpu->ordinal);
    if (status == cudaSuccess) {
        status = gpu->mailbox.open();
    }
    if (status != cudaSuccess) {
        return cudaGetErrorString(status);
    }
    gk_gpu_limit_memory(gpu, memory_limit(gpu->request, cards, card.totalGlobalMem));
    gpu->first_room = gk_gpu_room(gpu);
    gpu->rates = peak_rates(gpu);
    return "";
}

// The offer's other fields stay put while `copying` is set.
void copy_what_is_ready(gk_gpu *gpu, Lock &lock) {
    Offer work = gpu->offer;
    gpu->offer.copying = true;
    lock.unlock();
    if (!work.device) {
        work.device = static_cast<char *>(allocate(gpu, work.capacity));
    }
    if (work.device) {
        upload_bytes(gpu, work.device + work.copied, work.host + work.copied,
                     work.ready - work.copied);
    }
    lock.lock();
    gpu->offer.device = work.device;
    gpu->offer.too_large = !work.device;
    gpu->offer.copied = work.device ? work.ready : 0;
    gpu->offer.copying = false;
    gpu->changed.notify_all();
}

bool awaits_pinning(const Offer &offer) {
    return offer.too_large && !offer.pinning_tried && offer.ready == offer.capacity &&
           offer.capacity >= GK_LEAST_PINNED_BYTES;
}

// Such rows will be streamed. Pinning them takes as long as a pass, and can be done while the host
// finds their statistics.
void pin_offer(gk_gpu *gpu, Lock &lock) {
    Offer work = gpu->offer;
    gpu->offer.copying = true;
    lock.unlock();
    bool is_pinned = gpu->prefetcher.pin(work.host, work.capacity);
    lock.lock();
    gpu->offer.pinning_tried = true;
    gpu->offer.is_pinned = is_pinned;
    gpu->offer.copying = false;
    gpu->changed.notify_all();
}

void serve(gk_gpu *gpu) {
    std::string problem = open_card(gpu);
    Lock lock(gpu->mutex);
    gpu->problem = problem;
    gpu->started = true;
    gpu->changed.notify_all();
    while (problem.empty() && !gpu->stopping) {
        if (gpu->offer.ready > gpu->offer.copied && !gpu->offer.too_large) {
            copy_what_is_ready(gpu, lock);
        } else if (awaits_pinning(gpu->offer)) {
            pin_offer(gpu, lock);
        } else {
            gpu->changed.wait(lock);
        }
    }
}

bool is_offer_of(const Offer &offer, const gk_rows &rows) {
    if (rows.parts) {
        return offer.parts == rows.parts && rows.first_in_parts == 0 &&
               gk_rows_bytes(&rows) <= offer.copied;
    }
    return offer.host == rows.values && gk_rows_bytes(&rows) <= offer.capacity && !offer.too_large;
}

Offer end_offer(gk_gpu *gpu, Lock &lock) {
    gpu->offer.ready = 0;
    gpu->changed.wait(lock, [gpu] { return !gpu->offer.copying; });
    return std::exchange(gpu->offer, Offer());
}

} // namespace

void use(const gk_gpu *gpu) {
    GK_CUDA(cudaSetDevice(gpu->ordinal));
}

int capability(const gk_gpu *gpu) {
    return gpu->capability;
}

int multiprocessors(const gk_gpu *gpu) {
    return gpu->multiprocessors;
}

size_t shared_bytes_per_block(const gk_gpu *gpu) {
    return gpu->shared_bytes_per_block;
}

Offer adopt_offer(gk_gpu *gpu, const gk_rows &rows) {
    Lock lock(gpu->mutex);
    return is_offer_of(gpu->offer, rows) ? end_offer(gpu, lock) : Offer();
}

const void *offered_copy(gk_gpu *gpu, const gk_rows &rows) {
    Lock lock(gpu->mutex);
    const Offer &offer = gpu->offer;
    if (!gpu->started || !gpu->problem.empty() || !is_offer_of(offer, rows)) {
        return nullptr;
    }
    gpu->changed.wait(lock, [&] { return offer.too_large || offer.copied >= offer.ready; });
    return offer.copied >= gk_rows_bytes(&rows) ? offer.device : nullptr;
}

} // namespace gk

bool gk_gpu_built_in(void) {
    return true;
}

gk_gpu *gk_gpu_start_with(gk_gpu_request request) {
    // Kernels then load while the input is parsed, not one by one at their first launch.
    setenv("CUDA_MODULE_LOADING", "EAGER", 0);
    auto *gpu = new gk_gpu;
    gpu->request = request;
    gpu->worker = std::thread(gk::serve, gpu);
    return gpu;
}

void gk_gpu_offer(gk_gpu *gpu, const void *values, size_t capacity, size_t ready) {
    gk::Lock lock(gpu->mutex);
    if (gpu->offer.capacity > 0 && (gpu->offer.host != values || gpu->offer.capacity != capacity)) {
        lock.unlock();
        gk_gpu_withdraw(gpu);
        lock.lock();
    }
    gpu->offer.host = static_cast<const char *>(values);
    gpu->offer.capacity = capacity;
    gpu->offer.ready = std::max(gpu->offer.ready, ready);
    gpu->changed.notify_all();
}

// The worker leaves such an offer alone, as none of it is ever `ready`.
bool gk_gpu_offer_run(gk_gpu *gpu, const gk_stored_run *run) {
    if (gk_gpu_problem(gpu)) {
        return false;
    }
    if (run->start == 0) {
        gk_gpu_withdraw(gpu);
    }
    gk::Lock lock(gpu->mutex);
    gk::Offer &offer = gpu->offer;
    if (run->start == 0) {
        offer.parts = run->parts;
        offer.capacity = run->capacity;
        offer.device = static_cast<char *>(gk::allocate(gpu, run->capacity));
    }
    bool is_copied = offer.device && offer.parts == run->parts && offer.copied == run->start &&
                     run->length <= offer.capacity - offer.copied &&
                     gpu->ring.load(gpu, offer.device + run->start, *run);
    offer.copied += is_copied ? run->length : 0;
    lock.unlock();
    if (!is_copied) {
        gk_gpu_withdraw(gpu);
    }
    return is_copied;
}

bool gk_gpu_withdraw_but_keep_pinned(gk_gpu *gpu, const void *values, size_t length) {
    gk::Lock lock(gpu->mutex);
    gk::Offer offer = gk::end_offer(gpu, lock);
    lock.unlock();
    if (offer.device) {
        gk::release(gpu, offer.device);
    }
    bool keeps = offer.is_pinned && offer.host == values && length <= offer.capacity;
    if (offer.is_pinned && !keeps) {
        gpu->prefetcher.pin(nullptr, 0);
    }
    return keeps;
}

void gk_gpu_withdraw(gk_gpu *gpu) {
    gk_gpu_withdraw_but_keep_pinned(gpu, nullptr, 0);
}

const char *gk_gpu_problem(gk_gpu *gpu) {
    gk::Lock lock(gpu->mutex);
    gpu->changed.wait(lock, [gpu] { return gpu->started; });
    return gpu->problem.empty() ? nullptr : gpu->problem.c_str();
}

bool gk_gpu_is_absent(const gk_gpu *gpu) {
    return gpu->is_absent;
}

const char *gk_gpu_name(const gk_gpu *gpu) {
    return gpu->name.c_str();
}

bool gk_gpu_is_hopper(const gk_gpu *gpu) {
    return gpu->capability == 90;
}

gk_gpu_rates gk_gpu_peak_rates(const gk_gpu *gpu) {
    return gpu->rates;
}

size_t gk_gpu_peak_bytes(const gk_gpu *gpu) {
    return gpu->peak_bytes;
}

void gk_gpu_stop(gk_gpu *gpu) {
    gpu->prefetcher.cancel();
    gk_gpu_withdraw(gpu);
    {
        gk::Lock lock(gpu->mutex);
        gpu->stopping = true;
        gpu->changed.notify_all();
    }
    gpu->worker.join();
    delete gpu;
}
