// The names that all of the engine uses.
#pragma once

#include "culprit/detail/record.h"

#include <chrono>

namespace culprit::runtime {

using detail::u32;
using detail::u64;
using steady = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;
using namespace std::chrono_literals;

/// The one T of the process. It is made on first use and never destroyed, since static destructors launch kernels too.
template <class T> T& immortal() {
  static T* const only = new T();
  return *only;
}

} // namespace culprit::runtime
