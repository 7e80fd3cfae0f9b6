#include "tool/scan/prelude.h"

namespace culprit::tool {
namespace {

constexpr llvm::StringLiteral prelude = R"cpp(
#pragma clang system_header
#define CULPRIT_SCANNING 1

// Clang's own index variables cannot be copied. These are nvcc's; the structs are for Clang's wrapper, which defines their
// conversions.
#define __CUDA_BUILTIN_VARS_H
struct uint3;
struct dim3;
#define CULPRIT_INDEX(type, name)                        \
  extern const __attribute__((device)) type name;        \
  struct __cuda_builtin_##name##_t {                     \
    unsigned x, y, z;                                    \
    __attribute__((device)) operator dim3() const;       \
    __attribute__((device)) operator uint3() const;      \
  };
CULPRIT_INDEX(uint3, threadIdx)
CULPRIT_INDEX(uint3, blockIdx)
CULPRIT_INDEX(dim3, blockDim)
CULPRIT_INDEX(dim3, gridDim)
#undef CULPRIT_INDEX
__attribute__((device)) const int warpSize = 32;

#define CURAND_MTGP32_KERNEL_H
#include <__clang_cuda_runtime_wrapper.h>
#undef CURAND_MTGP32_KERNEL_H
#undef __CUDACC__
#define __CUDACC__ 1
#ifdef CULPRIT_EXTENDED_LAMBDA
#define __CUDACC_EXTENDED_LAMBDA__ 1
#endif

// What nvcc includes for every source.
#include <math.h>
#include <new>
#include <stdio.h>
#include <time.h>
#include <type_traits>
#include <utility>

// The sites that are macros become calls, which are easy to find in the AST. As with the real macros, one that fails is no constant.
__host__ __device__ constexpr int culprit_scan_assert(bool holds, const char*) { return 0 / holds; }
__host__ __device__ constexpr int culprit_scan_kept_assert(bool holds, const char*) { return 0 / holds; }
__host__ __device__ constexpr int culprit_scan_no_assert(const char*) { return 0; }
template <class... T> __host__ __device__ constexpr int culprit_scan_check(bool holds, const char*, const char*, T...) { return 0 / holds; }
template <class... T> [[noreturn]] __host__ __device__ void culprit_scan_fail(const char*, T...);
extern "C" [[noreturn]] void __assert_fail(const char*, const char*, unsigned, const char*) noexcept;
#include <assert.h>

#define CULPRIT_MIN_MAX(result, a, b)                                        \
  __host__ inline result min(a x, b y) { return (result)x < (result)y ? x : y; } \
  __host__ inline result max(a x, b y) { return (result)x < (result)y ? y : x; }
#define CULPRIT_MIN_MAX_OF(wide, narrow) \
  CULPRIT_MIN_MAX(narrow, narrow, narrow) CULPRIT_MIN_MAX(wide, wide, wide) \
  CULPRIT_MIN_MAX(wide, wide, narrow) CULPRIT_MIN_MAX(wide, narrow, wide)
CULPRIT_MIN_MAX_OF(unsigned, int)
CULPRIT_MIN_MAX_OF(unsigned long, long)
CULPRIT_MIN_MAX_OF(unsigned long long, long long)
CULPRIT_MIN_MAX_OF(double, float)
#undef CULPRIT_MIN_MAX_OF
#undef CULPRIT_MIN_MAX
__host__ float rsqrtf(float);
__host__ double rsqrt(double);

#define CULPRIT_LOAD(name) template <class T> __device__ T name(const T*);
#define CULPRIT_STORE(name) template <class T, class V> __device__ void name(T*, V);
CULPRIT_LOAD(__ldca) CULPRIT_LOAD(__ldcg) CULPRIT_LOAD(__ldcs) CULPRIT_LOAD(__ldlu) CULPRIT_LOAD(__ldcv)
CULPRIT_STORE(__stwb) CULPRIT_STORE(__stcg) CULPRIT_STORE(__stcs) CULPRIT_STORE(__stwt)
#undef CULPRIT_LOAD
#undef CULPRIT_STORE

#if CUDA_VERSION >= 12080 && !defined(__NV_ATOMIC_RELAXED)
#define CULPRIT_ATOMIC(name) template <class T, class... Rest> __device__ typename std::remove_cv<T>::type __nv_atomic_##name(T*, Rest...);
CULPRIT_ATOMIC(load) CULPRIT_ATOMIC(load_n) CULPRIT_ATOMIC(store) CULPRIT_ATOMIC(store_n) CULPRIT_ATOMIC(exchange)
CULPRIT_ATOMIC(exchange_n) CULPRIT_ATOMIC(fetch_add) CULPRIT_ATOMIC(fetch_sub) CULPRIT_ATOMIC(fetch_and)
CULPRIT_ATOMIC(fetch_or) CULPRIT_ATOMIC(fetch_xor) CULPRIT_ATOMIC(fetch_min) CULPRIT_ATOMIC(fetch_max) CULPRIT_ATOMIC(add)
CULPRIT_ATOMIC(sub) CULPRIT_ATOMIC(and) CULPRIT_ATOMIC(or) CULPRIT_ATOMIC(xor) CULPRIT_ATOMIC(min) CULPRIT_ATOMIC(max)
#undef CULPRIT_ATOMIC
template <class... T> __device__ bool __nv_atomic_compare_exchange(T...);
template <class... T> __device__ bool __nv_atomic_compare_exchange_n(T...);
template <class... T> __device__ void __nv_atomic_thread_fence(T...);
enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST };
enum { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM };
#endif

#ifndef __cluster_dims__
#define __cluster_dims__(...)
#endif
#ifdef __block_size__
#undef __block_size__
#define __block_size__(...) __attribute__((annotate("culprit_block_size")))
#endif
// nvcc lets a launch give its grid alone, as that of a kernel with __block_size__ does.
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3 = 1, size_t, void*);
#undef __managed__
#define __managed__ __attribute__((device))
#undef __maxnreg__
#define __maxnreg__(...)
#undef __grid_constant__
#define __grid_constant__
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false

#include "/culprit-parse/host_macros.h"
)cpp";

constexpr llvm::StringLiteral assert_h = R"cpp(
#include_next <assert.h>
#undef assert
#if !defined(NDEBUG)
#define assert(...) static_cast<void>(culprit_scan_assert(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__))
#elif defined(CULPRIT_KEEP_ASSERTS)
#define assert(...) static_cast<void>(culprit_scan_kept_assert(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__))
#else
#define assert(...) static_cast<void>(culprit_scan_no_assert(#__VA_ARGS__))
#endif
)cpp";

constexpr virtual_header headers[] = {
    {prelude_path, prelude},
    {"/culprit-parse/first/assert.h", assert_h},
    // Clang's wrapper includes this, and a toolkit without cuRAND lacks it.
    {"/culprit-parse/last/curand_mtgp32_kernel.h", ""},
};

} // namespace

llvm::ArrayRef<virtual_header> virtual_headers() { return headers; }

} // namespace culprit::tool
