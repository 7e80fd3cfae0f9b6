// Makes Make and Ninja rebuild what an earlier build left without this build's checks. To them, a file with device code and without
// the mark seems older than its sources. The file itself is not touched.
#include "common/checked_build.h"
#include "common/compiler_names.h"

#include <cerrno>
#include <cstdlib>
#include <dlfcn.h>

namespace culprit::checked_build {
namespace {

/// Ninja takes 0 to mean that the file does not exist.
constexpr timespec long_ago{1, 0};

void age_if_stale(const char* path, struct stat& status) {
  if (!is_build_tool(program_invocation_name) || !S_ISREG(status.st_mode)) return;
  const char *const mark = std::getenv(mark_variable), *const log = std::getenv(log_variable);
  const char* const start = std::getenv(start_variable);
  // What this build has written keeps its time, even without the mark, or what depends on it might not be remade.
  if (!mark || !log || !start || modification_time(status) >= std::strtoll(start, nullptr, 10)) return;
  const device_code found = device_code_in(path, status.st_size, mark);
  if (found == device_code::marked) add_to_log(log, event::marked_file, path);
  if (found == device_code::unmarked) status.st_mtim = long_ago;
}

/// Calls the function that the one called `name` hides. Before glibc 2.33, a version number comes first.
template <class... Version>
int call_next(void*& next, const char* name, const char* path, struct stat* status, Version... version) {
  void* function = __atomic_load_n(&next, __ATOMIC_RELAXED);
  if (!function) __atomic_store_n(&next, function = dlsym(RTLD_NEXT, name), __ATOMIC_RELAXED);
  const int result =
      reinterpret_cast<int (*)(Version..., const char*, struct stat*)>(function)(version..., path, status);
  if (result == 0) age_if_stale(path, *status);
  return result;
}

} // namespace

// The symbols are named apart from the functions, since glibc's header declares some of them, in ways that differ by version.
#define CULPRIT_HIDE_STAT(name)                                                                                        \
  [[gnu::visibility("default")]] int hide_##name(const char* path, struct stat* status) asm(#name);                    \
  int hide_##name(const char* path, struct stat* status) {                                                             \
    static void* next = nullptr;                                                                                       \
    return call_next(next, #name, path, status);                                                                       \
  }                                                                                                                    \
  [[gnu::visibility("default")]] int hide_x##name(int version, const char* path,                                       \
                                                  struct stat* status) asm("__x" #name);                               \
  int hide_x##name(int version, const char* path, struct stat* status) {                                               \
    static void* next = nullptr;                                                                                       \
    return call_next(next, "__x" #name, path, status, version);                                                        \
  }
CULPRIT_HIDE_STAT(stat)
CULPRIT_HIDE_STAT(stat64)

} // namespace culprit::checked_build
