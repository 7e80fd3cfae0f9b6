#include "tool/driver/notes.h"

#include "common/compiler_names.h"
#include "tool/driver/cache.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

#include <unistd.h>
#include <utility>

namespace culprit::tool {
namespace {

/// The id and start time of the outermost Make or Ninja that has run this command, with only shells between. Empty for none.
std::string build_name() {
  // The fields of /proc/ID/stat that follow the program's name, counted from 0.
  constexpr size_t parent_field = 1, start_field = 19;
  std::string name;
  for (std::string process = std::to_string(getppid());;) {
    const auto status = llvm::MemoryBuffer::getFileAsStream("/proc/" + process + "/stat");
    if (!status) return name;
    const auto [program, rest] = (*status)->getBuffer().split('(').second.rsplit(") ");
    llvm::SmallVector<llvm::StringRef> fields;
    rest.split(fields, ' ');
    if (fields.size() <= start_field) return name;
    if (is_build_tool(program))
      name = process + "-" + fields[start_field].str();
    else if (!llvm::is_contained({"sh", "bash", "dash"}, program))
      return name;
    process = fields[parent_field];
  }
}

/// True for one of the commands of a build.
bool is_first_in_build() {
  const std::string build = build_name(), folder = cache_folder() + "/builds";
  if (build.empty() || cache_folder().empty() || llvm::sys::fs::create_directories(folder)) return true;
  return llvm::sys::fs::create_directory(folder + "/" + build, /*IgnoreExisting=*/false) != std::errc::file_exists;
}

} // namespace

void note_dropped_asserts(llvm::StringRef source, const unit_result& unit) {
  static bool has_asked = false;
  if (!unit.drops_every_assert || std::exchange(has_asked, true) || !is_first_in_build()) return;
  llvm::errs() << llvm::formatv("{0}: note: culprit: NDEBUG turns off every device assert of this source; "
                                "--keep-asserts (in CMake, KEEP_ASSERTS) keeps them, and --no-notes hides this note\n",
                                source)
                      .str();
}

} // namespace culprit::tool
