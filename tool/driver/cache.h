// The cache folder.
//
//   results/KEY   what instrument() returned for a request, and the digests of the files that it read
//   units/DIGEST  rewritten files, for the compiler. Named by their contents, so ccache sees the same paths each time
//   probes/KEY    what a compiler said about itself
//   pch/          the toolkit's headers, precompiled
//   builds/NAME   an empty folder for each run of Make or Ninja that has been given a note
//
// Every file is written atomically, and any writer's version of it will do, so nothing is locked. Each is checked against a
// digest before it is used, so a damaged one is a miss.
#pragma once

#include "llvm/ADT/Twine.h"

#include <chrono>
#include <cstdint>
#include <string>

namespace culprit::tool {

/// Absolute. CULPRIT_CACHE_DIR, else the user's cache folder, else a private one among the temporary files. Empty if
/// none of them can be written.
const std::string& cache_folder();

/// Protects an entry from eviction for a while.
void mark_used(const llvm::Twine& entry);

/// Removes the entries used longest ago until the rest fit in `bytes`, but none that was used within `grace`.
void evict(llvm::StringRef folder, std::uint64_t bytes, std::chrono::seconds grace);

/// Applies CULPRIT_CACHE_MB, unless that was done in the last few minutes.
void trim_cache();

} // namespace culprit::tool
