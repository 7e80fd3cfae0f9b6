// Allocations and frees. A failed allocation has a size to report, a free is a wait, and --bounds tracks both.
#include "runtime/calls/handlers.h"
#include "runtime/calls/run_wait.h"
#include "runtime/process/contexts.h"
#include "runtime/process/libraries.h"

namespace culprit::runtime {
namespace {

/// Under --bounds it keeps one allocation's end, and a little beyond, from being the next one's start.
constexpr size_t padding_bytes = 256;

/// A prebuilt library's allocations are left as they are.
bool tracks(const culprit_call& call) { return any_unit_checks_bounds && !call.cudart->is_redirected; }

void track(thread_state& thread, const culprit_call& call, size_t bytes, allocation_kind kind) {
  if (const context_state* context = current_context(thread, *call.cudart))
    state().allocations.track(*context, *call.result, bytes, kind);
  thread.last_allocation = *call.result;
}

bool empty_quarantine(thread_state& thread, const culprit_cudart& cudart) {
  const context_state* context = current_context(thread, cudart);
  return context && state().allocations.empty_quarantine(*context);
}

cudaError_t allocate(thread_state& thread, culprit_call& call, allocation_kind kind,
                     const std::function<cudaError_t()>& make) {
  const size_t bytes = call.bytes;
  const bool is_tracked = tracks(call) && bytes > 0 && bytes < detail::span_freed;
  if (is_tracked) call.bytes += padding_bytes;
  const cudaError_t older = is_tracked ? call.cudart->cudaPeekAtLastError() : cudaSuccess;
  cudaError_t status = make();
  if (status == cudaErrorMemoryAllocation && is_tracked && empty_quarantine(thread, *call.cudart)) {
    set_last_error(*call.cudart, older ? older : owed_error);
    status = make();
  }
  if (status != cudaSuccess)
    thread.last_call = {call.name, status, bytes};
  else if (is_tracked)
    track(thread, call, bytes, kind);
  return status;
}

cudaError_t free_or_quarantine(thread_state& thread, culprit_call& call) {
  allocation_table& allocations = state().allocations;
  const allocation_table::free_plan plan = allocations.plan_free(call.to);
  if (plan == allocation_table::free_plan::refuse) return set_last_error(*call.cudart, cudaErrorInvalidValue);
  if (plan == allocation_table::free_plan::give_back) return call.invoke(&call);
  // As cudaFree would. Until then, kernels that are under way may use the block.
  if (const cudaError_t status = call.cudart->cudaDeviceSynchronize()) return status;
  allocations.quarantine(*call.cudart, call.to);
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
  return allocate(thread, call, allocation_kind::device, [&] { return call.invoke(&call); });
}

cudaError_t allocates_pinned(thread_state& thread, culprit_call& call) {
  return allocate(thread, call, allocation_kind::pinned, [&] { return call.invoke(&call); });
}

cudaError_t allocates_on_stream(thread_state& thread, culprit_call& call) {
  state().has_pooled_memory.store(true, std::memory_order_relaxed);
  // An allocation in a graph belongs to no time that the table could follow.
  if (tracks(call) && is_capturing(*call.cudart, stream_of(call)).value_or(false)) return call.invoke(&call);
  return allocate(thread, call, allocation_kind::pooled, [&] { return queue_work(thread, call); });
}

cudaError_t allocates_rows(thread_state& thread, culprit_call& call) {
  const cudaExtent asked = call.extent;
  const size_t rows = asked.height * asked.depth;
  const bool is_tracked = tracks(call) && asked.width && rows;
  // One more row is the padding.
  if (is_tracked) call.extent = {asked.width, rows + 1, 1};
  const cudaError_t status = call.invoke(&call);
  if (status != cudaSuccess) {
    thread.last_call = {call.name, status, asked.width * rows};
  } else if (is_tracked) {
    if (call.stored_height) *call.stored_height = asked.height;
    track(thread, call, *call.pitch * rows, allocation_kind::device);
  }
  return status;
}

cudaError_t frees(thread_state& thread, culprit_call& call) {
  return wait_and_free(thread, call,
                       [&] { return any_unit_checks_bounds ? free_or_quarantine(thread, call) : call.invoke(&call); });
}

cudaError_t frees_pinned(thread_state& thread, culprit_call& call) {
  if (any_unit_checks_bounds) state().allocations.untrack_pinned(call.to);
  return frees_other(thread, call);
}

cudaError_t frees_other(thread_state& thread, culprit_call& call) {
  return wait_and_free(thread, call, [&] { return call.invoke(&call); });
}

cudaError_t frees_on_stream(thread_state& thread, culprit_call& call) {
  if (any_unit_checks_bounds) state().allocations.untrack_on_stream(*call.cudart, call.to, stream_of(call));
  return queue_work(thread, call);
}

} // namespace handle
} // namespace culprit::runtime
