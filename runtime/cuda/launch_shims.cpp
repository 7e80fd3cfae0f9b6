// The shims round cudart's launches. They remember, and never throw or wait.
#include "runtime/core/values.h"
#include "runtime/cuda/allocations.h"
#include "runtime/cuda/deliver.h"
#include "runtime/cuda/graphs.h"
#include "runtime/cuda/kernel_names.h"
#include "runtime/cuda/pointers.h"
#include "runtime/cuda/twins.h"

namespace culprit::runtime {
namespace {

struct launch_request {
  const void* function;
  dim3 grid, block;
  void** arguments;
  size_t shared_bytes;
  cudaStream_t stream;
  bool is_graph = false;
};

bool is_pointer_parameter(std::string_view type) {
  for (const std::string_view qualifier : {" restrict", " volatile", " const"})
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  return type.ends_with('*');
}

void find_bad_argument(const launch_request& request, launch_note& note) {
  const function_name& name = name_of_kernel(request.function);
  const u64 known_pointers = name.parameters.empty() ? traits_of_kernel(name.unqualified, 0).pointer_parameters : 0;
  for (size_t i = 0; request.arguments && i < std::max<size_t>(name.parameters.size(), 64); ++i) {
    const bool is_pointer =
        i < name.parameters.size() ? is_pointer_parameter(name.parameters[i]) : known_pointers >> i & 1;
    const void* pointer = is_pointer ? *static_cast<const void**>(request.arguments[i]) : nullptr;
    if (!pointer || device_can_reach(pointer)) continue;
    note.bad_argument = i + 1;
    note.bad_pointer = pointer;
    return;
  }
}

[[gnu::noinline]] void trace(const launch& made) {
  log(log_level::errors,
      "launch " + std::to_string(made.number) + ": " +
          (made.is_graph ? "a graph"
                         : name_of_kernel(made.function).full + "<<<" + index_text(made.grid) + ", " +
                               index_text(made.block) + ", " + std::to_string(made.shared_bytes) + ">>>") +
          " on device " + std::to_string(made.device) + ", stream " +
          value_text(detail::pointer_value, reinterpret_cast<u64>(made.stream), ""));
}

template <class Launch> cudaError_t remembered(const launch_request& request, Launch launch_for_real) {
  thread_state& thread = this_thread();
  const option_values& option = options();
  const int ordinal = current_device();
  ensure_bound(ordinal);
  if (any_unit_checks_bounds()) publish_allocations(ordinal);

  launch_note& note = thread.last_launch;
  note = {};
  note.is_fresh = true;
  launch& made = note.made;
  made.function = request.function;
  made.stream = request.stream;
  made.stream_key = key_of_stream(request.stream, ordinal, thread.id);
  made.label_number = thread.label_number;
  made.shared_bytes = request.shared_bytes;
  made.grid = {request.grid.x, request.grid.y, request.grid.z};
  made.block = {request.block.x, request.block.y, request.block.z};
  made.thread = thread.id;
  made.device = ordinal;
  made.is_graph = request.is_graph;
  const bool will_wait = option.check.load(std::memory_order_relaxed) == check_mode::sync;
  thread.may_check_soon.store(true, std::memory_order_relaxed);
  std::unique_lock<std::timed_mutex> in_order;
  if (will_wait && !request.is_graph) in_order = submit_in_order();
  // Until it is known to need no stamp, the lack of one shows that it has not started.
  made.is_in_order = made.is_stamped = in_order.owns_lock();
  remember_launch(made);
  if (option.trace_kernels.load(std::memory_order_relaxed) ||
      option.log.load(std::memory_order_relaxed) == log_level::trace)
    trace(made);
  if (option.validate_args.load(std::memory_order_relaxed) && !request.is_graph) find_bad_argument(request, note);

  if (note.bad_argument) {
    consume_last_error();
    note.status = thread.owed_error = cudaErrorInvalidValue;
  } else {
    if (in_order) stamp_if_twin(made);
    note.status = launch_for_real();
  }
  // A capture that began out of sight matters only to a check that would wait.
  note.is_captured =
      note.status == cudaSuccess && (will_wait || any_capture_open()) && is_capturing(request.stream).value_or(false);
  mark_submitted(made, note.status == cudaSuccess && !note.is_captured);
  if (note.is_captured) add_captured_launch(made);
  return note.status;
}

} // namespace
} // namespace culprit::runtime

using namespace culprit::runtime;

#define CULPRIT_LAUNCH_SHIM(name, handle, per_thread)                                                                  \
  extern "C" cudaError_t __wrap_##name(handle function, dim3 grid, dim3 block, void** arguments, size_t shared,        \
                                       cudaStream_t stream) {                                                          \
    return remembered({function, grid, block, arguments, shared, explicit_stream(stream, per_thread)},                 \
                      [&] { return __real_##name(function, grid, block, arguments, shared, stream); });                \
  }
CULPRIT_LAUNCH_SHIM(__cudaLaunchKernel, cudaKernel_t, false)
CULPRIT_LAUNCH_SHIM(__cudaLaunchKernel_ptsz, cudaKernel_t, true)
CULPRIT_LAUNCH_SHIM(cudaLaunchKernel, const void*, false)
CULPRIT_LAUNCH_SHIM(cudaLaunchKernel_ptsz, const void*, true)
CULPRIT_LAUNCH_SHIM(cudaLaunchCooperativeKernel, const void*, false)
CULPRIT_LAUNCH_SHIM(cudaLaunchCooperativeKernel_ptsz, const void*, true)

#define CULPRIT_EXTENDED_LAUNCH_SHIM(name, per_thread)                                                                 \
  extern "C" cudaError_t __wrap_##name(const cudaLaunchConfig_t* config, const void* function, void** arguments) {     \
    const auto launch_for_real = [&] { return __real_##name(config, function, arguments); };                           \
    if (!config) return launch_for_real();                                                                             \
    return remembered({function, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes,               \
                       explicit_stream(config->stream, per_thread)},                                                   \
                      launch_for_real);                                                                                \
  }
CULPRIT_EXTENDED_LAUNCH_SHIM(cudaLaunchKernelExC, false)
CULPRIT_EXTENDED_LAUNCH_SHIM(cudaLaunchKernelExC_ptsz, true)

#define CULPRIT_GRAPH_LAUNCH_SHIM(name, per_thread)                                                                    \
  extern "C" cudaError_t __wrap_##name(cudaGraphExec_t graph, cudaStream_t stream) {                                   \
    return remembered({graph, {}, {}, nullptr, 0, explicit_stream(stream, per_thread), true},                          \
                      [&] { return __real_##name(graph, stream); });                                                   \
  }
CULPRIT_GRAPH_LAUNCH_SHIM(cudaGraphLaunch, false)
CULPRIT_GRAPH_LAUNCH_SHIM(cudaGraphLaunch_ptsz, true)
