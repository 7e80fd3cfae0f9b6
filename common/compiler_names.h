// Which compiler a program is, by its name.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace culprit {

enum class compiler_family : std::uint8_t { nvcc, clang, other_host };

inline bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

inline std::string_view file_name_of(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

/// For `nvcc`, `clang++-22`, `/usr/bin/x86_64-linux-gnu-g++` or `mpicxx`. Empty for any other program.
inline std::optional<compiler_family> family_of(std::string_view program) {
  std::string_view name = file_name_of(program);
  // Drops a version after the name, and a target before it.
  name.remove_suffix(name.size() - (name.find_last_not_of("0123456789.-") + 1));
  name.remove_prefix(name.rfind('-') + 1);
  if (name == "nvcc") return compiler_family::nvcc;
  if (name == "clang" || name == "clang++") return compiler_family::clang;
  if (is_among(name, {"cc", "c++", "CC", "gcc", "g++", "gfortran", "icx", "icpx", "nvc", "nvc++", "mpicc", "mpiCC",
                      "mpicxx", "mpic++"}))
    return compiler_family::other_host;
  return std::nullopt;
}

/// Whether a program decides what to build from the files' time stamps.
inline bool is_build_tool(std::string_view program) {
  return is_among(file_name_of(program), {"make", "gmake", "ninja", "ninja-build"});
}

} // namespace culprit
