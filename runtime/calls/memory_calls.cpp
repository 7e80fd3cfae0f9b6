// Allocations and frees. A failed allocation has a size to report, a free is a wait, and --bounds tracks both.
#include "runtime/calls/handlers.h"
#include "runtime/calls/run_wait.h"
#include "runtime/gpu/pointers.h"
#include "runtime/process/contexts.h"
#include "runtime/process/libraries.h"
#include "runtime/process/memory_watch.h"

namespace culprit::runtime {
namespace {

/// Under --bounds it keeps one allocation's end, and a little beyond, from being the next one's start.
constexpr size_t padding_bytes = 256;

/// A prebuilt library's allocations are left as they are.
bool tracks(const culprit_call& call) { return any_unit_checks_bounds && !call.cudart->is_redirected; }

void track(thread_state& thread, const culprit_call& call, size_t bytes, size_t padding, object_kind kind) {
  if (const context_state* context = current_context(thread, *call.cudart))
    state().allocations.track(*context, *call.result, bytes, padding, kind);
  publish_if_urgent();
  thread.last_allocation = *call.result;
}

void untrack(const culprit_call& call, bool is_on_stream) {
  state().allocations.untrack(backend_of(*call.cudart), call.to, is_on_stream);
  publish_if_urgent();
}

bool empty_quarantine(thread_state& thread, const culprit_cudart& cudart) {
  const context_state* context = current_context(thread, cudart);
  return context && state().allocations.empty_quarantine(*context);
}

cudaError_t allocate(thread_state& thread, culprit_call& call, object_kind kind,
                     const std::function<cudaError_t()>& make) {
  const size_t bytes = call.bytes;
  const bool is_tracked = tracks(call) && bytes > 0 && !(bytes >> detail::size_bits);
  const size_t padding = is_tracked && state().allocations.can_afford(bytes, padding_bytes) ? padding_bytes : 0;
  call.bytes += padding;
  const cudaError_t older = is_tracked ? call.cudart->cudaPeekAtLastError() : cudaSuccess;
  cudaError_t status = make();
  if (status == cudaErrorMemoryAllocation && is_tracked && empty_quarantine(thread, *call.cudart)) {
    set_last_error(*call.cudart, older ? older : owed_error);
    status = make();
  }
  if (status != cudaSuccess)
    thread.last_call = {call.name, status, bytes};
  else if (is_tracked)
    track(thread, call, bytes, padding, kind);
  return status;
}

cudaError_t free_or_quarantine(thread_state& thread, culprit_call& call) {
  allocation_table& allocations = state().allocations;
  // A wait for the device would break a capture, which cudaFree itself does not.
  const context_state* waitable =
      call.to && !state().has_open_capture ? current_context(thread, *call.cudart) : nullptr;
  const allocation_table::free_plan plan = allocations.plan_free(backend_of(*call.cudart), call.to, waitable);
  if (plan == allocation_table::free_plan::refuse) return set_last_error(*call.cudart, cudaErrorInvalidValue);
  if (plan == allocation_table::free_plan::give_back) return publish_if_urgent(), call.invoke(&call);
  // As cudaFree would. Until then, kernels that are under way may use the block.
  if (const cudaError_t status = call.cudart->cudaDeviceSynchronize()) return status;
  allocations.quarantine(*call.cudart, call.to);
  publish_if_urgent();
  thread.last_allocation = call.to;
  return cudaSuccess;
}

/// The driver waits for the whole context before it frees most kinds of memory, but not all.
cudaError_t wait_and_free(thread_state& thread, culprit_call& call, const std::function<cudaError_t()>& free) {
  if (!call.to) return free();
  // It does not wait to free a pool's memory. To wait anyway could hang a correct program, so that takes a failure.
  const bool may_be_pooled = state().has_pooled_memory || has_unseen_code();
  const auto has_failed = [] {
    return with_ledger([] { return state().has_open_failure || !state().hangs.is_empty(); });
  };
  const bool locks_driver = may_hang() && (!may_be_pooled || has_failed());
  return run_wait(thread, *call.cudart,
                  {.covers_context = true, .settles = false, .locks_driver = locks_driver, .is_often_discarded = true},
                  free);
}

} // namespace

namespace handle {

cudaError_t allocates(thread_state& thread, culprit_call& call) {
  return allocate(thread, call, object_kind::device, [&] { return call.invoke(&call); });
}

cudaError_t allocates_pinned(thread_state& thread, culprit_call& call) {
  return allocate(thread, call, object_kind::pinned, [&] { return call.invoke(&call); });
}

cudaError_t allocates_on_stream(thread_state& thread, culprit_call& call) {
  state().has_pooled_memory.store(true, std::memory_order_relaxed);
  // An allocation in a graph belongs to no time that the table could follow.
  if (tracks(call) && is_capturing(*call.cudart, stream_of(call)).value_or(false)) return call.invoke(&call);
  return allocate(thread, call, object_kind::pooled, [&] { return queue_work(thread, call); });
}

cudaError_t allocates_rows(thread_state& thread, culprit_call& call) {
  const cudaExtent asked = call.extent;
  const size_t rows = asked.height * asked.depth;
  const bool is_tracked = tracks(call) && asked.width && rows;
  // One more row is the padding. The pitch is not known yet, and on today's GPUs it is a multiple of 512.
  const size_t likely_pitch = (asked.width + 511) / 512 * 512;
  const bool is_padded = is_tracked && state().allocations.can_afford(likely_pitch * rows, likely_pitch);
  if (is_padded) call.extent = {asked.width, rows + 1, 1};
  const cudaError_t status = call.invoke(&call);
  if (status != cudaSuccess) {
    thread.last_call = {call.name, status, asked.width * rows};
  } else if (is_tracked) {
    if (call.stored_height) *call.stored_height = asked.height;
    track(thread, call, *call.pitch * rows, is_padded ? *call.pitch : 0, object_kind::device);
  }
  return status;
}

cudaError_t frees(thread_state& thread, culprit_call& call) {
  return wait_and_free(thread, call,
                       [&] { return any_unit_checks_bounds ? free_or_quarantine(thread, call) : call.invoke(&call); });
}

cudaError_t frees_pinned(thread_state& thread, culprit_call& call) {
  if (any_unit_checks_bounds && memory_type_of(*call.cudart, call.to) == cudaMemoryTypeHost) untrack(call, false);
  return frees_other(thread, call);
}

cudaError_t frees_other(thread_state& thread, culprit_call& call) {
  return wait_and_free(thread, call, [&] { return call.invoke(&call); });
}

cudaError_t frees_on_stream(thread_state& thread, culprit_call& call) {
  if (any_unit_checks_bounds) untrack(call, true);
  return queue_work(thread, call);
}

cudaError_t attaches_memory(thread_state& thread, culprit_call& call) {
  // The call takes only the size of the whole allocation.
  if (any_unit_checks_bounds) call.bytes = state().allocations.padded_size(call.to, call.bytes);
  return queue_work(thread, call);
}

} // namespace handle
} // namespace culprit::runtime
