#include "runtime/report/object_file.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <link.h>
#include <span>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace culprit::runtime {
namespace {

/// An object starts with its headers and its build id, which the loader does not change.
constexpr size_t identifying_bytes = 1024;

/// Empty if `count` of them do not fit in `image` at `offset`.
template <class T> std::span<const T> array_in(std::string_view image, size_t offset, size_t count) {
  if (offset > image.size() || count > (image.size() - offset) / sizeof(T)) return {};
  return {reinterpret_cast<const T*>(image.data() + offset), count};
}

std::span<const ElfW(Shdr)> sections_of(std::string_view image) {
  const auto header = array_in<ElfW(Ehdr)>(image, 0, 1);
  if (header.empty()) return {};
  return array_in<ElfW(Shdr)>(image, header[0].e_shoff, header[0].e_shnum);
}

/// The string at `offset` in the section numbered `table`, or empty.
std::string_view string_in(std::string_view image, size_t table, size_t offset) {
  const auto sections = sections_of(image);
  if (table >= sections.size()) return {};
  const auto strings = array_in<char>(image, sections[table].sh_offset, sections[table].sh_size);
  if (offset >= strings.size()) return {};
  return {&strings[offset], strnlen(&strings[offset], strings.size() - offset)};
}

} // namespace

object_file::object_file(const char* path, const void* loaded_at) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  struct stat status{};
  void* const bytes =
      fstat(descriptor, &status) ? MAP_FAILED : mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (bytes == MAP_FAILED) return;
  mapped_ = {static_cast<const char*>(bytes), static_cast<size_t>(status.st_size)};
  if (mapped_.starts_with(std::string_view(static_cast<const char*>(loaded_at), identifying_bytes))) image_ = mapped_;
}

object_file::~object_file() {
  if (!mapped_.empty()) munmap(const_cast<char*>(mapped_.data()), mapped_.size());
}

std::string object_file::symbol_at(std::uintptr_t offset) const {
  for (const auto& table : sections_of(image_)) {
    if (table.sh_type != SHT_SYMTAB) continue;
    for (const auto& symbol : array_in<ElfW(Sym)>(image_, table.sh_offset, table.sh_size / sizeof(ElfW(Sym))))
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && offset - symbol.st_value < symbol.st_size)
        return std::string(string_in(image_, table.sh_link, symbol.st_name));
  }
  return "";
}

bool object_file::has_debug_information() const {
  return std::ranges::any_of(sections_of(image_), [&](const auto& section) {
    const size_t names = array_in<ElfW(Ehdr)>(image_, 0, 1)[0].e_shstrndx;
    const std::string_view name = string_in(image_, names, section.sh_name);
    return name == ".debug_line" || name == ".zdebug_line" || name == ".gnu_debuglink";
  });
}

} // namespace culprit::runtime
