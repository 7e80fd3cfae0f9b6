#include "tool/scan/arguments.h"

#include "tool/scan/prelude.h"
#include "tool/support/files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <set>

namespace culprit::tool {
namespace {

using llvm::StringRef;

bool takes_value(StringRef argument) {
  return llvm::is_contained({"-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include"}, argument);
}

/// The request's arguments, each option joined with its value.
std::vector<std::string> joined_arguments(const unit_request& request) {
  std::vector<std::string> joined;
  for (size_t i = 0; i < request.parse_args.size(); ++i) {
    joined.push_back(request.parse_args[i]);
    if (takes_value(joined.back()) && i + 1 < request.parse_args.size()) joined.back() += request.parse_args[++i];
  }
  return joined;
}

/// Whether the toolkit's or the system's headers may depend on `argument`.
bool is_common(StringRef argument) {
  if (argument.consume_front("-D") || argument.consume_front("-U"))
    return argument.starts_with("_") || argument.starts_with("CUDA_") || argument.starts_with("NDEBUG");
  return argument.starts_with("-f") || argument.starts_with("-m") || argument.starts_with("-O");
}

void add_cuda_arguments(const unit_request& request, int architecture, std::vector<std::string>& arguments) {
  const toolkit& cuda = request.cuda;
  const auto add = [&](std::initializer_list<std::string> more) { llvm::append_range(arguments, more); };
  std::string standard = request.standard.empty() ? "gnu++17" : request.standard;
  if (StringRef(standard).starts_with("c++")) standard.replace(0, 1, "gnu");
  if (standard == "gnu++03") standard = "gnu++11";
  add({"-xcuda", "-nocudainc", "-nocudalib", "--cuda-path=/", "-std=" + standard, "-fdelayed-template-parsing"});
  add({"-Xclang", "-target-sdk-version=12.8", "-Xclang", "-fcuda-allow-variadic-functions", "-fpermissive"});
  // The target only decides which of Clang's builtins exist, so it is the same for every architecture.
  add({"--cuda-gpu-arch=sm_90", "--cuda-feature=+ptx87", architecture ? "--cuda-device-only" : "--cuda-host-only"});
  if (architecture) add({"-U__CUDA_ARCH__", "-D__CUDA_ARCH__=" + std::to_string(architecture)});
  // What a target such as sm_90a defines.
  for (const std::string& word : host_preprocessor(request, architecture))
    if (word.starts_with("-D__CUDA_ARCH_") && !word.starts_with("-D__CUDA_ARCH__") &&
        !word.starts_with("-D__CUDA_ARCH_LIST"))
      add({word});
  if (!request.gcc_install_dir.empty()) add({"--gcc-install-dir=" + request.gcc_install_dir});
  add({"-isystem", first_include_dir.str(), "-isystem", request.resource_dir + "/include/cuda_wrappers"});
  add({"-isystem", cuda.include_dir, "-isystem", cuda.include_dir + "/cccl", "-isystem", request.include_dir});
  // GCC's own folder has omp.h.
  if (!request.gcc_install_dir.empty()) add({"-idirafter", request.gcc_install_dir + "/include"});
  add({"-idirafter", last_include_dir.str(), "-D_CG_CLUSTER_INTRINSICS_AVAILABLE", "-D_ALLOW_UNSUPPORTED_LIBCPP"});

  if (request.relocatable) add({"-fgpu-rdc", "-D__CUDACC_RDC__=1"});
  if (request.extended_lambda) add({"-DCULPRIT_EXTENDED_LAMBDA"});
  if (request.relaxed_constexpr) add({"-D__CUDACC_RELAXED_CONSTEXPR__=1"});
  if (request.device_debug) add({"-D__CUDACC_DEBUG__=1"});
  if (request.per_thread_stream) add({"-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1"});
  if (request.options.keep_asserts) add({"-DCULPRIT_KEEP_ASSERTS"});
}

/// Whether the headers in `folder` are a library's, although it is given with -I.
bool is_library_folder(StringRef folder, const unit_request& request) {
  if (folder.contains("/site-packages/") || folder.contains("/dist-packages/")) return true;
  // include/culprit/detail/pytorch.h includes PyTorch's own headers, so a copy of one would define its classes again.
  return request.options.bounds &&
         llvm::sys::fs::exists(absolute_path(folder, request.directory) + "/c10/cuda/CUDACachingAllocator.h");
}

} // namespace

std::vector<std::string> common_arguments(const unit_request& request, int architecture) {
  std::vector<std::string> arguments = {
      "clang",           "-fsyntax-only",       "-w",
      "-ferror-limit=0", "-fno-spell-checking", "-resource-dir=" + request.resource_dir};
  if (request.language == dialect::opencl) {
    const std::string standard = request.standard.empty() ? "CL2.0" : request.standard;
    llvm::append_range(arguments, std::vector<std::string>{"-xcl", "--target=spir64", "-cl-std=" + standard});
  } else {
    add_cuda_arguments(request, architecture, arguments);
  }
  for (const std::string& argument : joined_arguments(request)) {
    if (argument == "-fopenmp")
      arguments.emplace_back("-D_OPENMP=201511");
    else if (is_common(argument))
      arguments.push_back(argument);
  }
  return arguments;
}

std::vector<std::string> host_preprocessor(const unit_request& request, int architecture) {
  const auto found = llvm::find_if(
      request.preprocessors, [&](const preprocessor_command& command) { return command.architecture == architecture; });
  if (found == request.preprocessors.end()) return {};
  std::vector<std::string> words = found->words;
  for (const std::string& argument : joined_arguments(request))
    if (is_common(argument) && (argument.starts_with("-D") || argument.starts_with("-U"))) words.push_back(argument);
  return words;
}

std::vector<std::string> project_arguments(const unit_request& request) {
  std::vector<std::string> arguments;
  if (request.language == dialect::nvcc) {
    const toolkit& cuda = request.cuda;
    std::vector<std::string> list;
    for (const int architecture : std::set<int>(request.architectures.begin(), request.architectures.end()))
      list.push_back(std::to_string(architecture * 10));
    arguments = {"-D__CUDACC_VER_MAJOR__=" + std::to_string(cuda.major),
                 "-D__CUDACC_VER_MINOR__=" + std::to_string(cuda.minor),
                 "-D__CUDACC_VER_BUILD__=" + std::to_string(cuda.build),
                 "-D__CUDA_API_VER_MAJOR__=" + std::to_string(cuda.major),
                 "-D__CUDA_API_VER_MINOR__=" + std::to_string(cuda.minor),
                 "-D__CUDA_ARCH_LIST__=" + (list.empty() ? "750" : llvm::join(list, ","))};
  }
  for (const std::string& argument : joined_arguments(request)) {
    if (is_common(argument)) continue;
    if (StringRef(argument).starts_with("-I") && is_library_folder(StringRef(argument).drop_front(2), request))
      arguments.push_back("-isystem" + argument.substr(2));
    else
      arguments.push_back(argument);
  }
  return arguments;
}

} // namespace culprit::tool
