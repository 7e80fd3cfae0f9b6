// What comes of rewriting a unit, which is one source file with everything that it includes: the new files, and a list of what
// was found. A *site* is a place in the source that culprit checks, such as an assert or a launch.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace culprit::tool {

struct position {
  /// As `__FILE__` and `__LINE__` give them.
  std::string file;
  unsigned line = 0, column = 0;

  std::string key() const { return file + ":" + std::to_string(line) + ":" + std::to_string(column); }
};

/// `unchecked` is for an access of a form that --bounds cannot check. Unlike a site that is left alone, it draws no warning.
enum class site_status : std::uint8_t { instrumented, compiled_out, left_alone, unchecked };

struct listed_site {
  position where;
  /// "assert", "trap", "throw", "device_launch", "bounds", "launch", "call" or "enqueue".
  std::string kind;
  std::string function;
  /// An assert's condition, a launch's kernel, a call's function.
  std::string text;
  site_status status = site_status::instrumented;
  /// For a site that is left alone or unchecked: why.
  std::string reason;
  /// For a site left alone: its line of source, to show under the warning.
  std::string source_line;
  /// For a launch or a call that may not throw: why. Otherwise empty.
  std::string no_throw_reason = {};
};

struct listed_kernel {
  position where;
  std::string name;
  bool survives = true;
  /// Otherwise: why a thread may not leave it.
  std::string reason;
  /// False if it can run no check of culprit's.
  bool reaches_site = false;
  /// False for a template that this unit never instantiates, of which only the text can be judged.
  bool is_instantiated = true;
};

struct output_file {
  /// Relative to the unit's own folder.
  std::string path;
  std::string contents;
  /// The absolute path of the file that this is a copy of. Empty for a generated file.
  std::string original;
  /// That file as the compiler would have named it.
  std::string spelling;
};

struct unit_result {
  /// The first is the one to compile, with `-I include_dir` added. It has the source's own base name. Empty when the
  /// source is already rewritten, and is to be compiled as it is.
  std::vector<output_file> files;
  std::vector<listed_site> sites;
  std::vector<listed_kernel> kernels;
  /// The unqualified names of the kernels that reach a site and have no launch bounds, so that their registers can be limited.
  std::vector<std::string> limitable_kernels;
  /// The user's device code has asserts, and NDEBUG has turned them all off.
  bool drops_every_assert = false;
  /// The result holds for as long as these files are unchanged, and none of the absent ones appears. Absolute paths.
  std::vector<std::string> inputs, absent;
};

} // namespace culprit::tool
