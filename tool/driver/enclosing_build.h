// The launcher's part in a checked build. common/checked_build.h says what that is.
#pragma once

#include "common/checked_build.h"
#include "tool/command_line/compiler_command.h"
#include "tool/command_line/options.h"

#include <map>
#include <set>

namespace culprit::tool {

/// The paths of a log, by event.
using build_log = std::map<checked_build::event, std::set<std::string>>;

llvm::Expected<build_log> read_build_log(const std::string& path);

class enclosing_build {
public:
  /// The checked build that has started this process, or null. The first call keeps this process's children out of it.
  static const enclosing_build* of_this_process();

  const std::string& mark() const { return mark_; }
  llvm::Error apply_options(tool_options& options) const;

  /// Fails if the command links an object with device code that this build has neither checked nor made.
  llvm::Error refuse_stale_objects(const compiler_command& command, const tool_options& options) const;

  /// For a command that has succeeded. `fallen_back` are the sources that it compiled as they are.
  void add_to_log(const compiler_command& command, const tool_options& options, const word_list& fallen_back) const;

private:
  std::string options_, mark_, log_;
};

} // namespace culprit::tool
