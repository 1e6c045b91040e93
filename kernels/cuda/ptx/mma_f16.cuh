// A warp's float16 matrix instructions.
#pragma once

namespace gk {

// Four 8 x 8 matrices from shared memory. Each lane gives the address of one of their rows.
__device__ inline void load_fragment(unsigned (&parts)[4], unsigned address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
                 : "r"(address)
                 : "memory");
}

// Sixteen rows times eight columns over sixteen features.
__device__ inline void multiply_add(float *sum, const unsigned (&rows)[4], unsigned first_features,
                                    unsigned last_features) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "r"(first_features),
          "r"(last_features));
#else
#pragma unroll
    for (int half = 0; half < 2; half++) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
            "{%0, %1, %2, %3};"
            : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
            : "r"(rows[2 * half]), "r"(rows[2 * half + 1]),
              "r"(half ? last_features : first_features));
    }
#endif
}

} // namespace gk
