#include "runtime/cuda/kernel_names.h"

#include "runtime/core/shared.h"
#include "runtime/cuda/real.h"

#include <mutex>
#include <optional>
#include <unordered_map>

namespace culprit::runtime {
namespace {

struct kernel_entry {
  const char* symbol = nullptr;
  std::optional<function_name> parsed;
};

struct name_table {
  std::mutex mutex;
  std::unordered_map<const void*, kernel_entry> by_function;
  std::unordered_map<const void*, const void*> function_by_handle;
};

name_table& names() { return shared<name_table, shared_slot::kernel_names>(); }

} // namespace

const void* host_function_of(const void* function) {
  const std::lock_guard lock(names().mutex);
  const auto found = names().function_by_handle.find(function);
  return found == names().function_by_handle.end() ? function : found->second;
}

const function_name& name_of_kernel(const void* function) {
  function = host_function_of(function);
  const std::lock_guard lock(names().mutex);
  kernel_entry& entry = names().by_function[function];
  if (!entry.parsed) entry.parsed = parse_symbol(entry.symbol ? entry.symbol : "");
  return *entry.parsed;
}

} // namespace culprit::runtime

using namespace culprit::runtime;

extern "C" void __wrap___cudaRegisterFunction(void** module, const char* function, char* device_function,
                                              const char* name, int limit, uint3* thread, uint3* block,
                                              dim3* block_size, dim3* grid_size, int* warp_size) {
  __real___cudaRegisterFunction(module, function, device_function, name, limit, thread, block, block_size, grid_size,
                                warp_size);
  const std::lock_guard lock(names().mutex);
  names().by_function[function].symbol = name;
}

extern "C" cudaError_t __wrap___cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  const cudaError_t status = __real___cudaGetKernel(kernel, function);
  if (status != cudaSuccess) return status;
  const std::lock_guard lock(names().mutex);
  names().function_by_handle[*kernel] = function;
  return status;
}
