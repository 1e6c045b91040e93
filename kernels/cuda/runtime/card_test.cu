// Copies, offers and memory on the card.
#include "kernels/cuda/runtime/device.cuh"
#include "testing/card.h"

using namespace gk;

namespace {

gk_gpu *gpu;

std::vector<double> random_values(size_t count, uint64_t seed) {
    gk_test_random random = {seed};
    std::vector<double> values(count);
    std::generate(values.begin(), values.end(), [&] { return gk_test_uniform(&random); });
    return values;
}

gk_rows column_of(const std::vector<double> &values) {
    return {values.data(), GK_FLOAT64, values.size(), 1, nullptr, nullptr, nullptr};
}

bool holds(const void *device, const std::vector<double> &expected) {
    std::vector<double> found(expected.size());
    GK_CUDA(
        cudaMemcpy(found.data(), device, found.size() * sizeof(double), cudaMemcpyDeviceToHost));
    return found == expected;
}

void copies_of_any_length_arrive_whole() {
    for (size_t count : {1, 524288, 524289, 5000011}) {
        gk_test_context("%zu values", count);
        Arena arena(gpu);
        std::vector<double> values = random_values(count, count);
        double *device = arena.copy_of(values.data(), count);
        GK_CHECK(holds(device, values));
        std::vector<double> returned(count);
        download(gpu, returned.data(), device, count);
        GK_CHECK(returned == values);
    }
}

// A row's 2056 bytes do not divide a pinned buffer, so the pieces split rows.
void rows_in_parts_arrive_dense() {
    constexpr size_t kWidth = 257;
    constexpr size_t kStride = kWidth + 2;
    for (size_t longest : {2, 6000}) {
        gk_test_context("up to %zu rows in a part", longest);
        std::vector<std::vector<double>> files;
        std::vector<double> dense;
        gk_row_parts parts = {};
        parts.stride = kStride * sizeof(double);
        for (size_t count : {size_t(1), longest, size_t(1), longest / 2}) {
            files.push_back(random_values(count * kStride, files.size()));
            const double *first = files.back().data() + 1;
            gk_row_parts_add(&parts, first, count);
            for (size_t row = 0; row < count; row++) {
                dense.insert(dense.end(), first + row * kStride, first + row * kStride + kWidth);
            }
        }
        gk_row_parts_index(&parts);
        gk_rows host = {};
        host.type = GK_FLOAT64;
        host.count = dense.size() / kWidth;
        host.width = kWidth;
        host.parts = &parts;
        Arena arena(gpu);
        gk_rows device = arena.copy_of(host);
        GK_CHECK(device.parts == nullptr);
        GK_CHECK(holds(device.values, dense));
        gk_row_parts_release(&parts);
    }
}

void offered_rows_are_adopted_however_far_they_got() {
    for (size_t tenths : {0, 3, 10}) {
        gk_test_context("%zu tenths offered", tenths);
        std::vector<double> values = random_values(3000017, tenths);
        std::vector<double> other = random_values(1000, 99);
        size_t bytes = values.size() * sizeof(double);
        for (size_t ready = 0; ready <= tenths; ready++) {
            gk_gpu_offer(gpu, values.data(), bytes + 4096, bytes * ready / 10);
            usleep(2000); // lets some of the copies start, though the answer must not depend on it
        }
        Arena arena(gpu);
        GK_CHECK(holds(arena.copy_of(column_of(other)).values, other));
        GK_CHECK(holds(arena.copy_of(column_of(values)).values, values));
    }
}

void withdrawn_rows_may_change() {
    std::vector<double> values = random_values(2000000, 1);
    size_t bytes = values.size() * sizeof(double);
    gk_gpu_offer(gpu, values.data(), bytes, bytes);
    usleep(20000);
    gk_gpu_withdraw(gpu);
    std::reverse(values.begin(), values.end());
    Arena arena(gpu);
    GK_CHECK(holds(arena.copy_of(column_of(values)).values, values));
}

bool is_pinned(const void *host) {
    cudaPointerAttributes found;
    GK_CUDA(cudaPointerGetAttributes(&found, host));
    return found.type == cudaMemoryTypeHost;
}

void an_offer_beyond_the_card_is_pinned_until_withdrawn() {
    std::vector<double> values = random_values(GK_LEAST_PINNED_BYTES / sizeof(double), 3);
    size_t bytes = values.size() * sizeof(double);
    for (bool keeps : {false, true}) {
        gk_gpu_limit_memory(gpu, bytes / 2);
        gk_gpu_offer(gpu, values.data(), bytes, bytes);
        for (int waits = 0; waits < 10000 && !is_pinned(values.data()); waits++) {
            usleep(1000);
        }
        GK_CHECK(Arena(gpu).copy_of(column_of(values)).values == nullptr);
        GK_CHECK(is_pinned(values.data()));
        const double *wanted = values.data() + !keeps;
        GK_CHECK(gk_gpu_withdraw_but_keep_pinned(gpu, wanted, bytes) == keeps);
        GK_CHECK(is_pinned(values.data()) == keeps);
        gk_gpu_pin(gpu, nullptr, 0);
        gk_gpu_limit_memory(gpu, SIZE_MAX);
    }
}

void running_out_of_memory_leaves_the_card_usable() {
    Arena greedy(gpu);
    GK_CHECK(greedy.take<char>(size_t(1) << 46) == nullptr);
    GK_CHECK(greedy.exhausted());
    GK_CHECK(cudaGetLastError() == cudaSuccess);
    Arena arena(gpu);
    std::vector<double> values = random_values(10, 2);
    GK_CHECK(holds(arena.copy_of(values.data(), values.size()), values));
}

} // namespace

int main() {
    gpu = gk_gpu_start(0);
    GK_RUN_ON(gpu, copies_of_any_length_arrive_whole);
    GK_RUN_ON(gpu, rows_in_parts_arrive_dense);
    GK_RUN_ON(gpu, offered_rows_are_adopted_however_far_they_got);
    GK_RUN_ON(gpu, withdrawn_rows_may_change);
    GK_RUN_ON(gpu, an_offer_beyond_the_card_is_pinned_until_withdrawn);
    GK_RUN_ON(gpu, running_out_of_memory_leaves_the_card_usable);
    gk_gpu_stop(gpu);
    return gk_test_finish();
}
