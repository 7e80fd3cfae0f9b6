#include "runtime/sim/launch.h"

#include "runtime/sim/diagnosis.h"

#include <cstdio>
#include <cstring>
#include <utility>

namespace culprit::sim {
namespace {

constexpr cudaError_t bad_shape = CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;

bool is_within(extent size, extent limit) {
  return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

/// A launch in code that was not rewritten gets no report, so this is all that the user may see.
void print_refusal(kernel& code, const std::string& why) {
  if (!std::exchange(code.was_refused, true)) std::fprintf(stderr, "culprit: %s\n", why.c_str());
}

cudaError_t refuse(kernel& code) {
  host_thread::current().unsupported = code.unsupported;
  print_refusal(code, describe_unsupported(*code.unsupported));
  return cudaErrorNotSupported;
}

} // namespace

cudaError_t load_kernel(session& s, const void* stub, kernel*& found) {
  found = s.all.code.find_kernel(stub);
  if (!found) return stub ? cudaErrorInvalidResourceHandle : cudaErrorInvalidDeviceFunction;
  if (!found->code) {
    print_refusal(*found, "the simulator cannot run " + demangle(found->mangled_name) +
                              ", because its object was built for a GPU; compile its source again with --sim");
    return cudaErrorNoKernelImageForDevice;
  }
  return s.all.code.load(*found, s.gpu.ordinal) ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t check_shape(const kernel& code, const launch_shape& shape, int device) {
  if (!is_within(shape.grid, hardware::max_grid) || !is_within(shape.block, hardware::max_block)) return bad_shape;
  const u64 threads = volume(shape.block);
  if (threads > hardware::max_threads) return bad_shape;
  if (threads > code.max_threads() || code.static_shared > hardware::default_shared) return cudaErrorInvalidValue;
  if (shape.dynamic_shared > code.max_dynamic_shared(device)) return cudaErrorInvalidValue;
  if (shape.is_cooperative &&
      volume(shape.grid) > u64{code.occupancy(threads, shape.dynamic_shared)} * hardware::multiprocessors)
    return cudaErrorCooperativeLaunchTooLarge;
  return cudaSuccess;
}

cudaError_t prepare_launch(session& s, const cudaKernelNodeParams& asked, bool is_cooperative, work& prepared) {
  kernel* code = nullptr;
  if (const cudaError_t error = load_kernel(s, asked.func, code)) return error;
  if (code->unsupported) return refuse(*code);
  const dim3 blocks = asked.gridDim, threads = asked.blockDim;
  kernel_launch launch{
      code,
      asked.func,
      {{blocks.x, blocks.y, blocks.z}, {threads.x, threads.y, threads.z}, asked.sharedMemBytes, is_cooperative}};
  if (const cudaError_t error = check_shape(*code, launch.shape, s.gpu.ordinal)) return error;
  if (!asked.kernelParams && code->code->parameters.count != 0) return cudaErrorInvalidValue;
  launch.parameters.resize(code->parameter_bytes());
  void* const* argument = asked.kernelParams;
  for (const parameter& place : code->code->parameters)
    std::memcpy(&launch.parameters[place.offset], *argument++, place.size);
  prepared = std::move(launch);
  return cudaSuccess;
}

} // namespace culprit::sim
