// All that decides how a unit is rewritten. A *unit* is one source file with everything that it includes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace culprit::tool {

/// The OPTIONS of the command line that change the rewritten text.
struct rewrite_options {
  bool bounds = false;
  bool nan = false, inf = false, overflow = false;
  bool callers = false;
  bool keep_asserts = false;
  /// Globs of files that are left as they are, without a warning.
  std::vector<std::string> excludes;
  /// Run-time options to compile in.
  std::string defaults;

  bool checks_floats() const { return nan || inf; }
  bool checks_arithmetic() const { return checks_floats() || overflow; }
  /// Whether ordinary expressions are sites, and not only those that a name such as `assert` shows.
  bool checks_expressions() const { return bounds || checks_arithmetic(); }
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

/// The most registers that the kernels of one unqualified name may use. It does not apply to one with launch bounds.
struct register_limit {
  std::string kernel;
  unsigned registers = 0;
};

/// How nvcc runs the host compiler to preprocess a source for one of its passes, less the source, the output, and the
/// project's own macros and folders.
struct preprocessor_command {
  /// `__CUDA_ARCH__`, or 0 for the host.
  int architecture = 0;
  std::vector<std::string> words;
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
  /// Only for nvcc. Where a target and its specific form, such as sm_90 and sm_90a, are both built, the second's comes first.
  std::vector<preprocessor_command> preprocessors;
  bool relocatable = false;
  bool link_time_optimized = false;
  bool extended_lambda = false;
  bool relaxed_constexpr = false;
  bool device_debug = false;
  bool per_thread_stream = false;
  toolkit cuda;
  /// Changes whenever the host compiler is replaced.
  std::string host_compiler_stamp;
  /// The folder of the host compiler's libgcc.a, which leads to its C++ headers. Empty to let Clang choose.
  std::string gcc_install_dir;

  rewrite_options options;
  /// False drops operand values from asserts: the driver's second try when the instrumented compile fails.
  bool capture_operands = true;
  /// False leaves out include/culprit/detail/pytorch.h, for a release of PyTorch with which it does not compile.
  bool follows_tensors = true;
  std::vector<register_limit> register_limits;

  /// Holds Clang's own headers, under include/.
  std::string resource_dir;
  /// Holds culprit/culprit.h.
  std::string include_dir;
  /// The cache, for precompiled headers and the compilers' answers. Empty if there is none.
  std::string cache_dir;
};

} // namespace culprit::tool
