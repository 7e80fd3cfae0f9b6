// How the functions behind a site are compiled. A kernel needs as many registers as the greediest function that it calls:
// over 32, memory-bound kernels lose a quarter of their speed, and over 64 a block of 1,024 threads is refused.
#pragma once
#pragma GCC system_header

// Under -G every variable of an inlined function keeps a register in its caller.
#ifdef __CUDACC_DEBUG__
#define CULPRIT_SMALL inline
#else
#define CULPRIT_SMALL __forceinline__
#endif
#define CULPRIT_INLINE __host__ __device__ CULPRIT_SMALL

// For what may be called in a constexpr function. GCC has had the built-in since version 9. With an older one, what could not be
// part of a constant expression is never done.
#if defined(__clang__) || __GNUC__ >= 9
#define CULPRIT_IS_CONSTANT_EVALUATED __builtin_is_constant_evaluated()
#else
#define CULPRIT_IS_CONSTANT_EVALUATED true
#endif
#if __cplusplus >= 201402L
#define CULPRIT_CONSTEXPR constexpr
#else
#define CULPRIT_CONSTEXPR
#endif

// CULPRIT_COLD is called from sites, and CULPRIT_COLD_PART is next to it in a chain of calls. In relocatable code ptxas does
// not spare registers unless it is given a limit, and adds up those of nested calls. The limit came with CUDA 12.9, and is
// lost if nvcc changes the function's parameters, which `used` forbids. No kernel can be held to fewer than 24.
// Link-time optimisation would warn of the limit.
#if !defined(__CUDACC_RDC__) || defined(__CUDACC_DEBUG__)
#define CULPRIT_COLD static __device__ __noinline__ __attribute__((unused))
#define CULPRIT_COLD_PART CULPRIT_COLD
#elif defined(CULPRIT_UNIT_SEPARATE) && defined(__NVCC__) && defined(__local_maxnreg__)
#define CULPRIT_COLD static __device__ __noinline__ __attribute__((used)) __local_maxnreg__(24)
#define CULPRIT_COLD_PART CULPRIT_COLD
#else
#define CULPRIT_COLD static __device__ __noinline__ __attribute__((unused))
#define CULPRIT_COLD_PART static __device__ __forceinline__
#endif

// CULPRIT_NAMED is called from assembly, so it keeps its name and its parameters. The device linker keeps one unit's copy.
#if defined(CULPRIT_UNIT_SEPARATE) && !defined(__CUDACC_DEBUG__) && defined(__NVCC__) && defined(__local_maxnreg__)
#define CULPRIT_NAMED extern "C" inline __device__ __noinline__ __attribute__((used)) __local_maxnreg__(24)
#else
#define CULPRIT_NAMED extern "C" inline __device__ __noinline__ __attribute__((used))
#endif
