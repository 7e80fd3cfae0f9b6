// Gives a binary that holds a copy of the engine the note that engine_note.h reads. One source of the binary includes it.
#pragma once

#include "runtime/interface/engine_note.h"

static_assert(culprit_interface_version == 5, "the note's type is the version");
asm(".pushsection .note.culprit, \"a\", %note\n"
    ".balign 4\n"
    ".long 8, 4, 5\n"
    ".asciz \"culprit\"\n"
    ".hidden culprit_own_engine\n"
    ".long culprit_own_engine - .\n"
    ".popsection");

namespace culprit::runtime {

/// The first binary that was loaded has the process's engine. Binaries with an engine are never unloaded.
inline const culprit_engine* find_process_engine() {
  const culprit_engine* first = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* found) -> int {
        return (*static_cast<const culprit_engine**>(found) = engine_in(*object)) != nullptr;
      },
      &first);
  return first;
}

} // namespace culprit::runtime
