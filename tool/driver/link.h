// The flags that put the runtime into a program.
#pragma once

#include "tool/driver/toolchain.h"

namespace culprit::tool {

/// What goes at the end of a command that links. Empty if the command has the runtime already. The linker takes from the
/// runtime only what is referred to, so a program without CUDA gains nothing.
word_list runtime_link_words(const invocation& call, const std::string& runtime_library);

/// For a link by nvcc, GCC or Clang, at any place on its command line.
word_list standalone_link_words(const std::string& runtime_library);

} // namespace culprit::tool
