#include "runtime/report/call_stack.h"

#include "runtime/support/basics.h"
#include "runtime/support/locks.h"
#include "runtime/support/names.h"

#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <map>
#include <span>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

namespace culprit::runtime {
namespace {

constexpr size_t max_frames = 12;

/// Empty if `count` of them do not fit in `file` at `offset`.
template <class T> std::span<const T> array_in(std::string_view file, size_t offset, size_t count) {
  if (offset > file.size() || count > (file.size() - offset) / sizeof(T)) return {};
  return {reinterpret_cast<const T*>(file.data() + offset), count};
}

std::string symbol_in_image(std::string_view file, std::uintptr_t offset) {
  const auto header = array_in<ElfW(Ehdr)>(file, 0, 1);
  if (header.empty() || !file.starts_with(ELFMAG)) return "";
  const auto sections = array_in<ElfW(Shdr)>(file, header[0].e_shoff, header[0].e_shnum);
  for (const auto& table : sections) {
    if (table.sh_type != SHT_SYMTAB || table.sh_link >= sections.size()) continue;
    const auto names = array_in<char>(file, sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size);
    for (const auto& symbol : array_in<ElfW(Sym)>(file, table.sh_offset, table.sh_size / sizeof(ElfW(Sym))))
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && offset - symbol.st_value < symbol.st_size &&
          symbol.st_name < names.size())
        return {&names[symbol.st_name], strnlen(&names[symbol.st_name], names.size() - symbol.st_name)};
  }
  return "";
}

/// dladdr() knows only exported symbols, and a program exports few.
std::string symbol_in_file(const char* path, std::uintptr_t offset) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return "";
  struct stat status{};
  void* image =
      fstat(descriptor, &status) ? MAP_FAILED : mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (image == MAP_FAILED) return "";
  std::string symbol = symbol_in_image({static_cast<const char*>(image), static_cast<size_t>(status.st_size)}, offset);
  munmap(image, status.st_size);
  return symbol;
}

caller describe_frame(const char* return_address) {
  Dl_info info{};
  link_map* object = nullptr;
  if (!dladdr1(return_address - 1, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP)) return {};
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(return_address - 1) - object->l_addr;
  const std::string symbol =
      info.dli_sname ? info.dli_sname : symbol_in_file(*object->l_name ? object->l_name : "/proc/self/exe", offset);
  char hexadecimal[24];
  std::snprintf(hexadecimal, sizeof hexadecimal, "+0x%zx", offset);
  return {parse_symbol(symbol.c_str()).full, "", 0, info.dli_fname + std::string(hexadecimal)};
}

struct known_frames {
  std::map<const char*, caller> by_address;
};

caller describe_frame_once(const char* return_address) {
  std::unique_lock lock(tables_mutex);
  auto& known = immortal<known_frames>().by_address;
  if (const auto found = known.find(return_address); found != known.end()) return found->second;
  // dladdr() takes the dynamic loader's lock, whose holder may be registering a unit.
  lock.unlock();
  const caller described = describe_frame(return_address);
  lock.lock();
  return known[return_address] = described;
}

} // namespace

std::vector<caller> host_callers(const void* return_address) {
  std::vector<const char*> frames = {static_cast<const char*>(return_address)};
  struct unwinding {
    std::vector<const char*>& frames;
    bool has_left_runtime = false;
  } state{frames};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& [frames, has_left_runtime] = *static_cast<unwinding*>(argument);
        const auto* address =
            reinterpret_cast<const char*>(_Unwind_GetIP(context)); // NOLINT(performance-no-int-to-ptr)
        if (has_left_runtime && address) frames.push_back(address);
        has_left_runtime = has_left_runtime || address == frames.front();
        return frames.size() < max_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &state);

  std::vector<caller> callers;
  for (const char* frame : frames) {
    const caller described = describe_frame_once(frame);
    if (described.address.empty() || described.address.find("/libc.so") != std::string::npos) break;
    callers.push_back(described);
    if (described.function == "main") break;
  }
  return callers;
}

} // namespace culprit::runtime
