// Hopper's barrier, bulk copy and warpgroup instructions, one function each.
#pragma once

#include <cstdint>
#include <cuda.h>

namespace gk::sm90 {

constexpr int kWarpgroup = 128;

// Addresses in shared memory are 32-bit offsets throughout.
__device__ inline void init_barrier(uint32_t barrier, unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

__device__ inline void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void arrive(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void arrive_expecting(uint32_t barrier, unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

__device__ inline void wait_for_phase(uint32_t barrier, unsigned parity) {
    asm volatile("{\n"
                 ".reg .pred done;\n"
                 "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra again;\n"
                 "}" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

__device__ inline void wait_at_named_barrier(int name, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(name), "r"(threads) : "memory");
}

__device__ inline void pass_named_barrier(int name, int threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(name), "r"(threads) : "memory");
}

// What lies outside the tensor arrives as zeros, and counts towards the barrier's bytes.
__device__ inline void load_box(uint32_t target, const CUtensorMap &map, unsigned feature,
                                unsigned vector, uint32_t barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3}], [%4];" ::"r"(target),
                 "l"(&map), "r"(feature), "r"(vector), "r"(barrier)
                 : "memory");
}

__device__ inline void prefetch_box(const CUtensorMap &map, unsigned feature, unsigned vector) {
    asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map),
                 "r"(feature), "r"(vector)
                 : "memory");
}

template <int kRegisters>
__device__ void give_up_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

template <int kRegisters>
__device__ void claim_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

// Describes vectors of 128 bytes in the 128-byte swizzle, whose groups of 8 lie 1024 bytes apart.
__device__ inline uint64_t describe_panel(uint32_t address) {
    constexpr uint64_t kSwizzle128 = uint64_t(1) << 62;
    constexpr uint64_t kGroupStride = uint64_t(1024 >> 4) << 32;
    constexpr uint64_t kUnusedLeadingStride = uint64_t(1) << 16;
    return kSwizzle128 | kGroupStride | kUnusedLeadingStride | (address & 0x3ffffU) >> 4;
}

__device__ inline void begin_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void commit_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int kStillRunning>
__device__ void wait_for_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kStillRunning) : "memory");
}

// Stops the compiler from moving reads of an accumulator above the wait for it.
__device__ inline void pin(float (&sum)[64]) {
#pragma unroll
    for (float &value : sum) {
        asm volatile("" : "+f"(value)::"memory");
    }
}

__device__ inline void pin(int (&sum)[64]) {
#pragma unroll
    for (int &value : sum) {
        asm volatile("" : "+r"(value)::"memory");
    }
}

#define GK_EIGHT(as, at)                                                                           \
    as(sum[at]), as(sum[at + 1]), as(sum[at + 2]), as(sum[at + 3]), as(sum[at + 4]),               \
        as(sum[at + 5]), as(sum[at + 6]), as(sum[at + 7])

#define GK_SUMS(as)                                                                                \
    GK_EIGHT(as, 0), GK_EIGHT(as, 8), GK_EIGHT(as, 16), GK_EIGHT(as, 24), GK_EIGHT(as, 32),        \
        GK_EIGHT(as, 40), GK_EIGHT(as, 48), GK_EIGHT(as, 56)

#define GK_PRODUCT(types)                                                                          \
    "wgmma.mma_async.sync.aligned.m64n128" types " {"                                              \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, "                  \
    "%17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "                  \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, "                  \
    "%47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, "                  \
    "%62, %63}, "

// Starts 64 rows times 128 columns over 16 features, added to `sum` or replacing it.
__device__ inline void multiply(float (&sum)[64], uint64_t rows, uint64_t columns, bool add) {
    asm volatile(
        "{\n"
        ".reg .pred add;\n"
        "setp.ne.b32 add, %66, 0;\n" GK_PRODUCT("k16.f32.f16.f16") "%64, %65, add, 1, 1, 0, 0;\n"
                                                                   "}"
        : GK_SUMS("+f")
        : "l"(rows), "l"(columns), "r"(int(add)));
}

// The same over 32 int8 features, which take as many bytes.
__device__ inline void multiply(int (&sum)[64], uint64_t rows, uint64_t columns, bool add) {
    asm volatile("{\n"
                 ".reg .pred add;\n"
                 "setp.ne.b32 add, %66, 0;\n" GK_PRODUCT("k32.s32.s8.s8") "%64, %65, add;\n"
                                                                          "}"
                 : GK_SUMS("+r")
                 : "l"(rows), "l"(columns), "r"(int(add)));
}

// In float16 with the rows in registers, which must be left alone until the product is waited for.
__device__ inline void multiply(float (&sum)[64], const uint32_t (&rows)[4], uint64_t columns,
                                bool add) {
    asm volatile("{\n"
                 ".reg .pred add;\n"
                 "setp.ne.b32 add, %69, 0;\n" GK_PRODUCT(
                     "k16.f32.f16.f16") "{%64, %65, %66, %67}, %68, add, 1, 1, 0;\n"
                                        "}"
                 : GK_SUMS("+f")
                 : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "l"(columns),
                   "r"(int(add)));
}

#undef GK_PRODUCT
#undef GK_SUMS
#undef GK_EIGHT

} // namespace gk::sm90
