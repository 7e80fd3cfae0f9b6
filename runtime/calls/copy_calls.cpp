// Copies and fills. Some of them are waits, and a failed copy has a size and a direction to report.
#include "runtime/calls/handlers.h"
#include "runtime/calls/run_wait.h"
#include "runtime/gpu/pointers.h"
#include "runtime/process/units.h"
#include "runtime/report/values.h"
#include "runtime/support/log.h"

namespace culprit::runtime {
namespace {

transfer_direction direction_of(const culprit_call& copy) {
  switch (copy.kind) {
  case cudaMemcpyHostToDevice: return transfer_direction::to_device;
  case cudaMemcpyDeviceToHost: return transfer_direction::to_host;
  case cudaMemcpyDeviceToDevice: return transfer_direction::on_device;
  case cudaMemcpyDefault: break;
  default: return transfer_direction::unknown;
  }
  if (!copy.to || !copy.from) return transfer_direction::unknown;
  const bool to_device = is_device_memory(*copy.cudart, copy.to),
             from_device = is_device_memory(*copy.cudart, copy.from);
  if (to_device) return from_device ? transfer_direction::on_device : transfer_direction::to_device;
  return from_device ? transfer_direction::to_host : transfer_direction::unknown;
}

/// Under --bounds an allocation is padded, and is kept after its free. So cudart would no longer refuse these.
bool leaves_allocation(const culprit_call& call) {
  allocation_table& allocations = state().allocations;
  const auto fits = [&](const void* start) {
    return allocations.fits_allocation(backend_of(*call.cudart), start, call.bytes);
  };
  return call.is_linear && any_unit_checks_bounds && !(fits(call.to) && fits(call.from));
}

/// Traces the copy, makes it through `copy`, and notes its failure for a report.
cudaError_t trace_and_copy(thread_state& thread, culprit_call& call, const std::function<cudaError_t()>& copy) {
  if (is_on(option_id::trace_transfers) || logs(log_level::trace))
    log(log_level::errors, call.name + std::string(": ") + bytes_text(call.bytes) + direction_text(direction_of(call)));
  const cudaError_t status = leaves_allocation(call) ? set_last_error(*call.cudart, cudaErrorInvalidValue) : copy();
  if (status != cudaSuccess) thread.last_call = {call.name, status, call.bytes, direction_of(call)};
  return status;
}

/// While no kernel can have failed, it is not worth asking whether a copy or a fill is a wait.
bool may_have_failure() {
  if (!state().has_launched.load(std::memory_order_relaxed)) return false;
  const std::lock_guard lock(state().ledger_mutex);
  return state().has_open_failure || state().history.has_checked_launches();
}

/// The driver finishes such a copy before it returns, though it was asked to queue it.
bool waits_though_queued(const culprit_call& copy) {
  if (copy.bytes == 0 || !copy.to ||
      (copy.kind != cudaMemcpyDeviceToHost && copy.kind != cudaMemcpyDefault && copy.kind != cudaMemcpyHostToHost))
    return false;
  const cudaMemoryType target = memory_type_of(*copy.cudart, copy.to);
  if (target == cudaMemoryTypeUnregistered) return true;
  if (target == cudaMemoryTypeManaged) return copy.kind == cudaMemcpyDeviceToHost;
  return target == cudaMemoryTypeHost && copy.from && !is_device_memory(*copy.cudart, copy.from);
}

cudaError_t copy_and_wait(thread_state& thread, culprit_call& call, wait_plan plan) {
  const named_stream on(thread, call);
  plan.stream = &on;
  plan.queues_work = true;
  return run_wait(thread, *call.cudart, plan,
                  [&] { return trace_and_copy(thread, call, [&] { return call.invoke(&call); }); });
}

} // namespace

namespace handle {

cudaError_t copies(thread_state& thread, culprit_call& call) {
  // Only a copy to the host is sure to have waited.
  const bool settles = call.kind == cudaMemcpyDeviceToHost && call.bytes > 0;
  const auto involves_host = [&] {
    const transfer_direction direction = direction_of(call);
    return direction == transfer_direction::to_host || direction == transfer_direction::to_device;
  };
  return copy_and_wait(thread, call,
                       {.settles = settles, .locks_driver = call.bytes > 0 && may_hang() && involves_host()});
}

cudaError_t copies_between_devices(thread_state& thread, culprit_call& call) {
  u64 devices = 0;
  for (const int device : call.peer_devices) devices |= u64{1} << static_cast<unsigned>(device) % 64;
  return copy_and_wait(thread, call, {.covers_context = true, .covered_devices = devices, .settles = false});
}

cudaError_t queues_copy(thread_state& thread, culprit_call& call) {
  const bool may_wait =
      call.kind != cudaMemcpyHostToDevice && call.kind != cudaMemcpyDeviceToDevice && may_have_failure();
  if (may_wait && !named_stream(thread, call).is_in_seen_capture() && waits_though_queued(call))
    return copy_and_wait(thread, call, {.settles = false, .locks_driver = may_hang(), .settles_if_idle = true});
  return trace_and_copy(thread, call, [&] { return queue_work(thread, call); });
}

cudaError_t queues_work(thread_state& thread, culprit_call& call) {
  return leaves_allocation(call) ? set_last_error(*call.cudart, cudaErrorInvalidValue) : queue_work(thread, call);
}

cudaError_t fills(thread_state& thread, culprit_call& call) {
  const cudaMemoryType target = may_have_failure() ? memory_type_of(*call.cudart, call.to) : cudaMemoryTypeDevice;
  if ((target != cudaMemoryTypeHost && target != cudaMemoryTypeManaged) || leaves_allocation(call))
    return queues_work(thread, call);
  const named_stream on(thread, call);
  return run_wait(thread, *call.cudart, {.stream = &on, .settles = false, .queues_work = true},
                  [&] { return call.invoke(&call); });
}

} // namespace handle
} // namespace culprit::runtime
