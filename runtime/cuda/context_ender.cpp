#include "runtime/cuda/context_ender.h"

#include "runtime/sim/hooks.h"

#include <cuda.h>
#include <dlfcn.h>

asm(".pushsection .rodata\n"
    ".balign 16\n"
    ".hidden culprit_end_context_image\n"
    "culprit_end_context_image: .incbin \"end_context.fatbin\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char culprit_end_context_image[];

namespace culprit::runtime {
namespace {

/// For a driver that cannot read the image. It takes longer, since the driver must compile it.
constexpr const char* portable_source = ".version 6.0\n.target sm_50\n.address_size 64\n"
                                        ".visible .entry culprit_end_context() { trap; }\n";

/// Null unless cudart has loaded the driver.
template <class Function> Function* driver_function(const char* name) {
  void* const driver = culprit_sim_fault ? nullptr : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return driver ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
}

} // namespace

void context_ender::load() {
  auto* const load_module = driver_function<decltype(cuModuleLoadData)>("cuModuleLoadData");
  auto* const get_function = driver_function<decltype(cuModuleGetFunction)>("cuModuleGetFunction");
  if (!load_module || !get_function) return;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  if (load_module(&module, culprit_end_context_image) && load_module(&module, portable_source)) return;
  if (get_function(&function, module, "culprit_end_context") == CUDA_SUCCESS) function_ = function;
}

bool context_ender::launch(cudaStream_t stream) const {
  auto* const launch_kernel = function_ ? driver_function<decltype(cuLaunchKernel)>("cuLaunchKernel") : nullptr;
  return launch_kernel && launch_kernel(static_cast<CUfunction>(function_), 1, 1, 1, 1, 1, 1, 0, stream, nullptr,
                                        nullptr) == CUDA_SUCCESS;
}

} // namespace culprit::runtime
