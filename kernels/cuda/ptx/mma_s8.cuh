// A warp's int8 matrix instructions. Their operands lie in the same bytes as float16's do.
#pragma once

namespace gk {

// Sixteen rows times eight columns over 32 features.
__device__ inline void multiply_add(int *sum, const unsigned (&rows)[4], unsigned first_features,
                                    unsigned last_features) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
        : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "r"(first_features),
          "r"(last_features));
#else
#pragma unroll
    for (int part = 0; part < 4; part++) {
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+r"(sum[part % 2 * 2]), "+r"(sum[part % 2 * 2 + 1])
            : "r"(rows[part]), "r"(part < 2 ? first_features : last_features));
    }
#endif
}

} // namespace gk
