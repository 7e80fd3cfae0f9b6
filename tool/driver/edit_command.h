// The commands that the launcher runs in place of the user's.
#pragma once

#include "tool/driver/installation.h"
#include "tool/driver/toolchain.h"
#include "tool/support/process.h"
#include "tool/support/unit_result.h"

namespace culprit::tool {

/// A source and the rewritten files that stand in for it.
struct replacement {
  /// As on the command line.
  std::string source;
  std::string folder;
  const unit_result* unit = nullptr;

  std::string path() const { return folder + "/" + unit->files.front().path; }
};

/// The user's command with these sources replaced, culprit's headers on its search path and, if it links, the runtime.
/// `-run` is left out, since a program's failure must not look like the compiler's.
process edit_command(const invocation& call, llvm::ArrayRef<replacement> replaced, const installation& parts);

enum class trial_scope : std::uint8_t { whole, device_code };

/// A command that compiles only `path`, in the place of `source` and with the user's options, and writes nothing but `object`.
process trial_command(const invocation& call, const std::string& source, const std::string& path,
                      const installation& parts, const std::string& object, trial_scope scope);

} // namespace culprit::tool
