// How the copies of the runtime in a process find each other. Each binary has an ELF note that leads to its engine. Unlike a
// symbol, a note cannot be hidden by a version script or --exclude-libs, or be out of scope under RTLD_LOCAL.
#pragma once

#include "culprit/detail/abi.h"

#include <cstdint>
#include <cstring>
#include <link.h>

namespace culprit::runtime {

/// The note is named "culprit", and its type is the interface's version. Its contents are the distance from there to the engine.
/// Returns null if the object has no engine of this version.
inline const culprit_engine* engine_in(const dl_phdr_info& object) {
  for (int i = 0; i < object.dlpi_phnum; ++i) {
    const ElfW(Phdr) & segment = object.dlpi_phdr[i];
    if (segment.p_type != PT_NOTE) continue;
    const auto padded = [&](std::size_t size) {
      return segment.p_align == 8 ? (size + 7) / 8 * 8 : (size + 3) / 4 * 4;
    };
    const char* const notes = reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr); // NOLINT(*-int-to-ptr)
    for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const char* const name = notes + at + sizeof note;
      const std::size_t contents = padded(at + sizeof note + note.n_namesz);
      if (note.n_type == culprit_interface_version && note.n_namesz == sizeof "culprit" &&
          !std::strcmp(name, "culprit"))
        return reinterpret_cast<const culprit_engine*>(notes + contents +
                                                       *reinterpret_cast<const std::int32_t*>(notes + contents));
      at = padded(contents + note.n_descsz);
    }
  }
  return nullptr;
}

} // namespace culprit::runtime
