#include "runtime/support/loaded_objects.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers.
namespace culprit::runtime {
namespace {

bool holds_address_of_symbol(const ElfW(Rela) & relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
#if defined(__x86_64__)
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
#error "culprit runs on x86-64 and AArch64, as CUDA does."
#endif
}

bool is_read_only(const ElfW(Phdr) & segment) {
  return segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R;
}

} // namespace

loaded_object::loaded_object(const dl_phdr_info& info) : info_(info) {
  for (const auto& segment : segments())
    if (segment.p_type == PT_DYNAMIC) dynamic_ = reinterpret_cast<const ElfW(Dyn)*>(info.dlpi_addr + segment.p_vaddr);
}

ElfW(Xword) loaded_object::value_of(ElfW(Sxword) tag) const {
  for (const auto* entry = dynamic_; entry && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

template <class T> const T* loaded_object::table(ElfW(Sxword) tag) const {
  // glibc turns these offsets into addresses, except where the dynamic section is read-only.
  const ElfW(Addr) value = value_of(tag);
  return reinterpret_cast<const T*>(value && value < info_.dlpi_addr ? value + info_.dlpi_addr : value);
}

std::string_view loaded_object::soname() const {
  return value_of(DT_SONAME) ? table<char>(DT_STRTAB) + value_of(DT_SONAME) : "";
}

std::vector<std::string_view> loaded_object::needed() const {
  std::vector<std::string_view> names;
  for (const auto* entry = dynamic_; entry && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_NEEDED) names.emplace_back(table<char>(DT_STRTAB) + entry->d_un.d_val);
  return names;
}

void loaded_object::for_each_import(const std::function<void(std::string_view, void**)>& visit) const {
  const auto* const symbols = table<ElfW(Sym)>(DT_SYMTAB);
  const char* const names = table<char>(DT_STRTAB);
  const auto visit_table = [&](ElfW(Sxword) start, ElfW(Sxword) bytes, size_t skipped) {
    for (const auto& relocation :
         std::span(table<ElfW(Rela)>(start), value_of(bytes) / sizeof(ElfW(Rela))).subspan(skipped)) {
      if (!holds_address_of_symbol(relocation)) continue;
      const auto& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_shndx == SHN_UNDEF)
        visit(names + symbol.st_name, reinterpret_cast<void**>(info_.dlpi_addr + relocation.r_offset));
    }
  };
  // The relocations that name no symbol come first, and a large library has a million.
  visit_table(DT_RELA, DT_RELASZ, value_of(DT_RELACOUNT));
  visit_table(DT_JMPREL, DT_PLTRELSZ, 0);
}

bool loaded_object::redirect(void** slot, void* target) const {
  const auto page_of = [](ElfW(Addr) address) { return address & -static_cast<ElfW(Addr)>(getpagesize()); };
  const ElfW(Addr) page = page_of(reinterpret_cast<ElfW(Addr)>(slot));
  // The loader makes this segment read-only once it has relocated it, but for a last page that the segment does not fill.
  const bool is_protected = std::ranges::any_of(segments(), [&](const auto& segment) {
    const ElfW(Addr) start = info_.dlpi_addr + segment.p_vaddr;
    return segment.p_type == PT_GNU_RELRO && page_of(start) <= page && page < page_of(start + segment.p_memsz);
  });
  if (is_protected && mprotect(reinterpret_cast<void*>(page), getpagesize(), PROT_READ | PROT_WRITE) != 0) return false;
  std::atomic_ref(*slot).store(target);
  if (is_protected) mprotect(reinterpret_cast<void*>(page), getpagesize(), PROT_READ);
  return true;
}

size_t loaded_object::read_only_bytes() const {
  size_t bytes = 0;
  for (const auto& segment : segments()) bytes += is_read_only(segment) ? segment.p_filesz : 0;
  return bytes;
}

// AddressSanitizer would object to memmem() reading the gaps that it leaves between constants.
[[gnu::no_sanitize("address")]] bool loaded_object::contains_text(std::string_view text) const {
  for (const auto& segment : segments()) {
    if (!is_read_only(segment)) continue;
    const char* const start = reinterpret_cast<const char*>(info_.dlpi_addr + segment.p_vaddr);
    for (size_t at = 0; at + text.size() <= segment.p_filesz; ++at) {
      size_t equal = 0;
      while (equal < text.size() && start[at + equal] == text[equal]) ++equal;
      if (equal == text.size()) return true;
    }
  }
  return false;
}

void for_each_loaded_object(const std::function<void(const loaded_object&)>& visit) {
  using visitor = std::function<void(const loaded_object&)>;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* call) { return (*static_cast<visitor*>(call))(loaded_object(*info)), 0; },
      const_cast<visitor*>(&visit));
}

unsigned long long count_of_loads() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) { return *static_cast<unsigned long long*>(out) = info->dlpi_adds, 1; },
      &count);
  return count;
}

unsigned long long count_of_unloads() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) { return *static_cast<unsigned long long*>(out) = info->dlpi_subs, 1; },
      &count);
  return count;
}

} // namespace culprit::runtime
// NOLINTEND(performance-no-int-to-ptr)
