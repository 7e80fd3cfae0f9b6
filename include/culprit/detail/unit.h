// The one header that a rewritten unit includes. The unit says what it needs:
//   CULPRIT_UNIT_NAME      its source, as a string
//   CULPRIT_UNIT_RECORDS   it has device sites, or marks a kernel
//   CULPRIT_UNIT_BOUNDS    it has index checks
//   CULPRIT_UNIT_POLLS     with index checks: one of its kernels waits for other code, and so may be handed new pointers
//   CULPRIT_UNIT_SHARED_VARIABLES  with index checks: it makes pointers to static shared variables
//   CULPRIT_UNIT_FLOATS    it has checks of --nan or --inf
//   CULPRIT_UNIT_INTEGERS  it has checks of --overflow
//   CULPRIT_UNIT_ROLL_CALLS  it has roll calls
//   CULPRIT_UNIT_CALL_NOTES  it has calls that store a note
//   CULPRIT_UNIT_SEPARATE  it is relocatable, and not meant for link-time optimisation
//   CULPRIT_UNIT_NATIVE_SITES  under CULPRIT_NEVER_BOUND, the text, file and line of each site
// The launcher defines CULPRIT_NEVER_BOUND for device code alone, such as PTX, which another program will load. Under
// `culprit build` it defines CULPRIT_MARK, by which a later build knows that the object has its checks. It defines
// CULPRIT_FAST_DIVISION under --use_fast_math or -prec-div=false.
#pragma once
#pragma GCC system_header

#include "raise.h"
#include "spans.h"

#if defined(CULPRIT_MARK) && !defined(__CUDA_ARCH__)
#define CULPRIT_SECTION(name) asm(".pushsection .culprit." #name ", \"\"\n.byte 0\n.popsection");
#define CULPRIT_EXPANDED_SECTION(name) CULPRIT_SECTION(name)
CULPRIT_EXPANDED_SECTION(CULPRIT_MARK)
#undef CULPRIT_EXPANDED_SECTION
#undef CULPRIT_SECTION
#endif

namespace culprit {
namespace detail {

#ifdef CULPRIT_UNIT_RECORDS
/// Null until the runtime binds this unit on a device.
static __device__ device_state* unit_state;
#endif
#ifdef CULPRIT_UNIT_BOUNDS
/// The directory of spans.h. Null until the runtime binds this unit.
static __constant__ const span* unit_spans;
#endif
#ifndef __CUDA_ARCH__
// The host registers each device variable. hidden_branch.h says what these are for.
#ifdef CULPRIT_UNIT_FLOATS
static __device__ __attribute__((used)) void (*first_number_function)(u64);
#endif
#ifdef CULPRIT_UNIT_INTEGERS
static __device__ __attribute__((used)) void (*first_integer_function)(u64);
#endif
#endif
#ifdef CULPRIT_UNIT_CALL_NOTES
/// The words of call_notes.h. Null until the runtime binds this unit.
static __constant__ u32* unit_call_notes;
#endif

// Host code is also parsed in device passes, and may sit in a function for both sides. There it does nothing.
#ifdef __CUDA_ARCH__
__host__ __device__ inline void launched(u64) {}
struct waiting {
  __host__ __device__ waiting() {}
};
__host__ __device__ inline cudaError_t checked(cudaError_t status, u64) { return status; }
__host__ __device__ inline cudaError_t waited(cudaError_t status, u64) { return status; }
#else
// Inlined even without optimisation, so that the first frame of a call stack is the program's.
#define CULPRIT_HOST_INLINE __host__ __device__ inline __attribute__((always_inline))
CULPRIT_HOST_INLINE void launched(u64 site) { after_launch(site); }
struct waiting {
  u32 depth;
  CULPRIT_HOST_INLINE waiting() : depth(culprit_process_engine()->open_call()) {}
  CULPRIT_HOST_INLINE ~waiting() { culprit_process_engine()->abandon_call(depth); }
};
CULPRIT_HOST_INLINE cudaError_t checked(cudaError_t status, u64 site) {
  return static_cast<cudaError_t>(after_call(status, site, false));
}
CULPRIT_HOST_INLINE cudaError_t waited(cudaError_t status, u64 site) {
  return static_cast<cudaError_t>(after_call(status, site, true));
}
#undef CULPRIT_HOST_INLINE

// Before any static object of the program, one of which may launch a kernel.
#define CULPRIT_REGISTER_UNIT(unit)                                                                                    \
  __attribute__((constructor(101))) static void register_unit() {                                                      \
    libculprit_runtime_missing_see_culprit_flags_link(&unit);                                                          \
  }

#ifdef __cpp_exceptions
#define CULPRIT_UNIT_HAS_EXCEPTIONS true
template <class T> void rethrow_as(const void* bytes) { throw *static_cast<const T*>(bytes); }
#else
#define CULPRIT_UNIT_HAS_EXCEPTIONS false
template <class T> void rethrow_as(const void*) {}
#endif
#endif

} // namespace detail
} // namespace culprit

#if defined(__CUDA_ARCH__) && defined(CULPRIT_UNIT_RECORDS)
#include "device.h"
#endif
#ifdef CULPRIT_UNIT_BOUNDS
#include "bounds.h"
#include "pytorch.h"
#endif
#if defined(CULPRIT_UNIT_BOUNDS) || defined(CULPRIT_UNIT_FLOATS) || defined(CULPRIT_UNIT_INTEGERS)
#ifdef __CUDA_ARCH__
#include "products.h"
#else
#define CULPRIT_FACTOR(...) __VA_ARGS__
#endif
#endif
#if defined(CULPRIT_UNIT_FLOATS) && defined(__CUDA_ARCH__)
#include "float_checks.h"
#endif
#if defined(CULPRIT_UNIT_INTEGERS) && defined(__CUDA_ARCH__)
#include "integer_checks.h"
#endif
#if defined(CULPRIT_UNIT_CALL_NOTES) && !defined(__CUDA_ARCH__)
#define CULPRIT_CALL(level, note, ...) __VA_ARGS__
#define CULPRIT_ARGUMENT(level, note, ...) __VA_ARGS__
#endif
#if defined(CULPRIT_UNIT_ROLL_CALLS) && defined(__CUDA_ARCH__)
#include "roll_call.h"
#elif defined(CULPRIT_UNIT_ROLL_CALLS)
#define CULPRIT_BARRIER(...) __VA_ARGS__
#define CULPRIT_WHOLE_WARP_BARRIER(...) __VA_ARGS__
#define CULPRIT_VOTING_BARRIER(...) __VA_ARGS__
#define CULPRIT_LANES(...) __VA_ARGS__
#define CULPRIT_WARP_OPERATION(...) __VA_ARGS__
#define CULPRIT_WARP_BARRIER(...) __VA_ARGS__
#endif

// Starts a kernel that a failing thread may not leave.
#ifdef __CUDA_ARCH__
#define CULPRIT_MARK_UNSAFE culprit::detail::mark_unsafe();
#else
#define CULPRIT_MARK_UNSAFE
#endif

// A native assert whose condition has been edited, with the text that it had.
#ifdef NDEBUG
#define CULPRIT_ASSERT_SPELLED(text, ...) assert(__VA_ARGS__)
#else
#define CULPRIT_ASSERT_SPELLED(text, ...)                                                                              \
  (static_cast<bool>(__VA_ARGS__) ? void(0) : __assert_fail(text, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif

// A launch in device code, or in a function for both sides:
//   CULPRIT_CHILD k<<<CULPRIT_GRID(g), CULPRIT_BLOCK(b)>>>(x) CULPRIT_CHILD_END(site, flags)
#if defined(__CUDA_ARCH__) && defined(__CUDACC_RDC__)
#define CULPRIT_CHILD (__extension__({ culprit::detail::child_launch culprit_child;
#define CULPRIT_CHILD_END(site, flags)                                                                                 \
  ;                                                                                                                    \
  culprit_child.check(site, flags);                                                                                    \
  }))
#define CULPRIT_GRID(...) culprit_child.grid(__VA_ARGS__)
#define CULPRIT_BLOCK(...) culprit_child.block(__VA_ARGS__)
#define CULPRIT_SHARED(...) culprit_child.shared(__VA_ARGS__)
#else
#define CULPRIT_CHILD (
#define CULPRIT_CHILD_END(site, flags) , culprit::detail::launched(site))
#define CULPRIT_GRID(...) __VA_ARGS__
#define CULPRIT_BLOCK(...) __VA_ARGS__
#define CULPRIT_SHARED(...) __VA_ARGS__
#endif

// Names a type that device code throws, at the end of the unit.
#ifdef __CUDA_ARCH__
#define CULPRIT_THROWN_TYPE(key, name, ...)                                                                            \
  namespace culprit {                                                                                                  \
  namespace detail {                                                                                                   \
  static __host__ __device__ inline __attribute__((unused)) u64 thrown_key(type_tag<__VA_ARGS__>*) { return key; }     \
  }                                                                                                                    \
  }
#else
#define CULPRIT_THROWN_TYPE(key, name, ...)                                                                            \
  static const culprit::detail::thrown_type culprit_thrown_##key = {key, name,                                         \
                                                                    culprit::detail::rethrow_as<__VA_ARGS__>};         \
  static const bool culprit_added_##key __attribute__((unused)) =                                                      \
      (culprit_process_engine()->add_thrown_type(&culprit_thrown_##key), true);
#endif
