// Throws what the engine says is to be thrown.
//
// An exception must be built by code that was compiled with the catcher's own C++ library. For libstdc++'s default layout the
// runtime has that code ready, which spares every unit from compiling it. For any other layout it comes from exceptions.h.
#pragma once

#include "abi.h"
#include "library_abi.h"

#if !defined(CULPRIT_ABI_IS_DEFAULT) && !defined(__CUDA_ARCH__)
#define CULPRIT_RAISE_LINKAGE static inline
#include "exceptions.h"
#else

#pragma GCC visibility push(hidden)
namespace culprit {
namespace detail {
inline namespace CULPRIT_ABI {

bool is_unwinding();
/// Returns if `raised` is null.
void raise_if(const culprit_raised* raised);
/// These two ask the engine, and throw what it says.
void after_launch(u64 site);
int after_call(int status, u64 site, bool was_opened);

} // namespace CULPRIT_ABI
} // namespace detail
} // namespace culprit
#pragma GCC visibility pop
#endif
