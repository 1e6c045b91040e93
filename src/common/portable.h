// What lets one header serve C11, C++ and CUDA device code.
#ifndef GK_COMMON_PORTABLE_H
#define GK_COMMON_PORTABLE_H

#ifdef __CUDACC__
#define GK_INLINE static inline __host__ __device__
#else
#define GK_INLINE static inline
#endif

#ifdef __cplusplus
#define GK_BEGIN_C extern "C" {
#define GK_END_C }
#else
#define GK_BEGIN_C
#define GK_END_C
#endif

#define GK_NORETURN __attribute__((noreturn))
#define GK_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#endif
