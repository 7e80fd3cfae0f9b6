#include "runtime/report/frameworks.h"

#include "common/options.h"

namespace culprit::runtime {
namespace {

/// Each list has blanks between its items.
struct framework {
  std::string_view name;
  /// How the file names of its libraries start, what the paths of its headers hold, and how its functions' names start.
  std::string_view objects, folders, functions;
};

constexpr framework frameworks[] = {
    {"culprit", "libculprit_python.so", "/include/culprit/", "culprit::"},
    {"PyTorch", "libtorch.so libtorch_ libc10.so libc10_", "/torch/include/", "at:: c10:: torch::"},
    {"Python", "python3 libpython3 _ctypes. libffi.so libffi-", "/include/pybind11/ /include/python3",
     "_Py PyEval_ PyObject_ PyRun_ pybind11::"},
    {"Thrust", "", "/include/thrust/ /cccl/thrust/ /thrust/detail/ /thrust/system/", "thrust::"},
    {"CUB", "", "/include/cub/ /cccl/cub/ /cub/detail/ /cub/device/", "cub::"},
    {"CUDA", "libcudart libcuda.so",
     "/include/cuda_runtime.h /include/crt/ /include/cuda/std/ /cccl/cuda/ .cudafe1.stub.c",
     "cuda::std:: __cudart __device_stub__"},
    {"the C++ library", "libstdc++.so libc++.so", "/include/c++/", "std:: __gnu_cxx:: execute_native_thread_routine"},
    {"the C library", "libc.so libpthread.so ld-linux", "", "__libc_ start_thread"}};

/// The first framework that has an item in its `list` which passes `test`.
std::string_view find_framework(std::string_view framework::* list, const auto& test) {
  for (const framework& one : frameworks)
    for (std::string_view rest = one.*list; !rest.empty();)
      if (test(take_until(rest, " "))) return one.name;
  return {};
}

} // namespace

std::string_view framework_of_object(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  // Python's program may have no version in its name.
  if (name == "python") return "Python";
  return find_framework(&framework::objects, [&](std::string_view start) { return name.starts_with(start); });
}

std::string_view framework_of(const caller& call) {
  // The file decides where it is known, since a program may put code of its own into a framework's namespace.
  if (!call.file.empty())
    return find_framework(&framework::folders,
                          [&](std::string_view folder) { return call.file.find(folder) != std::string::npos; });
  const std::string_view object = std::string_view(call.address).substr(0, call.address.rfind('+'));
  if (const std::string_view name = framework_of_object(object); !name.empty()) return name;
  return find_framework(&framework::functions,
                        [&](std::string_view start) { return call.function.starts_with(start); });
}

bool has_own_line(std::span<const caller> calls) {
  return std::ranges::any_of(calls,
                             [](const caller& call) { return !call.file.empty() && framework_of(call).empty(); });
}

} // namespace culprit::runtime
