#include "runtime/cuda/own_kernels.h"

#include "runtime/sim/hooks.h"

#include <atomic>
#include <cuda.h>
#include <dlfcn.h>

asm(".pushsection .rodata\n"
    ".balign 16\n"
    ".hidden culprit_own_kernels_image\n"
    "culprit_own_kernels_image: .incbin \"own_kernels.fatbin\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char culprit_own_kernels_image[];

namespace culprit::runtime {
namespace {

/// For a driver that cannot read the image. It takes longer, since the driver must compile it.
constexpr const char* portable_source = R"ptx(.version 6.0
.target sm_50
.address_size 64
.visible .entry culprit_end_context() { trap; }
.visible .entry culprit_stamp(.param .u64 stamp, .param .u64 launch) {
  .reg .u64 %to, %value;
  ld.param.u64 %to, [stamp];
  mov.u64 %value, %gridid;
  st.volatile.u64 [%to+8], %value;
  membar.sys;
  ld.param.u64 %value, [launch];
  st.volatile.u64 [%to], %value;
  ret;
}
)ptx";

} // namespace

void own_kernels::load() {
  // Only the driver that cudart has loaded.
  void* const driver = culprit_sim_fault ? nullptr : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!driver) return;
  auto* const load_module = reinterpret_cast<decltype(cuModuleLoadData)*>(dlsym(driver, "cuModuleLoadData"));
  auto* const get_function = reinterpret_cast<decltype(cuModuleGetFunction)*>(dlsym(driver, "cuModuleGetFunction"));
  CUmodule module = nullptr;
  if (!load_module || !get_function) return;
  if (load_module(&module, culprit_own_kernels_image) && load_module(&module, portable_source)) return;
  const auto find = [&](const char* name) {
    CUfunction function = nullptr;
    return get_function(&function, module, name) == CUDA_SUCCESS ? function : nullptr;
  };
  end_context_ = find("culprit_end_context");
  stamp_ = find("culprit_stamp");
  launch_kernel_ = dlsym(driver, "cuLaunchKernel");
}

bool own_kernels::launch(void* function, void** arguments, cudaStream_t stream) const {
  auto* const launch_kernel = reinterpret_cast<decltype(cuLaunchKernel)*>(launch_kernel_);
  return launch_kernel && function &&
         launch_kernel(static_cast<CUfunction>(function), 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr) ==
             CUDA_SUCCESS;
}

bool own_kernels::end_context(cudaStream_t stream) const { return launch(end_context_, nullptr, stream); }

bool own_kernels::stamp(grid_stamp* stamp, grid_stamp* on_device, std::uint64_t number, cudaStream_t stream) const {
  void* arguments[] = {&on_device, &number};
  if (!culprit_sim_take_grid_id) return launch(stamp_, arguments, stream);
  std::atomic_ref(stamp->grid_id).store(culprit_sim_take_grid_id());
  std::atomic_ref(stamp->launch).store(number);
  return true;
}

} // namespace culprit::runtime
