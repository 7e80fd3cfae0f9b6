// Which layout of the C++ library's strings and vectors this file is being compiled with. culprit's classes hold both, so each
// layout has an inline namespace of its own, and code built with one never reads an object that was built with another.
#pragma once

#include <cstddef>

#if defined(_LIBCPP_VERSION)
#define CULPRIT_ABI v1_libcxx
#elif defined(_GLIBCXX_DEBUG) && _GLIBCXX_USE_CXX11_ABI
#define CULPRIT_ABI v1_debug
#elif defined(_GLIBCXX_DEBUG)
#define CULPRIT_ABI v1_debug_old_string
#elif !_GLIBCXX_USE_CXX11_ABI
#define CULPRIT_ABI v1_old_string
#else
#define CULPRIT_ABI v1
#define CULPRIT_ABI_IS_DEFAULT
#endif
