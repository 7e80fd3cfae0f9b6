#include "runtime/gpu/driver.h"

#include <atomic>
#include <cuda.h>
#include <dlfcn.h>
#include <iterator>
#include <sys/uio.h>
#include <unistd.h>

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
.visible .entry culprit_trap() { trap; }
.visible .entry culprit_stamp(.param .u64 stamp) {
  .reg .u64 %to, %id;
  ld.param.u64 %to, [stamp];
  mov.u64 %id, %gridid;
  st.volatile.u64 [%to], %id;
  membar.sys;
  ret;
}
.visible .entry culprit_gate(.param .u64 word, .param .u32 closed) {
  .reg .u64 %from;
  .reg .u32 %closed, %seen;
  .reg .pred %is_equal;
  ld.param.u64 %from, [word];
  ld.param.u32 %closed, [closed];
again:
  ld.volatile.u32 %seen, [%from];
  setp.eq.u32 %is_equal, %seen, %closed;
  @%is_equal bra again;
  setp.eq.u32 %is_equal, %seen, 0xffffffff;
  @%is_equal trap;
  ret;
}
)ptx";

/// Each by the name that the driver exports.
#define CULPRIT_DRIVER_FUNCTIONS(each)                                                                                 \
  each(cuCtxGetId) each(cuCtxGetCurrent) each(cuCtxSetCurrent) each(cuCtxGetDevice) each(cuDevicePrimaryCtxGetState)   \
      each(cuDevicePrimaryCtxRetain) each(cuDevicePrimaryCtxRelease_v2) each(cuPointerGetAttribute)                    \
          each(cuModuleLoadData) each(cuModuleGetFunction) each(cuLaunchKernel) each(cuPointerGetAttributes)           \
              each(cuDeviceGetAttribute)

struct driver_functions {
#define CULPRIT_MEMBER(name) decltype(::name)* name;
  CULPRIT_DRIVER_FUNCTIONS(CULPRIT_MEMBER)
#undef CULPRIT_MEMBER
  /// Null before CUDA 12.4.
  CUresult (*cuFuncGetParamInfo)(CUfunction, size_t index, size_t* offset, size_t* size);
};

/// Null until cudart has loaded the driver, and for one older than CUDA 12's.
const driver_functions* driver() {
  static constinit std::atomic<const driver_functions*> loaded = nullptr;
  if (const driver_functions* functions = loaded.load(std::memory_order_acquire)) [[likely]]
    return functions;
  void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return nullptr;
  driver_functions found{};
#define CULPRIT_LOOK_UP(name)                                                                                          \
  found.name = reinterpret_cast<decltype(found.name)>(dlsym(library, #name));                                          \
  if (!found.name) return nullptr;
  CULPRIT_DRIVER_FUNCTIONS(CULPRIT_LOOK_UP)
#undef CULPRIT_LOOK_UP
  found.cuFuncGetParamInfo = reinterpret_cast<decltype(found.cuFuncGetParamInfo)>(dlsym(library, "cuFuncGetParamInfo"));
  return loaded = new driver_functions(found);
}

std::uint64_t current_id() {
  unsigned long long id = 0;
  const driver_functions* functions = driver();
  // The driver's own ids may start at 0.
  return functions && functions->cuCtxGetId(nullptr, &id) == CUDA_SUCCESS ? id + 1 : 0;
}

bool describe_current(culprit_context* context) {
  CUcontext handle = nullptr;
  if (!driver() || driver()->cuCtxGetCurrent(&handle) != CUDA_SUCCESS || !handle) return false;
  unsigned long long unused = 0;
  if (driver()->cuCtxGetId(nullptr, &unused) == CUDA_ERROR_CONTEXT_IS_DESTROYED) return false;
  *context = {current_id(), handle, 0};
  driver()->cuCtxGetDevice(&context->device);
  return true;
}

bool is_primary() {
  culprit_context current{};
  unsigned flags = 0;
  int is_active = 0;
  CUcontext primary = nullptr;
  // Retaining a primary context that is not active would create it.
  if (!describe_current(&current) || driver()->cuDevicePrimaryCtxGetState(current.device, &flags, &is_active) ||
      !is_active || driver()->cuDevicePrimaryCtxRetain(&primary, current.device))
    return false;
  driver()->cuDevicePrimaryCtxRelease_v2(current.device);
  return primary == current.handle;
}

bool is_still_pinned(const void* pinned) {
  unsigned long long id = 0;
  return driver()->cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, reinterpret_cast<CUdeviceptr>(pinned)) !=
         CUDA_ERROR_INVALID_VALUE;
}

std::intptr_t enter(const culprit_context* context) {
  CUcontext previous = nullptr;
  driver()->cuCtxGetCurrent(&previous);
  if (previous != context->handle) driver()->cuCtxSetCurrent(static_cast<CUcontext>(context->handle));
  return reinterpret_cast<std::intptr_t>(previous);
}

void leave(std::intptr_t previous) {
  const auto wanted = reinterpret_cast<CUcontext>(previous); // NOLINT(performance-no-int-to-ptr)
  CUcontext current = nullptr;
  driver()->cuCtxGetCurrent(&current);
  // Setting a null context pops the thread's stack, which was empty before enter().
  if (current != wanted) driver()->cuCtxSetCurrent(wanted);
}

culprit_region describe_address(std::uint64_t address) {
  culprit_region region{};
  unsigned is_managed = 0, can_be_shared = 0, type = 0;
  CUmemoryPool pool = nullptr;
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_BUFFER_ID,     CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                  CU_POINTER_ATTRIBUTE_RANGE_SIZE,    CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                  CU_POINTER_ATTRIBUTE_IS_MANAGED,    CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                  CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
  void* answers[] = {
      &region.id, &region.base, &region.size, &type, &is_managed, &can_be_shared, static_cast<void*>(&pool)};
  if (!driver() || driver()->cuPointerGetAttributes(std::size(wanted), wanted, answers, address) || !type) return {};
  region.is_pooled = pool;
  // Of device memory, what cuMemAlloc gives can be shared with other processes in the old way, and what cuMemMap gives cannot.
  region.is_one_object =
      (is_managed || pool || (can_be_shared && type == CU_MEMORYTYPE_DEVICE)) && address - region.base < region.size;
  return region;
}

bool is_only_the_hosts(std::uint64_t address, int device) {
  int reaches_pageable = 1;
  if (driver()) driver()->cuDeviceGetAttribute(&reaches_pageable, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
  // The address space round the device's allocations is mapped too, but cannot be read.
  char byte = 0;
  const iovec to{&byte, 1}, from{reinterpret_cast<void*>(address), 1}; // NOLINT(performance-no-int-to-ptr)
  return !reaches_pageable && process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

size_t parameter_size(const culprit_cudart* cudart, const void* host_function, size_t index) {
  cudaFunction_t function = nullptr;
  size_t offset = 0, size = 0;
  if (!driver() || !driver()->cuFuncGetParamInfo || !cudart->cudaGetFuncBySymbol ||
      cudart->cudaGetFuncBySymbol(&function, host_function))
    return 0;
  return driver()->cuFuncGetParamInfo(function, index, &offset, &size) == CUDA_SUCCESS ? size : 0;
}

struct own_kernels {
  CUfunction trap = nullptr, stamp = nullptr, gate = nullptr;
};

void* load_kernels() {
  CUmodule module = nullptr;
  if (driver()->cuModuleLoadData(&module, culprit_own_kernels_image) &&
      driver()->cuModuleLoadData(&module, portable_source))
    return nullptr;
  auto* const kernels = new own_kernels();
  driver()->cuModuleGetFunction(&kernels->trap, module, "culprit_trap");
  driver()->cuModuleGetFunction(&kernels->stamp, module, "culprit_stamp");
  driver()->cuModuleGetFunction(&kernels->gate, module, "culprit_gate");
  return kernels;
}

bool launch(void* kernels, CUfunction own_kernels::* kernel, cudaStream_t stream, void** arguments) {
  const CUfunction function = kernels ? static_cast<own_kernels*>(kernels)->*kernel : nullptr;
  return function &&
         driver()->cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr) == CUDA_SUCCESS;
}

bool launch_stamp(void* kernels, cudaStream_t stream, std::uint64_t* stamp) {
  void* arguments[] = {&stamp};
  return launch(kernels, &own_kernels::stamp, stream, arguments);
}

bool launch_gate(void* kernels, cudaStream_t stream, const std::uint32_t* word, std::uint32_t closed) {
  void* arguments[] = {&word, &closed};
  return launch(kernels, &own_kernels::gate, stream, arguments);
}

bool launch_trap(void* kernels, cudaStream_t stream) { return launch(kernels, &own_kernels::trap, stream, nullptr); }

} // namespace

constinit const culprit_backend driver_backend = {.current_id = current_id,
                                                  .describe_current = describe_current,
                                                  .is_primary = is_primary,
                                                  .is_still_pinned = is_still_pinned,
                                                  .enter = enter,
                                                  .leave = leave,
                                                  .load_kernels = load_kernels,
                                                  .launch_stamp = launch_stamp,
                                                  .launch_gate = launch_gate,
                                                  .launch_trap = launch_trap,
                                                  .describe_address = describe_address,
                                                  .is_only_the_hosts = is_only_the_hosts,
                                                  .parameter_size = parameter_size,
                                                  .describe_fault = [](int) -> const char* { return nullptr; },
                                                  .configure = [](const culprit_simulator_options*) {},
                                                  .send_findings_through = nullptr,
                                                  .has_other_ways_to_wait = true,
                                                  .runs_while_waited_for = false,
                                                  .shared = nullptr};

} // namespace culprit::runtime
