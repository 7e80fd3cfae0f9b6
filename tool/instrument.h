// The boundary between the commands and the compiler proper.
//
// A *unit* is one source file with everything it includes. instrument() takes a unit through three stages: scan (Clang
// passes, to plain data), plan (what to do at each site) and emit (the edited text). It reads the unit's files and writes
// nothing but precompiled headers; the driver decides where the result goes.
#pragma once

#include "llvm/Support/Error.h"

#include <cstdint>
#include <string>
#include <vector>

namespace culprit::tool {

/// The OPTIONS of the command line that change the rewritten text.
struct rewrite_options {
  bool bounds = false;
  bool keep_asserts = false;
  /// Globs of files that are left as they are, without a warning.
  std::vector<std::string> excludes;
  /// Run-time options to compile in.
  std::string defaults;
};

struct toolkit {
  /// Holds bin/nvcc and nvvm/.
  std::string root;
  /// Holds cuda_runtime.h.
  std::string include_dir;
  int major = 0, minor = 0, build = 0;
};

/// The compiler that will build the result. The parse imitates it.
enum class dialect : std::uint8_t { nvcc, clang, opencl };

/// For the kernels of one unqualified name, unless they have launch bounds.
struct register_limit {
  std::string kernel;
  unsigned registers = 0;
};

struct unit_request {
  /// As spelled on the command line, because `__FILE__` repeats the spelling.
  std::string source;
  /// Absolute. What relative paths are relative to.
  std::string directory;
  dialect language = dialect::nvcc;
  /// `-Idir`, `-isystem dir`, `-iquote dir`, `-Dname=value`, `-Uname` and `-include file`, in order and as Clang takes
  /// them; also whatever else defines macros: `-O2`, `-fopenmp`, `-fno-exceptions`, `-fno-rtti`, `-march=...`.
  std::vector<std::string> parse_args;
  /// Such as "c++17" or "CL2.0". Empty for the compiler's default.
  std::string standard;
  /// The virtual architectures, such as 90. Empty for the compiler's default.
  std::vector<int> architectures;
  /// What targets such as sm_90a define, each as `__CUDA_ARCH__` and then the option: "900-D__CUDA_ARCH_FEAT_SM90_ALL".
  std::vector<std::string> feature_macros;
  bool relocatable = false;
  bool link_time_optimized = false;
  bool extended_lambda = false;
  bool relaxed_constexpr = false;
  bool device_debug = false;
  bool per_thread_stream = false;
  toolkit cuda;
  /// The host compiler's `__GNUC__` and `__GNUC_MINOR__`, or 0 where it is not GCC.
  int gcc_major = 0, gcc_minor = 0;
  /// The folder of the host compiler's libgcc.a, which leads to its C++ headers. Empty to let Clang choose.
  std::string gcc_install_dir;

  rewrite_options options;
  /// False drops operand values from asserts: the driver's second try when the instrumented compile fails.
  bool capture_operands = true;
  std::vector<register_limit> register_limits;

  /// Holds Clang's own headers, under include/.
  std::string resource_dir;
  /// Holds culprit/culprit.h.
  std::string include_dir;
  /// Where precompiled headers may be kept. Empty for nowhere.
  std::string cache_dir;
};

struct position {
  /// As `__FILE__` and `__LINE__` give them.
  std::string file;
  unsigned line = 0, column = 0;
};

enum class site_status : std::uint8_t { instrumented, compiled_out, left_alone };

struct listed_site {
  position where;
  /// "assert", "trap", "throw", "device_launch", "bounds", "launch", "call" or "enqueue".
  std::string kind;
  std::string function;
  /// An assert's condition, a launch's kernel, a call's function.
  std::string text;
  site_status status = site_status::instrumented;
  /// For a site left alone: why. Each such site is a warning.
  std::string reason;
  /// For a site left alone: its line of source, to show under the warning.
  std::string source_line;
};

struct listed_kernel {
  position where;
  std::string name;
  bool survives = true;
  /// Otherwise: why a thread may not leave it.
  std::string reason;
};

/// Inline assembly that a kernel can reach, outside the toolkit's headers, other than `trap;`.
struct listed_assembly {
  position where;
  std::string text;
};

/// An `#include` in the user's files of a header that is not the user's.
struct listed_include {
  position where;
  /// As spelled, without the brackets or quotes.
  std::string header;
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
  /// source is already rewritten or excluded, and is to be compiled as it is.
  std::vector<output_file> files;
  std::vector<listed_site> sites;
  std::vector<listed_kernel> kernels;
  std::vector<listed_assembly> assembly;
  std::vector<listed_include> library_includes;
  /// The result holds for as long as these files are unchanged, and none of the absent ones appears. Absolute paths.
  std::vector<std::string> inputs, absent;
};

/// Fails, with a one-line reason, if the unit cannot be parsed. Safe to call from several threads at once.
llvm::Expected<unit_result> instrument(const unit_request& request);

} // namespace culprit::tool
