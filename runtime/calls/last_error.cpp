#include "runtime/calls/last_error.h"

#include "runtime/calls/handlers.h"
#include "runtime/process/contexts.h"
#include "runtime/process/waits.h"
#include "runtime/report/call_stack.h"
#include "runtime/report/error_class.h"

#include <utility>

namespace culprit::runtime {
namespace {

using for_other_code = undelivered_note::for_other_code;

bool is_called_by_thrust_or_cub(const culprit_call& call) {
  const std::string function = function_at(call.return_address);
  return function.starts_with("cub::") || function.starts_with("thrust::");
}

cudaError_t read_last_error(thread_state& thread, culprit_call& call, bool clears) {
  const cudaError_t from_cudart = call.invoke(&call);
  // After a question about the device, CUB takes any last error to be that question's. It then reports another error in its place,
  // and caches the wrong answer for good.
  const bool follows_question = std::exchange(thread.has_just_asked, false);
  if (!from_cudart && !owed_error && !thread.undelivered) {
    note_whether_owed(false);
    return cudaSuccess;
  }
  const bool is_failures_code = !from_cudart && owed_error && thread.handed && thread.handed->report.code == owed_error;
  if (is_failures_code && follows_question && is_called_by_thrust_or_cub(call)) return cudaSuccess;

  const cudaError_t status = from_cudart ? from_cudart : owed_error;
  if (clears) owed_error = cudaSuccess;
  if (thread.open_calls) {
    thread.open_wait = {from_cudart, status};
    return status;
  }
  const for_other_code gives =
      thread.undelivered && !follows_question ? thread.undelivered->gives : for_other_code::nothing;
  if (is_sticky(from_cudart) || gives == for_other_code::delivery)
    return deliver_at_last_error(thread, *call.cudart, {.is_last_error = true}, status, from_cudart, clears);
  if (gives == for_other_code::nothing) return status;
  if (clears) thread.undelivered->gives = for_other_code::nothing;
  return peek_at_due_code(thread.undelivered->at, status);
}

} // namespace

cudaError_t deliver_at_last_error(thread_state& thread, const culprit_cudart& cudart, const check_point& at,
                                  cudaError_t status, bool is_real, bool clears) {
  const seen_call seen(thread);
  if (is_real && is_sticky(status))
    return deliver_first_cause(thread, at, current_context(thread, cudart), status).status;
  if (status != cudaSuccess || !thread.undelivered) return status;
  status = deliver(thread, at, std::exchange(thread.undelivered, std::nullopt)->at, status).status;
  if (!clears) owe_error(status);
  finish_wait(thread, status);
  return status;
}

namespace handle {

cudaError_t takes_last_error(thread_state& thread, culprit_call& call) { return read_last_error(thread, call, true); }

cudaError_t reads_last_error(thread_state& thread, culprit_call& call) { return read_last_error(thread, call, false); }

cudaError_t asks_about_device(thread_state& thread, culprit_call& call) {
  thread.has_just_asked = true;
  return call.invoke(&call);
}

// It may load the kernel's module, which the driver may keep waiting.
cudaError_t asks_about_kernel(thread_state& thread, culprit_call& call) { return asks_about_device(thread, call); }

} // namespace handle
} // namespace culprit::runtime
