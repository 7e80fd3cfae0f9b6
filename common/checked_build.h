// What the processes of a *checked build*, which is one run of `culprit build`, agree on.
//
// The command runs with tool/preload in each of its processes. That library starts the launcher in the place of each compiler, and
// the launcher adds to the build's log, from which `culprit build` gives its count.
#pragma once

#include <cstdint>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <string_view>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

namespace culprit::checked_build {

/// The path of the tool. The tool unsets it, so that the compilers which it runs itself are left alone.
constexpr const char* tool_variable = "CULPRIT_BUILD_TOOL";
/// The OPTIONS, as a shell's words.
constexpr const char* options_variable = "CULPRIT_BUILD_OPTIONS";
/// The *mark*: a digest of the tool and the options. Each checked object has a section with the mark in its name.
constexpr const char* mark_variable = "CULPRIT_BUILD_MARK";
constexpr const char* log_variable = "CULPRIT_BUILD_LOG";
/// When the build began, in nanoseconds by the clock of the files' time stamps.
constexpr const char* start_variable = "CULPRIT_BUILD_START";

/// An entry of the log is one of these, a path, and a null byte.
enum class event : char {
  checked_source = 'c',
  unchecked_source = 'u',
  /// The launcher has written this file.
  output = 'o',
  /// Make or Ninja has looked at this file, which an earlier build left with the same mark.
  marked_file = 'm',
};

/// An entry that cannot be written makes the count too low, which is the safe side.
inline void add_to_log(const char* log, event what, std::string_view path) {
  const int file = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  char end = '\0';
  const iovec parts[] = {{&what, 1}, {const_cast<char*>(path.data()), path.size()}, {&end, 1}};
  [[maybe_unused]] const ssize_t written = writev(file, parts, 3);
  close(file);
}

inline std::int64_t modification_time(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

/// The table of an ELF file's section names. Empty for any other file.
inline std::string_view section_names(std::string_view file) {
  if (file.size() < sizeof(ElfW(Ehdr)) || !file.starts_with(ELFMAG) || file[EI_CLASS] != ELFCLASS64) return {};
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(file.data());
  if (header.e_shoff == 0 || header.e_shoff > file.size()) return {};
  const auto* const sections = reinterpret_cast<const ElfW(Shdr)*>(file.data() + header.e_shoff);
  const std::size_t room = (file.size() - header.e_shoff) / sizeof *sections;
  const std::size_t index = header.e_shstrndx == SHN_XINDEX && room ? sections[0].sh_link : header.e_shstrndx;
  if (index >= room) return {};
  const ElfW(Shdr) & names = sections[index];
  if (names.sh_offset > file.size() || names.sh_size > file.size() - names.sh_offset) return {};
  return {file.data() + names.sh_offset, names.sh_size};
}

enum class device_code : std::uint8_t { none, marked, unmarked };

/// What an object, a program or a shared library holds. `size` is that of the regular file at `path`.
inline device_code device_code_in(const char* path, std::size_t size, std::string_view mark) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return device_code::none;
  void* const bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (bytes == MAP_FAILED) return device_code::none;
  const std::string_view names = section_names({static_cast<const char*>(bytes), size});
  const auto has = [&](std::string_view name) { return names.find(name) != names.npos; };
  const device_code found = has(mark)                                    ? device_code::marked
                            : has(".nv_fatbin") || has("__nv_relfatbin") ? device_code::unmarked
                                                                         : device_code::none;
  munmap(bytes, size);
  return found;
}

} // namespace culprit::checked_build
