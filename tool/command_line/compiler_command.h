// A compiler's command line as plain data. nvcc_command.h and host_command.h make one.
#pragma once

#include "tool/support/shell.h"

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace culprit::tool {

/// The last thing that a command does.
enum class phase : std::uint8_t {
  link,
  /// `-lib`.
  archive,
  /// `-dlink`.
  device_link,
  /// `-c`, `-dc`, `-dw`.
  object,
  /// `-ptx`, `-cubin`, `-fatbin`, `-ltoir`, `-cuda`, `-S`.
  intermediate,
  /// `-E`, `-M`, `-MM`, `-optix-ir`, `--version`, `--dryrun`...: nothing that the runtime could ever watch.
  other,
};

enum class argument_kind : std::uint8_t {
  option,
  /// An option that is not in the table.
  unknown,
  cuda_source,
  /// C or C++.
  host_source,
  /// An object, a library, anything else.
  other_input,
};

struct argument {
  argument_kind kind = argument_kind::option;
  /// For an option: nvcc's long name for it, without dashes, such as "include-path". For an input: its path.
  std::string name;
  /// An option's values, with nvcc's lists split at their commas, and `-Xcompiler` split into the host compiler's words.
  word_list values;
  /// As spelled.
  word_list words;
  /// Where `words` start in compiler_command::given. Empty if they came from an options file or the environment.
  std::optional<std::size_t> index;

  bool is_input() const { return kind != argument_kind::option && kind != argument_kind::unknown; }
};

struct compiler_command {
  /// The words after the compiler's name.
  word_list given;
  /// In the order in which the compiler sees them, with options files and flags from the environment expanded.
  std::vector<argument> arguments;
  phase last_phase = phase::link;

  /// Options are asked for by argument::name.
  bool has(llvm::StringRef option) const;
  /// The values of every use of the option, in order.
  word_list values(llvm::StringRef option) const;
  /// The last of them, or `otherwise`.
  std::string value(llvm::StringRef option, llvm::StringRef otherwise = "") const;
  /// The paths of the inputs of one kind.
  word_list inputs(argument_kind kind) const;
  /// Whether device code is relocatable: `-dc`, `-rdc=true`, or what implies that.
  bool relocatable() const;
  /// Whether any of it is kept for link-time optimisation: `-dlto`, or a target such as lto_90.
  bool optimizes_at_link() const;
};

/// The words that the host compiler gets as they are: `-Xcompiler`'s, and options that nvcc does not know.
word_list host_words(const compiler_command& command);

/// What an input is, given the value of `-x`, which may be empty.
argument_kind kind_of_input(llvm::StringRef path, llvm::StringRef language);

} // namespace culprit::tool
